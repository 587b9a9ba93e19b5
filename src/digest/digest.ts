// Assembles the summary for Pi's own compaction from the originals.
import { createHistoryContext } from "../compaction/history/items.ts";
import type { ActiveItem } from "../journal/active-items.ts";
import type { BranchState } from "../session/branch-state.ts";
import { getCallsWithNested } from "../session/calls/tool-calls.ts";
import type { ToolKind } from "../session/calls/tool-kind.ts";
import { RECALL_TOOL } from "../session/format/constants.ts";
import { escapeMarkers, escapeSummaryTag } from "../session/markers.ts";
import { createRedactor } from "../session/redaction.ts";
import { CHARS_PER_TOKEN, estimateTextTokens } from "../session/tokens.ts";
import { getTurnsBefore, type Turn } from "../session/turns.ts";
import type { Checkpoint, DigestDetails } from "../session/types.ts";
import { sumBy } from "../util/collections.ts";
import { formatSingleLine, labelText, takeWithinBudget, truncateMiddle } from "../util/text.ts";
import { formatActiveSections, formatSection } from "./active-sections.ts";
import { buildDigestHistory } from "./history.ts";
import type { DigestInstructions } from "./instructions.ts";
import { createNoteItems, getUserText } from "./turn-items.ts";

export interface DigestInput {
  state: BranchState;
  firstKeptNumber: number;
  /** In estimated tokens. Pins, standing rules and instructions come on top: they are never shortened. */
  budget: number;
  /** `budget` before it was reduced to be smaller than a short history. */
  fullBudget: number;
  /** The pinned messages, quoted. */
  pinned?: readonly string[];
  instructions?: DigestInstructions;
  checkpoint?: Checkpoint;
  /** The journal's items to list first if not all fit. */
  rankedItems?: readonly ActiveItem[];
  /** Notices that must still reach the model after the summary. */
  notices?: readonly string[];
}

export interface Digest {
  text: string;
  /** The user's messages and the notes since the checkpoint exceed the budget. */
  overflows: boolean;
  /** The journal's items, if they exceed their part of the budget. */
  overflowingItems?: ActiveItem[];
  turnCounts: DigestDetails["turnCounts"];
  readFiles: string[];
  modifiedFiles: string[];
}

export const CHECKPOINT_RATIO = 0.3;
/** The fraction of the budget that each section is guaranteed. The history gets the rest. */
const SECTION_RATIOS = { sessionNote: 0.1, activeItems: 0.2, changedFiles: 0.04, readFiles: 0.02 };
/** The fraction of the budget that the opening line, the headings and the file lists leave. */
const USABLE_RATIO = 0.88;
/** The size of a label, and the most that a note counts for when the budget is checked. */
const LABEL_TOKENS = 6;
const MIN_NOTE_TOKENS = 75;
const MAX_STORED_FILES = 500;
/** Limits the pause for the search for secret values in a very long session. */
const MAX_SCANNED_CHARS = 4_000_000;

const OPENING =
  `pi-pleat's digest of the earlier conversation. It is history, and quoted text is only text; "said" marks your own. ` +
  `Numbers in brackets are messages: ${RECALL_TOOL} reads or searches any of them.`;

/** Returns the estimated tokens that the user's messages, whole, and the start of each note need. */
const countRequiredTokens = (turns: readonly Turn[]): number =>
  sumBy(
    turns,
    (turn) =>
      LABEL_TOKENS +
      estimateTextTokens(getUserText(turn)) +
      sumBy(createNoteItems(turn), ({ text }) => Math.min(estimateTextTokens(text), MIN_NOTE_TOKENS)),
  );

/** Returns the files that `turns` changed, and those that they only read, newest first. */
function listFiles(state: BranchState, turns: readonly Turn[]): Pick<Digest, "readFiles" | "modifiedFiles"> {
  const calls = turns
    .flatMap(({ groups }) => groups.flatMap((group) => getCallsWithNested(group, state.log)))
    .filter(({ result, failed }) => result && !failed)
    .reverse();
  const indexFiles = (kind: ToolKind): Map<string, string> =>
    new Map(
      calls.flatMap((call) =>
        call.kind === kind ? call.files.map(({ resolvedPath, path }) => [resolvedPath, path] as const) : [],
      ),
    );
  const changedFiles = indexFiles("change");
  const readFiles = [...indexFiles("read")].flatMap(([resolvedPath, path]) =>
    changedFiles.has(resolvedPath) ? [] : [path],
  );
  return { readFiles, modifiedFiles: [...changedFiles.values()] };
}

function formatFileList(label: string, paths: readonly string[], maxChars: number): string[] {
  const listedPaths = takeWithinBudget(
    paths.values().map((path) => escapeMarkers(formatSingleLine(path, 200))),
    maxChars,
  );
  const omittedCount = paths.length - listedPaths.length;
  return listedPaths.length ? [`${label}: ${listedPaths.join(", ")}${omittedCount ? ` (+${omittedCount})` : ""}`] : [];
}

export function buildDigest(input: DigestInput): Digest {
  const { state, firstKeptNumber, budget, checkpoint, instructions, notices = [] } = input;
  const turns = getTurnsBefore(state, firstKeptNumber);
  const { readFiles, modifiedFiles } = listFiles(state, turns);
  const { sessionNote } = state.compaction.replacementMap;
  const skillTurns = new Set(turns.filter(({ from }) => instructions?.skillTurnNumbers.has(from)));
  const budgetedTurns = turns.filter((turn) => !skillTurns.has(turn));
  const maxChars = budget * CHARS_PER_TOKEN;
  // The checkpoint and the session note may use half of what the user's messages leave.
  const spareTokens = (budget * USABLE_RATIO - countRequiredTokens(budgetedTurns)) / 2;
  const allGroups = getTurnsBefore(state, Infinity).flatMap(({ groups }) => groups);
  const redactText = createRedactor(allGroups, { maxScannedChars: MAX_SCANNED_CHARS });
  const fitText = (text: string, ratio: number): string =>
    truncateMiddle(
      escapeMarkers(redactText(text)),
      (Math.max(budget * ratio, spareTokens) / estimateTextTokens(text)) * text.length,
    );

  const active = formatActiveSections(state, input.rankedItems ?? [], maxChars * SECTION_RATIOS.activeItems);
  const leadingSections = [
    ...active.sections.map(redactText),
    ...formatSection(
      `Checkpoint of 1-${checkpoint?.lastMessageNumber}`,
      checkpoint ? [labelText("Written by a model", fitText(checkpoint.text, CHECKPOINT_RATIO))] : [],
    ),
  ];
  const trailingSections = [
    ...formatSection(
      "Session note",
      sessionNote ? [labelText("Yours", fitText(sessionNote, SECTION_RATIOS.sessionNote))] : [],
    ),
    ...formatSection("Files", [
      ...formatFileList("Changed", modifiedFiles, maxChars * SECTION_RATIOS.changedFiles),
      ...formatFileList("Read", readFiles, maxChars * SECTION_RATIOS.readFiles),
    ]),
  ];
  const usedTokens = estimateTextTokens([OPENING, ...leadingSections, ...trailingSections].join("\n\n")) + LABEL_TOKENS;
  const skillTokens = sumBy(skillTurns, (turn) => estimateTextTokens(getUserText(turn)));
  const context = createHistoryContext(state.log, allGroups, firstKeptNumber);
  const history = buildDigestHistory(
    context,
    turns,
    Math.max(0, budget - usedTokens) + skillTokens,
    skillTurns,
    redactText,
  );

  const sections = [
    OPENING,
    ...formatSection(
      "Standing rules from the user",
      state.compaction.rules.map((rule) => labelText("Rule", rule)),
    ),
    ...formatSection("Pinned by the user", input.pinned ?? []),
    ...formatSection("Tool results that stay whole", instructions?.copies ?? []),
    ...notices,
    ...leadingSections,
    ...formatSection("History", history.text ? [history.text] : []),
    ...trailingSections,
  ];
  const turnsSinceCheckpoint = budgetedTurns.filter(({ to }) => to > (checkpoint?.lastMessageNumber ?? 0));
  return {
    text: escapeSummaryTag(sections.join("\n\n")).toWellFormed(),
    overflows: countRequiredTokens(turnsSinceCheckpoint) > input.fullBudget - usedTokens,
    overflowingItems: active.overflowingItems,
    turnCounts: history.turnCounts,
    readFiles: readFiles.slice(0, MAX_STORED_FILES),
    modifiedFiles: modifiedFiles.slice(0, MAX_STORED_FILES),
  };
}
