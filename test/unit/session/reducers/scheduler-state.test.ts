import { expect, test } from "vitest";
import { compactResultCodec } from "../../../../src/session/format/codec.ts";
import { COMPACT_TOOL } from "../../../../src/session/format/constants.ts";
import { buildTwoTurns } from "../../builder.ts";
import { createChange, createNudge } from "../records.ts";

test("SchedulerState marks nudges as skipped on a skip result, and starts a new cycle on a compaction", () => {
  const details = compactResultCodec.encode({ action: "skip" });
  const builder = buildTwoTurns().addMessage(createNudge("nudge")).addCall(COMPACT_TOOL, {}, "Skipped.", { details });
  const { scheduler } = builder.state;
  expect(scheduler.cycle).toMatchObject({ lastSkipNumber: 17, nudges: [{ messageNumber: 15, skipped: true }] });
  builder.addRecord(createChange("compaction"));
  expect(scheduler.cycle).toEqual({ startNumber: 17, change: createChange("compaction"), nudges: [] });
});

test.each([
  ["stop", 1],
  ["aborted", 0],
  ["error", 0],
])("SchedulerState ends an idle turn with stopReason %s and counts %d nudges", (stopReason, nudgeCount) => {
  const builder = buildTwoTurns().addMessage(createNudge("idle"));
  const { scheduler } = builder.state;
  expect(scheduler.idleNudge.messageNumber).toBe(15);
  expect(builder.addReply("Reply.", { stopReason }).getNode(16).group.idle).toBe(true);
  expect(scheduler.idleNudge).toBeUndefined();
  expect(scheduler.cycle.nudges).toHaveLength(nudgeCount);
});

test("SchedulerState discards an idle nudge when a user message precedes its reply", () => {
  const { scheduler } = buildTwoTurns().addMessage(createNudge("idle")).addUser("Next.").state;
  expect(scheduler.idleNudge).toBeUndefined();
  expect(scheduler.cycle.nudges).toEqual([]);
});
