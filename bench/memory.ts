// Scores what the agent can still find at the steps of a replay that have probes.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { ReplayModel } from "../src/pi/replay-process.ts";
import { VirtualClock } from "../src/replay/clock.ts";
import { ScriptedPi } from "../src/replay/pi.ts";
import { countWireTokens, getWireText, type Request } from "../src/replay/provider.ts";
import { readBranch } from "../src/replay/recording.ts";
import { createPiOptions, type ReplayHooks, type ReplayVariant } from "../src/replay/replay.ts";
import { formatTable } from "../src/replay/report.ts";
import { sumBy } from "../src/util/collections.ts";
import { formatTokens } from "../src/util/text.ts";
import { hasEvidence, normalizeEvidence, type Probe, readProbes } from "./probes.ts";
import { clearProgress, showProgress } from "./progress.ts";
import { writeSessionFile } from "./session-file.ts";

const SCORE_NAMES = ["inView", "asked", "searched", "project"] as const;

type Score = Record<(typeof SCORE_NAMES)[number], boolean> & {
  variantName: string;
  group: "dialog" | "tool data";
  contextTokens: number;
  /** The tokens that the extension added to the question. */
  addedTokens: number;
};

/** The state of a replay at a step that has probes. */
interface ProbedStep {
  sessionPath: string;
  variant: ReplayVariant;
  model: ReplayModel;
  probes: Probe[];
  entries: SessionEntry[];
  requestTexts: string[];
  contextTokens: number;
  time: number;
}

/** 2,000 tokens. */
const SCORED_RESULT_BYTES = 6800;
const NEUTRAL_PROMPT = "Go on.";

const getRequestTexts = ({ messages }: Request): string[] => messages.map(getWireText).map(normalizeEvidence);

async function isFoundByRecall(pi: ScriptedPi, probe: Probe, scope: "branch" | "project"): Promise<boolean> {
  const { text } = await pi.recall({ query: probe.question, scope });
  return hasEvidence([normalizeEvidence(Buffer.from(text).toString("utf8", 0, SCORED_RESULT_BYTES))], probe);
}

/** Searches from a new session, whose project has the session up to `step` and each of `otherBranches`. */
async function searchProject(step: ProbedStep, otherBranches: SessionEntry[][]): Promise<boolean[]> {
  const pi = await ScriptedPi.start(createPiOptions(step.variant, step.model));
  try {
    for (const [index, entries] of [step.entries, ...otherBranches].entries())
      writeSessionFile(pi.session.sessionManager.getSessionDir(), `earlier-${index}`, pi.cwd, entries);
    const results: boolean[] = [];
    for (const probe of step.probes) results.push(await isFoundByRecall(pi, probe, "project"));
    return results;
  } finally {
    await pi.close();
  }
}

/** Reopens the session at `step`, and sends each question both as a prompt and as a search. */
async function scoreStep(step: ProbedStep, otherBranches: SessionEntry[][]): Promise<Score[]> {
  const { variant, model, probes, entries, requestTexts, contextTokens } = step;
  const projectResults = variant.extension ? await searchProject(step, otherBranches) : [];
  const pi = await ScriptedPi.start({ ...createPiOptions(variant, model), entries });
  // Each question replaces the prompt that was pending at the step, if any.
  const leaf = entries.findLast(
    (entry) => entry.type !== "custom_message" && !(entry.type === "message" && entry.message.role === "user"),
  );
  async function sendPrompt(text: string): Promise<Request> {
    const requests: Request[] = [];
    pi.onRequest = (request) => requests.push(request);
    await pi.session.prompt(text, { expandPromptTemplates: false });
    await pi.settle();
    await pi.session.navigateTree(leaf!.id, { summarize: false });
    return requests.find(({ kind }) => kind === "turn")!;
  }
  try {
    // The first prompt still follows the pending one.
    await sendPrompt(NEUTRAL_PROMPT);
    const baselineTokens = (await sendPrompt(NEUTRAL_PROMPT)).tokens;
    const scores: Score[] = [];
    for (const [index, probe] of probes.entries()) {
      const request = await sendPrompt(probe.question);
      const questionTokens = countWireTokens({ role: "user", content: probe.question });
      scores.push({
        variantName: variant.name,
        group: probe.kind === "tool-data" ? "tool data" : "dialog",
        inView: hasEvidence(requestTexts, probe),
        asked: hasEvidence(getRequestTexts(request), probe),
        searched: !!variant.extension && (await isFoundByRecall(pi, probe, "branch")),
        project: projectResults[index] ?? false,
        contextTokens,
        addedTokens: Math.max(0, request.tokens - baselineTokens - questionTokens),
      });
    }
    return scores;
  } finally {
    await pi.close();
  }
}

function formatScores(scores: Score[]): string {
  const groups = Map.groupBy(scores, ({ variantName, group }) => `${variantName}, ${group}`);
  const rows = [...groups].map(([name, groupScores]) => {
    const computeMean = (field: Exclude<keyof Score, "variantName" | "group">): number =>
      sumBy(groupScores, (score) => Number(score[field])) / groupScores.length;
    return [
      name,
      groupScores.length,
      ...SCORE_NAMES.map((field) => computeMean(field).toFixed(2)),
      formatTokens(computeMean("contextTokens")),
      formatTokens(computeMean("addedTokens")),
    ];
  });
  return formatTable([["", "probes", ...SCORE_NAMES, "context", "added"], ...rows]);
}

export class ProbeScorer {
  readonly #probesByPath: Map<string, Probe[]>;
  readonly #steps: ProbedStep[] = [];

  constructor(directory: string, sessionPaths: string[]) {
    this.#probesByPath = new Map(sessionPaths.map((path) => [path, readProbes(directory, path)]));
    if (!this.#probesByPath.values().some(({ length }) => length))
      throw new Error(`${directory} has no probes for these sessions. A session NAME.jsonl needs a file NAME.json.`);
  }

  createStepHook(sessionPath: string, variant: ReplayVariant, model: ReplayModel): ReplayHooks["onStep"] {
    const probesByStep = Map.groupBy(this.#probesByPath.get(sessionPath) ?? [], ({ at }) => at);
    return (stepIndex, request, pi) => {
      const probes = probesByStep.get(stepIndex);
      if (!probes) return;
      const state = { entries: structuredClone(pi.branch), requestTexts: getRequestTexts(request), time: Date.now() };
      this.#steps.push({ sessionPath, variant, model, probes, contextTokens: request.tokens, ...state });
    };
  }

  /** Call this after the replays. `projectPaths` are the sessions that a project search covers. */
  async printScores(projectPaths: string[]): Promise<void> {
    const branchesByPath = new Map(projectPaths.map((path) => [path, readBranch(path)]));
    const scores: Score[] = [];
    for (const [index, step] of this.#steps.entries()) {
      showProgress(`scoring probes, ${Math.floor((100 * index) / this.#steps.length)}%`);
      const otherBranches = [...branchesByPath].flatMap(([path, branch]) =>
        path === step.sessionPath ? [] : [branch],
      );
      const clock = new VirtualClock();
      clock.now = step.time;
      scores.push(...(await scoreStep(step, otherBranches).finally(() => clock.restore())));
    }
    clearProgress();
    console.log(`\nThe fraction of probes whose evidence is present:\n${formatScores(scores)}`);
  }
}
