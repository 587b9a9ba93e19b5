import type { ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import type { BranchState } from "../session/branch-state.ts";
import { getExposedNodes } from "../session/exposure.ts";
import type { MessageNode } from "../session/message-group.ts";
import { hasSameContent, type Message } from "../session/message.ts";

const getMessageKey = (message: Message): string =>
  `${message.role} ${message.timestamp} ${message.role === "toolResult" ? message.toolCallId : ""}`;

/** Returns the exposed messages up to `lastMessageNumber` that another extension changed or omitted in `request`. */
export function findMaskedMessages(request: Message[], lastMessageNumber: number, state: BranchState): MessageNode[] {
  const messagesByKey = Map.groupBy(request, getMessageKey);
  return getExposedNodes(state).filter(
    ({ messageNumber, projected }) =>
      projected &&
      messageNumber <= lastMessageNumber &&
      !messagesByKey.get(getMessageKey(projected))?.some((message) => hasSameContent(message, projected)),
  );
}

/**
 * Returns `request` with all pending edits applied, or undefined if they may expose text that another extension masks.
 * The edits are then deferred by one request, so that the other extension processes them first.
 */
export function patchRequest(
  request: Message[],
  buildProjection: () => ProjectedSessionEntry[],
  state: BranchState,
): Message[] | undefined {
  const { maskedEntryIds, pendingNodes } = state.edits;
  const exposedEntryIds = new Set(getExposedNodes(state).map(({ entryId }) => entryId));
  if (!exposedEntryIds.isDisjointFrom(maskedEntryIds)) return undefined;
  const pendingNodesByEntryId = new Map(pendingNodes.values().map((node) => [node.entryId, node]));
  const restoresMessages = pendingNodes.values().some((node) => !node.projected);
  const requestIndexesByKey = Map.groupBy(request.keys(), (index) => getMessageKey(request[index]!));
  // Slot `i` holds what replaces `request[i]`, then any restored messages that follow it.
  const slots = request.map((message) => [message]);
  const leadingSlot: Message[] = [];
  let previousSlot = leadingSlot;
  // Pi's projection walks the whole branch. Only a restored message needs it, for its position among system messages.
  const projection = restoresMessages
    ? buildProjection().map(({ sourceEntry, messages }) => ({ entryId: sourceEntry.id, messages }))
    : state.log.nodes
        .slice(state.log.firstLiveNumber - 1)
        .flatMap(({ entryId, projected }) => (projected ? { entryId, messages: [projected] } : []));
  for (const { entryId, messages } of projection) {
    const pendingNode = pendingNodesByEntryId.get(entryId);
    const expectedMessages = pendingNode?.expected ? [structuredClone(pendingNode.expected)] : [];
    if (!messages.length) previousSlot.push(...expectedMessages);
    for (const message of messages) {
      const index = requestIndexesByKey.get(getMessageKey(message))?.shift();
      const mustBeUnchanged = exposedEntryIds.has(entryId) || (restoresMessages && message.role !== "system");
      if (mustBeUnchanged && (index === undefined || !hasSameContent(request[index], message))) return undefined;
      if (index === undefined) continue;
      if (pendingNode) slots[index] = expectedMessages;
      previousSlot = slots[index]!;
    }
  }
  return [...leadingSlot, ...slots.flat()];
}
