// Cuts the text around a match out of its document.
import { splitIntoRuns } from "../../util/collections.ts";
import { sliceText } from "../../util/text.ts";
import type { DocumentReference, TextSpan } from "./corpus.ts";
import { PASSAGE_KIND } from "./passage-index.ts";
import { labelMaskedSpans } from "./redaction.ts";

const LINE_CHARS = { before: 60, match: 200, after: 100 };
const MAX_MERGED_PASSAGES = 3;

/** Returns `focus` with the rest of its line, as far as that is near. */
export function getLineAround(text: string, focus: TextSpan): string {
  const end = Math.min(focus.end, focus.start + LINE_CHARS.match);
  const before = sliceText(text, focus.start - LINE_CHARS.before, focus.start);
  const after = sliceText(text, end, end + LINE_CHARS.after);
  const head = before.slice(before.lastIndexOf("\n") + 1);
  const tail = after.split("\n", 1)[0]!;
  const isCutBefore = head === before && focus.start > LINE_CHARS.before;
  const isCutAfter = tail === after && end + LINE_CHARS.after < text.length;
  return `${isCutBefore ? "…" : ""}${head}${sliceText(text, focus.start, end)}${tail}${isCutAfter ? "…" : ""}`;
}

/** Returns the span of the passages that hold `focus`, or its start if it is long. */
export function findPassagesAround({ corpus: { index }, documentIndex }: DocumentReference, focus: TextSpan): TextSpan {
  const { starts, ends } = index.passages;
  const lastOfDocument = index.documents.passageEnds.values[documentIndex]! - 1;
  let first = index.getFirstPassage(documentIndex);
  if (first > lastOfDocument) return { start: 0, end: 0 };
  while (first < lastOfDocument && ends.values[first]! <= focus.start) first++;
  let last = first;
  while (last < Math.min(lastOfDocument, first + MAX_MERGED_PASSAGES - 1) && ends.values[last]! < focus.end) last++;
  return { start: starts.values[first]!, end: ends.values[last]! };
}

/** Returns the start of a document, or that of its first tool call if `prefersCall` is true. */
export function findListingFocus(
  { corpus: { index }, documentIndex }: DocumentReference,
  prefersCall: boolean,
): TextSpan {
  const first = index.getFirstPassage(documentIndex);
  const kinds = index.passages.kinds.values.subarray(first, index.documents.passageEnds.values[documentIndex]);
  const callOffset = prefersCall ? kinds.indexOf(PASSAGE_KIND.call) : -1;
  const start = callOffset < 0 ? 0 : index.passages.starts.values[first + callOffset]!;
  return { start, end: start };
}

/** Joins passages of one document in their order, and marks the gaps between them. */
export function joinPassages(passages: readonly (TextSpan & { text: string })[]): string {
  const runs = splitIntoRuns(
    passages.toSorted((a, b) => a.start - b.start),
    (previous, next) => next.start - previous.end <= 1,
  );
  const joinRun = (run: typeof passages): string =>
    run
      .map(({ text, start }, index) => (index && start > run[index - 1]!.end ? `\n${text}` : text))
      .join("")
      .replace(/^\s*\n/, "")
      .trimEnd();
  return labelMaskedSpans(runs.map(joinRun).join("\n…\n")).toWellFormed();
}
