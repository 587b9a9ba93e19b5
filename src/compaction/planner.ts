// Turns a request into a compaction, or into the list of all its problems.
import { summarizeCall } from "../session/calls/call-summary.ts";
import { getCalls } from "../session/calls/tool-calls.ts";
import type { MessageGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateMessageTokens, estimateTextTokens } from "../session/tokens.ts";
import type { Change, Pointer } from "../session/types.ts";
import { formatRange, getSpan, mergeRanges, overlapsAnyRange, overlapsRange, type Range } from "../util/range.ts";
import { formatTokens } from "../util/text.ts";
import { buildFoldDrafts } from "./folds.ts";
import type { ReplacementDraft } from "./history/segments.ts";
import { buildCompactionChange } from "./layout.ts";
import { planHistory } from "./replacements.ts";
import type { CompactionRequest } from "./request.ts";
import { formatPointer } from "./text.ts";
import { findLeftoverRanges } from "./units.ts";
import { planUserPointers } from "./user-pointers.ts";
import {
  findCollapseProblems,
  findRangeProblem,
  findReplacedProblem,
  formatNearestValidRanges,
  getContentGroups,
  isMerge,
} from "./validation.ts";

export type PlanResult = { ok: true; change: Change } | { ok: false; problems: string[] };
export type Requester = Pick<Change, "cause" | "reason">;

/** The fewest tokens that a pointer must save. */
const MIN_TRIM_TOKENS = 20;
/** The size of the confirmation notice that follows a compaction. */
const CONFIRMATION_TOKENS = 70;
/** Finding the nearest valid ranges scans the whole context, so only this many problems get a suggestion. */
const MAX_SUGGESTION_COUNT = 30;

/** A merge rewrites the replaced groups of `range`. Any other collapse leaves them, and user messages, as they are. */
function buildCollapseDraft(snapshot: Snapshot, range: Range, note: string): ReplacementDraft {
  const groups = getContentGroups(snapshot, range);
  const merges = isMerge(snapshot, groups);
  const assistantGroups = groups.filter(
    (group) => group.kind === "assistant" && !!snapshot.getReplacement(group) === merges,
  );
  return { groups: groups.length === 1 ? groups : assistantGroups, note: note.trim().toWellFormed() };
}

const formatLongNoteProblem = (noteTokens: number, replacedTokens: number): string =>
  `has a note that is no shorter (${formatTokens(noteTokens)} tokens) than what it replaces (${formatTokens(replacedTokens)}). ` +
  "Shorten the note, or leave the range out.";

function validateCollapses(snapshot: Snapshot, { collapse = [], keep = [] }: CompactionRequest): string[] {
  let invalidRangeCount = 0;
  return collapse.flatMap(({ range, note }, index) => {
    const earlierRanges = collapse.slice(0, index).map((earlier) => earlier.range);
    const problems = findCollapseProblems(snapshot, range);
    const overlappingCollapse = earlierRanges.find((other) => overlapsRange(other, range));
    const overlappingKeep = keep.find((other) => overlapsRange(other, range));
    if (overlappingCollapse) problems.push(`overlaps collapse ${formatRange(overlappingCollapse)}.`);
    if (overlappingKeep) problems.push(`holds ${formatRange(overlappingKeep)}, which keep names.`);
    const isRangeValid = !problems.length;
    if (!isRangeValid && invalidRangeCount++ < MAX_SUGGESTION_COUNT) {
      problems.push(formatNearestValidRanges(snapshot, range, [...earlierRanges, ...keep]));
    }
    if (!note.trim()) problems.push("has a blank note. Write one, or put the range in fold.");
    else if (isRangeValid) {
      const noteTokens = estimateTextTokens(note) * snapshot.calibrationFactor;
      const replacedTokens = snapshot.sumOwnTokens(buildCollapseDraft(snapshot, range, note).groups);
      if (noteTokens >= replacedTokens) problems.push(formatLongNoteProblem(noteTokens, replacedTokens));
    }
    return problems.length ? [`collapse ${formatRange(range)} ${problems.join(" ").trim()}`] : [];
  });
}

/** A `keep` range only has to exist. A `fold` or `trim` range must also overlap the old part. */
function validateRangeLists(snapshot: Snapshot, request: CompactionRequest): string[] {
  return (["fold", "trim", "keep"] as const).flatMap((field) =>
    (request[field] ?? []).flatMap((range) => {
      const exists = range.from <= snapshot.state.log.nodes.length;
      const problem = field === "keep" && exists ? undefined : findRangeProblem(snapshot, range);
      return problem ? [`${field} ${formatRange(range)} ${problem}`] : [];
    }),
  );
}

/** Reports each `fold` or `trim` range that is already replaced. */
function validateNotReplaced(snapshot: Snapshot, request: CompactionRequest): string[] {
  return (["fold", "trim"] as const).flatMap((field) =>
    (request[field] ?? []).flatMap((range) => {
      // `validateRangeLists` reports these.
      if (findRangeProblem(snapshot, range)) return [];
      const problem = findReplacedProblem(snapshot, getContentGroups(snapshot, range));
      return problem ? [`${field} ${formatRange(range)} ${problem}`] : [];
    }),
  );
}

/** Returns a pointer for each unprotected output in `groups` that it would shorten. */
export function buildPointers(snapshot: Snapshot, groups: readonly MessageGroup[]): Pointer[] {
  const { log, compaction } = snapshot.state;
  return groups
    .filter((group) => !snapshot.getProtection(group) && !snapshot.getReplacement(group))
    .flatMap((group) => getCalls(group, log))
    .flatMap((call) => {
      if (!call.result?.original) return [];
      const { messageNumber, original } = call.result;
      const currentText = compaction.replacementMap.pointers.get(messageNumber);
      const outputTokens = estimateMessageTokens(original);
      const text = formatPointer(summarizeCall(call, log), outputTokens * snapshot.calibrationFactor);
      const currentTokens = currentText === undefined ? outputTokens : estimateTextTokens(currentText);
      return currentTokens - estimateTextTokens(text) >= MIN_TRIM_TOKENS ? [{ messageNumber, text }] : [];
    });
}

function formatNoChangeProblem(snapshot: Snapshot, request: CompactionRequest): string {
  const hasRanges = [request.collapse, request.fold, request.trim].some((list) => list?.length);
  if (!hasRanges) return "The request would change nothing: name at least one range in collapse, fold or trim.";
  const compactableGroups = snapshot.groups.filter((group) => snapshot.isCompactable(group));
  const suggestion =
    compactableGroups.length && !request.fold?.length
      ? `Try fold ${formatRange(getSpan(compactableGroups))}.`
      : "That is final: go on.";
  return `The request would change nothing: its messages are protected, in the working set, kept, recent or already small. ${suggestion}`;
}

/** Returns each old content group in `ranges` once, except those that overlap `excludedRanges`. */
const selectOldGroups = (snapshot: Snapshot, ranges: Range[], excludedRanges: Range[]): MessageGroup[] =>
  mergeRanges(ranges)
    .flatMap((range) => getContentGroups(snapshot, range))
    .filter(
      (group, index, groups) =>
        group !== groups[index - 1] && snapshot.isOld(group) && !overlapsAnyRange(excludedRanges, group),
    );

/** `isReplyNext` is true if an assistant message, not a user message, will follow the compaction. */
export function planCompaction(
  snapshot: Snapshot,
  request: CompactionRequest,
  requester: Requester,
  isReplyNext: boolean,
): PlanResult {
  const { collapse = [], keep = [], trim = [], fold = [] } = request;
  const excludedRanges = mergeRanges([...keep, ...collapse.map(({ range }) => range)]);
  const foldRanges = fold.length ? [...fold, ...findLeftoverRanges(snapshot)] : [];
  const foldDrafts = buildFoldDrafts(
    snapshot,
    selectOldGroups(snapshot, foldRanges, mergeRanges([...excludedRanges, ...trim])),
  );
  const problems = [
    ...validateCollapses(snapshot, request),
    ...validateRangeLists(snapshot, request),
    ...validateNotReplaced(snapshot, request),
  ];
  if (problems.length) return { ok: false, problems };

  const collapseDrafts = collapse.map(({ range, note }) => buildCollapseDraft(snapshot, range, note));
  const { replacements, agedReplacements, unanchoredNotes } = planHistory(
    snapshot,
    [...collapseDrafts, ...foldDrafts],
    fold,
  );
  for (const range of unanchoredNotes) {
    problems.push(
      `collapse ${formatRange(range)} has no tool result or closing reply that could hold a note. Leave the range out.`,
    );
  }
  const userPointers = planUserPointers(snapshot)
    .filter(({ messageNumber }) => !overlapsAnyRange(keep, { from: messageNumber, to: messageNumber }))
    .filter(({ messageNumber }) => !replacements.some(({ from, to }) => from === messageNumber && to === messageNumber))
    .map(({ messageNumber, text }) => ({ messageNumber, text }));
  const pointers = [...userPointers, ...buildPointers(snapshot, selectOldGroups(snapshot, trim, excludedRanges))];
  if (problems.length) return { ok: false, problems };
  if (!replacements.length && !agedReplacements.length && !pointers.length)
    return { ok: false, problems: [formatNoChangeProblem(snapshot, request)] };

  const sessionNote = request.note?.trim().toWellFormed() || undefined;
  const change = buildCompactionChange(
    snapshot,
    { ...requester, replacements, agedReplacements, pointers, sessionNote },
    isReplyNext,
  );
  // The `compact_in_place` call duplicates the notes, so its removal does not count as a saving.
  const lastGroup = snapshot.groups.at(-1);
  const compactCallTokens =
    lastGroup?.kind === "assistant" && !snapshot.isContentGroup(lastGroup) ? snapshot.getGroupTokens(lastGroup) : 0;
  if (change.tokensAfter < change.tokensBefore - compactCallTokens - CONFIRMATION_TOKENS) return { ok: true, change };
  if (!collapse.length && !sessionNote) return { ok: false, problems: [formatNoChangeProblem(snapshot, request)] };
  return { ok: false, problems: ["The context would not get smaller. Shorten the notes, or compact more."] };
}

/** Returns the request that folds the whole old part. */
export const createFoldAllRequest = ({ state, lastOldNumber }: Snapshot): CompactionRequest => ({
  fold: [{ from: state.log.firstLiveNumber, to: lastOldNumber }],
});
