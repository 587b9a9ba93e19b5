import { getModels, getProviders } from "@earendil-works/pi-ai/compat";
import { expect, test } from "vitest";
import { generateSession } from "../../bench/generate.ts";
import { toReplayModel } from "../../src/pi/replay-process.ts";
import { compareVariants } from "../../src/replay/comparison.ts";
import { DEFAULT_MODEL, selectModel } from "../../src/replay/models.ts";
import { createRecording } from "../../src/replay/recording.ts";
import { replaySteps } from "../../src/replay/replay.ts";
import { formatReport } from "../../src/replay/report.ts";

const PLAIN_PI = { name: "Plain Pi" };
const EXTENDED_PI = { name: "pi-pleat", extension: { settings: {}, agent: "typical" } };
const DEFAULT_SELECTION = selectModel({ provider: "test", id: "model" }, []);

const createModel = (fields) => ({ ...DEFAULT_SELECTION.model, promptCache: undefined, ...fields });

test("a recording that was made with the extension has the steps of the original", async () => {
  const { steps } = createRecording(generateSession(300));
  let branch;
  const result = await replaySteps(steps, EXTENDED_PI, DEFAULT_SELECTION, { onEnd: (pi) => (branch = pi.branch) });
  expect(result.compactionCount).toBeGreaterThan(0);
  const getContents = (recordedSteps) =>
    recordedSteps
      .filter(({ reply }) => reply[0].name !== "recorded_refetch")
      .map(({ reply, results }) => [reply[0], ...results.values().map(({ content }) => content)]);
  expect(getContents(createRecording(branch).steps)).toEqual(getContents(steps));
});

test("every provider of Pi's catalogue can be scripted without credentials", async () => {
  const steps = createRecording(generateSession(1)).steps.slice(0, 2);
  for (const model of getProviders().flatMap((provider) => getModels(provider).slice(0, 1))) {
    const result = await replaySteps(steps, PLAIN_PI, { model: toReplayModel(model) }).catch((error) => error);
    expect(result, model.provider).toMatchObject({ contextSizes: { length: 2 } });
  }
});

test("the cache and its prices follow the model's identity and retention", async () => {
  const steps = createRecording(generateSession(1)).steps.slice(0, 2);
  for (const time of ["startTime", "endTime"]) steps[1][time] += 10 * 60_000;
  const replayWith = (fields) => replaySteps(steps, PLAIN_PI, { model: createModel(fields) });
  const cost = { ...DEFAULT_MODEL.cost, output: 0 };

  const claude = await replayWith({ id: "anthropic/claude-opus-5.6", cost });
  const [firstSize, secondSize] = claude.contextSizes;
  expect(claude.costUsd).toBeCloseTo(((firstSize + secondSize) * 5) / 1e6, 6);
  const computeCachedCost = ({ contextSizes }, writePrice) =>
    (contextSizes[1] * writePrice + contextSizes[0] * 0.2) / 1e6;
  const longRetention = await replayWith({ id: "anthropic/claude-opus-5.6", cost, cacheRetention: "long" });
  expect(longRetention.costUsd).toBeCloseTo(computeCachedCost(longRetention, 8), 6);
  const gpt = await replayWith({ id: "gpt-5.5", cost: { ...cost, cacheWrite: 0 } });
  expect(gpt.costUsd).toBeCloseTo(computeCachedCost(gpt, 4), 6);
});

test("a model that Pi lists only for its vendor keeps its provider, and takes the vendor's prices", () => {
  const models = ["gateway", "openai"].map((provider) => createModel({ provider, id: "gpt-5.5" }));
  expect(selectModel({ provider: "proxy", id: "gpt-5.5" }, models)).toMatchObject({
    model: { provider: "proxy", id: "gpt-5.5" },
    substituteName: "openai/gpt-5.5",
  });
});

test("at the time limit, every variant replays the same steps, and the report says what was left out", async () => {
  const recording = createRecording(generateSession(40));
  const sources = ["a", "b", "c"].map((path) => ({ path, load: () => recording }));
  const comparison = await compareVariants(sources, [PLAIN_PI, EXTENDED_PI], {
    selectModel: () => DEFAULT_SELECTION,
    timeLimitMs: 0,
  });
  expect(comparison.sessions[0].results.map(({ contextSizes }) => contextSizes.length)).toEqual([1, 1]);
  expect(formatReport(comparison)).toContain(
    `The time limit left out the last ${recording.steps.length - 1} steps of 1 session and 2 older sessions.`,
  );
});
