import { expect, test } from "vitest";
import { matchesModel } from "../../../../src/pi/settings/model-pattern.ts";

test.each([
  ["openrouter/*", "openrouter/anthropic/claude-opus", true],
  [" OpenRouter/*/Claude-* ", "openrouter/anthropic/claude-opus", true],
  ["anthropic/*", "openrouter/anthropic/claude-opus", false],
  ["claude-*", "anthropic/claude-opus", true],
  ["openai/gpt-?", "openai/gpt-5", true],
  ["openai/gpt-5", "openai/gpt-5-mini", false],
  ["a/b.c[1m]", "a/b.c[1m]", true],
  ["a/b.c", "a/bxc", false],
  ["*a".repeat(30), `p/${"a".repeat(29)}b`, false],
])("matchesModel(%j, %j) is %s", (pattern, modelName, expected) => {
  expect(matchesModel(pattern, modelName)).toBe(expected);
});
