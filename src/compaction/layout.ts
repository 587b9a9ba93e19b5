// Computes the whole expected context, then its difference from the current one. Every change is built here.
import { isEditableGroup, isObsoleteGroup, type MessageGroup, type MessageNode } from "../session/message-group.ts";
import { applyCompaction, type Compaction, type ReplacementMap } from "../session/replacement-map.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Change, Replacement } from "../session/types.ts";
import { overlapsAnyRange, type Range } from "../util/range.ts";
import { assignAnchors } from "./anchors.ts";
import { ContextDraft } from "./context-draft.ts";
import { relocateNotices, removeEmptyReplies, removeObsoleteGroups, removeStaleThinking } from "./normalization.ts";
import { formatSessionNote } from "./text.ts";

export interface Layout {
  draft: ContextDraft;
  /** The estimated tokens that each replacement leaves in the context. */
  costs: Map<Replacement, number>;
}

/** A change without the fields that are computed from its draft. */
export type ChangeIntent = Omit<Change, "tokensBefore" | "tokensAfter" | "calibrationFactor" | "edits">;

/** Returns a copy of the current replacement map with `compaction` applied. */
export function previewReplacementMap({ state }: Snapshot, compaction: Compaction): ReplacementMap {
  const { replacements, pointers, sessionNote } = state.compaction.replacementMap;
  const copy = { replacements: new Map(replacements), pointers: new Map(pointers), sessionNote };
  return applyCompaction(copy, compaction, state.log.nodes.length);
}

/** Rebuilds the context from the originals. Unchanged replacements give identical edits, which prefix caches need. */
export function buildLayout(
  snapshot: Snapshot,
  replacementMap: ReplacementMap,
  pins: readonly Range[],
  isReplyNext: boolean,
): Layout {
  const draft = new ContextDraft(snapshot.state);
  const isReplaceable = (group: MessageGroup): boolean => isEditableGroup(group) && !overlapsAnyRange(pins, group);
  const getReplacement = (group: MessageGroup): Replacement | undefined =>
    isReplaceable(group) ? replacementMap.replacements.get(group.from) : undefined;
  let lastTrimmedNode: MessageNode | undefined;
  for (const group of draft.groups.filter(isEditableGroup)) {
    const isTrimmable = isReplaceable(group) && !getReplacement(group);
    for (const node of group.nodes) {
      const pointer = isTrimmable ? replacementMap.pointers.get(node.messageNumber) : undefined;
      if (pointer === undefined) draft.resetEdit(node);
      else {
        draft.setEdit(node, { text: pointer });
        if (group.kind === "assistant" || !lastTrimmedNode) lastTrimmedNode = node;
      }
    }
  }
  // A locked group keeps its edits, but the text that was appended to it gets a new anchor.
  for (const node of draft.groups.flatMap((group) => (group.locked ? group.nodes : []))) {
    draft.clearText(node, "appendedText");
  }
  const { costs, anchors } = assignAnchors(draft, getReplacement, (replacement) =>
    snapshot.state.edits.overwrittenReplacements.has(replacement),
  );
  const noteAnchor = anchors.findLast((node) => node.stored.role === "toolResult") ?? lastTrimmedNode ?? anchors.at(-1);
  if (replacementMap.sessionNote && noteAnchor) {
    draft.appendText(noteAnchor, "appendedText", formatSessionNote(replacementMap.sessionNote));
  }
  removeObsoleteGroups(draft, isObsoleteGroup, isReplyNext);
  return { draft, costs };
}

/**
 * Normalizes `draft` for the current provider, and returns the change that applies it.
 * `isPrefixChanged` is true if something other than `draft` has changed the prefix of the kept replies.
 */
export function buildChange(
  snapshot: Snapshot,
  draft: ContextDraft,
  intent: ChangeIntent,
  isPrefixChanged = false,
): Change {
  const { state, constraints, tokens, calibrationFactor } = snapshot;
  removeEmptyReplies(draft, state.log.getLiveGroups());
  relocateNotices(draft, constraints.strictTurns);
  removeStaleThinking(draft, constraints.bindsThinking, isPrefixChanged);
  const { edits, tokenDelta } = draft.computeDiff();
  const tokensAfter = Math.max(0, Math.round(tokens + tokenDelta * calibrationFactor));
  return { ...intent, tokensBefore: tokens, tokensAfter, calibrationFactor, edits };
}

export function buildCompactionChange(
  snapshot: Snapshot,
  intent: Omit<ChangeIntent, "kind">,
  isReplyNext: boolean,
): Change {
  const replacementMap = previewReplacementMap(snapshot, intent);
  const { draft } = buildLayout(snapshot, replacementMap, snapshot.state.compaction.pins, isReplyNext);
  return buildChange(snapshot, draft, { ...intent, kind: "compaction" });
}
