// Groups matching passages by message into hits, within a budget for their text.
import { stripControlCharacters } from "../util/text.ts";
import type { Corpus, DocumentReference, PassageMatch } from "./engine/corpus.ts";
import { getLineAround, joinPassages } from "./engine/excerpts.ts";
import { labelMaskedSpans } from "./engine/redaction.ts";

const LONG_MESSAGE_CHARS = 2000;
/** The fences, annotations and line breaks of a formatted hit, and the gap marker of a further passage. */
const OVERHEAD_BYTES = { hit: 26, passage: 4 };
/** After this many passages that do not fit, a page is full. */
const MAX_SKIPPED_PASSAGES = 3;

/** A further passage of a message needs this fraction of its best one's score. */
const FURTHER_PASSAGES = { minScoreRatio: 0.55, maxCount: 5 };

export interface HitDescription {
  id: string;
  kind: "message" | "note";
  header: string;
  /** ISO 8601. */
  timestamp: string;
  range?: string;
}

export interface HitCorpus extends Corpus {
  describeDocument(documentIndex: number): HitDescription;
  /** A last redaction, too costly for any text but that which is returned. */
  redactExcerpt?(documentIndex: number, text: string): string;
}

export interface Hit extends HitDescription {
  /** Occurrences in an exact hit; matching words in any other. */
  matches: number;
  exact: boolean;
  /** The line that matches best. */
  snippet: string;
  /** The matching passages, whole. */
  text: string;
  /** In a long message, the `offset` from which to read the match. */
  offset?: number;
}

/** The passages of one document, best first. */
export interface PassageGroup<Match extends PassageMatch<HitCorpus>> {
  description: HitDescription;
  passages: [Match, ...Match[]];
}

/** Returns a function that gives the same object for all references to one document. */
export function createDocumentKeys(): (document: DocumentReference) => object {
  const keysByCorpus = new Map<Corpus, Map<number, object>>();
  return ({ corpus, documentIndex }) =>
    keysByCorpus.getOrInsertComputed(corpus, () => new Map()).getOrInsert(documentIndex, {});
}

const isWorthAdding = ({ score = 0 }: PassageMatch, passages: readonly PassageMatch[]): boolean =>
  passages.length < FURTHER_PASSAGES.maxCount && score >= FURTHER_PASSAGES.minScoreRatio * (passages[0]!.score ?? 0);

/**
 * Takes `passages` in order while they fit in `maxBytes`, and groups them by document. The documents are the first
 * ones of `passages` without a gap, so that a next page can continue after them.
 */
export function groupWithinBudget<Match extends PassageMatch<HitCorpus>>(
  passages: Iterable<Match>,
  maxBytes: number,
): PassageGroup<Match>[] {
  const getKey = createDocumentKeys();
  const groups = new Map<object, PassageGroup<Match>>();
  let availableBytes = maxBytes;
  let skippedCount = 0;
  let acceptsDocuments = true;
  for (const passage of passages) {
    const group = groups.get(getKey(passage));
    if (group && !isWorthAdding(passage, group.passages)) continue;
    const description = group?.description ?? passage.corpus.describeDocument(passage.documentIndex);
    const byteCount =
      Buffer.byteLength(passage.text) +
      (group ? OVERHEAD_BYTES.passage : Buffer.byteLength(description.header) + OVERHEAD_BYTES.hit);
    if (byteCount > availableBytes || (!group && !acceptsDocuments)) {
      acceptsDocuments &&= !!group;
      if (++skippedCount >= MAX_SKIPPED_PASSAGES) break;
      continue;
    }
    availableBytes -= byteCount;
    if (group) group.passages.push(passage);
    else groups.set(getKey(passage), { description, passages: [passage] });
  }
  return [...groups.values()];
}

const redactExcerpt = ({ corpus, documentIndex }: DocumentReference<HitCorpus>, text: string): string =>
  corpus.redactExcerpt?.(documentIndex, text) ?? text;

/** `passages` are of one document. An ellipsis shows that it goes on after them. */
export function formatPassages(passages: readonly PassageMatch<HitCorpus>[]): string {
  const {
    corpus: { index },
    documentIndex,
  } = passages[0]!;
  const documentEnd = index.passages.ends.values[index.documents.passageEnds.values[documentIndex]! - 1]!;
  const reachesEnd = passages.some(({ end }) => end >= documentEnd);
  return redactExcerpt(passages[0]!, joinPassages(passages)) + (reachesEnd ? "" : "\n…");
}

export function createHit(
  { description, passages }: PassageGroup<PassageMatch<HitCorpus>>,
  { matches, exact }: Pick<Hit, "matches" | "exact">,
): Hit {
  const { corpus, documentIndex, focus } = passages[0];
  const documentText = corpus.getText(documentIndex);
  const hasOffset = description.kind === "message" && documentText.length > LONG_MESSAGE_CHARS;
  return {
    ...description,
    matches,
    exact,
    snippet: stripControlCharacters(redactExcerpt(passages[0], labelMaskedSpans(getLineAround(documentText, focus))))
      .replace(/\s+/g, " ")
      .trim(),
    text: formatPassages(passages),
    ...(hasOffset && { offset: focus.start }),
  };
}
