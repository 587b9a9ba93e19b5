import * as fc from "fast-check";
import { expect, test } from "vitest";
import { IntList } from "../../../../src/search/engine/int-list.ts";
import { MAX_WORD_CHARS, OVERLONG_WORD_ID, Vocabulary } from "../../../../src/search/engine/vocabulary.ts";
import { foldText, splitWords } from "../../../../src/search/engine/words.ts";

/** Adds each text to a Vocabulary and to a Map, and compares their IDs and their matches for its substring. */
function compareWithMap(steps) {
  const [vocabulary, idsByWord] = [new Vocabulary(), new Map()];
  for (const [text, substring] of steps) {
    const wordIds = new IntList();
    vocabulary.addWords(text, wordIds);
    const words = [...new Set(splitWords(text).map((word) => word.text))];
    expect([...wordIds.values.subarray(0, wordIds.length)]).toEqual(
      words.map((word) => idsByWord.getOrInsert(word, idsByWord.size + 1)),
    );
    const matches = [];
    vocabulary.findWords(substring, (...match) => matches.push(match));
    const candidates = [...idsByWord].map(([word, id]) => [id, word, foldText(word).indexOf(substring)]);
    expect(matches).toEqual(candidates.filter(([, , offset]) => offset >= 0));
  }
  expect(vocabulary.size).toBe(idsByWord.size + 1);
}

test("Vocabulary numbers and finds the words of random texts as a Map does", () => {
  const unit = fc.constantFrom(..."abAB1  _\n", "é", "e\u0301", "ß", "Σ", "Ａ", "語", "ﾊﾞ", "만", "😀");
  const substring = fc.constantFrom("a", "ab", "e", "ss", "σ", "1", "語", "バ", "만");
  const steps = fc.array(fc.tuple(fc.string({ unit, maxLength: 39, size: "max" }), substring), { size: "medium" });
  return fc.assert(fc.property(steps, compareWithMap), { seed: 1, numRuns: 30 });
});

test("Vocabulary agrees with a Map across several chunks and a growing hash table", () => {
  const generateText = (start) => Array.from({ length: 585 }, (_, index) => `ß${start + index}`).join(" ");
  // 7 such passages leave the first chunk exactly full.
  const starts = Array.from({ length: 20 }, (_, index) => index * 585);
  compareWithMap([0, ...starts, 1, 3000].map((start) => [generateText(start), "409"]));
});

test("Vocabulary gives a word above MAX_WORD_CHARS the shared ID, and does not store it", () => {
  const [vocabulary, wordIds] = [new Vocabulary(), new IntList()];
  const text = `${"a".repeat(MAX_WORD_CHARS + 1)} ${"a".repeat(MAX_WORD_CHARS)}`;
  vocabulary.addWords(text, wordIds);
  expect([[...wordIds.values.subarray(0, wordIds.length)], vocabulary.size]).toEqual([[OVERLONG_WORD_ID, 1], 2]);
});
