import { expect, test } from "vitest";
import { findCutPoint } from "../../../src/digest/cut-point.ts";
import { buildTwoTurns } from "../builder.ts";

test.each([
  ["the proposed number if the kept groups fit", 100_000, 4],
  ["the first group from which the kept groups fit", 6000, 8],
  ["the last content group if nothing fits", 0, 14],
])("findCutPoint returns %s", (_condition, maxKeptTokens, expected) => {
  expect(findCutPoint(buildTwoTurns().createSnapshot(), 4, maxKeptTokens)).toBe(expected);
});
