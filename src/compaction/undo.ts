// Plans the changes that restore messages: undo and pin, and the redo. They use the same layout as a compaction.
import type { MessageNode } from "../session/message-group.ts";
import { buildReplacementMap } from "../session/replacement-map.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { AppliedChange, Change } from "../session/types.ts";
import { mergeRanges, type Range } from "../util/range.ts";
import { ContextDraft } from "./context-draft.ts";
import { buildChange, buildCompactionChange, buildLayout, type ChangeIntent } from "./layout.ts";

/** Returns the newest compaction, or a message that says why it cannot be undone. */
export function findUndoableCompaction({ state }: Snapshot): AppliedChange | string {
  const { summary } = state.log;
  const newestCompaction = state.compaction.compactions.at(-1);
  if (!newestCompaction) return "There is no compaction to undo.";
  if (!summary || newestCompaction.lastMessageNumber >= summary.messageNumber) return newestCompaction;
  return `Pi's summary (message ${summary.messageNumber}) came after the last compaction, and no edit reaches behind a summary. /pleat pin <range> brings back a copy.`;
}

export function buildUndoDraft(snapshot: Snapshot, isReplyNext: boolean): ContextDraft {
  const { compaction, log } = snapshot.state;
  const replacementMap = buildReplacementMap(compaction.compactions.slice(0, -1), log.nodes.length);
  return buildLayout(snapshot, replacementMap, compaction.pins, isReplyNext).draft;
}

export const planUndo = (snapshot: Snapshot, intent: Omit<ChangeIntent, "kind">, isReplyNext: boolean): Change =>
  buildChange(snapshot, buildUndoDraft(snapshot, isReplyNext), { ...intent, kind: "undo" });

/** Returns a copy of the compaction that was undone last, or a message that says why it cannot be applied again. */
export function planRedo(snapshot: Snapshot): Change | string {
  const { log, compaction } = snapshot.state;
  const undone = compaction.undoneCompactions.at(-1);
  if (!undone) return "There is nothing to redo.";
  if (log.summary && undone.lastMessageNumber < log.summary.messageNumber)
    return `Pi's summary (message ${log.summary.messageNumber}) came after that compaction, so it cannot be redone.`;
  if (compaction.outdatedCompactions.has(undone))
    return "Another extension has changed a message that this compaction may quote, so it cannot be redone. /pleat fold compacts again.";
  const { replacements, agedReplacements, pointers, sessionNote } = undone;
  const change = buildCompactionChange(
    snapshot,
    { cause: "user", isRedo: true, replacements, agedReplacements, pointers, sessionNote },
    false,
  );
  return change.tokensAfter < change.tokensBefore
    ? change
    : "A redo would not make the context smaller. /pleat status lists the pins.";
}

/** Sets the pins to `ranges`. A compacted group is restored when it is pinned, and compacted again when unpinned. */
export function planPinChange(snapshot: Snapshot, ranges: readonly Range[], isReplyNext: boolean): Change {
  const { state } = snapshot;
  const { replacementMap, pins: previousPins } = state.compaction;
  const pins = mergeRanges(ranges);
  const isCompacted = ({ messageNumber }: MessageNode): boolean =>
    replacementMap.replacements.has(messageNumber) || replacementMap.pointers.has(messageNumber);
  const affectedGroups = mergeRanges([...pins, ...previousPins]).flatMap((range) => state.log.getGroupsInRange(range));
  const draft = affectedGroups.some((group) => group.nodes.some(isCompacted))
    ? buildLayout(snapshot, replacementMap, pins, isReplyNext).draft
    : new ContextDraft(state);
  return buildChange(snapshot, draft, { kind: "pin", cause: "user", pins });
}
