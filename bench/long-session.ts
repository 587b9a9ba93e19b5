// Measures the CPU time of a step and the size of the session file, late in a replay of a generated session.
import type { ModelSelection } from "../src/replay/models.ts";
import { createRecording } from "../src/replay/recording.ts";
import { replaySteps, type ReplayVariant } from "../src/replay/replay.ts";
import { generateSession } from "./generate.ts";
import { serializeEntries } from "./session-file.ts";

/** The mean is over this many final steps, so that it includes a share of the compactions. */
const MEASURED_STEP_COUNT = 200;

/** The CPU time includes Pi's and the scripted provider's, which reads each request as a real one serializes it. */
export async function measureLongSession(
  stepCount: number,
  variant: ReplayVariant,
  selection: ModelSelection,
): Promise<Record<string, number>> {
  const steps = createRecording(generateSession(2 * stepCount + 2)).steps.slice(0, stepCount + 1);
  const measuredCount = Math.min(MEASURED_STEP_COUNT, stepCount);
  const cpuTimesMs: number[] = [];
  let fileBytes = 0;
  await replaySteps(steps, variant, selection, {
    onStep(stepIndex) {
      const { user, system } = process.cpuUsage();
      cpuTimesMs[stepIndex] = (user + system) / 1000;
    },
    onEnd(pi) {
      fileBytes = Buffer.byteLength(serializeEntries(pi.session.sessionManager.getEntries()));
    },
  });
  return {
    "CPU per step (ms)": (cpuTimesMs[stepCount]! - cpuTimesMs[stepCount - measuredCount]!) / measuredCount,
    "session file (MB)": fileBytes / 1e6,
  };
}
