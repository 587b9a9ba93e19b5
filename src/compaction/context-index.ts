// Formats the index within a size limit. Only a unit's line starts with an unmarked range and a size.
import { escapeMarkers } from "../session/markers.ts";
import type { MessageGroup } from "../session/message-group.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateTextTokens } from "../session/tokens.ts";
import { splitIntoRuns, sumBy } from "../util/collections.ts";
import { formatRange, getSpan, type Range } from "../util/range.ts";
import { formatSingleLine, formatTokens, takeWithinBudget } from "../util/text.ts";
import { describeGroup, describeWork } from "./describe.ts";
import { findUnits, type Unit } from "./units.ts";
import { findRuns, getContentGroups, getOldContentGroups } from "./validation.ts";

export const MAX_INDEX_CHARS = 8000;
const LARGE_GROUP_TOKENS = 1500;
const MAX_LARGE_GROUPS_PER_UNIT = 3;
const SMALL_GROUP_TOKENS = 200;
const MAX_UNITS = 80;
const MAX_USER_CHARS = 50;

function formatUnitLines(snapshot: Snapshot, unit: Unit, isDetailed: boolean): string[] {
  const prefix = `${formatRange(unit)}  ${formatTokens(unit.tokens)}  `;
  if (unit.groups.length === 1) return [prefix + describeGroup(snapshot, unit.groups[0]!)];
  const largeGroups = unit.groups
    .filter((group) => isDetailed && snapshot.getGroupTokens(group) >= LARGE_GROUP_TOKENS)
    .sort((a, b) => snapshot.getGroupTokens(b) - snapshot.getGroupTokens(a))
    .slice(0, MAX_LARGE_GROUPS_PER_UNIT)
    .sort((a, b) => a.from - b.from);
  return [
    prefix + describeWork(snapshot, unit.groups, isDetailed ? 160 : 90),
    ...largeGroups.map(
      (group) =>
        `  ${formatRange(group)}  ${formatTokens(snapshot.getGroupTokens(group))}  ${describeGroup(snapshot, group)}`,
    ),
  ];
}

/** Lists `units`, each turn's under its user message, by which the model identifies the turn. */
function formatIndexLines(
  snapshot: Snapshot,
  oldGroups: readonly MessageGroup[],
  units: readonly Unit[],
  isDetailed: boolean,
): string[] {
  const unitsByFirstGroup = new Map(units.map((unit) => [unit.groups[0], unit]));
  let unlistedUserGroup: MessageGroup | undefined;
  return oldGroups.flatMap((group) => {
    if (group.kind === "user") unlistedUserGroup = group;
    const unit = unitsByFirstGroup.get(group);
    if (!unit) return [];
    const userLines = unlistedUserGroup
      ? [`${unlistedUserGroup.from}*  ${describeGroup(snapshot, unlistedUserGroup, MAX_USER_CHARS)}`]
      : [];
    unlistedUserGroup = undefined;
    return [...userLines, ...formatUnitLines(snapshot, unit, isDetailed)];
  });
}

function formatSummaryLines(snapshot: Snapshot): string[] {
  const { summary, firstLiveNumber } = snapshot.state.log;
  if (!summary || firstLiveNumber < 2) return [];
  return [
    `${formatRange({ from: 1, to: firstLiveNumber - 1 })}*  replaced by Pi's summary (message ${summary.messageNumber})`,
  ];
}

/** Formats the old part. To fit in `maxChars`, it first omits details, then lists only the largest units. */
export function formatIndex(snapshot: Snapshot, maxChars: number): string {
  const oldGroups = getOldContentGroups(snapshot);
  const unitsLargestFirst = findUnits(snapshot).sort((a, b) => b.tokens - a.tokens);
  let unitCount = Math.min(unitsLargestFirst.length, MAX_UNITS);
  let isDetailed = unitsLargestFirst.length <= MAX_UNITS;
  for (;;) {
    const lines = formatIndexLines(snapshot, oldGroups, unitsLargestFirst.slice(0, unitCount), isDetailed);
    const text = [...formatSummaryLines(snapshot), ...lines].join("\n");
    if (text.length <= maxChars || (!unitCount && !isDetailed)) return text;
    if (isDetailed) isDetailed = false;
    else unitCount = Math.floor(unitCount * Math.min(0.9, maxChars / text.length));
  }
}

/** Returns the largest run of notes, folds and user messages whose notes are large enough to merge. */
export function findMergeCandidate(snapshot: Snapshot): (Range & { tokens: number }) | undefined {
  const isMergeable = (group: MessageGroup): boolean => group.kind !== "assistant" || !!snapshot.getReplacement(group);
  const candidates = findRuns(getOldContentGroups(snapshot), isMergeable).flatMap((run) => {
    const hasReplacementWithinRun = (group: MessageGroup): boolean => {
      const replacement = group.kind === "assistant" ? snapshot.getReplacement(group) : undefined;
      return (
        !!replacement &&
        replacement.to <= run.at(-1)!.to &&
        Math.max(getNoteRange(replacement).from, snapshot.state.log.firstLiveNumber) >= run[0]!.from
      );
    };
    const groups = run.filter(hasReplacementWithinRun);
    const notes = new Set(groups.flatMap((group) => snapshot.getReplacement(group)!.note ?? []));
    return notes.size > 1
      ? [{ ...getSpan(groups), tokens: sumBy(notes, estimateTextTokens) * snapshot.calibrationFactor }]
      : [];
  });
  return candidates
    .sort((a, b) => b.tokens - a.tokens)
    .find(({ tokens }) => tokens > snapshot.config.compaction.noteMergeTokens);
}

/** `groups` is one group, the groups of one replacement, or a run of small groups. */
function describeRun(snapshot: Snapshot, groups: readonly MessageGroup[]): string {
  const replacement = snapshot.getReplacement(groups[0]!);
  if (replacement?.note) return `note: ${escapeMarkers(formatSingleLine(replacement.note, 80))}`;
  if (replacement) return `fold ${formatRange(replacement)}`;
  return groups.length > 1
    ? `${groups.length} small groups: ${describeWork(snapshot, groups, 120)}`
    : describeGroup(snapshot, groups[0]!);
}

function formatRunLine(snapshot: Snapshot, groups: readonly MessageGroup[]): string {
  const group = groups[0]!;
  const keepReason = snapshot.getReplacement(group)
    ? undefined
    : (snapshot.getProtection(group) ?? (snapshot.isInWorkingSet(group) ? "working set" : undefined));
  const labels = [
    group.kind === "user" && keepReason !== "pin" ? undefined : keepReason,
    snapshot.isOld(group) ? undefined : "recent",
  ].filter(Boolean);
  const marker = snapshot.isCompactable(group) ? "" : "*";
  const size = formatTokens(snapshot.sumOwnTokens(groups));
  const suffix = labels.length ? ` (${labels.join(", ")})` : "";
  return `  ${formatRange(getSpan(groups))}${marker}  ${size}  ${describeRun(snapshot, groups)}${suffix}`;
}

/** Lists the groups of `range` in at most `maxChars`. `rest` is the part of `range` that did not fit. */
export function formatGroupList(
  snapshot: Snapshot,
  range: Range,
  maxChars: number,
): { text: string; remainingRange?: Range } {
  const isSmall = (group: MessageGroup): boolean =>
    snapshot.isCompactable(group) && snapshot.getGroupTokens(group) < SMALL_GROUP_TOKENS;
  const runs = splitIntoRuns(getContentGroups(snapshot, range), (a, b) =>
    snapshot.getReplacement(a) ? snapshot.getReplacement(a) === snapshot.getReplacement(b) : isSmall(a) && isSmall(b),
  );
  const summaryLines = range.from < snapshot.state.log.firstLiveNumber ? formatSummaryLines(snapshot) : [];
  // The iterator is lazy, so lines beyond the budget are never formatted.
  const lines = takeWithinBudget(
    runs.values().map((groups) => formatRunLine(snapshot, groups)),
    maxChars - summaryLines.join().length,
  );
  const omittedGroups = runs.slice(lines.length).flat();
  return {
    text: [...summaryLines, ...lines].join("\n"),
    remainingRange: omittedGroups.length ? getSpan(omittedGroups) : undefined,
  };
}
