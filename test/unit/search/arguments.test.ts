import { expect, test } from "vitest";
import { parseRecallArguments } from "../../../src/search/arguments.ts";

test.each([
  [{ query: " cache " }, { query: "cache", regex: false, ranges: [], offset: 0 }],
  [
    { query: " a+ ", regex: true },
    { query: " a+ ", regex: true },
  ],
  [{ ids: ["5-7", "3", "4"] }, { query: undefined, ranges: [{ from: 3, to: 7 }] }],
  [{ ids: ["1-10"], range: "8-20" }, { ranges: [{ from: 8, to: 10 }] }],
  [
    { query: "x", role: "toolResult", tool: " Bash ", limit: 500 },
    { role: "tool", tool: "bash", limit: 100 },
  ],
])("parseRecallArguments normalizes %j to %j", (input, request) => {
  expect(parseRecallArguments(input)).toMatchObject({ request, problems: [] });
});

test.each([
  [{}, "Give ids to read"],
  [{ ids: ["1"], range: "5-6" }, "share no message"],
  [{ query: "x", role: "user", tool: "bash" }, "with tool cannot match"],
  [{ query: "x", tool: "recall" }, "never searched"],
])("parseRecallArguments rejects %j with the problem %j", (input, expected) => {
  expect(parseRecallArguments(input).problems).toEqual([expect.stringContaining(expected)]);
});
