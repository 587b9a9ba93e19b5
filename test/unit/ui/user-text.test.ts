import { expect, test } from "vitest";
import { formatImagePointer, formatRestPointer } from "../../../src/compaction/text.ts";
import { replaceRecallCalls } from "../../../src/ui/user-text.ts";

test.each([
  [formatImagePointer(2, 7), "[Trimmed: 2 images. /pleat show 7]"],
  [formatRestPointer(900, 7, 100), "[Cut: 900 characters that do not fit the window. /pleat show 7]"],
])("replaceRecallCalls turns %s into %s", (text, expected) => {
  expect(replaceRecallCalls(text)).toBe(expected);
});
