// Finds the documents that contain a literal text or match a regular expression.
import type { Corpus, DocumentReference, TextSpan, YieldIfBusy } from "./corpus.ts";
import { getLineAround } from "./excerpts.ts";
import { hasNestedRepetition } from "./patterns.ts";
import { countBits } from "./query-scan.ts";
import { MAX_WORD_CHARS, OVERLONG_WORD_ID, type Vocabulary } from "./vocabulary.ts";
import { foldText, splitWords } from "./words.ts";

export interface ExactMatch<C extends Corpus> extends DocumentReference<C> {
  focus: TextSpan;
  /** The match with the rest of its line, as far as that is near. */
  line: string;
}

export interface ExactResult<C extends Corpus> {
  /** In the order of the documents that were given. */
  matches: ExactMatch<C>[];
  /** Why the search did not finish. */
  cutShort?: string;
}

/** Runs `work`, and returns false if it was interrupted after `maxMs` or at the deadline of the whole search. */
export type TimedRunner = (work: () => void, maxMs: number) => boolean;

export const REGEX_TIMEOUT_MS = 2000;
/** The time for one batch, if the pattern is prone to backtracking. */
export const NESTED_REPETITION_TIMEOUT_MS = 400;
const BATCH_DOCUMENTS = 100;
const HUGE_LINE_CHARS = 5000;
const MAX_FILTER_WORDS = 6;
/** A shorter word occurs within too many others to narrow a search that has a longer one. */
const MIN_FILTER_WORD_CHARS = 4;
/** The index has only the start of a longer text in one passage. */
const FILTER_PREFIX_CHARS = 170;
const OVERLONG_BIT = 1 << MAX_FILTER_WORDS;

/** Returns the documents of `corpora` that their filters admit. */
export async function listDocuments<C extends Corpus>(
  corpora: readonly C[],
  yieldIfBusy: YieldIfBusy,
): Promise<DocumentReference<C>[]> {
  const documents: DocumentReference<C>[] = [];
  for (const corpus of corpora) {
    for (let documentIndex = 0; documentIndex < corpus.index.documentCount; documentIndex++)
      if (corpus.isIncluded(documentIndex)) documents.push({ corpus, documentIndex });
    await yieldIfBusy();
  }
  return documents;
}

export function sortDocuments<D extends DocumentReference>(documents: readonly D[], oldestFirst: boolean): D[] {
  const orders = Float64Array.from(
    documents,
    ({ corpus, documentIndex }) => (oldestFirst ? 1 : -1) * corpus.getOrder(documentIndex),
  );
  return [...documents.keys()].sort((a, b) => orders[a]! - orders[b]!).map((index) => documents[index]!);
}

function selectFilterWords(literal: string): string[] {
  const words = [...new Set(splitWords(literal.slice(0, FILTER_PREFIX_CHARS)).map(({ text }) => foldText(text)))]
    .filter((word) => word && word.length <= MAX_WORD_CHARS)
    .sort((a, b) => b.length - a.length);
  return words
    .filter((word) => word.length >= Math.min(MIN_FILTER_WORD_CHARS, words[0]!.length))
    .slice(0, MAX_FILTER_WORDS);
}

function computeWordMasks(words: readonly string[], vocabulary: Vocabulary): Int32Array {
  const masks = new Int32Array(vocabulary.size);
  for (const [index, word] of words.entries()) vocabulary.findWords(word, (wordId) => (masks[wordId]! |= 1 << index));
  masks[OVERLONG_WORD_ID] = OVERLONG_BIT;
  return masks;
}

/** Returns the documents that may contain `literal`: those with its longest words in two adjacent passages. */
export async function findLiteralCandidates<C extends Corpus>(
  literal: string,
  corpora: readonly C[],
  yieldIfBusy: YieldIfBusy,
): Promise<DocumentReference<C>[]> {
  const words = selectFilterWords(literal);
  if (!words.length) return listDocuments(corpora, yieldIfBusy);
  const fullMask = (1 << words.length) - 1;
  const masksByVocabulary = new Map<Vocabulary, Int32Array>();
  const documents: DocumentReference<C>[] = [];
  for (const corpus of corpora) {
    const { index } = corpus;
    const masks = index.computePassageMasks(
      masksByVocabulary.getOrInsertComputed(index.vocabulary, (vocabulary) => computeWordMasks(words, vocabulary)),
    );
    for (let documentIndex = 0, passage = 0; passage < masks.length; documentIndex++) {
      const end = index.documents.passageEnds.values[documentIndex]!;
      // An overlong word may contain any of the words, but only the first and the last can be parts of one.
      while (passage < end && !isCandidateMask(masks[passage]! | (masks[passage + 1] ?? 0), fullMask)) passage++;
      if (passage < end && corpus.isIncluded(documentIndex)) documents.push({ corpus, documentIndex });
      passage = end;
    }
    await yieldIfBusy();
  }
  return documents;
}

const isCandidateMask = (mask: number, fullMask: number): boolean =>
  mask === fullMask || (mask >= OVERLONG_BIT && countBits(fullMask & ~mask) <= 2);

const hasHugeLine = (text: string): boolean =>
  text.length > HUGE_LINE_CHARS && text.split("\n").some(({ length }) => length > HUGE_LINE_CHARS);

/** Tests `documents` against `pattern`. A pattern that the model wrote needs `runTimed`, since it may never finish. */
export async function matchDocuments<C extends Corpus>(
  pattern: RegExp,
  documents: readonly DocumentReference<C>[],
  yieldIfBusy: YieldIfBusy,
  runTimed?: TimedRunner,
  maxMatches = Infinity,
): Promise<ExactResult<C>> {
  const matchesByDocument = new Map<DocumentReference<C>, ExactMatch<C>>();
  // An ordinary pattern can take seconds over one huge line, so those documents come last.
  const slowDocuments: DocumentReference<C>[] = [];
  const isNested = !!runTimed && hasNestedRepetition(pattern);
  const batches = Array.from({ length: Math.ceil(documents.length / BATCH_DOCUMENTS) }, (_value, index) =>
    documents.slice(index * BATCH_DOCUMENTS, (index + 1) * BATCH_DOCUMENTS),
  );
  let searchedCount = 0;
  let cutShort: string | undefined;
  for (const batch of [...batches, slowDocuments]) {
    if (matchesByDocument.size >= maxMatches && batch.length) {
      cutShort = `It stopped at ${matchesByDocument.size} exact matches. Add words or a filter to see others.`;
      break;
    }
    await yieldIfBusy();
    const texts = batch.map(
      ({ corpus, documentIndex }) => corpus.getUnredactedText?.(documentIndex) ?? corpus.getText(documentIndex),
    );
    const scanBatch = (): void => {
      for (const [index, document] of batch.entries()) {
        let text = texts[index]!;
        if (runTimed && batch !== slowDocuments && hasHugeLine(text)) {
          slowDocuments.push(document);
          continue;
        }
        if (document.corpus.getUnredactedText && text.search(pattern) >= 0)
          text = document.corpus.getText(document.documentIndex);
        pattern.lastIndex = 0;
        const match = /\S/.test(text) && pattern.exec(text);
        const focus = match && { start: match.index, end: match.index + match[0].length };
        if (focus) matchesByDocument.set(document, { ...document, focus, line: getLineAround(text, focus) });
        searchedCount++;
      }
    };
    if (!runTimed) scanBatch();
    else if (batch.length && !runTimed(scanBatch, isNested ? NESTED_REPETITION_TIMEOUT_MS : REGEX_TIMEOUT_MS)) {
      const advice = isNested
        ? "Repetition inside repetition backtracks: simplify it."
        : "Simplify it, or narrow the range.";
      cutShort = `The pattern ran out of time after ${searchedCount} of ${documents.length} messages. ${advice}`;
      break;
    }
  }
  return { matches: documents.flatMap((document) => matchesByDocument.get(document) ?? []), cutShort };
}
