// Defines what a word is, and when two words are equal.
import { stemmer } from "stemmer";

/** A "dense" character belongs to a script without spaces between words, which is indexed in bigrams. */
export const CHARACTER_CLASS = { unknown: 0, separator: 1, word: 2, dense: 3 } as const;

const DENSE_SCRIPTS = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** The scripts, and the marks that the two kana scripts share. */
const DENSE_PATTERN = new RegExp(`[${DENSE_SCRIPTS}\u30fc\uff70\uff9e\uff9f\u3099\u309a]`, "u");
const WORD_PATTERN = /[\p{L}\p{N}\p{M}]/u;
/** Filled by `getCharacterClass`. */
export const classesByCode = new Uint8Array(0x10000);

function classifyCharacter(code: number): number {
  const character = String.fromCharCode(code);
  if (!WORD_PATTERN.test(character)) return CHARACTER_CLASS.separator;
  return DENSE_PATTERN.test(character) ? CHARACTER_CLASS.dense : CHARACTER_CLASS.word;
}

export const getCharacterClass = (code: number): number =>
  classesByCode[code] || (classesByCode[code] = classifyCharacter(code));

/** Returns the end of the run of characters in `characterClass` that starts at `start`, at most `limit`. */
export function findRunEnd(text: string, start: number, limit: number, characterClass: number): number {
  let end = start;
  while (end < limit && getCharacterClass(text.charCodeAt(end)) === characterClass) end++;
  return end;
}

/** Returns the bigrams of a run of dense characters, or its only character. */
export function splitDenseRun(run: string): string[] {
  const text = run.normalize("NFKC");
  return Array.from({ length: Math.max(1, text.length - 1) }, (_value, index) => text.slice(index, index + 2));
}

export interface Word {
  text: string;
  offset: number;
  isDense: boolean;
}

export function splitWords(text: string): Word[] {
  const words: Word[] = [];
  for (let offset = 0; offset < text.length;) {
    const characterClass = getCharacterClass(text.charCodeAt(offset));
    const end = findRunEnd(text, offset, text.length, characterClass);
    if (characterClass === CHARACTER_CLASS.word) words.push({ text: text.slice(offset, end), offset, isDense: false });
    else if (characterClass === CHARACTER_CLASS.dense) {
      for (const [index, bigram] of splitDenseRun(text.slice(offset, end)).entries())
        words.push({ text: bigram, offset: offset + index, isDense: true });
    }
    offset = end;
  }
  return words;
}

/** Letters that Unicode does not decompose, and what people type for them. */
const LETTER_FOLDS: Record<string, string> = {
  ł: "l",
  đ: "d",
  ð: "d",
  ø: "o",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ı: "i",
  ς: "σ",
};
const FOLDED_PATTERN = new RegExp(`[\u0300-\u036f${Object.keys(LETTER_FOLDS).join("")}]`, "g");

/** Removes the differences in case, accents and width. */
export const foldText = (text: string): string =>
  /[^\0-\x7f]/.test(text)
    ? text
        .normalize("NFKD")
        .toLowerCase()
        .replace(FOLDED_PATTERN, (letter) => LETTER_FOLDS[letter] ?? "")
        .normalize()
    : text.toLowerCase();

const CASE_BOUNDARY_PATTERN = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{N})(?=\p{Lu}\p{Ll})/u;
const NUMBER_BOUNDARY_PATTERN = /(?<=\p{L})(?=\p{N}+$)(?<=^\p{L}{2,})|(?=\p{L})(?<=^\p{N}+)(?=\p{L}+$)/u;

/** Returns `word` folded, followed by its parts if it is a compound such as `maxIdleConns` or `room2`. */
export function getWordForms(word: string): string[] {
  if (/^(?:[A-Z]?[a-z]+|\d+)$/.test(word)) return [word.toLowerCase()];
  const parts = word.split(CASE_BOUNDARY_PATTERN).flatMap((part) => part.split(NUMBER_BOUNDARY_PATTERN));
  return (parts.length > 1 ? [word, ...parts] : [word]).map(foldText);
}

/** The case endings of Russian, folded. One ending replaces another, so no form is a prefix of the others. */
const CYRILLIC_ENDING_PATTERN = /(?<=[а-я]{3})(?:[ео](?:го|му|в)|[аеиоыя](?:ми?|х)|[аеиоуыьюя]{1,2})$/;

/** The stemmer is for English. Words of other languages match their inflections by prefix. */
export const stemWord = (foldedWord: string): string =>
  /^[a-z]{4,}$/.test(foldedWord) ? stemmer(foldedWord) : foldedWord.replace(CYRILLIC_ENDING_PATTERN, "");
