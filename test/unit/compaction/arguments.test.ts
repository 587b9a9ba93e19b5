import { expect, test } from "vitest";
import { parseCompactArguments } from "../../../src/compaction/arguments.ts";
import { INPUT_LIMITS } from "../../../src/util/argument-parser.ts";
import { parseRanges } from "./helpers.ts";

test("parseCompactArguments parses every list of a valid request", () => {
  const collapse = [{ range: "2-5", note: "Cause." }];
  const input = { action: "compact", collapse, fold: ["6-9"], trim: ["11"], keep: ["7"], note: "Plan." };
  expect(parseCompactArguments(input)).toEqual({
    action: "compact",
    request: {
      collapse: [{ range: { from: 2, to: 5 }, note: "Cause." }],
      fold: parseRanges("6-9"),
      trim: parseRanges("11"),
      keep: parseRanges("7"),
      note: "Plan.",
    },
    problems: [],
  });
});

test.each([
  ["an omitted action", { fold: ["2-5"] }],
  ["an action alias", { action: "fold", fold: "2-5" }],
  ["a list encoded as JSON", { action: "compact", fold: '["2-5"]' }],
  ["strict-mode placeholders", { action: "compact", fold: ["2-5"], trim: null, collapse: [{ range: "", note: "" }] }],
])("parseCompactArguments accepts %s as a plain fold", (_condition, input) => {
  expect(parseCompactArguments(input)).toEqual({
    action: "compact",
    request: { collapse: [], fold: parseRanges("2-5"), trim: [], keep: [] },
    problems: [],
  });
});

test.each([
  ["no action and no range", {}, /action is missing/],
  ["ranges with action index", { action: "index", fold: ["2"] }, /compacts nothing/],
  ["a note with action skip", { action: "skip", note: "Plan." }, /note is kept only/],
  ["a collapse without a range", { action: "compact", collapse: [{ note: "Cause." }] }, /no range/],
  ["a reversed collapse range", { action: "compact", collapse: [{ range: "5-2", note: "Cause." }] }, /"2-5"/],
  ["an unknown field", { action: "index", force: true }, /Unknown field "force"/],
])("parseCompactArguments reports one problem for %s", (_condition, input, pattern) => {
  expect(parseCompactArguments(input).problems).toEqual([expect.stringMatching(pattern)]);
});

test("parseCompactArguments truncates a reason that exceeds the limit", () => {
  expect(parseCompactArguments({ action: "skip", reason: "x".repeat(1000) }).reason).toHaveLength(
    INPUT_LIMITS.reasonChars,
  );
});
