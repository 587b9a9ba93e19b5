import { expect, test } from "vitest";
import { findMaskedMessages, patchRequest } from "../../../src/compaction/request-patch.ts";
import { planUndo } from "../../../src/compaction/undo.ts";
import { buildTwoTurns } from "../builder.ts";
import { applyRequest, getExpectedMessages, parseRanges } from "./helpers.ts";

const getProjection = (branch) =>
  branch.state.log.nodes.map(({ entryId, projected }) => ({
    sourceEntry: { id: entryId },
    messages: projected ? [projected] : [],
  }));
const buildRequest = (branch) => getProjection(branch).flatMap(({ messages }) => messages);
const patch = (branch, request = buildRequest(branch)) =>
  patchRequest(request, () => getProjection(branch), branch.state);
const maskMessage = (request, index) =>
  request.with(index, { ...request.at(index), content: [{ type: "text", text: "[masked]" }] });

function buildPendingFold() {
  const branch = buildTwoTurns();
  applyRequest(branch, { fold: parseRanges("2-7") });
  return branch;
}

function buildPendingUndo() {
  const branch = buildPendingFold().writePendingEdits();
  return branch.addRecord(planUndo(branch.createSnapshot(), { cause: "user" }, false));
}

test("patchRequest applies the pending edits without mutating the request", () => {
  const branch = buildPendingFold();
  const request = buildRequest(branch);
  expect(patch(branch, request)).toEqual(getExpectedMessages(branch));
  expect(request).toEqual(buildRequest(buildTwoTurns()));
});

test("patchRequest inserts the messages of a pending undo at their original positions", () => {
  expect(patch(buildPendingUndo())).toEqual(getExpectedMessages(buildTwoTurns()));
});

test("patchRequest keeps another extension's additions and its changes to unexposed messages", () => {
  const branch = buildPendingFold();
  const addedMessage = { role: "user", content: "Added.", timestamp: 1 };
  const transform = (messages) => [...maskMessage(messages, 0), addedMessage];
  expect(patch(branch, transform(buildRequest(branch)))).toEqual(transform(getExpectedMessages(branch)));
});

test("patchRequest returns undefined if another extension changed or omitted an exposed message", () => {
  const branch = buildPendingFold();
  expect(patch(branch, maskMessage(buildRequest(branch), 2))).toBeUndefined();
  expect(patch(branch, buildRequest(branch).toSpliced(2, 1))).toBeUndefined();
});

test("patchRequest returns undefined if an exposed message was recorded as masked", () => {
  const branch = buildPendingFold();
  expect(patch(branch.addRecord({ kind: "masked", entryIds: [branch.getNode(3).entryId] }))).toBeUndefined();
});

test("patchRequest returns undefined if it restores messages while another extension changes any message", () => {
  const branch = buildPendingUndo();
  expect(patch(branch, maskMessage(buildRequest(branch), 0))).toBeUndefined();
});

test("findMaskedMessages returns the changed messages that are exposed, up to lastMessageNumber", () => {
  const branch = buildPendingFold();
  const request = [0, 2, 6].reduce(maskMessage, buildRequest(branch));
  expect(findMaskedMessages(request, 5, branch.state).map((node) => node.messageNumber)).toEqual([3]);
});
