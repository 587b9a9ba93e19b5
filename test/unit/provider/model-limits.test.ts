import { expect, test } from "vitest";
import { computeSizeThreshold, getModelLimits } from "../../../src/provider/model-limits.ts";
import { PI_COMPACTION, PRICED_MODEL } from "../builder.ts";

test.each([
  [200_000, { isSmallWindow: false, usableTokens: 183_616, pressureTokens: 170_254 }],
  [32_000, { isSmallWindow: true, usableTokens: 24_000, pressureTokens: 23_280 }],
  [0, { contextWindow: 128_000, cacheLifetimeMs: 300_000 }],
])("getModelLimits derives the limits for a contextWindow of %d", (contextWindow, expected) => {
  expect(getModelLimits({ ...PRICED_MODEL, contextWindow }, PI_COMPACTION)).toMatchObject(expected);
});

test("computeSizeThreshold stays below the size cap, pressureTokens and a more expensive tier", () => {
  const cost = { ...PRICED_MODEL.cost, tiers: [{ input: 8, inputTokensAbove: 100_000 }] };
  expect(computeSizeThreshold(PRICED_MODEL, 900_000)).toBe(170_000);
  expect(computeSizeThreshold(PRICED_MODEL, 50_000)).toBe(50_000);
  expect(computeSizeThreshold({ cost }, 900_000)).toBe(85_000);
});
