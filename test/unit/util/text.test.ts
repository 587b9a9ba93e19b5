import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  computeTruncationLength,
  fenceText,
  findNearestName,
  formatSingleLine,
  formatTokens,
  sliceText,
  takeWithinBudget,
  truncateText,
} from "../../../src/util/text.ts";

const PROPERTY_OPTIONS = { seed: 1, numRuns: 500 };
const textArbitrary = fc.string({ unit: fc.constantFrom("a", "😀", "語", "\n", "`", " ", "\x1b[31m", "\x07") });

test("B7: sliceText and truncateText never split a surrogate pair, and slices concatenate to the input", async () => {
  await fc.assert(
    fc.property(textArbitrary, fc.nat(30), (text, offset) => {
      expect(sliceText(text, 0, offset) + sliceText(text, offset)).toBe(text);
      for (const slice of [sliceText(text, 0, offset), sliceText(text, offset), truncateText(text, offset + 1)])
        expect(slice.isWellFormed()).toBe(true);
    }),
    PROPERTY_OPTIONS,
  );
});

test("C10: fenceText uses a fence that the text lacks, and formatSingleLine removes control characters", async () => {
  await fc.assert(
    fc.property(textArbitrary, (text) => {
      expect(text).not.toContain(fenceText(text).split("\n")[0]);
      expect(formatSingleLine(text, 20)).not.toMatch(/\p{Cc}/u);
    }),
    PROPERTY_OPTIONS,
  );
});

test("takeWithinBudget counts separators only between parts", () => {
  expect(takeWithinBudget(["aaa", "bbb", "c"], 8)).toEqual(["aaa", "bbb"]);
  expect(takeWithinBudget(["aaa", "bbb", "c"], 7)).toEqual(["aaa"]);
});

test("computeTruncationLength divides the characters that short texts leave among long texts", () => {
  const texts = ["ab", "x".repeat(50), "y".repeat(60)];
  expect(computeTruncationLength(texts, 42)).toBe(20);
  expect(computeTruncationLength(texts, 1000)).toBe(60);
});

test("findNearestName returns the most similar name for a misspelled input", () => {
  expect(findNearestName("jurnal", ["autoFold", "journal", "idleMinutes"])).toBe("journal");
});

test.each([
  [999.4, "999"],
  [999.5, "1k"],
  [18_240, "18.2k"],
  [123_456, "123k"],
])("formatTokens formats %d as %s", (tokens, expected) => {
  expect(formatTokens(tokens)).toBe(expected);
});
