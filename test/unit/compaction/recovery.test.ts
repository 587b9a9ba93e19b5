import { expect, test } from "vitest";
import { planRecovery } from "../../../src/compaction/recovery.ts";
import { buildTwoTurns } from "../builder.ts";
import { addNudge, applyRequest, getEdits, getExpectedMessages, parseRanges } from "./helpers.ts";

/** Adds a failed reply, and returns the recovery for it. */
function refuseRequest(branch, errorMessage) {
  branch.addReply([], { stopReason: "error", errorMessage });
  return planRecovery(branch.createSnapshot(), branch.state.log.nodes.at(-1), errorMessage);
}

function applyFold(branch, range = "2-8") {
  applyRequest(branch, { fold: parseRanges(range) });
  return branch;
}

test.each(["Bad request", "Invalid signature", "Roles must alternate"])(
  "planRecovery returns undefined for %j if the branch has no change or internal message",
  (errorMessage) => {
    expect(refuseRequest(buildTwoTurns(), errorMessage)).toBeUndefined();
  },
);

test("planRecovery undoes an unconfirmed compaction and removes the refusal", () => {
  const branch = applyFold(buildTwoTurns());
  const change = refuseRequest(branch, "Bad request");
  expect(change).toMatchObject({ kind: "undo", cause: "refusal", model: "test/model" });
  expect(getExpectedMessages(branch.addRecord(change))).toEqual(getExpectedMessages(buildTwoTurns()));
});

test("planRecovery returns undefined if the provider has accepted the compaction", () => {
  const branch = applyFold(buildTwoTurns()).addUser("Third task.").addReply("Done.").addUser("Fourth task.");
  expect(refuseRequest(branch, "Bad request")).toBeUndefined();
});

test("planRecovery does not undo a second compaction if the retry also fails", () => {
  const branch = applyFold(applyFold(buildTwoTurns()), "10-11");
  branch.addRecord(refuseRequest(branch, "Bad request"));
  expect(refuseRequest(branch, "Bad request")).toBeUndefined();
});

test("planRecovery removes thinking after a signature error, and undoes if the error repeats", () => {
  const thinking = { type: "thinking", thinking: "Reasoning.", thinkingSignature: "signature" };
  const branch = applyFold(
    buildTwoTurns()
      .addUser("Third task.")
      .addReply([thinking, { type: "text", text: "Done." }]),
  );
  const change = refuseRequest(branch, "Invalid signature");
  expect(change).toMatchObject({ kind: "repair", reason: "thinking" });
  expect(getEdits(branch, change)).toEqual({ 16: { withoutThinking: true }, 17: { removed: true } });
  expect(refuseRequest(branch.addRecord(change), "Invalid signature")).toMatchObject({ kind: "undo" });
});

test("planRecovery relocates a nudge after an error about role order", () => {
  const branch = addNudge(buildTwoTurns().addUser("Third task."));
  const change = refuseRequest(branch, "Roles must alternate");
  expect(change).toMatchObject({ kind: "repair", reason: "turns" });
  expect(getEdits(branch, change)).toMatchObject({ 15: { noticeText: expect.any(String) }, 16: { relocated: true } });
});
