// The sources that `recall` reads and searches: the original messages of the branch, and their notes.
import type { BranchState } from "../session/branch-state.ts";
import { hasFailed, summarizeCall } from "../session/calls/call-summary.ts";
import { formatCallLabel } from "../session/calls/call-text.ts";
import { getCalls } from "../session/calls/tool-calls.ts";
import { isOwnTool } from "../session/format/constants.ts";
import { formatJournalNote } from "../session/format/text-v1.ts";
import { isInternalGroup, type MessageNode } from "../session/message-group.ts";
import { getMessageParts, getToolCallBlocks } from "../session/message.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import { formatRange, overlapsAnyRange, type Range } from "../util/range.ts";
import { formatSingleLine, truncateText } from "../util/text.ts";
import type { Filter, Role } from "./arguments.ts";
import type { HitDescription } from "./hits.ts";

export interface Note extends Range {
  label: string;
  text: string;
  tags: string[];
}

export type Source = MessageNode | Note;
export const isNote = (source: Source): source is Note => "label" in source;
export const getSourceId = (source: Source): string =>
  isNote(source) ? formatRange(source) : String(source.messageNumber);

/** Returns all notes of the branch, including merged ones. If `includeFolds` is true, also returns fold records. */
export function getNotes(state: BranchState, includeFolds = false): Note[] {
  const notes = [...state.journal.entries.values()].map((entry) => {
    const tagsLine = entry.tags.length ? `\nTags: ${entry.tags.join(", ")}` : "";
    const indexLine = entry.result.startsWith(entry.indexLine.replace(/…$/, "")) ? "" : `\nIndex: ${entry.indexLine}`;
    return {
      from: entry.from,
      to: entry.to,
      label: "journal entry",
      text: formatJournalNote(entry) + indexLine + tagsLine,
      tags: entry.tags,
    };
  });
  const journalNotes = new Set([...state.journal.entries.values()].map(formatJournalNote));
  for (const { replacements = [], sessionNote, lastMessageNumber } of state.compaction.compactions) {
    for (const replacement of replacements) {
      const { note, record } = replacement;
      const { from, to } = getNoteRange(replacement);
      if (note && !journalNotes.has(note)) notes.push({ from, to, label: "note", text: note, tags: [] });
      else if (!note && record && includeFolds) notes.push({ from, to, label: "fold", text: record, tags: [] });
    }
    if (sessionNote)
      notes.push({
        from: lastMessageNumber,
        to: lastMessageNumber,
        label: "session note",
        text: sessionNote,
        tags: [],
      });
  }
  return notes.sort((a, b) => a.from - b.from);
}

export const matchesNoteFilter = (note: Note, { role, tool, path, ranges }: Filter): boolean =>
  (!role || role === "note") && !tool && !path && (!ranges.length || overlapsAnyRange(ranges, note));

export function getRole({ stored, group }: MessageNode): Role {
  if (stored.role === "toolResult") return "tool";
  if (group.kind === "shell") return "user";
  return group.kind === "user" || group.kind === "assistant" || group.kind === "summary" ? group.kind : "custom";
}

export function getToolNames({ stored, original }: MessageNode): string[] {
  const names = stored.role === "toolResult" ? [stored.toolName] : getToolCallBlocks(original).map(({ name }) => name);
  return (stored.role === "bashExecution" ? ["bash"] : names).map((name) => String(name).toLowerCase());
}

export const matchesMessageFilter = (node: MessageNode, { role, tool, ranges }: Filter): boolean =>
  !!node.original &&
  (!role || role === getRole(node)) &&
  (!ranges.length || overlapsAnyRange(ranges, { from: node.messageNumber, to: node.messageNumber })) &&
  (!tool || getToolNames(node).includes(tool));

export const isOwnResult = ({ stored }: MessageNode): boolean =>
  stored.role === "toolResult" &&
  (isOwnTool(stored.toolName) || !!stored.nestedCalls?.calls?.some(({ name }) => isOwnTool(name)));

/**
 * Returns the searchable text of `node`, with the same offsets as a read; empty if there is none. A search must not
 * match its own query, so spaces replace calls to pi-pleat's tools, and scripts that made one or are still running.
 */
export function getSearchableText(state: BranchState, node: MessageNode, filter: Filter): string {
  const { group } = node;
  if (!matchesMessageFilter(node, filter) || isInternalGroup(group) || isOwnResult(node)) return "";
  const parts = getMessageParts(node.original);
  const calls = parts.some((part) => part.call) ? getCalls(group, state.log) : [];
  let callIndex = 0;
  const texts = parts.map(({ text, call: callBlock }) => {
    const call = callBlock && calls[callIndex++];
    if (!call) return filter.tool && node.stored.role === "assistant" ? " ".repeat(text.length) : text;
    const isExcluded =
      isOwnTool(call.tool) || (call.result ? isOwnResult(call.result) : group === state.log.groups.at(-1));
    return isExcluded || (filter.tool && filter.tool !== call.tool.toLowerCase()) ? " ".repeat(text.length) : text;
  });
  return texts.length === 1 ? texts[0]! : texts.join("\n");
}

function describeMessage(state: BranchState, node: MessageNode): string {
  const { stored, group } = node;
  if (stored.role === "custom") return `custom ${formatSingleLine(stored.customType, 60)}`;
  if (group.kind === "shell") return "user, shell command";
  const calls = getCalls(group, state.log).filter((call) => stored.role === "assistant" || call.result === node);
  const labels = calls.map((call) => {
    const containsFileCopy = stored.role === "assistant" ? call.kind === "change" : call.kind === "read";
    const changeNumber = containsFileCopy && state.fileChanges.findLaterChange(call);
    const summary = summarizeCall(call, state.log);
    const suffix = changeNumber
      ? ` (old copy: the file was changed at ${changeNumber})`
      : hasFailed(summary)
        ? " (failed)"
        : "";
    return formatCallLabel(summary, stored.role === "assistant" ? 40 : 70) + suffix;
  });
  if (stored.role === "toolResult") return `tool ${labels[0] ?? formatSingleLine(String(stored.toolName), 60)}`;
  const stopReasonSuffix =
    stored.role === "assistant" && ["error", "aborted"].includes(stored.stopReason) ? ` (${stored.stopReason})` : "";
  return `${getRole(node)}${stopReasonSuffix}${labels.length ? `, calls ${truncateText(labels.join("; "), 300)}` : ""}`;
}

export const formatSourceHeader = (state: BranchState, source: Source): string =>
  `[${getSourceId(source)}] ${isNote(source) ? source.label : describeMessage(state, source)}`;

/** `time` is in epoch milliseconds, as a session file gave it. An invalid value gives 1970. */
// oxlint-disable-next-line no-restricted-globals -- This reads no clock.
export const formatTimestamp = (time: number | undefined): string => new Date(time ?? 0).toJSON() ?? formatTimestamp(0);

/** Across sessions, messages are ordered by time. Their numbers, at this weight, order those of the same time. */
export const NUMBER_ORDER_WEIGHT = 0.001;

export function describeSource(state: BranchState, source: Source): HitDescription {
  const node = isNote(source) ? state.log.nodes[source.to - 1] : source;
  return {
    id: getSourceId(source),
    kind: isNote(source) ? "note" : "message",
    header: formatSourceHeader(state, source),
    timestamp: formatTimestamp(node?.stored.timestamp),
    ...(isNote(source) && { range: formatRange(source) }),
  };
}
