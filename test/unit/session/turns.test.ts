import { expect, test } from "vitest";
import { getLatestTurn, getTurnsBefore } from "../../../src/session/turns.ts";
import { formatRange } from "../../../src/util/range.ts";
import { BranchBuilder, buildTwoTurns } from "../builder.ts";
import { createChange, createJournalEntry, createNudge, createReplacement } from "./records.ts";

test("getTurnsBefore splits at user messages and excludes groups from endNumber on", () => {
  expect(getTurnsBefore(buildTwoTurns().state, 12).map(formatRange)).toEqual(["1-8", "9-11"]);
});

test("getTurnsBefore assigns a collapse that spans two turns to the first", () => {
  const replacements = [createReplacement(4, 11, { note: "Kept." })];
  const { state } = buildTwoTurns().addRecord(createChange("compaction", { replacements }));
  expect(getTurnsBefore(state, Infinity).map((turn) => turn.notes)).toEqual([replacements, []]);
});

test("getLatestTurn includes the journal entry and excludes a nudge", () => {
  const { state } = buildTwoTurns().addRecord(createJournalEntry(9, 14)).addMessage(createNudge("nudge"));
  expect(getLatestTurn(state)).toMatchObject({ from: 9, to: 14, journalEntry: { from: 9 } });
});

test("getLatestTurn returns undefined for a branch without a user message", () => {
  expect(getLatestTurn(new BranchBuilder().addReply("Hello.").state)).toBeUndefined();
});
