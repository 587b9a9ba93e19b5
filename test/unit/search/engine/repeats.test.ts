import { expect, test } from "vitest";
import { isMostlyKnown, partitionRepeats } from "../../../../src/search/engine/repeats.ts";

test.each([
  ["  a known line\n}\n", true],
  ["a known line\na known line\nnew.", true],
  ["a known line\na new line", false],
  ["}", false],
])("isMostlyKnown of %j is %s", (text, expected) => {
  expect(isMostlyKnown(text, (line) => line === "a known line")).toBe(expected);
});

test.each([
  ["a copy with other indentation", ["first\nsecond", "other", "  first\n  second"]],
  ["lines that two earlier texts have", ["first", "second", "first\nsecond"]],
  ["the third text that differs only in numbers", ["retry at 1", "retry at 2", "retry at 30"]],
])("partitionRepeats treats %s as a repeat", (_kind, texts) => {
  expect(partitionRepeats(texts, String)).toEqual({ distinct: texts.slice(0, 2), repeats: texts.slice(2) });
});
