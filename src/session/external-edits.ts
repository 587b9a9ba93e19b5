// Another extension's edit is the new original. We never restore what it removed, and never overwrite it.
import { containsNumber } from "../util/range.ts";
import { NO_EDIT } from "./format/apply-edit.ts";
import { formatReplacement } from "./format/text-v1.ts";
import type { MessageGroup, MessageNode } from "./message-group.ts";
import { getMessageText, isSent } from "./message.ts";
import type { CompactionState } from "./reducers/compaction-state.ts";
import type { EditState } from "./reducers/edit-state.ts";
import type { JournalState } from "./reducers/journal-state.ts";
import type { MessageLog } from "./reducers/message-log.ts";
import { containsReplacement, getReplacements } from "./replacement-map.ts";
import type { Replacement } from "./types.ts";

interface AffectedState {
  log: MessageLog;
  edits: EditState;
  compaction: CompactionState;
  journal: JournalState;
}

/** Deletes a record, which may quote text that has since been removed from its originals. */
function deleteRecord({ log, edits }: AffectedState, replacement: Replacement): void {
  if (!replacement.record) return;
  const staleText = formatReplacement(replacement);
  replacement.record = "";
  for (const node of log.nodes) {
    for (const field of ["text", "appendedText"] as const) {
      const text = node.edit[field];
      if (!text?.includes(staleText)) continue;
      edits.setEdit(node, { ...node.edit, [field]: text.replace(staleText, () => formatReplacement(replacement)) });
    }
  }
}

/** Deletes the cut text of the closing reply `node`, which quotes its old original. */
function deleteReplyText({ edits }: AffectedState, replacement: Replacement, node: MessageNode): void {
  const { text, ...remainingEdit } = node.edit;
  if (text !== undefined && text === replacement.replyText) edits.setEdit(node, remainingEdit);
  delete replacement.replyText;
}

/** Locks the group of `node`, whose text was ours, and marks the replacements that it anchored as overwritten. */
function markOverwrittenText({ edits, compaction }: AffectedState, node: MessageNode): void {
  node.group.locked = true;
  const anchoredText = [node.edit.appendedText, ...node.group.nodes.map(({ edit }) => edit.text)].join();
  for (const replacement of new Set(compaction.replacementMap.replacements.values())) {
    if (containsReplacement(anchoredText, replacement)) edits.markOverwritten(replacement);
  }
}

/** Withdraws each retrieval that quotes `group`, whose calls also appear in the headers of their results. */
function withdrawRetrievals({ log, edits }: AffectedState, group: MessageGroup): void {
  const quotesGroup = (text: string): boolean =>
    group.nodes.some(({ messageNumber }) => text.includes(`\n[${messageNumber}] `));
  for (const node of log.nodes.slice(group.to)) {
    const { retrievedText, ...remainingEdit } = node.edit;
    if (retrievedText && quotesGroup(retrievedText)) edits.setEdit(node, remainingEdit);
    else if (node.group.kind === "retrieval" && quotesGroup(getMessageText(node.stored)))
      node.group.retrievalStatus = "outdated";
  }
}

/** `node.projected` holds the external edit. `wasPending` is true if our own edit to `node` was not written yet. */
export function applyExternalEdit(state: AffectedState, node: MessageNode, wasPending: boolean): void {
  const { log, edits, compaction, journal } = state;
  const { edit, messageNumber, group } = node;
  const { pointers, replacements } = compaction.replacementMap;
  log.replaceOriginal(node);
  // A removed group must stay removed, or its results would have no call.
  const keepsOurEdit = edit.removed || (wasPending && !pointers.has(messageNumber));
  if (!keepsOurEdit && (edit.text ?? edit.maxChars ?? edit.appendedText) !== undefined) {
    markOverwrittenText(state, node);
  }
  edits.setEdit(node, keepsOurEdit ? edit : NO_EDIT);

  // A pointer quotes its call as well as its output.
  const quotingNodes = node === group.nodes[0] ? group.nodes : [node];
  for (const quotingNode of quotingNodes) {
    const hadPointer = compaction.deletePointer(quotingNode.messageNumber);
    if (hadPointer && !quotingNode.edit.removed && !replacements.has(quotingNode.messageNumber)) {
      edits.setEdit(quotingNode, NO_EDIT);
    }
  }

  // Text that code derived from the old original is deleted too.
  if (isSent(node.stored)) {
    if (node.stored.role !== "toolResult") edits.invalidateIndexes();
    withdrawRetrievals(state, group);
    compaction.invalidateCheckpoint(messageNumber);
    compaction.markOutdatedCompactions(messageNumber);
    journal.invalidateFallbackEntries(messageNumber);
  }
  const quotingNumbers = new Set(quotingNodes.map((quotingNode) => quotingNode.messageNumber));
  for (const change of compaction.changes) {
    change.pointers &&= change.pointers.filter((pointer) => !quotingNumbers.has(pointer.messageNumber));
    for (const replacement of getReplacements(change)) {
      if (containsNumber(replacement, messageNumber)) deleteRecord(state, replacement);
      if (replacement.to === messageNumber) deleteReplyText(state, replacement, node);
    }
  }
}
