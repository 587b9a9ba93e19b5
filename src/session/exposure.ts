import type { BranchState } from "./branch-state.ts";
import type { MessageNode } from "./message-group.ts";
import { containsReplacement } from "./replacement-map.ts";

/** Returns the nodes that pending edits may expose: their targets, and the sources of their pointers and records. */
export function getExposedNodes({ edits, compaction, log }: BranchState): MessageNode[] {
  if (!edits.pendingNodes.size) return [];
  const { pointers, replacements } = compaction.replacementMap;
  const pendingNodes = [...edits.pendingNodes];
  const callerNodes = pendingNodes
    .filter(({ messageNumber }) => pointers.has(messageNumber))
    .map(({ group }) => group.nodes[0]);
  const anchoredText = pendingNodes.flatMap(({ edit }) => [edit.text, edit.appendedText]).join();
  const liveNodes = log.nodes.slice(log.firstLiveNumber - 1);
  const replacedNodes = Map.groupBy(liveNodes, ({ messageNumber }) => replacements.get(messageNumber))
    .entries()
    .flatMap(([replacement, nodes]) => (replacement && containsReplacement(anchoredText, replacement) ? nodes : []));
  return [...new Set([...pendingNodes, ...callerNodes, ...replacedNodes])];
}
