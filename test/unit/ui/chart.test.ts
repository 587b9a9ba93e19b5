import { expect, test } from "vitest";
import { getColumnIndex, renderBarChart } from "../../../src/ui/chart.ts";

test.each([
  ["fills rows from the bottom", [0, 4, 8, 12, 16], 5, 2, 16, ["   ▄█", " ▄███"]],
  ["shows the maximum of the values in a column", [1, 8, 4, 2], 2, 1, 8, ["█▄"]],
  ["repeats values if there are more columns", [4, 8], 4, 1, 8, ["▄▄██"]],
  ["clamps a value above maxValue", [100], 1, 1, 8, ["█"]],
  ["returns blank rows without values", [], 2, 1, 0, ["  "]],
])("renderBarChart %s", (_condition, values, width, height, maxValue, expected) => {
  expect(renderBarChart(values, width, height, maxValue)).toEqual(expected);
});

test("getColumnIndex scales an index to the width and clamps it to the last column", () => {
  expect([0, 50, 99, 100].map((index) => getColumnIndex(index, 100, 10))).toEqual([0, 5, 9, 9]);
});
