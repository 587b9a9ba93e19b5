// Parses a query into terms, and finds the words of a vocabulary that match each term.
import SearchableMap from "minisearch/SearchableMap";
import type { YieldIfBusy } from "./corpus.ts";
import { getRelatedWords } from "./related-words.ts";
import { GENERIC_WORDS, selectStopWords } from "./stop-words.ts";
import type { Vocabulary } from "./vocabulary.ts";
import { foldText, getWordForms, splitWords, stemWord } from "./words.ts";

export interface Term {
  /** Folded. */
  text: string;
  asWritten: string;
  stem: string;
  isDense: boolean;
  isGeneric: boolean;
  /** True for a part of a compound word in the query. */
  isPart: boolean;
}

/** Each term takes two bits of a 32-bit mask: a low one for any match, and a high one for a full match. */
export const MAX_TERMS = 16;
/** A query with fewer content terms is a lookup, in which each word counts as written. */
export const QUESTION_TERM_COUNT = 3;
const MIN_PREFIX_CHARS = 3;
const MIN_TYPO_CHARS = 5;
const MIN_TWO_TYPO_CHARS = 9;

/** Returns all distinct terms of `query`. The longer stop words count only among few other terms, and short ones only alone. */
export function parseTerms(query: string): Term[] {
  const words = splitWords(query);
  const stopWords = selectStopWords(words.map(({ text }) => foldText(text)));
  const terms = words.flatMap(({ text: word, isDense }) =>
    getWordForms(word).map((text, index) => ({
      text,
      asWritten: index ? text : word,
      stem: stemWord(text),
      isDense,
      isGeneric: GENERIC_WORDS.has(text) || stopWords.has(text),
      isPart: index > 0,
    })),
  );
  const contentCount = terms.filter(({ isGeneric }) => !isGeneric).length;
  const minStopWordChars = !contentCount ? 1 : contentCount < QUESTION_TERM_COUNT ? 4 : Infinity;
  const selectedTerms = terms.filter(({ text }) => text.length >= (stopWords.has(text) ? minStopWordChars : 1));
  return Map.groupBy(selectedTerms, ({ stem }) => stem)
    .values()
    .map(([term]) => term!)
    .toArray();
}

/** Returns the `MAX_TERMS` terms that are most likely to be distinctive, in their order. */
export function limitTerms(terms: readonly Term[]): Term[] {
  const getPriority = ({ text, isGeneric, isPart }: Term): number => (isGeneric ? 0 : isPart ? 1 : text.length);
  const keptTerms = new Set(terms.toSorted((a, b) => getPriority(b) - getPriority(a)).slice(0, MAX_TERMS));
  return terms.filter((term) => keptTerms.has(term));
}

export interface TermMasks {
  byWordId: Int32Array;
  byWord: Map<string, number>;
}

type MatchListener = (wordId: number, word: string, isFull: boolean) => void;

/** Returns the prefix that all inflections of `term` share. A stem may end in a letter that they do not have. */
function getSharedPrefix({ text, stem }: Term): string {
  let length = 0;
  while (length < stem.length && stem[length] === text[length]) length++;
  return text.slice(0, length > MIN_PREFIX_CHARS && /[eiy]/.test(text[length - 1]!) ? length - 1 : length);
}

/** Reports the words that have `term` or an inflection as a part, and those with a part that starts with it. */
function findInflections(term: Term, vocabulary: Vocabulary, report: MatchListener): void {
  const prefix = getSharedPrefix(term);
  const allowsPrefix = term.stem.length >= MIN_PREFIX_CHARS && !term.isGeneric && !/^\d{1,4}$/.test(term.text);
  vocabulary.findWords(prefix, (wordId, word, matchOffset) => {
    if (term.isDense) return report(wordId, word, true);
    // Most matches are in the middle of a plain word, a number or a hash.
    if (matchOffset && /^(?:[a-z]+|[\da-f]+)$/.test(word)) return;
    const forms = getWordForms(word).filter((form) => form.startsWith(prefix));
    if (forms.some((form) => form === term.text || form === `${term.text}s` || stemWord(form) === term.stem))
      report(wordId, word, true);
    else if (allowsPrefix && forms.some((form) => form.startsWith(prefix.length > 4 ? prefix : term.text)))
      report(wordId, word, false);
  });
}

/** Reports the words within a small edit distance of `term`. One typo leaves one half of a word intact. */
function findMisspellings({ text }: Term, vocabulary: Vocabulary, report: MatchListener): void {
  const maxDistance = text.length >= MIN_TWO_TYPO_CHARS ? 2 : 1;
  const candidates = new SearchableMap<[number, string][]>();
  const halfLength = Math.floor(text.length / 2);
  for (const half of [text.slice(0, halfLength), text.slice(-halfLength)]) {
    vocabulary.findWords(half, (wordId, word) => {
      if (Math.abs(word.length - text.length) <= maxDistance)
        candidates.fetch(foldText(word), () => []).push([wordId, word]);
    });
  }
  for (const [words] of candidates.fuzzyGet(text, maxDistance).values())
    for (const [wordId, word] of words) report(wordId, word, false);
}

/** Reports the words that `related-words.ts` lists for `term`. */
function findRelatedWords(term: Term, vocabulary: Vocabulary, report: MatchListener): void {
  for (const { text, isSameWord } of getRelatedWords(term.stem)) {
    findInflections({ ...term, text, stem: stemWord(text) }, vocabulary, (wordId, word, isFull) => {
      if (isFull) report(wordId, word, isSameWord);
    });
  }
}

export async function computeTermMasks(
  terms: readonly Term[],
  vocabulary: Vocabulary,
  yieldIfBusy: YieldIfBusy,
): Promise<TermMasks> {
  const masks = { byWordId: new Int32Array(vocabulary.size), byWord: new Map<string, number>() };
  for (const [index, term] of terms.entries()) {
    await yieldIfBusy();
    let hasFullMatch = false;
    const report: MatchListener = (wordId, word, isFull) => {
      hasFullMatch ||= isFull;
      masks.byWord.set(word, (masks.byWordId[wordId]! |= (1 << index) | (isFull ? 1 << (index + MAX_TERMS) : 0)));
    };
    findInflections(term, vocabulary, report);
    if (!term.isGeneric) findRelatedWords(term, vocabulary, report);
    if (term.isGeneric || term.text.length < MIN_TYPO_CHARS || !/\p{L}/u.test(term.text)) continue;
    if (!hasFullMatch) findMisspellings(term, vocabulary, report);
  }
  return masks;
}
