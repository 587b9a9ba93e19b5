// Parses the journal entries that a model writes, and builds a fallback entry for a turn that has none.
import { describeWork } from "../compaction/describe.ts";
import { escapeMarkers } from "../session/markers.ts";
import { isObsoleteGroup, isSentGroup } from "../session/message-group.ts";
import { getMessageText } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Turn } from "../session/turns.ts";
import type { JournalEntry } from "../session/types.ts";
import type { Range } from "../util/range.ts";
import { formatSingleLine, truncateText } from "../util/text.ts";

export type EntryFields = Omit<JournalEntry, "kind" | "from" | "to" | "author">;

/** Label spellings for each field. The first match wins, so "Rule withdrawn" maps to `withdrawnRules`. */
const LABEL_PATTERNS: [keyof EntryFields, RegExp][] = [
  ["withdrawnRules", /^(rules? )?withdrawn( rules?)?$/],
  ["closedItems", /^closed( items?)?$/],
  ["result", /^results?$/],
  ["indexLine", /^index( line)?$/],
  ["decisions", /^(decisions?|decided)$/],
  ["openItems", /^open( items?)?$/],
  ["rules", /^(new )?rules?( given)?$/],
  ["tags", /^tags?$/],
];
const BULLET_PATTERN = /^\s*(?:[-*•]|\d+[.)])\s+/;
const MAX_INDEX_LINE_CHARS = 120;
const MAX_ITEM_CHARS = 1000;
const MAX_TAGS = 12;
/** Each entry is checked against the whole reply, so their number is limited. */
const MAX_ENTRIES = 100;
const CHARS_PER_WORD = 10;
const EMPTY_VALUE_PATTERN =
  /^\(?(none( given| yet)?|n\/a|nothing( new)?|no (new )?(rules|items|decisions)|-+|—)?\.?\)?$/i;

/** Parses the fields in `body`; returns undefined if it has no result or does not start with a label. */
function parseEntryFields(body: string, maxWords: number): EntryFields | undefined {
  const itemsByField = new Map<keyof EntryFields, string[]>();
  let currentItems: string[] | undefined;
  const lines = body.includes("\n")
    ? body.split("\n")
    : body.split(/(?<![ ;|])[ ;|]+(?=(?:Decision|Open|Closed|Rule|Withdrawn|Index|Tag)s?:)/);
  for (const line of lines) {
    const [, label = "", value] = /^[\s*-]*([A-Za-z ]{3,16})\**[:：]\**(.*)$/s.exec(line.trimEnd()) ?? [];
    const field = LABEL_PATTERNS.find(([, pattern]) => pattern.test(label.trim().toLowerCase()))?.[0];
    if (field) currentItems = itemsByField.getOrInsert(field, []);
    const text = (field ? value! : line).replace(BULLET_PATTERN, "").trim();
    if (!currentItems && text) return undefined;
    if (EMPTY_VALUE_PATTERN.test(text)) continue;
    if (field || BULLET_PATTERN.test(line) || !currentItems!.length) currentItems!.push(text);
    else currentItems!.push(`${currentItems!.pop()} ${text}`);
  }
  const getItems = (field: keyof EntryFields): string[] =>
    (itemsByField.get(field) ?? []).map((text) => escapeMarkers(formatSingleLine(text, MAX_ITEM_CHARS)));
  const result = truncateText(getItems("result").join(" "), maxWords * CHARS_PER_WORD);
  if (!result) return undefined;
  const tags = getItems("tags")
    .flatMap((text) => text.split(/[,;]|\s(?=#)/))
    .map((tag) => formatSingleLine(tag.replace("#", ""), 40));
  return {
    result,
    indexLine: formatSingleLine(getItems("indexLine")[0] ?? result, MAX_INDEX_LINE_CHARS),
    decisions: getItems("decisions"),
    openItems: getItems("openItems"),
    closedItems: getItems("closedItems"),
    rules: getItems("rules"),
    withdrawnRules: getItems("withdrawnRules"),
    tags: tags.filter(Boolean).slice(0, MAX_TAGS),
  };
}

export interface ParsedEntry {
  fields: EntryFields;
  /** The `turn` attribute, which identifies the turn in a batch. */
  turnNumber?: number;
  start: number;
  end: number;
}

const ENTRY_PATTERN = /<journal(?: turn="?(\d+)"?)?>((?:(?!<\/?journal\b)[^])*)<\/journal>/gi;
/** Fenced code at any indent, inline code, quotations, and an indented block after a blank line. */
const QUOTED_PATTERN =
  /^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})[^]*?(?:^[ \t]*\1|(?![^]))|(?<!`)`+[^`\n]+`+|^ {0,3}>.*$|(?<=\n\n)(?: {4}|\t).*$/gm;

/** True if a sentence continues both before `start` and after `end`. */
const isInSentence = (text: string, start: number, end: number): boolean =>
  /[^\s.!?:。]\s*$/.test(text.slice(text.lastIndexOf("\n", start) + 1, start)) &&
  /^[^\S\n]*\S/.test(text.slice(end, end + 80));

/** Parses the entries in `text`. Skips those in code, a quotation or a sentence, unless `includeQuoted` is true. */
export function parseJournalEntries(text: string, maxWords: number, includeQuoted: boolean): ParsedEntry[] {
  const quotedMatches = includeQuoted ? [] : [...text.matchAll(QUOTED_PATTERN)];
  return [...text.matchAll(ENTRY_PATTERN)].slice(-MAX_ENTRIES).flatMap((match) => {
    const [entryText, turn, body] = match;
    const start = match.index;
    const end = start + entryText.length;
    const isQuoted = quotedMatches.some((quoted) => quoted.index <= start && start < quoted.index + quoted[0].length);
    if (isQuoted || (!includeQuoted && isInSentence(text, start, end))) return [];
    const fields = parseEntryFields(body!, maxWords);
    return fields ? [{ fields, turnNumber: turn ? Number(turn) : undefined, start, end }] : [];
  });
}

/** Splits `text` into its last entry and the remaining text; returns undefined if it has no entry. */
export function extractJournalEntry(
  text: string,
  maxWords: number,
): { remainingText: string; fields: EntryFields } | undefined {
  const entry = parseJournalEntries(text, maxWords, false).at(-1);
  if (!entry) return undefined;
  const parts = [text.slice(0, entry.start).trimEnd(), text.slice(entry.end).replace(/^[ \t]*\n+|^ +/, "")];
  return { remainingText: parts.filter((part) => part.trim()).join("\n\n"), fields: entry.fields };
}

export const createJournalEntry = (
  { from, to }: Range,
  author: JournalEntry["author"],
  fields: EntryFields,
): JournalEntry => ({
  kind: "journal",
  from,
  to,
  author,
  ...fields,
});

/** Builds an entry from the record of `turn`, without a model request. */
export function buildFallbackEntry(snapshot: Snapshot, turn: Turn): JournalEntry {
  const contentGroups = snapshot.state.log
    .getGroupsInRange(turn)
    .filter((group) => group.kind === "assistant" && isSentGroup(group) && !isObsoleteGroup(group));
  const result = contentGroups.length
    ? describeWork(snapshot, contentGroups, 300)
    : `No reply to: ${formatSingleLine(getMessageText(turn.userGroup?.nodes[0].original), 200)}`;
  const emptyLists = { decisions: [], openItems: [], closedItems: [], rules: [], withdrawnRules: [], tags: [] };
  return createJournalEntry(turn, "record", {
    result,
    indexLine: truncateText(result, MAX_INDEX_LINE_CHARS),
    ...emptyLists,
  });
}
