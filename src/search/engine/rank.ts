// The second stage of ranking: reads the best candidates, and scores how often and how closely their terms occur.
import MiniSearch from "minisearch";
import { sumBy } from "../../util/collections.ts";
import { type Candidate, findCandidates } from "./candidates.ts";
import { type Corpus, createTextReader, type PassageMatch, type TextSpan, type YieldIfBusy } from "./corpus.ts";
import { countBits, type QueryScan, scanCorpora } from "./query-scan.ts";
import { removeDigits } from "./repeats.ts";
import { limitTerms, MAX_TERMS, parseTerms } from "./terms.ts";
import { getWordForms, splitWords } from "./words.ts";

/** Added to a candidate's score, as fractions of the best passage's. */
const BONUSES = {
  repetition: 0.42,
  proximity: 0.17,
  phrase: 0.17,
  rareLiteral: 0.6,
  literal: 0.08,
  spelling: 0.5,
};
/** Terms this close together stand in one line or sentence. */
const PROXIMITY_CHARS = 120;
/** Two successive terms of the query form a phrase if they are at most this many words apart. */
const PHRASE_WORDS = 2;
/** An identifier in at most this many candidates says which passage is meant. A frequent one only names the topic. */
const MAX_RARE_MATCHES = 5;
const MIN_NAME_COVERAGE = 0.65;
const READ_LIMITS = { distinct: 150, duplicates: 100, total: 500 };
/** A quoted text, or a word with inner punctuation or capitals, such as a path or an identifier. */
const LITERAL_PATTERN =
  /(?<![\p{L}\d])["'`“‘]([^"'`”’\n]{3,200})["'`”’](?![\p{L}\d])|[\p{L}\d]{1,80}(?:[-_./:]{1,2}[\p{L}\d]{1,80}){1,20}|\p{L}{0,40}\p{Ll}\p{Lu}[\p{L}\d]{0,80}/gu;

export interface WordMatch<C extends Corpus> extends PassageMatch<C> {
  score: number;
  /** The terms in the passage, and those in it or around it. */
  termMask: number;
  contextMask: number;
}

export interface Ranking<C extends Corpus> {
  /** Best first. */
  matches: WordMatch<C>[];
  scan: QueryScan<C>;
}

interface Occurrence extends TextSpan {
  wordIndex: number;
  mask: number;
}

type ReadCandidate<C extends Corpus> = Candidate<C> & TextSpan & { text: string; occurrences: Occurrence[] };

function findOccurrences(text: string, masksByWord: ReadonlyMap<string, number>): Occurrence[] {
  return splitWords(text).flatMap(({ text: word, offset }, wordIndex) => {
    const mask = masksByWord.get(word);
    return mask ? [{ start: offset, end: offset + word.length, wordIndex, mask }] : [];
  });
}

/** Reads candidates until enough differ in more than their numbers. */
async function readCandidates<C extends Corpus>(
  candidates: readonly Candidate<C>[],
  yieldIfBusy: YieldIfBusy,
): Promise<ReadCandidate<C>[]> {
  const readText = createTextReader();
  const results: ReadCandidate<C>[] = [];
  const hashes = new Set<number>();
  const templates = new Set<string>();
  let duplicateCount = 0;
  for (const candidate of candidates) {
    const { corpus, passage, scan } = candidate;
    const hash = corpus.index.hashPassage(passage);
    if (hashes.has(hash) && ++duplicateCount > READ_LIMITS.duplicates) continue;
    await yieldIfBusy();
    const [start, end] = [corpus.index.passages.starts.values[passage]!, corpus.index.passages.ends.values[passage]!];
    const text = readText(candidate).slice(start, end);
    const occurrences = findOccurrences(text, scan.masksByWord);
    // The corpus has hidden the text, or the words that matched.
    if (!text.trim() || (!occurrences.length && scan.passageMasks[passage])) continue;
    hashes.add(hash);
    templates.add(removeDigits(text));
    results.push({ ...candidate, start, end, text, occurrences });
    if (templates.size >= READ_LIMITS.distinct || results.length >= READ_LIMITS.total) break;
  }
  return results;
}

export const getFullMatchIndexes = (mask: number): number[] =>
  Array.from({ length: MAX_TERMS }, (_value, index) => index).filter((index) => (mask >>> (index + MAX_TERMS)) & 1);

/** Returns, for each candidate, what BM25 adds for the repetitions of its terms. */
function scoreRepetitions(candidates: readonly ReadCandidate<Corpus>[], termWeights: readonly number[]): number[] {
  const index = new MiniSearch({ fields: ["terms"] });
  const termsByMask = new Map<number, string>();
  const formatTerms = ({ mask }: Occurrence): string =>
    termsByMask.getOrInsertComputed(mask, () => getFullMatchIndexes(mask).join(" "));
  index.addAll(candidates.map(({ occurrences }, id) => ({ id, terms: occurrences.map(formatTerms).join(" ") })));
  const scores = candidates.map(() => 0);
  for (const [termIndex, weight] of termWeights.entries()) {
    // Passages are of similar length. The term's weight in the whole corpus replaces its rarity among the candidates.
    const results = index.search(String(termIndex), { bm25: { k: 1.2, b: 0, d: 0 } });
    for (const { id, score } of results) scores[id]! += weight * (score / results.at(-1)!.score - 1);
  }
  return scores;
}

/** Returns the span of at most `PROXIMITY_CHARS` whose terms weigh the most. */
function findDensestSpan(
  occurrences: readonly Occurrence[],
  scoreMask: (mask: number) => number,
): TextSpan & { score: number } {
  let best = { start: 0, end: 0, score: 0 };
  for (const [index, { start }] of occurrences.entries()) {
    let mask = 0;
    for (let next = index; next < occurrences.length && occurrences[next]!.start - start <= PROXIMITY_CHARS; next++) {
      const { end } = occurrences[next]!;
      const score = scoreMask((mask |= occurrences[next]!.mask));
      if (score > best.score || (score === best.score && end - start < best.end - best.start))
        best = { start, end, score };
    }
  }
  return best;
}

/** Sums the weights of the terms that directly follow their predecessor in the query. */
function scorePhrases(occurrences: readonly Occurrence[], termWeights: readonly number[]): number {
  let followerMask = 0;
  for (const [index, { wordIndex, mask }] of occurrences.entries()) {
    for (const next of occurrences.slice(index, index + PHRASE_WORDS + 1))
      if (next.wordIndex - wordIndex <= PHRASE_WORDS)
        followerMask |= ((mask >>> MAX_TERMS) << (MAX_TERMS + 1)) & next.mask;
  }
  return (
    followerMask &&
    sumBy(getFullMatchIndexes(followerMask), (index) => Math.min(termWeights[index]!, termWeights[index - 1]!))
  );
}

/** Sums the weights of the terms that occur as the query spells them; half for another letter case. */
function scoreSpelling(
  text: string,
  occurrences: readonly Occurrence[],
  { terms, termWeights }: QueryScan<Corpus>,
): number {
  const words = new Set(occurrences.map(({ start, end }) => text.slice(start, end)));
  const forms = new Set(words.values().flatMap(getWordForms));
  return sumBy(
    terms.entries(),
    ([index, term]) => (termWeights[index]! * (Number(words.has(term.asWritten)) + Number(forms.has(term.text)))) / 2,
  );
}

/** Ranks the passages of `corpora` by the words of `query`. `oldestFirst` decides only among equal scores. */
export async function rankPassages<C extends Corpus>(
  query: string,
  corpora: readonly C[],
  oldestFirst: boolean,
  yieldIfBusy: YieldIfBusy,
): Promise<Ranking<C>> {
  const scan = await scanCorpora(limitTerms(parseTerms(query)), corpora, yieldIfBusy);
  const { candidates, maxScore } = await findCandidates(scan, oldestFirst, yieldIfBusy);
  const readResults = await readCandidates(candidates, yieldIfBusy);
  const repetitionScores = scoreRepetitions(readResults, scan.termWeights);
  const literals = Array.from(query.matchAll(LITERAL_PATTERN), ([word, quotedText]) => {
    const text = quotedText ?? word;
    const isRare = readResults.filter((result) => result.text.includes(text)).length <= MAX_RARE_MATCHES;
    return { text, bonus: quotedText || (isRare && /[_\d\p{Lu}]/u.test(text)) ? BONUSES.rareLiteral : BONUSES.literal };
  });
  const matches = readResults.map(
    ({ corpus, documentIndex, start, end, text, score, occurrences, contextMask }, index) => {
      const focus = findDensestSpan(occurrences, scan.scoreMask);
      const termBonus =
        BONUSES.repetition * repetitionScores[index]! * scan.questionFactor +
        BONUSES.spelling * scoreSpelling(text, occurrences, scan) * (1 - scan.questionFactor) +
        BONUSES.proximity * focus.score +
        BONUSES.phrase * scorePhrases(occurrences, scan.termWeights);
      const literalBonus = sumBy(literals, (literal) =>
        text.includes(literal.text) ? literal.bonus / literals.length : 0,
      );
      return {
        corpus,
        documentIndex,
        start,
        end,
        text,
        focus: { start: start + focus.start, end: start + focus.end },
        score: score + termBonus / maxScore + literalBonus,
        termMask: occurrences.reduce((union, { mask }) => union | mask, 0),
        contextMask,
      };
    },
  );
  // One part of a name or a path is no match for it.
  const isSingleName = !/\s/.test(query) && !scan.terms.some(({ isDense }) => isDense);
  const minTermCount = isSingleName ? MIN_NAME_COVERAGE * scan.terms.length : 0;
  return {
    matches: matches
      .filter(({ termMask }) => countBits(termMask << MAX_TERMS) >= minTermCount)
      .sort((a, b) => b.score - a.score),
    scan,
  };
}
