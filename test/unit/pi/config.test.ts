import { expect, test } from "vitest";
import { resolveConfig } from "../../../src/pi/config.ts";
import { resolveSettings } from "../../../src/pi/settings/resolve.ts";

const MODEL = { provider: "test", id: "model", api: "openai-completions", contextWindow: 200_000, maxTokens: 8000 };

function buildConfig(section = {}, modelOverrides = {}, piCompaction = {}) {
  const { values } = resolveSettings([{ origin: "global", section }]);
  return resolveConfig(values, { ...MODEL, ...modelOverrides }, piCompaction);
}

test.each([
  [20_000, { keepRecentTokens: 1500, workingSetTokens: 1500, historyTokens: 4000 }],
  [75_000, { keepRecentTokens: 2500, workingSetTokens: 5750, historyTokens: 11_500 }],
  [200_000, { keepRecentTokens: 3500, maxRecentTokens: 4375, workingSetTokens: 10_000, historyTokens: 15_000 }],
])("resolveConfig interpolates the automatic budgets for %i usable tokens", (contextWindow, expected) => {
  expect(buildConfig({}, { contextWindow }, { reserveTokens: 0 }).compaction).toMatchObject(expected);
});

test("resolveConfig does not cap the recent part when keepRecentTokens is explicit", () => {
  const { compaction } = buildConfig({ keepRecentTokens: 2000 }, { contextWindow: 40_000 });
  expect(compaction).toMatchObject({ keepRecentTokens: 2000, maxRecentTokens: Infinity });
});

test.each([
  [{}, { nudgeTokens: undefined, idleMs: undefined }],
  [
    { nudgeTokens: "25%", idleMinutes: 2 },
    { nudgeTokens: 50_000, idleMs: 120_000 },
  ],
  [{ idleMinutes: "off" }, { idleMs: 0 }],
])("resolveConfig converts the scheduler settings %j to tokens and milliseconds", (section, expected) => {
  expect(buildConfig(section).scheduler).toMatchObject(expected);
});

test.each([
  ["test/model", 150_000],
  ["test/other", 170_000],
])("resolveConfig, with Pi's override for %s, gives test/model %i usable tokens", (modelName, expected) => {
  const piCompaction = { reserveTokens: 30_000, modelOverrides: { [modelName]: { reserveTokens: 50_000 } } };
  expect(buildConfig({}, {}, piCompaction).model.usableTokens).toBe(expected);
});

test.each([
  [100_000, 8000],
  [1_000_000, 16_000],
])("resolveConfig gives a window of %i tokens an automatic digest budget of %i", (contextWindow, expected) => {
  expect(buildConfig({}, { contextWindow }).digest.budgetTokens).toBe(expected);
});

test.each([
  [{ maxTokens: 1800 }, { map: 1500, reduce: 1800, final: 1800 }],
  [{ contextWindow: 16_000 }, { map: 1500, reduce: 2000, final: 2400 }],
])("resolveConfig caps the checkpoint outputs for a model with %j", (model, expected) => {
  expect(buildConfig({}, model).digest.checkpoint.outputTokens).toEqual(expected);
});

test.each([
  [true, 8192],
  [false, 0],
])("resolveConfig, when model.reasoning is %s, reserves %i thinking tokens", (reasoning, expected) => {
  expect(buildConfig({ digest: { thinking: "medium" } }, { reasoning }).digest.checkpoint.thinkingTokens).toBe(
    expected,
  );
});

test.each([
  [200_000, 1500],
  [25_000, 1000],
])("resolveConfig gives %i usable tokens a retrieval budget of %i", (contextWindow, expected) => {
  expect(buildConfig({}, { contextWindow }, { reserveTokens: 0 }).retrieval.maxTokens).toBe(expected);
});
