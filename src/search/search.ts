// Runs a search: exact matches first, then word matches, as one page of hits.
import { DEFAULT_HIT_LIMIT, MAX_HIT_LIMIT, type RecallRequest } from "./arguments.ts";
import type { DocumentReference, PassageMatch, YieldIfBusy } from "./engine/corpus.ts";
import {
  type ExactMatch,
  type ExactResult,
  findLiteralCandidates,
  listDocuments,
  matchDocuments,
  NESTED_REPETITION_TIMEOUT_MS,
  REGEX_TIMEOUT_MS,
  sortDocuments,
  type TimedRunner,
} from "./engine/exact.ts";
import { findListingFocus, findPassagesAround } from "./engine/excerpts.ts";
import { createLiteralPattern, createRegexPattern, removeEnclosingQuotes } from "./engine/patterns.ts";
import { countBits } from "./engine/query-scan.ts";
import { rankPassages, type WordMatch } from "./engine/rank.ts";
import { partitionRepeats } from "./engine/repeats.ts";
import { MAX_TERMS } from "./engine/terms.ts";
import { createDocumentKeys, createHit, groupWithinBudget, type Hit, type HitCorpus } from "./hits.ts";

export interface SearchResult {
  total: number;
  offset: number;
  hits: Hit[];
  /** Why the search did not finish. */
  cutShort?: string;
  /** The session files that the search could not cover. */
  warnings?: string[];
}

export interface SearchPage extends SearchResult {
  /** The number of leading `hits` that fit the budget for text. Scripts get the others too. */
  shownCount: number;
}

/** The host's side of a search: it has the clock and the event loop. */
export interface SearchRuntime {
  yieldIfBusy: YieldIfBusy;
  startDeadline: (durationMs: number) => TimedRunner;
}

/** Each match in another session must be redacted, so a common word is not counted to the end. */
const MAX_PROJECT_MATCHES = 300;
const MAX_COUNTED_MATCHES = 999;
/** With `oldestFirst`, word matches that weigh less than this fraction of the best come after the others. */
const STRONG_MATCH_RATIO = 0.7;

type Match = ExactMatch<HitCorpus> | WordMatch<HitCorpus>;
type Passage = PassageMatch<HitCorpus> & { termMask?: number };

async function findExactMatches(
  request: RecallRequest,
  pattern: RegExp | undefined,
  corpora: readonly HitCorpus[],
  yieldIfBusy: YieldIfBusy,
  runTimed?: TimedRunner,
): Promise<ExactResult<HitCorpus>> {
  const { query, regex, oldestFirst, path, scope, offset } = request;
  const candidates =
    query === undefined || regex
      ? await listDocuments(corpora, yieldIfBusy)
      : await findLiteralCandidates(removeEnclosingQuotes(query), corpora, yieldIfBusy);
  // A file's history reads in order.
  const documents = sortDocuments(candidates, oldestFirst || (!!path && !pattern));
  await yieldIfBusy();
  if (!pattern)
    return {
      matches: documents.map((document) => ({ ...document, focus: findListingFocus(document, !!path), line: "" })),
    };
  const { matches, cutShort } = await matchDocuments(
    pattern,
    documents,
    yieldIfBusy,
    runTimed,
    scope === "project" ? offset + MAX_PROJECT_MATCHES : Infinity,
  );
  const seenLines = new Set<string>();
  const { first = [], repeat = [] } = Object.groupBy(matches, ({ line }) =>
    seenLines.size < seenLines.add(line).size ? "first" : "repeat",
  );
  return { matches: [...first, ...repeat], cutShort };
}

async function findWordMatches(
  query: string,
  oldestFirst: boolean,
  corpora: readonly HitCorpus[],
  yieldIfBusy: YieldIfBusy,
): Promise<WordMatch<HitCorpus>[]> {
  const { matches, scan } = await rankPassages(query, corpora, oldestFirst, yieldIfBusy);
  if (!oldestFirst) {
    const { distinct, repeats } = partitionRepeats(matches, ({ text }) => text);
    return [...distinct, ...repeats];
  }
  const minScore = STRONG_MATCH_RATIO * Math.max(...matches.map(({ termMask }) => scan.scoreMask(termMask)));
  const { strong = [], weak = [] } = Object.groupBy(matches, ({ termMask }) =>
    scan.scoreMask(termMask) >= minScore ? "strong" : "weak",
  );
  return [...sortDocuments(strong, true), ...sortDocuments(weak, true)];
}

function toPassage(match: Match): Passage {
  if ("text" in match) return match;
  const span = findPassagesAround(match, match.focus);
  return { ...match, ...span, text: match.corpus.getText(match.documentIndex).slice(span.start, span.end) };
}

function countMatches({ corpus, documentIndex }: DocumentReference, pattern: RegExp, runTimed?: TimedRunner): number {
  let count = 0;
  const text = corpus.getText(documentIndex);
  const countAll = (): void => {
    pattern.lastIndex = 0;
    text
      .matchAll(pattern)
      .take(MAX_COUNTED_MATCHES)
      .forEach(() => count++);
  };
  if (runTimed) runTimed(countAll, NESTED_REPETITION_TIMEOUT_MS);
  else countAll();
  return count || 1;
}

/** Searches `corpora`, or lists their documents if `request` has no query. `maxBytes` limits the text that is shown. */
export async function searchCorpora(
  corpora: readonly HitCorpus[],
  request: RecallRequest,
  maxBytes: number,
  { yieldIfBusy, startDeadline }: SearchRuntime,
): Promise<SearchPage> {
  const { query, regex, caseSensitive, oldestFirst, offset, limit = DEFAULT_HIT_LIMIT } = request;
  const pattern =
    query === undefined
      ? undefined
      : regex
        ? createRegexPattern(query, caseSensitive)
        : createLiteralPattern(removeEnclosingQuotes(query), caseSensitive);
  const runTimed = regex ? startDeadline(REGEX_TIMEOUT_MS) : undefined;
  const { matches: exactMatches, cutShort } = await findExactMatches(request, pattern, corpora, yieldIfBusy, runTimed);
  const needsWordMatches = query !== undefined && !regex && !caseSensitive && exactMatches.length < MAX_HIT_LIMIT;
  const wordMatches = needsWordMatches ? await findWordMatches(query, oldestFirst, corpora, yieldIfBusy) : [];

  const getKey = createDocumentKeys();
  const exactKeys = new Set(exactMatches.map(getKey));
  const matches: Match[] = [...exactMatches, ...wordMatches.filter((match) => !exactKeys.has(getKey(match)))];
  const matchesByDocument = [...Map.groupBy(matches, getKey).values()];
  const bestMatches = matchesByDocument.slice(offset, offset + limit).map(([best]) => best!);
  for (const { corpus, documentIndex } of bestMatches) {
    // The first redaction of a document scans the text before it, so the event loop runs in between.
    corpus.redactExcerpt?.(documentIndex, "");
    await yieldIfBusy();
  }
  const pageKeys = new Set(bestMatches.map(getKey));
  const shownGroups = groupWithinBudget(
    matches
      .values()
      .filter((match) => pageKeys.has(getKey(match)))
      .map(toPassage),
    maxBytes,
  );
  const hits = bestMatches.map((match, index) => {
    const group = shownGroups[index] ?? {
      description: match.corpus.describeDocument(match.documentIndex),
      passages: [toPassage(match)],
    };
    return createHit(
      group,
      "termMask" in match
        ? { exact: false, matches: Math.max(1, countBits(match.termMask >>> MAX_TERMS)) }
        : { exact: true, matches: pattern ? countMatches(match, pattern, runTimed) : 1 },
    );
  });
  return {
    total: matchesByDocument.length,
    offset,
    hits,
    shownCount: Math.min(hits.length, shownGroups.length || 1),
    ...(cutShort && { cutShort }),
  };
}
