// Replays each recording under each variant, within a time limit.
import { basename } from "node:path";
import type { ModelSelection } from "./models.ts";
import type { Recording } from "./recording.ts";
import { type ReplayHooks, type ReplayResult, replaySteps, type ReplayVariant } from "./replay.ts";

export interface RecordingSource {
  path: string;
  /** Throws the reason if the recording is unusable. */
  load: () => Recording;
}

export interface ComparedSession {
  name: string;
  selection: ModelSelection;
  /** Greater than the number of replayed steps if the time limit was reached. */
  recordedStepCount: number;
  /** One for each variant. All cover the same steps. */
  results: ReplayResult[];
}

export interface Comparison {
  variantNames: string[];
  sessions: ComparedSession[];
  failures: { name: string; reason: string }[];
  /** The number of sources that were not started, because of the time limit. */
  skippedCount: number;
}

export interface ComparisonOptions {
  selectModel: (recording: Recording) => ModelSelection;
  timeLimitMs?: number;
  onProgress?: (text: string) => void;
  createHooks?: (source: RecordingSource, variant: ReplayVariant, selection: ModelSelection) => ReplayHooks;
}

/** No session starts in this last fraction of the time limit, since only a few of its steps would be replayed. */
const RESERVED_TIME_RATIO = 0.15;

export async function compareVariants(
  sources: readonly RecordingSource[],
  variants: readonly ReplayVariant[],
  { selectModel, timeLimitMs = Infinity, onProgress, createHooks }: ComparisonOptions,
): Promise<Comparison> {
  // The virtual clock replaces `Date`, and leaves `performance` real.
  const startTime = performance.now();
  const getElapsedMs = (): number => performance.now() - startTime;
  let lastProgress = "";

  async function compareSession(source: RecordingSource, sourceIndex: number): Promise<ComparedSession> {
    const recording = source.load();
    const selection = selectModel(recording);
    // The first variant stops after its share of the remaining time, and the others replay the same steps.
    const stopMs = getElapsedMs() + (timeLimitMs - getElapsedMs()) / variants.length;
    const results: ReplayResult[] = [];
    for (const variant of variants) {
      const steps = recording.steps.slice(0, results[0]?.contextSizes.length);
      const hooks = createHooks?.(source, variant, selection);
      const onStep: ReplayHooks["onStep"] = (stepIndex, request, pi) => {
        hooks?.onStep?.(stepIndex, request, pi);
        const percent = Math.floor((100 * (results.length + (stepIndex + 1) / steps.length)) / variants.length);
        const progress = `replaying session ${sourceIndex + 1} of ${sources.length}, ${percent}%`;
        if (progress !== lastProgress) onProgress?.((lastProgress = progress));
      };
      const shouldStop = (): boolean => !results.length && getElapsedMs() > stopMs;
      results.push(await replaySteps(steps, variant, selection, { ...hooks, onStep, shouldStop }));
    }
    return { name: basename(source.path), selection, recordedStepCount: recording.steps.length, results };
  }

  const sessions: ComparedSession[] = [];
  const failures: Comparison["failures"] = [];
  for (const [sourceIndex, source] of sources.entries()) {
    if (sessions.length && getElapsedMs() > timeLimitMs * (1 - RESERVED_TIME_RATIO)) break;
    try {
      sessions.push(await compareSession(source, sourceIndex));
    } catch (error) {
      failures.push({ name: basename(source.path), reason: (error as Error).message });
    }
  }
  const skippedCount = sources.length - sessions.length - failures.length;
  return { variantNames: variants.map(({ name }) => name), sessions, failures, skippedCount };
}
