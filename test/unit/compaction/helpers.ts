import { expect } from "vitest";
import { planCompaction } from "../../../src/compaction/planner.ts";
import { nudgeDetailsCodec } from "../../../src/session/format/codec.ts";
import { NUDGE_TYPE } from "../../../src/session/format/constants.ts";
import { parseRange } from "../../../src/util/range.ts";

export const parseRanges = (...texts) => texts.map(parseRange);

export const planRequest = (branch, request, overrides?) =>
  planCompaction(branch.createSnapshot(overrides), request, { cause: "agent" }, false);

/** Plans `request`, stores its change without writing the edits, and returns the change. */
export function applyRequest(branch, request) {
  const result = planRequest(branch, request);
  expect(result.problems).toBeUndefined();
  branch.addRecord(result.change);
  return result.change;
}

/** Returns the edits of `change` by message number. */
export const getEdits = (branch, change) =>
  Object.fromEntries(change.edits.map(({ entryId, edit }) => [branch.state.log.findNode(entryId).messageNumber, edit]));

export const getExpectedMessages = (branch) => branch.state.log.nodes.flatMap((node) => node.expected ?? []);

export function addNudge(branch, cause = "nudge") {
  const details = { cause, tokens: 0, savedTokens: 0, calibrationFactor: 1, underPressure: false, startedRun: false };
  return branch.addMessage({
    role: "custom",
    customType: NUDGE_TYPE,
    content: "Compact now.",
    details: nudgeDetailsCodec.encode(details),
  });
}

/** Adds a summary by Pi that keeps the messages from `firstKeptNumber` on. */
export const addSummary = (branch, firstKeptNumber) =>
  branch.applyEvent({
    type: "summary",
    message: { role: "compactionSummary", summary: "Summary.", tokensBefore: 0, timestamp: 0 },
    systemMessages: [],
    firstKeptEntryId: branch.getNode(firstKeptNumber).entryId,
  });
