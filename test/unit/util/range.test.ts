import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatRange, mergeRanges, parseRange } from "../../../src/util/range.ts";

test("parseRange round-trips through formatRange for any text that it accepts", async () => {
  const rangeTextArbitrary = fc.string({ unit: fc.constantFrom(..."0123456789-–# .*toe９") });
  await fc.assert(
    fc.property(fc.oneof(rangeTextArbitrary, fc.string()), (text) => {
      const range = parseRange(text);
      if (range) expect(parseRange(formatRange(range))).toEqual(range);
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test("mergeRanges sorts its input and merges overlapping and adjacent ranges", () => {
  expect(mergeRanges(["9", "4-6", "1-3", "5"].map(parseRange)).map(formatRange)).toEqual(["1-6", "9"]);
});
