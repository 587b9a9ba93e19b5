import { expect, test } from "vitest";
import { buildTwoTurns } from "../../builder.ts";
import { createChange, createReplacement } from "../records.ts";

test("CompactionState restores the earlier replacement when a later compaction is undone", () => {
  const builder = buildTwoTurns()
    .addRecord(createChange("compaction", { replacements: [createReplacement(2, 3)] }))
    .addRecord(createChange("compaction", { replacements: [createReplacement(2, 5)] }));
  const { compaction } = builder.state;
  expect(compaction.replacementMap.replacements.get(2).to).toBe(5);
  builder.addRecord(createChange("undo"));
  expect([...compaction.replacementMap.replacements.keys()]).toEqual([2, 3]);
  expect(compaction.compactions).toHaveLength(1);
  expect(compaction.changes).toHaveLength(3);
});

test("CompactionState keeps the pins when a later change has none", () => {
  const pins = [{ from: 2, to: 3 }];
  const builder = buildTwoTurns().addRecord(createChange("pin", { pins })).addRecord(createChange("compaction"));
  expect(builder.state.compaction.pins).toEqual(pins);
});

test("CompactionState deletes the checkpoint when a checkpoint record has empty text", () => {
  const builder = buildTwoTurns().addRecord({ kind: "checkpoint", lastMessageNumber: 8, text: "State." });
  expect(builder.state.compaction.checkpoint.text).toBe("State.");
  builder.addRecord({ kind: "checkpoint", lastMessageNumber: 8, text: "" });
  expect(builder.state.compaction.checkpoint).toBeUndefined();
});
