// An edit cannot change a message's role, so a replacement's text needs an existing message as its anchor.
import { classifyCall, READ_ONLY_KINDS } from "../session/calls/tool-kind.ts";
import { isOwnTool } from "../session/format/constants.ts";
import { formatReplacement } from "../session/format/text-v1.ts";
import {
  estimateOriginalTokens,
  hasToolCalls,
  isEditableGroup,
  isObsoleteGroup,
  type MessageGroup,
  type MessageNode,
} from "../session/message-group.ts";
import { getBlocks, getMessageText, getToolCallBlocks } from "../session/message.ts";
import { estimateMessageTokens, estimateTextTokens } from "../session/tokens.ts";
import type { Replacement } from "../session/types.ts";
import { findMinBy, splitIntoRuns, sumBy } from "../util/collections.ts";
import type { ContextDraft } from "./context-draft.ts";
import { ANCHOR_RESULT_PREFIX, APPENDED_TEXT_PREFIX, SIBLING_RESULT_STUB } from "./text.ts";

/** A call up to this size is the preferred anchor. */
const SMALL_CALL_TOKENS = 160;
/** A call up to this size is still a better anchor than a user message. */
const MAX_CALL_TOKENS = 600;
const RESULT_STUB_TOKENS = 20;
/** Added to the cost of a call that may have side effects, so that a slightly larger read-only call wins. */
const SIDE_EFFECT_PENALTY_TOKENS = 40;

/** Adjacent groups that have the same replacement, or none. */
interface Segment {
  replacement: Replacement | undefined;
  groups: MessageGroup[];
  /** No assistant message follows, so one of `groups` may have to stay for the turns to alternate. */
  endsTurn: boolean;
  /** The reply that ends the turn, unless the turn was interrupted after a call. */
  closingReply: MessageGroup | undefined;
}

export interface AnchorAssignment {
  /** The estimated tokens that each replacement leaves in the context; Infinity if it has no anchor. */
  costs: Map<Replacement, number>;
  /** The messages that hold the replacements' text, in order. */
  anchors: MessageNode[];
}

/** Returns the tokens that `group` costs as an anchor, or Infinity unless it has only successful external calls. */
function computeCallCost(group: MessageGroup): number {
  const [head, ...results] = group.nodes;
  const calls = getToolCallBlocks(head.base);
  const allSucceeded = results.every(({ base }) => base?.role === "toolResult" && !base.isError);
  if (!allSucceeded || !calls.length || calls.length !== results.length) return Infinity;
  if (calls.some(({ name }) => isOwnTool(name))) return Infinity;
  const isReadOnly = calls.every(({ name, arguments: args }) =>
    READ_ONLY_KINDS.has(classifyCall(name, args ?? {}).kind),
  );
  const penaltyTokens = isReadOnly ? 0 : SIDE_EFFECT_PENALTY_TOKENS;
  return estimateMessageTokens(head.base) + calls.length * RESULT_STUB_TOKENS + penaltyTokens;
}

const findCheapestCall = (segments: readonly Segment[]): MessageGroup | undefined =>
  findMinBy(
    segments.flatMap(({ groups, closingReply }) => groups.filter((group) => group !== closingReply)),
    computeCallCost,
  );

function keepClosingReply(draft: ContextDraft, group: MessageGroup, { replyText, maxReplyChars }: Replacement): void {
  const [head] = group.nodes;
  const textChars = getMessageText(head.base).length;
  const maxChars = maxReplyChars ?? textChars;
  const isTextOnly = getBlocks(head.base).every((block) => block.type === "text");
  if (replyText) draft.setEdit(head, { text: replyText });
  else if (isTextOnly && textChars <= maxChars) draft.resetEdit(head);
  else draft.setEdit(head, { maxChars });
}

/** Restores the calls of `group`, puts `text` in the last result, and returns that result. */
function anchorInCall(draft: ContextDraft, group: MessageGroup, text: string): MessageNode {
  const [head, ...results] = group.nodes;
  const anchor = results.at(-1)!;
  draft.resetEdit(head);
  for (const result of results) draft.setEdit(result, { text: SIBLING_RESULT_STUB });
  draft.setEdit(anchor, { text: `${ANCHOR_RESULT_PREFIX} ${text}` });
  return anchor;
}

function anchorInReply(draft: ContextDraft, reply: MessageGroup, text: string): MessageNode {
  const [head] = reply.nodes;
  const edit = draft.getEdit(head);
  const textOnlyEdit = edit.text ? edit : { maxChars: edit.maxChars ?? getMessageText(head.base).length };
  if (text) draft.setEdit(head, { ...textOnlyEdit, appendedText: text });
  return head;
}

function replaceWithText(draft: ContextDraft, { nodes: [head] }: MessageGroup, text: string): MessageNode {
  draft.setEdit(head, { text });
  return head;
}

/** Appends `text` to a message that is not part of the replacement. */
function anchorInAdjacentMessage(draft: ContextDraft, node: MessageNode, text: string): MessageNode {
  draft.appendText(node, "appendedText", `${APPENDED_TEXT_PREFIX} ${text}`);
  return node;
}

/** Tries the previous tool result, the closing reply, a larger call and the previous user turn, in that order. */
function assignFallbackAnchor(
  draft: ContextDraft,
  { groups, endsTurn, closingReply }: Segment,
  previousGroup: MessageGroup | undefined,
  text: string,
): MessageNode | undefined {
  const previousNode =
    previousGroup && isEditableGroup(previousGroup) ? draft.getLastSentNode(previousGroup) : undefined;
  if (previousNode?.stored.role === "toolResult") return anchorInAdjacentMessage(draft, previousNode, text);
  if (closingReply) return anchorInReply(draft, closingReply, text);
  if (endsTurn) return replaceWithText(draft, groups.at(-1)!, text);
  const cheapestCall = findMinBy(groups, computeCallCost)!;
  const callCost = computeCallCost(cheapestCall);
  const isCallTooLarge = callCost > Math.min(MAX_CALL_TOKENS, sumBy(groups, estimateOriginalTokens) / 4);
  if (isCallTooLarge && previousNode && previousNode.group.kind !== "assistant") {
    return anchorInAdjacentMessage(draft, previousNode, text);
  }
  const callWithResult =
    callCost < Infinity ? cheapestCall : groups.find((group) => group.nodes.at(-1)!.base?.role === "toolResult");
  if (callWithResult) return anchorInCall(draft, callWithResult, text);
  // No message can be the anchor. The groups stay, and the planner drops the replacement.
  for (const node of groups.flatMap((group) => group.nodes)) draft.resetEdit(node);
  return undefined;
}

/** Anchors the text of one replacement. Reuses `previousAnchor` if it is a tool result directly before `segments`. */
function assignAnchor(
  draft: ContextDraft,
  segments: Segment[],
  previousGroup: MessageGroup | undefined,
  previousAnchor: MessageNode | undefined,
  replacement: Replacement,
): MessageNode | undefined {
  const text = formatReplacement(replacement);
  const { closingReply } = segments.at(-1)!;
  // A heading alone does not justify keeping a call.
  const hasOnlyHeading = !replacement.record && !replacement.note && replacement.maxReplyChars === undefined;
  if (hasOnlyHeading && closingReply) return anchorInReply(draft, closingReply, text);
  if (segments.length === 1 && previousAnchor?.stored.role === "toolResult" && previousAnchor.group === previousGroup) {
    draft.appendText(previousAnchor, "appendedText", text);
    return previousAnchor;
  }
  const cheapestCall = findCheapestCall(segments);
  return cheapestCall && computeCallCost(cheapestCall) <= SMALL_CALL_TOKENS
    ? anchorInCall(draft, cheapestCall, text)
    : assignFallbackAnchor(draft, segments.at(-1)!, previousGroup, text);
}

/** Removes the replaced groups from `draft`, keeps the turns alternating, and anchors each replacement's text. */
export function assignAnchors(
  draft: ContextDraft,
  getReplacement: (group: MessageGroup) => Replacement | undefined,
  isOverwritten: (replacement: Replacement) => boolean,
): AnchorAssignment {
  // A retrieval cannot be an anchor: its relocation or withdrawal would drop the appended text.
  const contentGroups = draft.groups.filter((group) => !isObsoleteGroup(group) && group.kind !== "retrieval");
  const runs = splitIntoRuns(contentGroups, (a, b) => getReplacement(a) === getReplacement(b));
  const segments = runs.map((groups, index): Segment => {
    const endsTurn = runs[index + 1]?.[0]!.kind !== "assistant";
    const replacement = getReplacement(groups[0]!);
    // Version 1 also turned a last call into a reply.
    const keepsReply = endsTurn && (!hasToolCalls(groups.at(-1)!) || replacement?.maxReplyChars !== undefined);
    return { replacement, groups, endsTurn, closingReply: keepsReply ? groups.at(-1) : undefined };
  });
  const segmentsByReplacement = Map.groupBy(segments, ({ replacement }) => replacement);
  const costs = new Map<Replacement, number>();
  const anchors: MessageNode[] = [];
  let previousGroup: MessageGroup | undefined;

  for (const segment of segments) {
    const { replacement, groups, closingReply } = segment;
    if (replacement && groups[0]!.kind !== "assistant") {
      const [anchor] = groups[0]!.nodes;
      const text = formatReplacement(replacement);
      draft.setEdit(anchor, { text });
      costs.set(replacement, estimateTextTokens(text));
      anchors.push(anchor);
    } else if (replacement) {
      for (const group of groups) draft.removeGroup(group);
      if (closingReply) keepClosingReply(draft, closingReply, replacement);
      const replacedSegments = segmentsByReplacement.get(replacement)!;
      if (segment === replacedSegments.at(-1)) {
        const text = formatReplacement(replacement);
        const anchor = isOverwritten(replacement)
          ? undefined
          : assignAnchor(draft, replacedSegments, previousGroup, anchors.at(-1), replacement);
        if (anchor) anchors.push(anchor);
        const appendedTokens =
          anchor && anchor.group === previousGroup ? estimateTextTokens(`${APPENDED_TEXT_PREFIX} ${text}`) : 0;
        const replacedNodes = replacedSegments.flatMap((replaced) => replaced.groups.flatMap((group) => group.nodes));
        const remainingTokens = sumBy(replacedNodes, (node) => estimateMessageTokens(draft.getMessage(node)));
        costs.set(replacement, anchor || isOverwritten(replacement) ? appendedTokens + remainingTokens : Infinity);
      }
    }
    previousGroup = groups.findLast((group) => draft.isPresent(group)) ?? previousGroup;
  }
  return { costs, anchors };
}
