// One-line descriptions of message groups, for the index and the context map.
import { type CallSummary, hasFailed, summarizeCall } from "../session/calls/call-summary.ts";
import { formatCallLabel } from "../session/calls/call-text.ts";
import { getCalls, getCallsWithNested, type ToolCallInfo } from "../session/calls/tool-calls.ts";
import { escapeMarkers } from "../session/markers.ts";
import type { MessageGroup } from "../session/message-group.ts";
import { getImages, getMessageText } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { formatCount, formatSingleLine, takeWithinBudget, truncateText } from "../util/text.ts";

const MAX_LABEL_CHARS = { path: 44, name: 30 };

const quoteLine = (text: string, maxChars: number): string => escapeMarkers(formatSingleLine(text, maxChars));

/** Returns the program that a command runs, with its subcommand if it has one: `npm test`, `git diff`, `grep`. */
const getCommandName = ({ argumentText, tool }: CallSummary): string =>
  /^(?:\w+=\S+ )*((?:npm|npx|pnpm|yarn|git|go|cargo|make|uv|docker|gh)(?: run)? [\w:-]+|\S+)/.exec(argumentText)?.[1] ??
  tool;

function formatShortLabel(call: ToolCallInfo, summary: CallSummary): string {
  if (call.files.length) return formatCallLabel(summary, MAX_LABEL_CHARS.path);
  return truncateText(call.kind === "command" ? getCommandName(summary) : summary.tool, MAX_LABEL_CHARS.name);
}

const getKindRank = ({ kind }: ToolCallInfo): number => ["change", "read", "command"].indexOf(kind) + 1 || Infinity;

/** Lists the calls of `groups`, file changes first, in about `maxChars`. Without calls, it quotes the first message. */
export function describeWork(snapshot: Snapshot, groups: readonly MessageGroup[], maxChars: number): string {
  const { log, fileChanges } = snapshot.state;
  const calls = groups.flatMap((group) => getCallsWithNested(group, log));
  if (!calls.length) return `said: ${quoteLine(getMessageText(groups[0]!.nodes[0].original), maxChars - 6)}`;
  const sortedCalls = calls.sort((a, b) => getKindRank(a) - getKindRank(b) || 0);
  const callsByLabel = Map.groupBy(sortedCalls, (call) => formatShortLabel(call, summarizeCall(call, log)));
  const entries = [...callsByLabel].map(([label, matchingCalls]) => {
    const isRepeated = matchingCalls.length > 1;
    const failureCount = matchingCalls.filter((call) => hasFailed(summarizeCall(call, log))).length;
    const failureSuffix = failureCount ? ` (${isRepeated ? `${failureCount} ` : ""}failed)` : "";
    const isOutdated = matchingCalls.every((call) => call.kind === "read" && fileChanges.findLaterChange(call));
    return `${label}${isRepeated ? ` ×${matchingCalls.length}` : ""}${failureSuffix}${isOutdated ? " (outdated)" : ""}`;
  });
  const includedEntries = takeWithinBudget(entries, maxChars);
  return [...includedEntries, ...(includedEntries.length < entries.length ? ["…"] : [])].join("; ");
}

function describeCall(snapshot: Snapshot, call: ToolCallInfo): string {
  const { fileChanges, compaction, log } = snapshot.state;
  const summary = summarizeCall(call, log);
  const laterChangeNumber = call.kind === "read" && fileChanges.findLaterChange(call);
  const imageCount = getImages(call.result?.expected).length;
  const labels = [
    hasFailed(summary) && "failed",
    laterChangeNumber && `changed since, at ${laterChangeNumber}`,
    imageCount && formatCount(imageCount, "image"),
    call.result && compaction.replacementMap.pointers.has(call.result.messageNumber) && "trimmed",
  ].filter(Boolean);
  return `${formatCallLabel(summary, 60)}${labels.length ? ` (${labels.join(", ")})` : ""}`;
}

export function describeGroup(snapshot: Snapshot, group: MessageGroup, maxTextChars = 80): string {
  const { original } = group.nodes[0];
  const calls = getCalls(group, snapshot.state.log);
  if (calls.length) return truncateText(calls.map((call) => describeCall(snapshot, call)).join("; "), 200);
  const author = original?.role === "custom" ? quoteLine(original.customType, 30) : group.kind;
  return `${author}: ${quoteLine(getMessageText(original), maxTextChars)}`;
}
