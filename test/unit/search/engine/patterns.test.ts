import { expect, test } from "vitest";
import {
  createLiteralPattern,
  createRegexPattern,
  hasNestedRepetition,
  removeEnclosingQuotes,
} from "../../../../src/search/engine/patterns.ts";

test.each([
  ['"a b"', "a b"],
  ["`a`", "a"],
  ["“a”", "a"],
  ['"a" or "b"', '"a" or "b"'],
  ['""', '""'],
])("removeEnclosingQuotes of %j is %j", (query, expected) => {
  expect(removeEnclosingQuotes(query)).toBe(expected);
});

test.each([
  ["a.b(", false, "A.B(", true],
  ["a.b", false, "axb", false],
  ["Ab", true, "ab", false],
  ["caf\u00e9", true, "cafe\u0301", true],
  ["cafe\u0301", true, "caf\u00e9", true],
])("createLiteralPattern(%j, %s) matches %j: %s", (query, caseSensitive, text, expected) => {
  expect(createLiteralPattern(query, caseSensitive).test(text)).toBe(expected);
});

test.each([
  ["^b$", true, "a\nb\nc", true],
  ["b", true, "B", false],
  ["(?i)b", true, "B", true],
  ["\\p{Lu}", true, "É", true],
  ["a\\-b", false, "A-B", true],
])("createRegexPattern(%j, %s) matches %j: %s", (query, caseSensitive, text, expected) => {
  expect(createRegexPattern(query, caseSensitive).test(text)).toBe(expected);
});

test.each([
  ["(?<=foo)bar", false],
  ["(?<!\\w)a+", false],
  ["(?<name>a+)\\k<name>", false],
  ["\\p{L}+\\s*", false],
  ["(?i:a)+", false],
  ["\\(?<=a+", false],
  ["(a+)+b", true],
  ["(?<=x)(\\p{L}*)*b", true],
])("hasNestedRepetition of %s is %s", (query, expected) => {
  expect(hasNestedRepetition(createRegexPattern(query, true))).toBe(expected);
});
