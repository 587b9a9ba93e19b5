import { expect, test } from "vitest";
import { planCleanup } from "../../../src/compaction/cleanup.ts";
import { OBSOLETE_NUDGE_STUB } from "../../../src/compaction/text.ts";
import { BranchBuilder, buildTwoTurns } from "../builder.ts";
import { addNudge, addSummary, getEdits } from "./helpers.ts";

const REMOVED = { removed: true };

function planEdits(branch, isReplyNext, constraints = {}) {
  const change = planCleanup(branch.createSnapshot({ constraints }), isReplyNext);
  return change && getEdits(branch, change);
}

test.each(["nudge", "idle"])("planCleanup keeps a nudge with cause %s that is about to be answered", (cause) => {
  expect(planEdits(addNudge(buildTwoTurns(), cause), true)).toBeUndefined();
});

test("planCleanup removes a finished idle turn", () => {
  const branch = addNudge(buildTwoTurns(), "idle").addCall("compact_in_place", { action: "skip" }, "Skipped.");
  expect(planEdits(branch, false)).toEqual({ 15: REMOVED, 16: REMOVED, 17: REMOVED });
});

test("planCleanup removes a nudge whose index a summary has outdated", () => {
  const branch = addSummary(addNudge(buildTwoTurns().addUser("Third task.")), 9);
  expect(planEdits(branch, true)).toEqual({ 16: REMOVED });
});

test("planCleanup leaves a stub if an outdated nudge separates two replies", () => {
  const branch = addNudge(buildTwoTurns()).addReply("Not now.").addContextEdit(1, "[masked]");
  expect(planEdits(branch, false)).toEqual({ 15: { text: OBSOLETE_NUDGE_STUB } });
});

test("planCleanup relocates a nudge into the previous tool result if strictTurns is true, and only once", () => {
  const branch = addNudge(new BranchBuilder().addUser("Task.").addStep("alpha"));
  const constraints = { strictTurns: true };
  const change = planCleanup(branch.createSnapshot({ constraints }), true);
  expect(getEdits(branch, change)).toEqual({
    3: { noticeText: expect.stringContaining("Compact now.") },
    4: { removed: true, relocated: true },
  });
  expect(planEdits(branch.addRecord(change), true, constraints)).toBeUndefined();
});

test("planCleanup removes thinking after a new summary only if the provider binds it", () => {
  const thinking = { type: "thinking", thinking: "Reasoning.", thinkingSignature: "signature" };
  const branch = buildTwoTurns()
    .addUser("Third task.")
    .addReply([thinking, { type: "text", text: "Done." }]);
  addSummary(branch, 15);
  expect(planEdits(branch, false)).toBeUndefined();
  expect(planEdits(branch, false, { bindsThinking: () => true })).toEqual({ 16: { withoutThinking: true } });
});
