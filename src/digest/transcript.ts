// Formats the transcript from which a model writes a checkpoint.
import { createHistoryContext, formatItems } from "../compaction/history/items.ts";
import type { BranchState } from "../session/branch-state.ts";
import { summarizeCall } from "../session/calls/call-summary.ts";
import { formatBriefCall } from "../session/calls/call-text.ts";
import { getCalls } from "../session/calls/tool-calls.ts";
import { escapeMarkers } from "../session/markers.ts";
import type { MessageGroup } from "../session/message-group.ts";
import { formatMessage, getMessageParts } from "../session/message.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import { formatRange } from "../util/range.ts";
import { redactCredentials } from "../util/secrets.ts";
import { labelText } from "../util/text.ts";
import { createGroupItems } from "./turn-items.ts";

const quoteText = (text: string): string => escapeMarkers(redactCredentials(text));

/** Formats `group` in full, except that a failed or trimmed call is reduced to its summary. */
function formatFullGroup({ log, compaction }: BranchState, group: MessageGroup): string {
  const calls = getCalls(group, log);
  const results = calls.map((call) => {
    const summary = summarizeCall(call, log);
    return call.failed || !call.result || compaction.replacementMap.pointers.has(summary.messageNumber)
      ? `[${summary.messageNumber}] ${formatBriefCall(summary)}`
      : labelText(`[${summary.messageNumber}] Output`, quoteText(formatMessage(call.result.original)));
  });
  let callIndex = 0;
  const keptParts = getMessageParts(group.nodes[0].original).filter(
    (part) => !part.call || !calls[callIndex++]!.failed,
  );
  const keptText = keptParts.map(({ text }) => text).join("\n");
  const message = keptParts.length
    ? [labelText(`[${group.from}] ${group.kind}`, group.kind === "user" ? keptText : quoteText(keptText))]
    : [];
  return [...message, ...results].join("\n");
}

/** Formats `groups` as text segments. A group that has left the context yields its history and its note. */
export function formatTranscript(state: BranchState, groups: readonly MessageGroup[]): string[] {
  const context = createHistoryContext(state.log, groups, Infinity);
  return groups.flatMap((group) => {
    const replacement = state.compaction.replacementMap.replacements.get(group.from);
    const note =
      replacement?.note && replacement.to === group.to
        ? [labelText(`[${formatRange(getNoteRange(replacement))}] Note`, quoteText(replacement.note))]
        : [];
    const hasLeftContext = group.kind !== "user" && (replacement || group.from < state.log.firstLiveNumber);
    const text = hasLeftContext ? formatItems(createGroupItems(context, [group])) : formatFullGroup(state, group);
    return [text, ...note].filter(Boolean);
  });
}
