import { expect, test } from "vitest";
import { findUndoableCompaction, planPinChange, planUndo } from "../../../src/compaction/undo.ts";
import { buildTwoTurns } from "../builder.ts";
import { addSummary, applyRequest, getExpectedMessages, parseRanges } from "./helpers.ts";

const applyUndo = (branch) => branch.addRecord(planUndo(branch.createSnapshot(), { cause: "user" }, false));
const applyPins = (branch, ...ranges) =>
  branch.addRecord(planPinChange(branch.createSnapshot(), parseRanges(...ranges), false));

test("planUndo restores the context from before each compaction, newest first", () => {
  const branch = buildTwoTurns();
  const originalMessages = getExpectedMessages(branch);
  applyRequest(branch, { fold: parseRanges("2-8"), note: "The plan." });
  const foldedMessages = getExpectedMessages(branch);
  applyRequest(branch, { trim: parseRanges("10-11") });
  expect(getExpectedMessages(applyUndo(branch))).toEqual(foldedMessages);
  expect(getExpectedMessages(applyUndo(branch))).toEqual(originalMessages);
});

test("findUndoableCompaction returns a reason if there is no compaction or a summary follows it", () => {
  const branch = buildTwoTurns();
  expect(findUndoableCompaction(branch.createSnapshot())).toMatch(/no compaction/);
  applyRequest(branch, { fold: parseRanges("2-8") });
  expect(findUndoableCompaction(branch.createSnapshot())).toMatchObject({ kind: "compaction" });
  expect(findUndoableCompaction(addSummary(branch, 9).createSnapshot())).toMatch(/summary \(message 15\)/);
});

test.each(["fold", "trim"])(
  "planPinChange restores a pinned group after a %s, and compacts it when unpinned",
  (field) => {
    const branch = buildTwoTurns();
    applyRequest(branch, { [field]: parseRanges("2-8") });
    const compactedMessages = getExpectedMessages(branch);
    const node = applyPins(branch, "3").getNode(3);
    expect(node.expected).toEqual(node.original);
    expect(getExpectedMessages(applyPins(branch))).toEqual(compactedMessages);
  },
);

test("planPinChange merges adjacent ranges, and makes no edit if none is compacted", () => {
  const change = planPinChange(buildTwoTurns().createSnapshot(), parseRanges("4-5", "2-3"), false);
  expect(change).toMatchObject({ kind: "pin", pins: parseRanges("2-5"), edits: [] });
});
