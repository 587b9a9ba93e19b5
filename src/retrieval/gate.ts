// Decides from the strength of the matches whether a prompt refers to text that has left the context.
import type { Corpus } from "../search/engine/corpus.ts";
import { countBits, type QueryScan } from "../search/engine/query-scan.ts";
import { getFullMatchIndexes, type WordMatch } from "../search/engine/rank.ts";
import { MAX_TERMS } from "../search/engine/terms.ts";
import { isName, isQuestion, isTopicTerm } from "./query.ts";

interface Thresholds {
  /** The fraction of the prompt's term weight that one passage must match, with its surroundings. */
  coverage: number;
  /** The score that the best passage outside the context must reach, as a fraction of the best one inside. */
  relativeScore: number;
  /** The most passages that may have all the matched terms by chance. */
  chanceMatches: number;
}

/** Any prompt passes with a strong match. A recognized question passes with a weaker one, since a miss costs it more. */
const THRESHOLDS: Record<"question" | "statement", Thresholds> = {
  question: { coverage: 0.23, relativeScore: 0.4, chanceMatches: 300 },
  statement: { coverage: 0.36, relativeScore: 0.95, chanceMatches: 1 },
};
/** A passage in the context with this coverage is what the prompt refers to, unless one outside covers more. */
const ANSWERED_COVERAGE = 0.9;
/** A longer prompt brings its own material, whatever its form. */
const MAX_QUESTION_TERMS = 11;
const EXAMINED_MATCH_COUNT = 10;

type Match = WordMatch<Corpus>;

/** True for a passage that only asks: one question, or an earlier copy of `query`. It has the terms and no evidence. */
const isOnlyRequest = ({ text }: Match, query: string): boolean =>
  text.trim() === query || /^(?:(?![.!:]\s)[^\n。])*[?？]$/.test(text.trim());

/** `outside` and `inside` are the matches that are not and that are in the context, best first. */
export function isStrongMatch(
  query: string,
  scan: QueryScan<Corpus>,
  outside: readonly Match[],
  inside: readonly Match[],
): boolean {
  const isShortQuestion = isQuestion(query) && countBits(scan.contentMask) <= MAX_QUESTION_TERMS;
  const thresholds = THRESHOLDS[isShortQuestion ? "question" : "statement"];
  const { terms, termFrequencies, passageCount, scoreMask } = scan;
  const contentMask = scan.contentMask | (scan.contentMask << MAX_TERMS);
  const computeCoverage = (mask: number): number => scoreMask(mask & contentMask) / scoreMask(contentMask);
  const findMaxCoverage = (matches: readonly Match[]): number =>
    Math.max(0, ...matches.slice(0, EXAMINED_MATCH_COUNT).map(({ termMask }) => computeCoverage(termMask)));
  const isSpecific = ({ termMask, contextMask }: Match): boolean => {
    const indexes = getFullMatchIndexes((termMask | contextMask) & contentMask);
    const chanceMatches = indexes.reduce((count, index) => count * termFrequencies[index]!, passageCount);
    const isNameMatch = indexes.some((index) => isName(terms[index]!));
    return (
      indexes.some((index) => isTopicTerm(terms[index]!)) &&
      (isNameMatch || (indexes.length > 1 && chanceMatches <= thresholds.chanceMatches))
    );
  };
  const insideEvidence = inside.filter((match) => !isOnlyRequest(match, query));
  const insideCoverage = findMaxCoverage(insideEvidence);
  return (
    outside
      .slice(0, EXAMINED_MATCH_COUNT)
      .some((match) => computeCoverage(match.contextMask) >= thresholds.coverage && isSpecific(match)) &&
    outside[0]!.score >= thresholds.relativeScore * (insideEvidence[0]?.score ?? 0) &&
    !(insideCoverage >= ANSWERED_COVERAGE && insideCoverage >= findMaxCoverage(outside))
  );
}
