// Cards: a one-line summary of each pi-pleat event, which expands to show its details.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { formatChangeCounts, formatRequester, formatSizeChange } from "../compaction/text.ts";
import { compactResultCodec, decodeEntry, nudgeDetailsCodec, recallResultCodec } from "../session/format/codec.ts";
import { formatJournalNote } from "../session/format/text-v1.ts";
import type { Change } from "../session/types.ts";
import { formatRange } from "../util/range.ts";
import { formatCount, formatSingleLine, formatTokens, stripControlCharacters, truncateText } from "../util/text.ts";
import { replaceRecallCalls } from "./user-text.ts";

export interface Card {
  title: string;
  summary?: string;
  body?: () => string;
  failed?: boolean;
}

const MAX_BODY_CHARS = 20_000;
export const EMPTY_COMPONENT: Component = { render: () => [], invalidate() {} };

/** Strips control characters from the card, so that session text cannot inject terminal escape sequences. */
export function createCardComponent(
  { title, summary, body, failed }: Card,
  expanded: boolean,
  theme: Theme,
): Component {
  let cache: { width: number; lines: string[] } | undefined;
  const renderLines = (width: number): string[] => {
    const header =
      theme.fg(failed ? "warning" : "accent", formatSingleLine(title, 200)) +
      (summary ? theme.fg("muted", ` · ${formatSingleLine(summary, 300)}`) : "");
    const bodyLines =
      expanded && body
        ? wrapTextWithAnsi(stripControlCharacters(truncateText(body(), MAX_BODY_CHARS)), Math.max(1, width - 4))
        : [];
    return [
      truncateToWidth(` ${header}`, width, "…"),
      ...bodyLines.map((line) => `   ${theme.fg("toolOutput", line)}`),
    ];
  };
  return {
    render: (width) => (cache = cache?.width === width ? cache : { width, lines: renderLines(width) }).lines,
    invalidate: () => (cache = undefined),
  };
}

function formatCompactionBody(change: Change): string {
  const { replacements = [], pointers = [], sessionNote } = change;
  const replacementTexts = replacements.map((replacement) =>
    [`${replacement.note ? "Note" : "Fold"} ${formatRange(replacement)}`, replacement.note, replacement.record]
      .filter(Boolean)
      .join("\n"),
  );
  // The pointer of a cut message also holds the text that stays.
  const pointerLines = pointers.map(({ messageNumber, text }) =>
    /^\[Trimmed: .*\]$/.test(text)
      ? `Pointer ${messageNumber}: ${text.slice("[Trimmed: ".length, -1)}`
      : `Pointer ${messageNumber}: part of the message stays. /pleat show ${messageNumber}`,
  );
  const body = [
    formatRequester(change),
    ...replacementTexts,
    pointerLines.join("\n"),
    sessionNote && `Session note: ${sessionNote}`,
  ]
    .filter(Boolean)
    .join("\n\n");
  return replaceRecallCalls(body);
}

function getCompactionVerb({ cause, isRedo, replacements }: Change): string {
  if (isRedo) return "Compaction redone";
  if (cause !== "auto") return "Compacted";
  return replacements?.length ? "Folded automatically" : "Trimmed to fit the window";
}

export const listRetrievedIds = (text: string): string[] =>
  Array.from(text.matchAll(/^\[(\S+)\] .*\n(`{3,})\n[^]*?\n\2$/gm), ([, id]) => id!);

export function buildRetrievalCard(text: string): Card {
  const ids = listRetrievedIds(text);
  return {
    title: `Added passages from ${formatCount(ids.length, "earlier message")}`,
    summary: truncateText(ids.join(", "), 60),
    // The first line is written for the model.
    body: () => text.slice(text.indexOf("\n[", text.indexOf("[pi-pleat]")) + 1),
  };
}

export function buildEntryCard(entryData: unknown): Card | undefined {
  const record = decodeEntry(entryData);
  if (!record) return undefined;
  if (record.kind === "journal")
    return { title: "Journal", summary: record.indexLine, body: () => formatJournalNote(record) };
  if (record.kind === "retrieval")
    return buildRetrievalCard(record.edits.map(({ edit }) => edit.retrievedText).join(""));
  if (record.kind === "undo") return { title: `Compaction undone ${formatSizeChange(record)}` };
  if (record.kind === "note") {
    const note = record.editedNote?.text ?? record.sessionNote ?? "";
    return {
      title: `${record.editedNote ? "Note" : "Session note"} edited ${formatSizeChange(record)}`,
      summary: note,
      body: () => note,
    };
  }
  if (record.kind !== "compaction") return undefined;
  return {
    title: `${getCompactionVerb(record)} ${formatSizeChange(record)}`,
    summary: formatChangeCounts(record),
    body: () => formatCompactionBody(record),
  };
}

export function buildNudgeCard(storedDetails: unknown, text: string): Card {
  const details = nudgeDetailsCodec.decode(storedDetails);
  // The context size is on the compaction's card. It has grown by the nudge and its answer, so it would differ here.
  const summary = details ? `a fold would save about ${formatTokens(details.savedTokens)}` : "";
  const isIdle = details?.cause === "idle";
  return {
    title: isIdle ? "Asked the model to compact while idle" : "Asked the model to compact",
    summary,
    body: () => text,
  };
}

/** Returns undefined for a successful compaction, which `buildEntryCard` renders. */
export function buildCompactResultCard(
  _args: unknown,
  details: unknown,
  text: string,
  failed: boolean,
): Card | undefined {
  const action = compactResultCodec.decode(details)?.action;
  if (failed) return { title: "Compaction refused", summary: "nothing was changed", body: () => text, failed };
  if (action === "compact") return undefined;
  return { title: action === "skip" ? "The model skipped the compaction" : "Listed old messages", body: () => text };
}

export function buildRecallCard(
  args: { query?: unknown; path?: unknown },
  details: unknown,
  text: string,
  failed: boolean,
): Card {
  const { hitCount, messageCount = 0, ranges } = recallResultCodec.decode(details) ?? {};
  if (failed) return { title: "Recall failed", body: () => text, failed };
  const searchTitle = args?.query
    ? `Searched for "${String(args.query)}"`
    : `Listed ${args?.path ? `the history of ${String(args.path)}` : "messages"}`;
  const title = hitCount === undefined ? `Recalled ${ranges ?? ""}` : searchTitle;
  return {
    title,
    summary: hitCount === undefined ? formatCount(messageCount, "message") : formatCount(hitCount, "hit"),
    body: () => text,
  };
}
