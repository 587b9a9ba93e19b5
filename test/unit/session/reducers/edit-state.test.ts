import { expect, test } from "vitest";
import { getMessageText } from "../../../../src/session/message.ts";
import { buildTwoTurns } from "../../builder.ts";
import { createChange, createEntryEdit, createSummaryEvent } from "../records.ts";

function buildPendingEdit() {
  const builder = buildTwoTurns();
  return builder.addRecord(createChange("compaction", { edits: [createEntryEdit(builder, 3, { text: "Short." })] }));
}

test("EditState keeps an edit pending until a context edit with equal content arrives", () => {
  const builder = buildPendingEdit();
  expect(builder.state.edits.pendingNodes.has(builder.getNode(3))).toBe(true);
  expect(builder.writePendingEdits().state.edits.pendingNodes.size).toBe(0);
  expect(getMessageText(builder.getNode(3).original)).toContain("alpha output");
});

test("EditState treats an equal context edit as external after an edit-conflict record", () => {
  const builder = buildPendingEdit();
  builder.addRecord({ kind: "edit-conflict", entryIds: [builder.getNode(3).entryId] }).writePendingEdits();
  expect(getMessageText(builder.getNode(3).original)).toBe("Short.");
});

test("EditState discards a pending edit when a summary replaces its message", () => {
  const builder = buildPendingEdit();
  expect(builder.applyEvent(createSummaryEvent(builder, 9)).state.edits.pendingNodes.size).toBe(0);
});

test("EditState locks the group and keeps the original when an edit follows an unreadable record", () => {
  const builder = buildTwoTurns().applyEvent({ type: "unreadable-record" }).addContextEdit(3, "Newer format.");
  const { group, original, expected } = builder.getNode(3);
  expect(builder.state.edits.unreadableCount).toBe(1);
  expect(group.locked).toBe(true);
  expect(getMessageText(original)).toContain("alpha output");
  expect(getMessageText(expected)).toBe("Newer format.");
});
