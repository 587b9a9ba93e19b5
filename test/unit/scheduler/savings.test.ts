import { expect, test } from "vitest";
import { estimateSessionSavings } from "../../../src/scheduler/savings.ts";
import { BranchBuilder } from "../builder.ts";
import { addChange } from "./fixtures.ts";

const TOOL = { name: "compact_in_place", description: "x".repeat(2000), parameters: {} };
const TOOL_DEFINITION_TOKENS = Math.round(JSON.stringify(TOOL).length / 4);
const PRICES = { read: 1, write: 10, output: 0 };
const BASELINE = { getPrices: () => PRICES, getWarmingDurationMs: () => 0 };

const changeTools = (builder, fields = { toolsAdded: [TOOL] }) =>
  builder.applyEvent({ type: "system-message", message: { role: "system", content: "", ...fields } });

function addRequest(builder, cacheRead, cacheWrite) {
  const cost = { total: cacheRead * PRICES.read + cacheWrite * PRICES.write };
  return builder.addUser("Task.").addReply("Done.", { usage: { input: 0, output: 0, cacheRead, cacheWrite, cost } });
}

const estimateSavings = (builder, usableTokens = 1_000_000) =>
  estimateSessionSavings(builder.state, { cacheLifetimeMs: 300_000, usableTokens }, BASELINE);

/** Two requests of 50,000 tokens, a compaction that removes 40,000, and a request that rewrites the cache. */
function buildCompactedBranch() {
  const builder = addRequest(addRequest(changeTools(new BranchBuilder()), 0, 50_000), 50_000, 0);
  addChange(builder, { kind: "compaction", tokensBefore: 50_000, tokensAfter: 10_000 });
  return addRequest(builder, 0, 10_000);
}

test("estimateSessionSavings without a compaction charges the tool definitions and auxiliary requests", () => {
  const builder = addRequest(changeTools(new BranchBuilder()), 0, 50_000).applyEvent({
    type: "auxiliary-usage",
    costUsd: 7,
  });
  expect(estimateSavings(builder)).toEqual({
    tokens: -TOOL_DEFINITION_TOKENS,
    costUsd: -TOOL_DEFINITION_TOKENS * PRICES.write - 7,
  });
});

test("estimateSessionSavings after a compaction charges the cache rewrite, then credits each request", () => {
  const builder = buildCompactedBranch();
  const savings = estimateSavings(builder);
  expect(savings.tokens).toBe(40_000 - 3 * TOOL_DEFINITION_TOKENS);
  expect(savings.costUsd).toBeLessThan(-50_000);
  const savedTokens = 40_000 - TOOL_DEFINITION_TOKENS;
  expect(estimateSavings(addRequest(builder, 10_000, 0))).toEqual({
    tokens: savings.tokens + savedTokens,
    costUsd: savings.costUsd + savedTokens * PRICES.read,
  });
});

test("estimateSessionSavings assumes Pi's compaction when the baseline exceeds usableTokens", () => {
  expect(estimateSavings(buildCompactedBranch(), 45_000).tokens).toBe(28_000 - 10_000 - 2 * TOOL_DEFINITION_TOKENS);
});

test("estimateSessionSavings counts only the requests that pi-pleat affected", () => {
  const addWarming = (builder) => builder.applyEvent({ type: "auxiliary-usage", costUsd: 7 });
  const builder = addWarming(addRequest(new BranchBuilder(), 0, 50_000));
  expect(estimateSavings(builder)).toEqual({ tokens: 0, costUsd: 0 });
  const expected = { tokens: -TOOL_DEFINITION_TOKENS, costUsd: -TOOL_DEFINITION_TOKENS * PRICES.read };
  expect(estimateSavings(addRequest(changeTools(builder), 50_000, 0))).toEqual(expected);
  changeTools(builder, { toolsRemoved: [TOOL] });
  expect(estimateSavings(addWarming(addRequest(builder, 50_000, 0)))).toEqual(expected);
});

test("estimateSessionSavings does not count a difference between the billed and the listed prices", () => {
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 50_000, cost: { total: 1 } };
  const builder = changeTools(new BranchBuilder()).addUser("Task.").addReply("Done.", { usage });
  expect(estimateSavings(builder).costUsd).toBe(-TOOL_DEFINITION_TOKENS * PRICES.write);
});
