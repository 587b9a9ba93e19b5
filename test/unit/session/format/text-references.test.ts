import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decodeEntry, encodeEntry } from "../../../../src/session/format/codec.ts";
import { formatReplacement } from "../../../../src/session/format/text-v1.ts";
import { createChange, createReplacement } from "../records.ts";

const REPLACEMENT = createReplacement(2, 4, { replyText: "The start of a long reply." });
const AGED_REPLACEMENT = createReplacement(6, 8);
const POINTER = { messageNumber: 11, text: "[Trimmed: one output]" };

const createCompaction = (edits, fields) =>
  createChange("compaction", {
    replacements: [REPLACEMENT],
    agedReplacements: [AGED_REPLACEMENT],
    pointers: [POINTER],
    edits: edits.map((edit, index) => ({ entryId: `e${index}`, edit })),
    ...fields,
  });
const storeChange = (change) => JSON.parse(JSON.stringify(encodeEntry(change)));

test("an edit refers to replacements, replies and pointers by index, aged replacements first", () => {
  const change = createCompaction([
    { text: REPLACEMENT.replyText, appendedText: formatReplacement(REPLACEMENT) },
    { text: `Before. ${formatReplacement(AGED_REPLACEMENT)} After.` },
    { text: POINTER.text },
    { text: "A text that nothing else holds." },
  ]);
  expect(storeChange(change).edits.map(({ form }) => form)).toEqual([
    { text: [3], append: [2] },
    { text: ["Before. ", 0, " After."] },
    { text: [4] },
    { text: "A text that nothing else holds." },
  ]);
});

test("decodeEntry reverses encodeEntry on edits made of overlapping and repeated shared texts", () => {
  const textArbitrary = fc.string({
    unit: fc.constantFrom("aaaaaaaa", "abababab", "a", "0", "\n", "😀"),
    maxLength: 6,
  });
  const partsArbitrary = fc.array(fc.oneof(fc.nat(3), textArbitrary), { maxLength: 4 });
  const property = fc.property(
    fc.tuple(textArbitrary, textArbitrary, textArbitrary, textArbitrary),
    fc.array(fc.tuple(partsArbitrary, partsArbitrary), { minLength: 1 }),
    ([record, replyText, ...pointerTexts], editParts) => {
      const replacement = createReplacement(2, 4, { record, replyText });
      const sharedTexts = [formatReplacement(replacement), replyText, ...pointerTexts];
      const joinParts = (parts) => parts.map((part) => (typeof part === "number" ? sharedTexts[part] : part)).join("");
      const change = createCompaction(
        editParts.map(([text, appendedText]) => ({ text: joinParts(text), appendedText: joinParts(appendedText) })),
        { replacements: [replacement], pointers: pointerTexts.map((text) => ({ messageNumber: 11, text })) },
      );
      expect(decodeEntry(storeChange(change))).toStrictEqual(change);
    },
  );
  return fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  ["text", 5],
  ["append", 5],
  ["text", -1],
  ["text", 0.5],
])("decodeEntry returns undefined if %s has the dangling index %d", (field, index) => {
  const createData = (part) => ({
    ...storeChange(createCompaction([])),
    edits: [{ id: "e0", form: { [field]: [part] } }],
  });
  expect(decodeEntry(createData(4))).toBeDefined();
  expect(decodeEntry(createData(index))).toBeUndefined();
});
