// Measures the duration of each user-facing operation on generated sessions of several sizes.
import type { KeybindingsManager, SessionEntry, Theme } from "@earendil-works/pi-coding-agent";
import { getKeybindings } from "@earendil-works/pi-tui";
import { buildDigest } from "../src/digest/digest.ts";
import { resolveConstraints } from "../src/pi/active-model.ts";
import { applySessionEntry } from "../src/pi/branch-events.ts";
import { resolveConfig } from "../src/pi/config.ts";
import { resolveSettings } from "../src/pi/settings/resolve.ts";
import { BranchState } from "../src/session/branch-state.ts";
import { encodeEntry } from "../src/session/format/codec.ts";
import { RETRIEVAL_TYPE } from "../src/session/format/constants.ts";
import { getMessageText } from "../src/session/message.ts";
import { Snapshot } from "../src/session/snapshot.ts";
import { buildEntryCard, createCardComponent } from "../src/ui/cards.ts";
import { ContextMap } from "../src/ui/map.ts";
import { createCompactCall } from "../src/replay/agents.ts";
import { ScriptedPi } from "../src/replay/pi.ts";
import { createCall } from "../src/replay/provider.ts";
import { generateSession } from "./generate.ts";
import {
  extractLongWords,
  HoldMonitor,
  measureDuration,
  measureHeapMb,
  measureMedian,
  selectQueryLines,
} from "./measure.ts";

/** The number of messages after Pi's summary: over 400 compactable message groups, and about 400k tokens. */
const LIVE_MESSAGE_COUNT = 900;
/** Some messages must precede the summary, for retrieval to find. */
export const MIN_MESSAGE_COUNT = 2000;
const DIGEST_MESSAGE_COUNT = 480;
const PLAIN_THEME = { fg: (_color: string, text: string) => text, bold: (text: string) => text } as Theme;

function generateSummarizedSession(messageCount: number): SessionEntry[] {
  const entries = generateSession(messageCount);
  const firstKeptEntry = entries
    .slice(-LIVE_MESSAGE_COUNT)
    .find((entry) => entry.type === "message" && entry.message.role === "user")!;
  const { id: parentId, timestamp } = entries.at(-1)!;
  // A JSON round trip flattens concatenated strings, as loading from a file does.
  return JSON.parse(
    JSON.stringify([
      ...entries,
      {
        type: "compaction",
        id: "summary",
        parentId,
        timestamp,
        summary: "Earlier work.",
        firstKeptEntryId: firstKeptEntry.id,
        tokensBefore: 1,
      },
    ]),
  );
}

function getLastToolDuration({ branch }: ScriptedPi): number {
  const results = branch.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "toolResult" ? [entry.message] : [],
  );
  if (results.at(-1)!.isError) throw new Error(getMessageText(results.at(-1)));
  return results.at(-1)!.durationMs!;
}

async function measureSearch(pi: ScriptedPi, entries: SessionEntry[]): Promise<Record<string, number>> {
  const lines = selectQueryLines(entries);
  const getQueryLine = (run: number): string => lines[run % lines.length]!;
  const initialHeapMb = measureHeapMb();
  const monitor = new HoldMonitor();
  const search = (args: object): Promise<unknown> => pi.recall(args).then(() => monitor.recordTick());
  const times = {
    "first search": await measureDuration(() => search({ query: getQueryLine(0) })),
    "exact search": await measureMedian(9, (run) => search({ query: getQueryLine(run + 1) })),
    "word search": await measureMedian(9, (run) =>
      search({
        query: extractLongWords(getQueryLine(run + 1))
          .slice(0, 3)
          .reverse()
          .join(" "),
      }),
    ),
    "regex search": await measureMedian(3, () => search({ query: "Error: \\w+ ba", regex: true })),
  };
  return {
    ...times,
    "longest hold in a search": monitor.stopMonitoring(),
    "search memory (MB)": measureHeapMb() - initialHeapMb,
    read: await measureMedian(9, () => pi.recall({ ids: ["10-30"] })),
  };
}

/** Times prompts that ask about summarized messages, in a session that was just resumed and has no index yet. */
async function measureRetrieval(entries: SessionEntry[]): Promise<Record<string, number>> {
  const pi = await ScriptedPi.start({ entries: [...entries], pleat: { nudgeTokens: "90%" } });
  const lines = selectQueryLines(entries.slice(0, -LIVE_MESSAGE_COUNT));
  const askQuestion = (run: number): Promise<void> =>
    pi.session.prompt(`What did we find about ${extractLongWords(lines[run % lines.length]!).join(" ")}?`);
  const firstMs = await measureDuration(() => askQuestion(0));
  // A search waits for the rest of the index.
  await pi.recall({ query: lines[0] });
  const warmMs = await measureMedian(9, (run) => askQuestion(run + 1));
  const hasRetrieved = pi.branch.some(
    (entry) => entry.type === "custom_message" && entry.customType === RETRIEVAL_TYPE,
  );
  await pi.close();
  if (!hasRetrieved) throw new Error("No prompt caused a retrieval, so the timing would not include one.");
  return { "a turn with retrieval, first after resume": firstMs, "a turn with retrieval, warm": warmMs };
}

/** The edits of a large compaction are written over several turns, and the longest hold covers all of them. */
async function measureCompaction(pi: ScriptedPi): Promise<Record<string, number>> {
  const countEdits = (): number => pi.branch.filter(({ type }) => type === "context_edit").length;
  const monitor = new HoldMonitor();
  pi.onRequest = () => monitor.recordTick();
  const times = {
    "a turn that compacts 400 groups": await measureDuration(() =>
      pi.prompt("Go on.", createCompactCall({ fold: ["1-999999999"] })),
    ),
    "of which the compact action": getLastToolDuration(pi),
  };
  let editCount;
  do {
    editCount = countEdits();
    await pi.prompt("Go on.");
  } while (countEdits() > editCount);
  pi.onRequest = undefined;
  return { ...times, "longest hold until its edits are written": monitor.stopMonitoring() };
}

/** Returns the session's snapshot under default settings. */
function createSnapshot(pi: ScriptedPi): Snapshot {
  const ctx = pi.session.extensionRunner.createContext();
  const state = new BranchState({ cwd: ctx.cwd, homeDirectory: pi.home });
  for (const entry of pi.branch) applySessionEntry(state, entry);
  return new Snapshot(
    state,
    resolveConfig(resolveSettings([]).values, ctx.model!, undefined),
    resolveConstraints(ctx, state),
  );
}

function createRenderOperations(pi: ScriptedPi): Record<string, () => unknown> {
  const { state, config, constraints } = createSnapshot(pi);
  const mapInput = {
    contextWindow: config.model.contextWindow,
    selectedNumber: Infinity,
    statusText: "",
    theme: PLAIN_THEME,
    keybindings: getKeybindings() as KeybindingsManager,
    getTerminalRows: () => 40,
    onDone() {},
  };
  return {
    "/pleat (the map)": () =>
      new ContextMap({ ...mapInput, snapshot: new Snapshot(state, config, constraints) }).render(160),
    "an expanded card": () =>
      createCardComponent(buildEntryCard(encodeEntry(state.compaction.compactions.at(-1)!))!, true, PLAIN_THEME).render(
        160,
      ),
  };
}

export async function measureOperations(messageCount: number): Promise<Record<string, number>> {
  const entries = generateSummarizedSession(messageCount);
  const measureTurn = (pi: ScriptedPi): Promise<number> => measureMedian(15, () => pi.session.prompt("Go on."));
  const plainPi = await ScriptedPi.start({ entries: [...entries], pleat: null });
  const times: Record<string, number> = { "a turn, plain Pi": await measureTurn(plainPi) };
  await plainPi.close();

  const pi = await ScriptedPi.start({ entries: [...entries], pleat: { nudgeTokens: "90%" } });
  const measureCompactTool = (args: object): Promise<number> =>
    pi.prompt("Go on.", [createCall("compact_in_place", args)]).then(() => getLastToolDuration(pi));
  const measureCommand = async (text: string): Promise<void> => {
    times[`/pleat ${text.replace(/ \d.*/, "")}`] = await measureDuration(() => pi.session.prompt(`/pleat ${text}`));
  };
  times["a turn"] = await measureTurn(pi);
  Object.assign(times, await measureSearch(pi, entries));
  times["index action"] = await measureCompactTool({ action: "index" });
  times["skip action"] = await measureCompactTool({ action: "skip" });
  await pi.session.prompt("/pleat on");
  const oldRange = `${entries.length - 600}-${entries.length - 500}`;
  for (const text of [
    "status",
    "index",
    "search parse",
    "digest",
    `trim ${oldRange}`,
    "undo",
    "fold",
    "undo",
    `pin ${entries.length - 550}`,
    "unpin all",
    "settings debug false",
    "export",
  ]) {
    await measureCommand(text);
  }
  Object.assign(times, await measureCompaction(pi));
  for (const [name, render] of Object.entries(createRenderOperations(pi))) times[name] = await measureDuration(render);
  await pi.close();
  return { ...times, ...(await measureRetrieval(entries)) };
}

/** Returns the ms that it takes to build a digest of about 200k tokens. */
export async function measureDigest(): Promise<number> {
  const pi = await ScriptedPi.start({ entries: generateSession(DIGEST_MESSAGE_COUNT) });
  const { state } = createSnapshot(pi);
  const ms = await measureDuration(() =>
    buildDigest({ state, firstKeptNumber: state.log.nodes.length, budget: 16_000, fullBudget: 16_000 }),
  );
  await pi.close();
  return ms;
}
