// Passes over a draft that keep the request valid for the provider, given our internal messages and edits.
import {
  isEditableGroup,
  isInternalGroup,
  isObsoleteGroup,
  isSentGroup,
  type MessageGroup,
  type MessageNode,
} from "../session/message-group.ts";
import { getBlocks, getMessageText, getToolCallBlocks, type Message } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { splitIntoRuns } from "../util/collections.ts";
import type { ContextDraft } from "./context-draft.ts";
import { APPENDED_TEXT_PREFIX, OBSOLETE_CALL_STUB, OBSOLETE_NUDGE_STUB } from "./text.ts";

/**
 * Removes the groups that match `shouldRemove`, and leaves a stub where the turns would otherwise not alternate.
 * `isReplyNext` is true if an assistant message, not a user message, will follow the last group.
 */
export function removeObsoleteGroups(
  draft: ContextDraft,
  shouldRemove: (group: MessageGroup) => boolean,
  isReplyNext: boolean,
): void {
  for (const group of draft.groups) {
    if (shouldRemove(group) && draft.getEdit(group.nodes[0]).relocated) draft.removeGroup(group);
  }
  const presentGroups = draft.groups.filter((group) => draft.isPresent(group));
  const runs = splitIntoRuns(presentGroups, (a, b) => shouldRemove(a) === shouldRemove(b));
  for (const [index, groups] of runs.entries()) {
    if (!shouldRemove(groups[0]!)) continue;
    const previousGroup = runs[index - 1]?.at(-1);
    const nextGroup = runs[index + 1]?.[0];
    const needsUserTurn = !previousGroup || draft.getEndingRole(previousGroup) === "assistant";
    const isAssistantNext = nextGroup ? nextGroup.kind === "assistant" : isReplyNext;
    const internalGroup = groups.find(isInternalGroup);
    const assistantGroup = groups.find((group) => group.kind === "assistant");
    for (const group of groups) draft.removeGroup(group);
    if (needsUserTurn && isAssistantNext) {
      if (internalGroup) draft.setEdit(internalGroup.nodes[0], { text: OBSOLETE_NUDGE_STUB });
      else for (const node of groups.flatMap((group) => group.nodes)) draft.resetEdit(node);
    } else if (!needsUserTurn && !isAssistantNext && nextGroup && assistantGroup) {
      draft.setEdit(assistantGroup.nodes[0], { text: OBSOLETE_CALL_STUB });
    }
  }
}

/**
 * Removes each empty reply that is in an idle turn or directly after an edited reply.
 * Pi's converters skip empty replies, but a custom provider may not.
 */
export function removeEmptyReplies(draft: ContextDraft, liveGroups: readonly MessageGroup[]): void {
  const presentGroups = liveGroups.filter((group) => draft.isPresent(group) && group.nodes[0].base);
  let previousGroup: MessageGroup | undefined;
  for (const group of presentGroups) {
    if (isSentGroup(group)) {
      previousGroup = group;
      continue;
    }
    const { stored } = group.nodes[0];
    if (stored.role !== "assistant" || stored.stopReason === "error" || stored.stopReason === "aborted") continue;
    const followsEditedReply =
      previousGroup && draft.isChanged(previousGroup.nodes[0]) && draft.getEndingRole(previousGroup) === "assistant";
    if (group.idle || followsEditedReply) draft.removeGroup(group);
  }
}

/** Returns the nearest editable non-assistant message between the replies around `noticeIndex`. Earlier ones win. */
function findNoticeAnchor(
  draft: ContextDraft,
  groups: readonly MessageGroup[],
  noticeIndex: number,
): MessageNode | undefined {
  const previousReplyIndex = groups.findLastIndex((group, index) => index < noticeIndex && group.kind === "assistant");
  const nextReplyIndex = groups.findIndex((group, index) => index > noticeIndex && group.kind === "assistant");
  const candidates = [
    ...groups.slice(Math.max(0, previousReplyIndex), noticeIndex).reverse(),
    ...groups.slice(noticeIndex + 1, nextReplyIndex < 0 ? undefined : nextReplyIndex),
  ];
  return candidates
    .filter(
      (group) =>
        isEditableGroup(group) &&
        (!isInternalGroup(group) || (group.from < groups[noticeIndex]!.from && draft.isPresent(group))),
    )
    .map((group) => draft.getLastSentNode(group))
    .find((node) => node && node.stored.role !== "assistant");
}

const findFirstUserMessage = (groups: readonly MessageGroup[]): MessageNode | undefined =>
  groups.find((group) => group.kind === "user" && isEditableGroup(group))?.nodes[0];

/**
 * If `strictTurns` is true, appends each internal message to an adjacent message, because it is sent as a user turn.
 * A message that was relocated earlier stays relocated.
 */
export function relocateNotices(draft: ContextDraft, strictTurns: boolean): void {
  for (const node of draft.groups.flatMap((group) => group.nodes)) draft.clearText(node, "noticeText");
  const groups = draft.groups.filter((group) => draft.isPresent(group) || draft.getEdit(group.nodes[0]).relocated);
  for (const [index, group] of groups.entries()) {
    const [node] = group.nodes;
    const { relocated, text: stubText } = draft.getEdit(node);
    if (!isInternalGroup(group) || group.locked || !(strictTurns || relocated)) continue;
    const adjacentAnchor = findNoticeAnchor(draft, groups, index);
    const previousGroup = groups[index - 1];
    const isNeededAsUserTurn =
      !previousGroup || draft.getEndingRole(previousGroup) === "assistant" || !groups[index + 1];
    if (!adjacentAnchor && !relocated && isNeededAsUserTurn) continue;
    if (stubText !== undefined) {
      // A stub only separated two replies, which the adjacent message now does.
      draft.setEdit(node, { removed: true });
      continue;
    }
    // If only a summary or a `!` command is adjacent, a notice that still applies moves to the next user message.
    const anchor = adjacentAnchor ?? (isObsoleteGroup(group) ? undefined : findFirstUserMessage(groups.slice(index)));
    draft.setEdit(node, { removed: true, relocated: true });
    if (anchor) draft.appendText(anchor, "noticeText", `${APPENDED_TEXT_PREFIX}\n${getMessageText(node.base)}`);
  }
}

/**
 * True if an internal message can start a run now.
 * A provider with `strictTurns` refuses one after a `!` command, a summary or a call without a result.
 */
export function canAppendUserTurn({ constraints, groups }: Snapshot): boolean {
  const lastReplyIndex = groups.findLastIndex((group) => group.kind === "assistant");
  const lastReply = groups[lastReplyIndex];
  const callCount = getToolCallBlocks(lastReply?.nodes[0].expected).length;
  const hasAllResults = !callCount || (isEditableGroup(lastReply!) && lastReply!.nodes.length > callCount);
  return !constraints.strictTurns || (hasAllResults && groups.slice(lastReplyIndex + 1).every(isEditableGroup));
}

/**
 * Removes all thinking that is bound to its prefix, if any of it follows an edit or `isPrefixChanged` is true.
 * The provider would otherwise refuse every later request.
 */
export function removeStaleThinking(
  draft: ContextDraft,
  bindsThinking: (reply: Message) => boolean,
  isPrefixChanged: boolean,
): void {
  const nodes = draft.groups.filter((group) => !group.locked).flatMap((group) => group.nodes);
  const boundNodes = nodes.filter(
    (node) =>
      getBlocks(draft.getMessage(node)).some((block) => block.type === "thinking") && bindsThinking(node.stored),
  );
  const lastBoundNode = boundNodes.at(-1);
  if (!lastBoundNode) return;
  const isStale =
    isPrefixChanged || nodes.some((node) => node.messageNumber <= lastBoundNode.messageNumber && draft.isChanged(node));
  if (!isStale) return;
  for (const node of boundNodes) draft.setEdit(node, { ...draft.getEdit(node), withoutThinking: true });
}
