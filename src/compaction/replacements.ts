// Turns the drafts of a request into replacements, and keeps the whole history within its budget.
import { isEditableGroup, type MessageGroup } from "../session/message-group.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Replacement } from "../session/types.ts";
import { sumBy } from "../util/collections.ts";
import { containsRange, getSpan, type Range } from "../util/range.ts";
import { estimateHistoryTokens, HistoryRenderer } from "./history/render.ts";
import type { GroupSequence, ReplacementDraft } from "./history/segments.ts";
import { buildLayout, previewReplacementMap } from "./layout.ts";

export interface HistoryPlan {
  /** The replacements that cover groups of this request. */
  replacements: Replacement[];
  /** Earlier replacements, rendered again to fit the budget. */
  agedReplacements: Replacement[];
  /** The ranges of notes for which no message can be the anchor. */
  unanchoredNotes: Range[];
}

/** Where a cache keeps the prefix, history is cut further, so that the next compactions only append to it. */
const PREFIX_CACHE_FILL_RATIO = 0.8;
/** The fraction of the budget for reads, searches, outlines and the output of routine calls. */
const DETAIL_RATIO = 0.05;

/** Returns the tokens that each of `replacements` would save, net of its anchor and closing reply. */
export function estimateReplacementSavings(snapshot: Snapshot, replacements: Replacement[]): Map<Replacement, number> {
  const { log, compaction } = snapshot.state;
  const { costs } = buildLayout(snapshot, previewReplacementMap(snapshot, { replacements }), compaction.pins, true);
  return new Map(
    replacements.map((replacement) => {
      const tokensBefore = snapshot.sumOwnTokens(replacement.spans.flatMap((span) => log.getGroupsInRange(span)));
      const tokensAfter = (costs.get(replacement) ?? Infinity) * snapshot.calibrationFactor;
      return [replacement, tokensBefore - tokensAfter];
    }),
  );
}

const compareDrafts = (a: ReplacementDraft, b: ReplacementDraft): number => a.groups[0]!.from - b.groups[0]!.from;

/** Returns the live groups of each replacement of assistant groups, apart from `excludedGroups`. */
function findExistingReplacements(
  { state }: Snapshot,
  sequence: GroupSequence,
  excludedGroups: ReadonlySet<MessageGroup>,
): Map<Replacement, MessageGroup[]> {
  const groupsByReplacement = new Map<Replacement, MessageGroup[]>();
  for (const group of sequence.groups) {
    const replacement = state.compaction.replacementMap.replacements.get(group.from);
    if (replacement && group.kind === "assistant" && !excludedGroups.has(group))
      groupsByReplacement.getOrInsert(replacement, []).push(group);
  }
  return groupsByReplacement;
}

/** A version 1 replacement keeps its text until a fold covers it, and one that another extension edited keeps it for good. */
const canRenderAgain = (
  { state }: Snapshot,
  replacement: Replacement,
  groups: readonly MessageGroup[],
  foldRanges: readonly Range[],
): boolean =>
  !state.edits.overwrittenReplacements.has(replacement) &&
  groups.every(isEditableGroup) &&
  (replacement.maxReplyChars === undefined || foldRanges.some((range) => containsRange(range, getSpan(groups))));

const hasSameText = (a: Replacement, b: Replacement | undefined): boolean =>
  (["from", "to", "heading", "record", "note", "replyText", "maxReplyChars"] as const).every(
    (field) => a[field] === b?.[field],
  );

export function planHistory(
  snapshot: Snapshot,
  requestedDrafts: readonly ReplacementDraft[],
  foldRanges: readonly Range[],
): HistoryPlan {
  const renderer = new HistoryRenderer(snapshot);
  const { sequence } = renderer;
  const drafts = requestedDrafts.flatMap((draft) => sequence.splitDraft(draft)).sort(compareDrafts);
  const candidates = renderer.renderDrafts(drafts);
  const savings = estimateReplacementSavings(snapshot, candidates);
  const isAnchored = (index: number): boolean => savings.get(candidates[index]!)! > -Infinity;
  const unanchoredNotes = candidates.filter(({ note }, index) => note && !isAnchored(index)).map(getNoteRange);

  const draftedGroups = new Set(drafts.flatMap(({ groups }, index) => (isAnchored(index) ? groups : [])));
  const existing = [...findExistingReplacements(snapshot, sequence, draftedGroups)];
  const countTokens = ([replacement, groups]: [Replacement, MessageGroup[]]): number =>
    estimateHistoryTokens(replacement, sequence.findClosingReply(groups));
  const budget = snapshot.config.compaction.historyTokens / snapshot.calibrationFactor;
  const candidateTokens = sumBy(candidates.entries(), ([index, candidate]) =>
    countTokens([candidate, drafts[index]!.groups]),
  );
  const totalTokens = sumBy(existing, countTokens) + candidateTokens;
  const hasRoom = totalTokens <= budget;
  // While there is room, a segment that is smaller than its history stays as it is, unless a merge rewrites it.
  const selectedDrafts = drafts.filter(
    ({ note, groups }, index) =>
      isAnchored(index) &&
      (!hasRoom || note || savings.get(candidates[index]!)! >= 0 || snapshot.getReplacement(groups[0]!)),
  );
  const { prefixCache } = snapshot.config.model;
  const { flexible = [], fixed = [] } = Object.groupBy(existing, ([replacement, groups]) =>
    !(hasRoom && prefixCache) && canRenderAgain(snapshot, replacement, groups, hasRoom ? [] : foldRanges)
      ? "flexible"
      : "fixed",
  );
  const existingDrafts = flexible.flatMap(([replacement, groups]) =>
    sequence.splitDraft({ groups, note: replacement.note, noteFrom: getNoteRange(replacement).from }),
  );
  const allDrafts = sequence.mergeDrafts([...existingDrafts, ...selectedDrafts].sort(compareDrafts));
  const targetTokens = hasRoom ? totalTokens : budget * (prefixCache ? PREFIX_CACHE_FILL_RATIO : 1);
  const rendered = renderer.renderDrafts(allDrafts, {
    maxTokens: targetTokens - sumBy(fixed, countTokens),
    maxDetailTokens: budget * DETAIL_RATIO,
  });
  const { requested = [], aged = [] } = Object.groupBy(rendered, (_replacement, index) =>
    allDrafts[index]!.groups.some((group) => draftedGroups.has(group)) ? "requested" : "aged",
  );
  const { replacements: currentReplacements } = snapshot.state.compaction.replacementMap;
  const agedReplacements = aged.filter(
    (replacement) => !hasSameText(replacement, currentReplacements.get(replacement.from)),
  );
  return { replacements: requested, agedReplacements, unanchoredNotes };
}
