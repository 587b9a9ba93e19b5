// Validates the ranges of a request. The planner and the index use the same rules.
import { isEditableGroup, type MessageGroup } from "../session/message-group.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { findMinBy, splitIntoChunks, splitIntoRuns } from "../util/collections.ts";
import { containsRange, formatRange, getSpan, overlapsAnyRange, overlapsRange, type Range } from "../util/range.ts";
import { formatTokens } from "../util/text.ts";
import { formatRecallCall } from "./text.ts";

const MAX_LISTED_RANGES = 6;

export const getContentGroups = (snapshot: Snapshot, range: Range): MessageGroup[] =>
  snapshot.state.log.getGroupsInRange(range).filter((group) => snapshot.isContentGroup(group));

export const getOldContentGroups = (snapshot: Snapshot): MessageGroup[] =>
  getContentGroups(snapshot, { from: snapshot.state.log.firstLiveNumber, to: snapshot.lastOldNumber });

/** True if `groups` has unpinned assistant groups and all are already replaced, so that a collapse merges them. */
export function isMerge(snapshot: Snapshot, groups: readonly MessageGroup[]): boolean {
  const assistantGroups = groups.filter((group) => group.kind === "assistant" && !snapshot.isPinned(group));
  return assistantGroups.length > 0 && assistantGroups.every((group) => snapshot.getReplacement(group));
}

/** Returns a problem if `range` lies entirely outside the old part. */
export function findRangeProblem(snapshot: Snapshot, range: Range): string | undefined {
  const { nodes, firstLiveNumber, summary } = snapshot.state.log;
  const hint =
    snapshot.lastOldNumber >= firstLiveNumber
      ? `The old part is ${firstLiveNumber}-${snapshot.lastOldNumber}.`
      : "Nothing is old enough yet.";
  if (range.from > nodes.length) return `is unknown: the last message is ${nodes.length}. ${hint}`;
  if (range.to < firstLiveNumber) {
    return `is already gone: Pi's summary ${summary?.messageNumber} replaced it. ${formatRecallCall(range)} reads it. ${hint}`;
  }
  if (range.from > snapshot.lastOldNumber) return `is in the recent part, which stays. ${hint}`;
  return undefined;
}

/** Returns a problem if `groups` is empty, or if all are replaced; it then names their replacements. */
export function findReplacedProblem(snapshot: Snapshot, groups: readonly MessageGroup[]): string | undefined {
  const replacements = new Set(groups.map((group) => snapshot.getReplacement(group)));
  if (!groups.length) return "is already gone: it holds only housekeeping or messages that the model never sees.";
  if (replacements.has(undefined)) return undefined;
  const labels = [...replacements].map(
    (replacement) => `${replacement!.note ? "note" : "fold"} ${formatRange(getNoteRange(replacement!))}`,
  );
  return `is already gone: it became ${labels.slice(0, MAX_LISTED_RANGES).join(", ")}.`;
}

/** A range of exactly one group may collapse it even if it is protected, with these exceptions. */
function findSingleGroupProblem(snapshot: Snapshot, group: MessageGroup): string | undefined {
  if (snapshot.isPinned(group)) return "is pinned by the user.";
  if (!isEditableGroup(group)) return `is a ${snapshot.getProtection(group)} that cannot be edited.`;
  const userGroups = snapshot.state.log.groups.filter(({ kind }) => kind === "user");
  if (group === userGroups[0]) return "is the user's first message, which always stays.";
  return group === userGroups.at(-1) ? "is the user's latest message, which always stays." : undefined;
}

/** Returns a problem if `range` covers only part of a replacement of `groups`. */
function findMergeProblem(snapshot: Snapshot, range: Range, groups: readonly MessageGroup[]): string | undefined {
  const replacements = [...new Set(groups.flatMap((group) => snapshot.getReplacement(group) ?? []))];
  const requiredRange = {
    from: Math.max(
      Math.min(...replacements.map((replacement) => getNoteRange(replacement).from)),
      snapshot.state.log.firstLiveNumber,
    ),
    to: Math.max(...replacements.map(({ to }) => to)),
  };
  if (containsRange(range, requiredRange)) return undefined;
  const suggestion = isMerge(snapshot, getContentGroups(snapshot, requiredRange))
    ? ` To rewrite or merge, name ${formatRange(requiredRange)}.`
    : "";
  return (findReplacedProblem(snapshot, groups) ?? "takes only part of a note.") + suggestion;
}

/** User messages and earlier replacements may lie inside a collapse: they stay where they are. */
function findProtectionProblem(snapshot: Snapshot, groups: readonly MessageGroup[]): string | undefined {
  const labels = groups.flatMap((group) => {
    const protection = snapshot.getProtection(group);
    return protection && group.kind !== "user" && !snapshot.getReplacement(group)
      ? [`${formatRange(group)} (${protection})`]
      : [];
  });
  if (labels.length) return `has protected message groups inside: ${labels.slice(0, MAX_LISTED_RANGES).join(", ")}.`;
  return groups.some(({ kind }) => kind === "assistant") ? undefined : "holds only user messages. Name one alone.";
}

/** The limit applies to each turn, so that one note can cover work that took several prompts. */
function findSizeProblem(snapshot: Snapshot, groups: readonly MessageGroup[]): string | undefined {
  const runs = findRuns(groups, (group) => group.kind === "assistant" && !snapshot.getReplacement(group));
  const tokens = Math.max(0, ...runs.map((run) => (run.length > 1 ? snapshot.sumGroupTokens(run) : 0)));
  const { maxCollapseTokens } = snapshot.config.compaction;
  return tokens > maxCollapseTokens
    ? `is ${formatTokens(tokens)} tokens, over the limit of ${formatTokens(maxCollapseTokens)} for one note.`
    : undefined;
}

/** Returns every reason why `range` cannot be collapsed. */
export function findCollapseProblems(snapshot: Snapshot, range: Range): string[] {
  const rangeProblem = findRangeProblem(snapshot, range);
  if (rangeProblem) return [rangeProblem];
  const { nodes, firstLiveNumber } = snapshot.state.log;
  const allGroups = snapshot.state.log.getGroupsInRange(range);
  const groups = allGroups.filter((group) => snapshot.isContentGroup(group));
  if (!groups.length) return [findReplacedProblem(snapshot, groups)!];

  const problems: (string | undefined)[] = [];
  if (range.to > nodes.length) problems.push(`runs past the last message, ${nodes.length}.`);
  if (range.to > snapshot.lastOldNumber) {
    problems.push(`enters the recent part, which starts at ${snapshot.lastOldNumber + 1}.`);
  }
  if (range.from < firstLiveNumber)
    problems.push(`starts in what Pi's summary replaced (up to ${firstLiveNumber - 1}).`);
  for (const group of new Set([allGroups[0]!, allGroups.at(-1)!])) {
    if (!containsRange(range, group))
      problems.push(`splits message group ${formatRange(group)}: a call stays with its results.`);
  }
  const isSingleGroup = groups.length === 1 && (groups[0]!.kind === "assistant" || containsRange(groups[0]!, range));
  if (isMerge(snapshot, groups)) problems.push(findMergeProblem(snapshot, range, groups));
  else if (isSingleGroup) problems.push(findSingleGroupProblem(snapshot, groups[0]!));
  else problems.push(findProtectionProblem(snapshot, groups), findSizeProblem(snapshot, groups));
  return problems.filter((problem) => problem !== undefined);
}

/** Returns the maximal runs of adjacent `groups` that satisfy `predicate`. */
export const findRuns = (
  groups: readonly MessageGroup[],
  predicate: (group: MessageGroup) => boolean,
): MessageGroup[][] =>
  splitIntoRuns(groups, (a, b) => predicate(a) && predicate(b)).filter(([first]) => predicate(first!));

/** Splits `groups` into chunks of at most `maxCollapseTokens`. */
export const splitByCollapseLimit = (snapshot: Snapshot, groups: readonly MessageGroup[]): MessageGroup[][] =>
  splitIntoChunks(groups, snapshot.config.compaction.maxCollapseTokens, (group) => snapshot.getGroupTokens(group));

/** Suggests the collapsible ranges within `range`, or else the nearest one. None overlaps `excludedRanges`. */
export function formatNearestValidRanges(snapshot: Snapshot, range: Range, excludedRanges: readonly Range[]): string {
  const oldGroups = getOldContentGroups(snapshot);
  const isAvailable = (group: MessageGroup): boolean =>
    !snapshot.getProtection(group) && !snapshot.getReplacement(group) && !overlapsAnyRange(excludedRanges, group);
  const findValidRanges = (predicate: (group: MessageGroup) => boolean): Range[] =>
    findRuns(oldGroups, predicate)
      .flatMap((run) => splitByCollapseLimit(snapshot, run))
      .map(getSpan);
  const computeDistance = (other: Range): number =>
    Math.min(Math.abs(other.from - range.to), Math.abs(other.to - range.from));
  const validRanges = findValidRanges((group) => overlapsRange(range, group) && isAvailable(group));
  if (!validRanges.length) {
    const nearestRange = findMinBy(findValidRanges(isAvailable), computeDistance);
    if (!nearestRange) return "";
    validRanges.push(nearestRange);
  }
  const ellipsis = validRanges.length > MAX_LISTED_RANGES ? ", …" : "";
  return `Nearest valid: ${validRanges.slice(0, MAX_LISTED_RANGES).map(formatRange).join(", ")}${ellipsis}.`;
}
