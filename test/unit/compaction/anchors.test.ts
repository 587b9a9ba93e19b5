import { expect, test } from "vitest";
import { assignAnchors } from "../../../src/compaction/anchors.ts";
import { ContextDraft } from "../../../src/compaction/context-draft.ts";
import { containsRange } from "../../../src/util/range.ts";
import { BranchBuilder, buildTwoTurns, generateOutput } from "../builder.ts";
import { parseRanges } from "./helpers.ts";

const startTurn = () => new BranchBuilder().addUser("Task.");
const addLargeCall = (branch) => branch.addCall("write", { path: "a.ts", content: generateOutput("a", 2000) }, "ok");

/** Replaces each of `ranges`, and returns the resulting context by message number. */
function replaceRanges(branch, ranges, isOverwritten = false) {
  const replacements = parseRanges(...ranges).map((range, index) => ({
    ...range,
    spans: [range],
    heading: `HEADING${index}`,
    record: "",
    maxReplyChars: 160,
  }));
  const draft = new ContextDraft(branch.state);
  const getReplacement = (group) => replacements.find((replacement) => containsRange(replacement, group));
  const { anchors } = assignAnchors(draft, getReplacement, () => isOverwritten);
  return {
    anchorNumbers: anchors.map((node) => node.messageNumber),
    sentNumbers: branch.state.log.nodes.filter((node) => draft.getMessage(node)).map((node) => node.messageNumber),
    getEdit: (messageNumber) => draft.getEdit(branch.getNode(messageNumber)),
  };
}

test("assignAnchors keeps one small call as the anchor, and the closing reply", () => {
  const { anchorNumbers, sentNumbers, getEdit } = replaceRanges(buildTwoTurns(), ["2-8"]);
  expect(anchorNumbers).toEqual([5]);
  expect(sentNumbers).toEqual([1, 4, 5, 8, 9, 10, 11, 12, 13, 14]);
  expect(getEdit(5).text).toContain("HEADING0");
  expect(getEdit(8)).toEqual({});
});

test("assignAnchors prefers a successful read-only call to a failed call and a call with side effects", () => {
  const branch = startTurn()
    .addCall("bash", { command: "ls" }, "ok")
    .addCall("read", { path: "a" }, "missing", { isError: true })
    .addCall("read", { path: "src/long-name.ts" }, "ok")
    .addReply("Done.");
  expect(replaceRanges(branch, ["2-7"]).anchorNumbers).toEqual([7]);
});

test("assignAnchors gives adjacent replacements one anchor", () => {
  const { anchorNumbers, getEdit } = replaceRanges(buildTwoTurns(), ["2-3", "4-5"]);
  expect(anchorNumbers).toEqual([3, 3]);
  expect(getEdit(3).appendedText).toBe("HEADING1");
});

test.each([
  ["the previous tool result", addLargeCall(startTurn().addStep("alpha")).addReply("Done."), "4-6", 3],
  ["the closing reply", addLargeCall(startTurn()).addReply("Done."), "2-4", 4],
  ["the previous user message", addLargeCall(startTurn()).addReply("Done."), "2-3", 1],
])("assignAnchors appends to %s if the range has only a large call", (_anchor, branch, range, expectedNumber) => {
  const { anchorNumbers, getEdit } = replaceRanges(branch, [range]);
  expect(anchorNumbers).toEqual([expectedNumber]);
  expect(getEdit(expectedNumber).appendedText).toContain("HEADING0");
});

test("assignAnchors truncates a closing reply that exceeds maxReplyChars", () => {
  const branch = startTurn().addStep("alpha").addReply("word ".repeat(100));
  expect(replaceRanges(branch, ["2-4"]).getEdit(4)).toEqual({ maxChars: 160 });
});

test("assignAnchors makes a replaced user message its own anchor", () => {
  expect(replaceRanges(buildTwoTurns(), ["9"]).getEdit(9)).toEqual({ text: "HEADING0" });
});

test("assignAnchors removes the groups of an overwritten replacement without assigning an anchor", () => {
  const { anchorNumbers, sentNumbers } = replaceRanges(buildTwoTurns(), ["2-7"], true);
  expect(anchorNumbers).toEqual([]);
  expect(sentNumbers).toEqual([1, 8, 9, 10, 11, 12, 13, 14]);
});
