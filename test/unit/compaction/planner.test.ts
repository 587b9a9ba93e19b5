import { expect, test } from "vitest";
import { createFoldAllRequest } from "../../../src/compaction/planner.ts";
import { formatRange, parseRange } from "../../../src/util/range.ts";
import { buildTwoTurns } from "../builder.ts";
import { applyRequest, getEdits, parseRanges, planRequest } from "./helpers.ts";

const createCollapse = (range, note = "Found the cause.") => ({ range: parseRange(range), note });
const getSpans = (change) => change.replacements.flatMap(({ spans }) => spans.map(formatRange));

test("planCompaction folds the old part, and leaves user messages and the recent part unedited", () => {
  const branch = buildTwoTurns();
  const change = applyRequest(branch, createFoldAllRequest(branch.createSnapshot()));
  expect(getSpans(change)).toEqual(["2-8", "10-11"]);
  for (const messageNumber of [1, 9, 12, 13, 14]) expect(getEdits(branch, change)).not.toHaveProperty([messageNumber]);
  expect(change.tokensAfter).toBeLessThan(change.tokensBefore / 2);
});

test("planCompaction excludes keep, trim and collapse ranges from an enclosing fold", () => {
  const branch = buildTwoTurns();
  const change = applyRequest(branch, {
    fold: parseRanges("1-11"),
    collapse: [createCollapse("2-3", "  Alpha failed. ")],
    keep: parseRanges("4"),
    trim: parseRanges("6-8"),
  });
  expect(getSpans(change)).toEqual(["2-3", "10-11"]);
  expect(change.replacements.map(({ note }) => note)).toEqual(["Alpha failed.", undefined]);
  expect(change.pointers.map(({ messageNumber }) => messageNumber)).toEqual([7]);
  expect(getEdits(branch, change)).not.toHaveProperty([5]);
});

test("planCompaction leaves an earlier replacement's messages unedited when it adds a later one", () => {
  const branch = buildTwoTurns();
  applyRequest(branch, { collapse: [createCollapse("2-8")] });
  const change = applyRequest(branch, { collapse: [createCollapse("10-11")] });
  expect(Math.min(...Object.keys(getEdits(branch, change)).map(Number))).toBeGreaterThan(8);
});

test("planCompaction splits a collapse at a user message, and stores the note on the last replacement", () => {
  const branch = buildTwoTurns();
  const change = applyRequest(branch, { collapse: [createCollapse("6-11")] });
  expect(change.replacements).toMatchObject([
    { from: 6, to: 8, note: undefined },
    { from: 10, to: 11, note: "Found the cause.", noteFrom: 6 },
  ]);
  expect(getEdits(branch, change)).not.toHaveProperty([9]);
});

test.each([
  ["an unknown range", { fold: parseRanges("99") }, /^fold 99 is unknown/],
  ["a recent range", { trim: parseRanges("12-13") }, /^trim 12-13 is in the recent part/],
  [
    "a collapse that splits a group",
    { collapse: [createCollapse("3-5")] },
    /splits message group 2-3.*Nearest valid: 2-5/,
  ],
  ["a collapse of the first message", { collapse: [createCollapse("1")] }, /first message.*Nearest valid: 2-8/],
  ["overlapping collapses", { collapse: [createCollapse("2-5"), createCollapse("4-7")] }, /overlaps collapse 2-5/],
  ["a collapse of a kept range", { collapse: [createCollapse("2-5")], keep: parseRanges("4") }, /holds 4/],
  ["a blank note", { collapse: [createCollapse("2-3", " ")] }, /blank note/],
  ["a note longer than its range", { collapse: [createCollapse("2-3", "word ".repeat(4000))] }, /no shorter/],
  ["an empty request", {}, /would change nothing/],
])("planCompaction rejects %s with one problem", (_condition, request, pattern) => {
  expect(planRequest(buildTwoTurns(), request)).toEqual({ ok: false, problems: [expect.stringMatching(pattern)] });
});

test("planCompaction reports all problems of a request together", () => {
  const request = { collapse: [createCollapse("3-5")], fold: parseRanges("99"), keep: parseRanges("98") };
  expect(planRequest(buildTwoTurns(), request).problems).toHaveLength(3);
});

test("planCompaction rejects a collapse over maxCollapseTokens and suggests smaller ranges", () => {
  const overrides = { compaction: { maxCollapseTokens: 3000 } };
  const { problems } = planRequest(buildTwoTurns(), { collapse: [createCollapse("2-5")] }, overrides);
  expect(problems).toEqual([expect.stringMatching(/over the limit of 3k.*Nearest valid: 2-3, 4-5\./)]);
});

test("C4: planCompaction rejects a replaced range and names its replacement", () => {
  const branch = buildTwoTurns();
  applyRequest(branch, { collapse: [createCollapse("2-7")] });
  expect(planRequest(branch, { fold: parseRanges("4-5") }).problems).toEqual([expect.stringContaining("note 2-7")]);
});
