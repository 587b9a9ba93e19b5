import { applyMessageEdit, NO_EDIT } from "../format/apply-edit.ts";
import type { MessageNode } from "../message-group.ts";
import { hasSameContent, type Message } from "../message.ts";
import type { MessageEdit, Replacement, SessionRecord } from "../types.ts";
import type { BranchEvent, Reducer } from "./events.ts";
import type { MessageLog } from "./message-log.ts";

/** `wasPending` is true if our own edit to `node` had not been written yet. */
type ExternalEditHandler = (node: MessageNode, wasPending: boolean) => void;

/** Tracks the difference between the edits that our records specify and those that Pi has written. */
export class EditState implements Reducer {
  readonly #log: MessageLog;
  readonly #onExternalEdit: ExternalEditHandler;
  readonly #pendingNodes = new Set<MessageNode>();
  readonly #maskedEntryIds = new Set<string>();
  readonly #overwrittenReplacements = new Set<Replacement>();
  #conflictingEntryIds = new Set<string>();
  #lastStaleUsageNumber = 0;
  #lastOutdatedIndexNumber = 0;
  #unreadableCount = 0;
  /** The edits that follow an unreadable record belong to it, and stay as they are. */
  #followsUnreadableRecord = false;

  constructor(log: MessageLog, onExternalEdit: ExternalEditHandler) {
    this.#log = log;
    this.#onExternalEdit = onExternalEdit;
  }

  /** The nodes whose `context_edit` is still to be written. */
  get pendingNodes(): ReadonlySet<MessageNode> {
    return this.#pendingNodes;
  }

  /** Messages that another extension was changing for each request when our edits removed them. */
  get maskedEntryIds(): ReadonlySet<string> {
    return this.#maskedEntryIds;
  }

  /** Replacements whose text another extension has overwritten. It is never restored. */
  get overwrittenReplacements(): ReadonlySet<Replacement> {
    return this.#overwrittenReplacements;
  }

  /** Usage reported up to this message number describes a context that has since been edited. */
  get lastStaleUsageNumber(): number {
    return this.#lastStaleUsageNumber;
  }

  /** Indexes up to this message number may quote text that another extension has since removed. */
  get lastOutdatedIndexNumber(): number {
    return this.#lastOutdatedIndexNumber;
  }

  /** The number of our entries that are damaged or from a newer version. */
  get unreadableCount(): number {
    return this.#unreadableCount;
  }

  setEdit(node: MessageNode, edit: MessageEdit): void {
    node.edit = edit;
    node.expected = applyMessageEdit(edit, node.base);
    if (hasSameContent(node.expected, node.projected) || !this.#isLive(node)) this.#pendingNodes.delete(node);
    else this.#pendingNodes.add(node);
  }

  markOverwritten(replacement: Replacement): void {
    this.#overwrittenReplacements.add(replacement);
  }

  invalidateIndexes(): void {
    this.#lastOutdatedIndexNumber = this.#log.nodes.length;
  }

  applyEvent(event: BranchEvent): void {
    if (event.type === "message" && event.message.role === "assistant") {
      this.#followsUnreadableRecord = false;
      this.#conflictingEntryIds.clear();
    } else if (event.type === "summary") this.#applySummary();
    else if (event.type === "context-edit") this.#applyContextEdit(event.targetEntryId, event.content);
    else if (event.type === "record") this.#applyRecord(event.record);
    else if (event.type === "unreadable-record") {
      this.#unreadableCount++;
      this.#followsUnreadableRecord = true;
    }
  }

  #isLive(node: MessageNode): boolean {
    return node.group.from >= this.#log.firstLiveNumber;
  }

  #applySummary(): void {
    this.#lastStaleUsageNumber = this.#log.nodes.length;
    for (const node of this.#pendingNodes) {
      if (this.#isLive(node)) continue;
      node.expected = node.projected;
      this.#pendingNodes.delete(node);
    }
  }

  /** An edit is ours if one was pending for that message and has exactly this content. */
  #applyContextEdit(entryId: string, content: unknown): void {
    const node = this.#log.findNode(entryId);
    if (!node) return;
    const edited = content === undefined ? undefined : ({ ...node.stored, content } as Message);
    const wasPending = this.#pendingNodes.has(node);
    node.projected = edited;
    this.#lastStaleUsageNumber = this.#log.nodes.length;
    if (!this.#conflictingEntryIds.delete(entryId) && wasPending && hasSameContent(edited, node.expected)) {
      node.projected = node.expected;
      this.#pendingNodes.delete(node);
    } else if (this.#followsUnreadableRecord) {
      node.base = edited;
      node.group.locked = true;
      this.setEdit(node, NO_EDIT);
    } else this.#onExternalEdit(node, wasPending);
  }

  #applyRecord(record: SessionRecord): void {
    this.#followsUnreadableRecord = false;
    if (record.kind === "edit-conflict") this.#conflictingEntryIds = new Set(record.entryIds);
    else if (record.kind === "masked") for (const entryId of record.entryIds) this.#maskedEntryIds.add(entryId);
    else if ("edits" in record) {
      this.#lastStaleUsageNumber = this.#log.nodes.length;
      for (const { entryId, edit } of record.edits) {
        const node = this.#log.findNode(entryId);
        if (node && this.#isLive(node) && "content" in node.stored) this.setEdit(node, edit);
      }
    }
  }
}
