import { expect, test } from "vitest";
import { getCachePolicy, getPrices } from "../../../src/provider/cache-policy.ts";

const COST = { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 };
const SHORT_ONLY = { compat: { supportsLongCacheRetention: false } };

test("getPrices defaults the cache prices to the input price, and returns undefined for a free model", () => {
  expect(getPrices({ cost: { input: 2, output: 8 } })).toEqual({ read: 2e-6, write: 2e-6, output: 8e-6 });
  expect(getPrices({ cost: { input: 0, output: 0 } })).toBeUndefined();
});

test.each([
  [{ id: "gemini", cost: { ...COST, cacheWrite: 0.04 } }, "short", 4],
  [{ id: "claude-opus-5-6" }, "short", 5],
  [{ id: "claude-opus-5-6" }, "long", 8],
  [{ id: "claude-opus-5-6", ...SHORT_ONLY }, "long", 5],
  [{ id: "gpt-6.2-sol" }, "long", 5],
])("P1, P2: the write price of %j with %s retention is %d", (model, retention, expected) => {
  expect(getPrices({ cost: COST, ...model }, retention).write).toBe(expected / 1e6);
});

test.each([
  [{ id: "anthropic/claude-opus-5.6" }, "short", 5, false],
  [{ id: "anthropic/claude-opus-5.6" }, "long", 60, false],
  [{ id: "claude-opus-5-6", promptCache: { short: 300, long: 7200 } }, "long", 120, true],
  [{ id: "claude-opus-5-6", promptCache: { short: 300, long: 3600 }, ...SHORT_ONLY }, "long", 5, true],
  [{ id: "gpt-5.4" }, "short", 5, false],
  [{ id: "gpt-5.5" }, "short", 30, false],
  [{ id: "us.openai.gpt-6.2-sol" }, "long", 30, false],
  [{ id: "gpt-6-sol", promptCache: { short: 600 } }, "short", 10, true],
  [{ id: "deepseek-v4-pro", provider: "deepseek" }, "short", 180, false],
  [{ id: "deepseek/deepseek-v4-pro", provider: "openrouter" }, "short", 5, false],
])("P2, P3: the cache of %j with %s retention lasts %d minutes", (model, retention, minutes, cacheDeclared) => {
  expect(getCachePolicy(model, retention)).toMatchObject({ cacheLifetimeMs: minutes * 60_000, cacheDeclared });
});

test.each([
  ...["gpt-5.6-sol", "openai/gpt-6-sol:batch", "gpt-5.10", "~openai/gpt-sol-latest", "claude-haiku-4-5"].map((id) => [
    id,
    false,
  ]),
  ...["gpt-5.5", "gpt-5-2025-08-07", "gpt-4o", "gpt-35-turbo", "gpt-oss-120b", "gemini-3.8-flash"].map((id) => [
    id,
    true,
  ]),
])("P5: prefixCache of %s is %s", (id, expected) => {
  expect(getCachePolicy({ id }).prefixCache).toBe(expected);
});
