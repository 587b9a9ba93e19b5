import { expect, test } from "vitest";
import { formatRange } from "../../../src/util/range.ts";
import { BranchBuilder, buildTwoTurns } from "../builder.ts";
import { createChange, createReplacement } from "./records.ts";

test.each([
  [11, {}],
  [9, { keepRecentTokens: 3000 }],
  [13, { maxRecentTokens: 1 }],
])("Snapshot sets lastOldNumber to %d for the limits %j", (expected, compaction) => {
  expect(buildTwoTurns().createSnapshot({ compaction }).lastOldNumber).toBe(expected);
});

test("isCompactable excludes user, replaced, pinned and recent groups", () => {
  const snapshot = buildTwoTurns()
    .addRecord(createChange("compaction", { replacements: [createReplacement(2, 3)] }))
    .addRecord(createChange("pin", { pins: [{ from: 5, to: 5 }] }))
    .createSnapshot();
  expect(snapshot.groups.filter((group) => snapshot.isCompactable(group)).map(formatRange)).toEqual([
    "6-7",
    "8",
    "10-11",
  ]);
});

test("getProtection returns the reason for each protected group", () => {
  const snapshot = new BranchBuilder()
    .addUser("Task.")
    .addCall("read", { path: "skills/SKILL.md" }, "text")
    .addCall("Todo", {}, "text")
    .addStep("alpha")
    .addStep("beta")
    .addRecord(createChange("compaction", { replacements: [createReplacement(6, 7, { note: "Kept." })] }))
    .createSnapshot({ compaction: { protectedTools: ["todo"] } });
  expect(snapshot.groups.map((group) => snapshot.getProtection(group))).toEqual([
    "user message",
    "skill",
    "protected output",
    "note",
    undefined,
  ]);
});
