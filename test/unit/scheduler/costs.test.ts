import { expect, test } from "vitest";
import {
  computeCompactionCost,
  computeIdleGain,
  computeRetentionCost,
  countCompactableTokens,
  countTokensAfter,
} from "../../../src/scheduler/costs.ts";
import { buildTwoTurns } from "../builder.ts";
import { addChange, buildTurn } from "./fixtures.ts";

const PRICES = { read: 1, write: 10, output: 50 };
const computeCost = (costFunction, builder, overrides) => {
  const snapshot = builder.createSnapshot(overrides);
  return costFunction(snapshot, PRICES, countCompactableTokens(snapshot));
};

test("countCompactableTokens excludes user messages, the recent part and what the history has room for", () => {
  const countExcludedTokens = (historyTokens) => {
    const snapshot = buildTwoTurns().createSnapshot({ compaction: { historyTokens } });
    const oldAssistantGroups = snapshot.groups.filter(({ from }) => [2, 4, 6, 8, 10].includes(from));
    return snapshot.sumGroupTokens(oldAssistantGroups) - countCompactableTokens(snapshot);
  };
  expect(countExcludedTokens(0)).toBeCloseTo(0);
  expect(countExcludedTokens(50)).toBeCloseTo(50);
  // With enough room, only four call lines and one short reply are excluded.
  expect(countExcludedTokens(16_000)).toBeGreaterThan(100);
  expect(countExcludedTokens(16_000)).toBeLessThan(200);
});

test("countTokensAfter returns the whole context for 0 and nothing for the last message", () => {
  const snapshot = buildTwoTurns().createSnapshot();
  expect(Math.round(countTokensAfter(snapshot, 0))).toBe(snapshot.tokens);
  expect(countTokensAfter(snapshot, 14)).toBe(0);
});

test("computeRetentionCost about quadruples when the number of steps doubles", () => {
  const ratio = computeCost(computeRetentionCost, buildTurn(40)) / computeCost(computeRetentionCost, buildTurn(20));
  expect(Math.round(ratio)).toBe(4);
});

test("computeRetentionCost returns 0 at the start of a compaction cycle", () => {
  expect(computeCost(computeRetentionCost, addChange(buildTurn(6), { kind: "compaction" }))).toBe(0);
});

test.each([
  ["the model has a prefix cache", { model: { prefixCache: true } }],
  ["autoFold is always", { model: { prefixCache: false }, scheduler: { autoFold: "always" } }],
])("computeCompactionCost is lower if %s", (_condition, overrides) => {
  const referenceCost = computeCost(computeCompactionCost, buildTurn(6), { model: { prefixCache: false } });
  expect(computeCost(computeCompactionCost, buildTurn(6), overrides)).toBeLessThan(referenceCost);
});

test("computeIdleGain is positive for a certain return and negative for none", () => {
  const snapshot = buildTurn(6).createSnapshot();
  expect(computeIdleGain(snapshot, PRICES, 10_000, 1)).toBeGreaterThan(0);
  expect(computeIdleGain(snapshot, PRICES, 10_000, 0)).toBeLessThan(0);
});
