import { isObsoleteGroup, isSentGroup, type MessageGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Change } from "../session/types.ts";
import { ContextDraft } from "./context-draft.ts";
import { buildChange } from "./layout.ts";
import { removeObsoleteGroups } from "./normalization.ts";

const isSentReply = (group: MessageGroup): boolean => group.kind === "assistant" && isSentGroup(group);
const hasRelocatedNotice = (group: MessageGroup): boolean => group.nodes.some((node) => node.edit.noticeText);

/** True if the text of `group` is in the context, in its own message or relocated into another. */
function isTextVisible(group: MessageGroup): boolean {
  const { relocated, removed, text } = group.nodes[0].edit;
  return relocated || !(removed || text);
}

/**
 * Plans the edits that cannot wait for a compaction. They remove finished idle turns, and nudges and retrievals that a Pi
 * summary or an external edit has outdated, and relocate internal messages that the provider would refuse.
 * `isReplyNext` is true if a request is about to be sent.
 */
export function planCleanup(snapshot: Snapshot, isReplyNext: boolean): Change | undefined {
  const { state, constraints } = snapshot;
  const summaryNumber = state.log.summary?.messageNumber ?? 0;
  const lastOutdatedNumber = Math.max(summaryNumber, state.edits.lastOutdatedIndexNumber);
  const pendingIdleNudge = isReplyNext ? state.scheduler.idleNudge?.group : undefined;
  // Pi's summary changes the prefix of every kept reply, as our own edits do.
  const hasNewSummary =
    summaryNumber > 0 && !state.log.getGroupsInRange({ from: summaryNumber, to: Infinity }).some(isSentReply);
  const shouldRemove = (group: MessageGroup): boolean =>
    isTextVisible(group) &&
    isObsoleteGroup(group) &&
    (group.retrievalStatus === "outdated" ||
      (hasNewSummary && !!group.isUnpinnedCopy) ||
      (group.idle && group !== pendingIdleNudge) ||
      (group.kind === "nudge" && group.from <= lastOutdatedNumber));
  const mayNeedEdits =
    hasNewSummary ||
    constraints.strictTurns ||
    snapshot.groups.some((group) => shouldRemove(group) || hasRelocatedNotice(group));
  if (!mayNeedEdits) return undefined;
  const draft = new ContextDraft(state);
  removeObsoleteGroups(draft, shouldRemove, isReplyNext);
  const change = buildChange(snapshot, draft, { kind: "cleanup", cause: "auto" }, hasNewSummary);
  return change.edits.length ? change : undefined;
}
