// The output of these functions is part of format version 1. The literals must never change.
import { expect, test } from "vitest";
import { applyMessageEdit } from "../../../../src/session/format/apply-edit.ts";
import { formatJournalNote, formatReplacement } from "../../../../src/session/format/text-v1.ts";

const THINKING = '{"type":"thinking","thinking":"t"}';
const TEXTS = '{"type":"text","text":" ab😀cd "},{"type":"text","text":"ef"}';
const reply = { role: "assistant", content: JSON.parse(`[${THINKING},${TEXTS}]`) };

test.each([
  [{ text: "T" }, '[{"type":"text","text":"T"}]'],
  [{ text: "T", appendedText: "A", noticeText: "N" }, '[{"type":"text","text":"T\\n\\nA\\n\\nN"}]'],
  [{ maxChars: 4 }, '[{"type":"text","text":"ab…"}]'],
  [{ maxChars: 99, appendedText: "A" }, '[{"type":"text","text":"ab😀cd \\nef\\n\\nA"}]'],
  [
    { appendedText: "A", noticeText: "N" },
    `[${THINKING},${TEXTS},{"type":"text","text":"\\n\\nA"},{"type":"text","text":"\\n\\nN"}]`,
  ],
  [{ withoutThinking: true }, `[${TEXTS}]`],
])("applyMessageEdit serializes %j as version 1 did", (edit, expected) => {
  expect(JSON.stringify(applyMessageEdit(edit, reply).content)).toBe(expected);
});

test("applyMessageEdit returns the same message for an empty edit, and undefined for a removal", () => {
  expect(applyMessageEdit({}, reply)).toBe(reply);
  expect(applyMessageEdit({ removed: true }, reply)).toBeUndefined();
});

test.each([[{ maxChars: 10 }], [{ withoutThinking: true }]])(
  "applyMessageEdit leaves an ellipsis if %j removes every block",
  (edit) => {
    const thinkingOnly = { role: "assistant", content: [JSON.parse(THINKING)] };
    expect(applyMessageEdit(edit, thinkingOnly).content).toEqual([{ type: "text", text: "…" }]);
  },
);

test("applyMessageEdit reads string content as one text block", () => {
  expect(JSON.stringify(applyMessageEdit({ appendedText: "A" }, { role: "user", content: "Hi" }).content)).toBe(
    '[{"type":"text","text":"Hi"},{"type":"text","text":"\\n\\nA"}]',
  );
});

test.each([
  [{ heading: "H", record: "" }, "H"],
  [{ heading: "H", record: "R", note: "N" }, "H\nR\nNote: N"],
  [{ heading: "H", record: "R", note: "a\n```b" }, "H\nR\nNote:\n````\na\n```b\n````"],
])("formatReplacement formats %j as version 1 did", (replacement, expected) => {
  expect(formatReplacement(replacement)).toBe(expected);
});

test("formatJournalNote lists the fields in the order of version 1", () => {
  const entry = {
    result: "R",
    decisions: ["d"],
    openItems: ["o1", "o2"],
    closedItems: ["c"],
    rules: ["r"],
    withdrawnRules: ["w"],
  };
  expect(formatJournalNote(entry)).toBe("R\nDecided: d\nOpen: o1\nOpen: o2\nClosed: c\nRule: r\nRule withdrawn: w");
});
