import * as fc from "fast-check";
import { expect, test } from "vitest";
import { joinPassages } from "../../../../src/search/engine/excerpts.ts";
import { findPassageEnd } from "../../../../src/search/engine/passages.ts";

const padText = (length) => "x".repeat(length);

test.each([
  ["the end of a text with a short remainder", `${padText(300)}\n\n${padText(150)}`, 452],
  ["a paragraph before a later line", `${padText(200)}\n\n${padText(100)}\n${padText(300)}`, 202],
  ["a line before a later sentence", `${padText(200)}\n${padText(100)}. ${padText(300)}`, 201],
  ["a sentence before a later space", `${padText(200)}. ${padText(100)} ${padText(300)}`, 202],
  ["a space, not a paragraph that comes too early", `${padText(50)}\n\n${padText(250)} ${padText(300)}`, 303],
  ["punctuation in a text without spaces", `${padText(300)},${padText(300)}`, 301],
  ["the size limit in one long word", padText(1000), 400],
])("findPassageEnd cuts at %s", (_boundary, text, expected) => {
  expect(findPassageEnd(text, 0)).toBe(expected);
});

test("passages are bounded and well-formed, and joinPassages restores their text", () => {
  const units = fc.subarray(["a", "word ", "\n", "\n\n", ". ", "語", "😀"], { minLength: 1 });
  const texts = units.chain((unit) => fc.string({ unit: fc.constantFrom(...unit), maxLength: 1500, size: "max" }));
  const property = fc.property(texts, (body) => {
    const [text, passages] = [`x${body}x`, []];
    for (let start = 0, end; start < text.length; start = end) {
      end = findPassageEnd(text, start);
      expect(end - start).toBeGreaterThan(0);
      expect(end - start).toBeLessThanOrEqual(490);
      expect(text.slice(start, end).isWellFormed()).toBe(true);
      passages.push({ start, end, text: text.slice(start, end) });
    }
    expect(joinPassages(passages.toReversed())).toBe(text);
  });
  return fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([
  [4, "one\ntwo"],
  [9, "one\n…\ntwo"],
])("joinPassages with a second passage at offset %i returns %j", (start, expected) => {
  const passages = [
    { start: 0, end: 3, text: "one" },
    { start, end: start + 3, text: "two" },
  ];
  expect(joinPassages(passages)).toBe(expected);
});
