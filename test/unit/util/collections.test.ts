import { expect, test } from "vitest";
import { findMinBy, splitIntoChunks, splitIntoRuns } from "../../../src/util/collections.ts";

test("splitIntoRuns starts a run wherever the predicate is false", () => {
  expect(splitIntoRuns([1, 2, 4, 5, 7], (previous, next) => next === previous + 1)).toEqual([[1, 2], [4, 5], [7]]);
});

test("splitIntoChunks fills chunks up to maxSize and isolates a larger item", () => {
  expect(splitIntoChunks([2, 3, 1, 9, 1], 5, Number)).toEqual([[2, 3], [1], [9], [1]]);
  expect(splitIntoChunks([], 5, Number)).toEqual([]);
});

test("findMinBy returns the first minimum, or undefined for an empty array", () => {
  expect(findMinBy(["ccc", "a", "b"], (text) => text.length)).toBe("a");
  expect(findMinBy([], Number)).toBeUndefined();
});
