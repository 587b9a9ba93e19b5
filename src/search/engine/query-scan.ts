// Scans the indexes for the terms of a query, and weights each term by its rarity.
import type { Corpus, YieldIfBusy } from "./corpus.ts";
import { computeTermMasks, MAX_TERMS, QUESTION_TERM_COUNT, type Term, type TermMasks } from "./terms.ts";
import type { Vocabulary } from "./vocabulary.ts";

/** Below 1, because a question's rarest words are often the asker's own and not those of the answer. */
const IDF_EXPONENT = 0.6;
const TERM_FACTORS = { generic: 0.25, part: 0.7, partialMatch: 0.45 };
const MASK_BITS = 2 * MAX_TERMS;

export interface CorpusScan<C extends Corpus> {
  corpus: C;
  /** The term mask of each passage. */
  passageMasks: Int32Array;
  masksByWord: TermMasks["byWord"];
  /** The number of passages that have each bit. */
  bitCounts: Int32Array;
}

export interface QueryScan<C extends Corpus> {
  terms: readonly Term[];
  corpusScans: CorpusScan<C>[];
  passageCount: number;
  /** The weight of a full match of each term. */
  termWeights: number[];
  /** For each term, the fraction of all passages that match it in full. */
  termFrequencies: number[];
  /** The low bits of the terms that are not generic; of all terms if all are. */
  contentMask: number;
  /** From 0 for a lookup of one word, in which the words as written decide, to 1 for a question. */
  questionFactor: number;
  scoreMask(this: void, mask: number): number;
}

const getLowestBit = (mask: number): number => 31 - Math.clz32(mask & -mask);

export function countBits(mask: number): number {
  let count = 0;
  for (let rest = mask; rest; rest &= rest - 1) count++;
  return count;
}

/** Returns a function that sums the `bitWeights` of a mask, with one table lookup per byte. */
function createMaskScorer(bitWeights: Float64Array): (mask: number) => number {
  const table = new Float64Array(1024);
  for (let base = 0; base < table.length; base += 256) {
    for (let byte = 1; byte < 256; byte++)
      table[base + byte] = table[base + (byte & (byte - 1))]! + bitWeights[base / 32 + getLowestBit(byte)]!;
  }
  return (mask) =>
    mask &&
    table[mask & 255]! +
      table[256 + ((mask >>> 8) & 255)]! +
      table[512 + ((mask >>> 16) & 255)]! +
      table[768 + (mask >>> 24)]!;
}

function countPassagesByBit(passageMasks: Int32Array, counts: Int32Array): void {
  // Counting the values of each byte first avoids a loop over the bits of every passage.
  const byteCounts = new Int32Array(1024);
  for (let passage = 0; passage < passageMasks.length; passage++) {
    const mask = passageMasks[passage]!;
    if (mask) for (let byte = 0; byte < 4; byte++) byteCounts[byte * 256 + ((mask >>> (byte * 8)) & 255)]!++;
  }
  for (let index = 0; index < byteCounts.length; index++)
    if (byteCounts[index])
      for (let rest = index & 255; rest; rest &= rest - 1)
        counts[(index >> 8) * 8 + getLowestBit(rest)]! += byteCounts[index]!;
}

/** `terms` has at most `MAX_TERMS` elements. */
export async function scanCorpora<C extends Corpus>(
  terms: readonly Term[],
  corpora: readonly C[],
  yieldIfBusy: YieldIfBusy,
): Promise<QueryScan<C>> {
  const masksByVocabulary = new Map<Vocabulary, TermMasks>();
  const corpusScans: CorpusScan<C>[] = [];
  const counts = new Int32Array(MASK_BITS);
  let passageCount = 0;
  for (const corpus of corpora) {
    const { vocabulary } = corpus.index;
    if (!masksByVocabulary.has(vocabulary))
      masksByVocabulary.set(vocabulary, await computeTermMasks(terms, vocabulary, yieldIfBusy));
    const { byWordId, byWord } = masksByVocabulary.get(vocabulary)!;
    const passageMasks = corpus.index.computePassageMasks(byWordId);
    const bitCounts = new Int32Array(MASK_BITS);
    countPassagesByBit(passageMasks, bitCounts);
    for (const [bit, count] of bitCounts.entries()) counts[bit]! += count;
    passageCount += passageMasks.length;
    corpusScans.push({ corpus, passageMasks, masksByWord: byWord, bitCounts });
    await yieldIfBusy();
  }

  const bitWeights = new Float64Array(MASK_BITS);
  const termWeights = terms.map(({ isGeneric, isPart }, index) => {
    const computeWeight = (count: number): number =>
      Math.log(1 + (passageCount - count + 0.5) / (count + 0.5)) ** IDF_EXPONENT *
      (isGeneric ? TERM_FACTORS.generic : isPart ? TERM_FACTORS.part : 1);
    const fullCount = counts[index + MAX_TERMS]!;
    // Without any full match, a partial one is most likely what a typo meant.
    bitWeights[index] = computeWeight(counts[index]!) * TERM_FACTORS.partialMatch * (fullCount ? 1 : 2);
    bitWeights[index + MAX_TERMS] = computeWeight(fullCount) - bitWeights[index];
    return computeWeight(fullCount);
  });
  const createMask = (isSelected: (term: Term, index: number) => boolean): number =>
    terms.reduce((mask, term, index) => (isSelected(term, index) ? mask | (1 << index) : mask), 0);
  const contentMask = createMask(({ isGeneric }) => !isGeneric) || createMask(() => true);
  return {
    terms,
    corpusScans,
    passageCount,
    termWeights,
    termFrequencies: terms.map((_term, index) => counts[index + MAX_TERMS]! / Math.max(1, passageCount)),
    contentMask,
    questionFactor: Math.min(1, (countBits(contentMask) - 1) / (QUESTION_TERM_COUNT - 1)) ** 4,
    scoreMask: createMaskScorer(bitWeights),
  };
}
