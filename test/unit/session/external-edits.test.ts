import { expect, test } from "vitest";
import { formatReplacement } from "../../../src/session/format/text-v1.ts";
import { getMessageText } from "../../../src/session/message.ts";
import { buildTwoTurns } from "../builder.ts";
import { createChange, createEntryEdit, createJournalEntry, createReplacement } from "./records.ts";

/** Replaces messages 2-5, with message 3 as the anchor. */
function buildCompactedBranch() {
  const builder = buildTwoTurns();
  const replacement = createReplacement(2, 5, { note: "Kept." });
  const edits = [
    createEntryEdit(builder, 3, { text: formatReplacement(replacement) }),
    createEntryEdit(builder, 4, { removed: true }),
    createEntryEdit(builder, 5, { removed: true }),
  ];
  return builder.addRecord(createChange("compaction", { replacements: [replacement], edits })).writePendingEdits();
}

test("applyExternalEdit on a removed message keeps it removed and deletes the record that quotes it", () => {
  const builder = buildCompactedBranch().addContextEdit(5, "Redacted.");
  expect(getMessageText(builder.getNode(5).original)).toBe("Redacted.");
  expect(builder.getNode(5).expected).toBeUndefined();
  expect(getMessageText(builder.getNode(3).expected)).toBe("[2-5]\nNote: Kept.");
});

test("applyExternalEdit on an anchor locks its group and marks the replacement as overwritten", () => {
  const builder = buildCompactedBranch().addContextEdit(3, "Redacted.");
  expect(builder.getNode(3).group.locked).toBe(true);
  expect(getMessageText(builder.getNode(3).expected)).toBe("Redacted.");
  expect(builder.state.edits.overwrittenReplacements.size).toBe(1);
});

/** Replaces messages 2-8, and cuts the closing reply. The edit of the reply is stored only if `hasReplyEdit`. */
function buildBranchWithCutReply(hasReplyEdit) {
  const builder = buildTwoTurns();
  const replacements = [createReplacement(2, 8, { replyText: "First is" })];
  const edits = hasReplyEdit ? [createEntryEdit(builder, 8, { text: "First is" })] : [];
  return builder.addRecord(createChange("compaction", { replacements, edits }));
}

test.each([
  ["is pending", true],
  ["is suspended, as by a pin", false],
])("applyExternalEdit on a closing reply deletes its cut text if our edit %s", (_condition, hasReplyEdit) => {
  const builder = buildBranchWithCutReply(hasReplyEdit).addContextEdit(8, "Redacted.");
  expect(getMessageText(builder.getNode(8).expected)).toBe("Redacted.");
  expect(builder.state.compaction.replacementMap.replacements.get(8).replyText).toBeUndefined();
});

test("applyExternalEdit on another message of the replacement keeps the cut text of the closing reply", () => {
  const builder = buildBranchWithCutReply(true).addContextEdit(5, "Redacted.");
  expect(getMessageText(builder.getNode(8).expected)).toBe("First is");
});

test("applyExternalEdit on a call deletes the pointer of its result", () => {
  const builder = buildTwoTurns();
  const pointers = [{ messageNumber: 3, text: "Pointer." }];
  builder.addRecord(
    createChange("compaction", { pointers, edits: [createEntryEdit(builder, 3, { text: "Pointer." })] }),
  );
  builder.writePendingEdits().addContextEdit(2, [{ ...builder.getNode(2).stored.content[0], arguments: {} }]);
  expect(builder.state.compaction.replacementMap.pointers.size).toBe(0);
  expect(getMessageText(builder.getNode(3).expected)).toContain("alpha output");
});

test("applyExternalEdit deletes the checkpoint and fallback entries that cover the message, but not model entries", () => {
  const { compaction, journal } = buildTwoTurns()
    .addRecord({ kind: "checkpoint", lastMessageNumber: 8, text: "State." })
    .addRecord(createJournalEntry(1, 8, { author: "record" }))
    .addRecord(createJournalEntry(9, 14))
    .addContextEdit(3, "Redacted.")
    .addContextEdit(11, "Redacted.").state;
  expect(compaction.checkpoint).toBeUndefined();
  expect([...journal.entries.keys()]).toEqual([9]);
});
