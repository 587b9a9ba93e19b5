import { expect, test } from "vitest";
import { inferContextLimit } from "../../../src/provider/overflow.ts";

test.each([
  "prompt is too long: 30000 tokens > 24576 maximum",
  "400 request (30000 tokens) exceeds the available context size (24576 tokens), try increasing it",
  '{"message":"the request exceeds the available context size","n_prompt_tokens":30000,"n_ctx":24576}',
  "This model's maximum context length is 24576 tokens. However, you requested 46000 tokens (30000 in the messages, 16000 in the completion).",
  "The input token count (30000) exceeds the maximum number of tokens allowed (24576)",
  "prompt token count of 30000 exceeds the limit of 24576",
  "Prompt contains 30000 tokens, too large for model with 24576 maximum context length",
  "Prompt has 30,000 tokens, but the configured context size is 24,576 tokens",
  "Range of input length should be [1, 24576]",
])("inferContextLimit reads the limit from %j", (errorMessage) => {
  expect(inferContextLimit(errorMessage, 30_000, 98_304)).toEqual({ tokens: 24_576, isStated: true });
});

test("inferContextLimit guesses below the refused size if no limit is stated", () => {
  expect(inferContextLimit("context_length_exceeded", 30_000, 98_304)).toEqual({ tokens: 24_000, isStated: false });
});

test.each([
  ["prompt is too long: 99000 tokens > 98304 maximum", 99_000],
  ["context_length_exceeded", 90_000],
  ["413 request_too_large: Request exceeds the maximum of 32000 bytes", 30_000],
  ["too many tokens", 500],
])("inferContextLimit learns nothing from %j at %i tokens", (errorMessage, refusedTokens) => {
  expect(inferContextLimit(errorMessage, refusedTokens, 98_304)).toBeUndefined();
});
