import type { BranchState } from "../session/branch-state.ts";
import { applyMessageEdit, NO_EDIT } from "../session/format/apply-edit.ts";
import { isSentGroup, type MessageGroup, type MessageNode } from "../session/message-group.ts";
import { getToolCallBlocks, hasSameContent, type Message } from "../session/message.ts";
import { estimateMessageTokens } from "../session/tokens.ts";
import type { EntryEdit, MessageEdit } from "../session/types.ts";
import { sumBy } from "../util/collections.ts";

export type TurnRole = "user" | "assistant" | "result";
type AppendedField = "appendedText" | "noticeText";

/** A planned context: draft edits that override the current edit of each message, without changing the state. */
export class ContextDraft {
  /** The live groups that a provider could receive, in request order: Pi's summary comes first. */
  readonly groups: MessageGroup[];
  readonly #latestPrompt?: MessageNode;
  readonly #draftEdits = new Map<MessageNode, MessageEdit>();

  constructor(state: BranchState) {
    this.#latestPrompt = state.log.latestPrompt;
    const summary = state.log.summary?.group;
    const groups = state.log.getLiveGroups().filter((group) => isSentGroup(group) && group !== summary);
    this.groups = summary ? [summary, ...groups] : groups;
  }

  getEdit(node: MessageNode): MessageEdit {
    return this.#draftEdits.get(node) ?? node.edit;
  }

  setEdit(node: MessageNode, edit: MessageEdit): void {
    this.#draftEdits.set(node, edit);
  }

  /** Restores the original, except for removed thinking, whose signature is permanently invalid, and this turn's retrieval. */
  resetEdit(node: MessageNode): void {
    const { withoutThinking, retrievedText } = node.edit;
    if (retrievedText && node === this.#latestPrompt) this.setEdit(node, { retrievedText });
    else this.setEdit(node, withoutThinking ? { withoutThinking } : NO_EDIT);
  }

  removeGroup(group: MessageGroup): void {
    for (const node of group.nodes) this.setEdit(node, { removed: true });
  }

  /** Appends `text` to `field` of the draft edit of `node`. */
  appendText(node: MessageNode, field: AppendedField, text: string): void {
    const edit = this.getEdit(node);
    this.setEdit(node, { ...edit, [field]: edit[field] ? `${edit[field]}\n\n${text}` : text });
  }

  clearText(node: MessageNode, field: AppendedField): void {
    const { [field]: clearedText, ...remainingEdit } = this.getEdit(node);
    if (clearedText !== undefined) this.setEdit(node, remainingEdit);
  }

  isPresent(group: MessageGroup): boolean {
    return !this.getEdit(group.nodes[0]).removed;
  }

  getMessage(node: MessageNode): Message | undefined {
    return this.#hasNewEdit(node) ? applyMessageEdit(this.getEdit(node), node.base) : node.expected;
  }

  /** Returns the last message of `group` that the draft still sends. */
  getLastSentNode(group: MessageGroup): MessageNode | undefined {
    return group.nodes.findLast((node) => node.base && !this.getEdit(node).removed);
  }

  /** Returns the role of the last message of `group` in a request. Pi adds a result to a call that has none. */
  getEndingRole(group: MessageGroup): TurnRole {
    if (group.kind !== "assistant") return group.nodes[0].stored.role === "toolResult" ? "result" : "user";
    return getToolCallBlocks(this.getMessage(group.nodes[0])).length ? "result" : "assistant";
  }

  isChanged(node: MessageNode): boolean {
    return this.#hasNewEdit(node) && !hasSameContent(this.getMessage(node), node.expected);
  }

  /** Returns the edits that turn the context into this draft, and the estimated tokens that they add. */
  computeDiff(): { edits: EntryEdit[]; tokenDelta: number } {
    const nodes = this.#draftEdits
      .keys()
      .filter((node) => this.#hasNewEdit(node))
      .toArray()
      .sort((a, b) => a.messageNumber - b.messageNumber);
    return {
      edits: nodes.map((node) => ({ entryId: node.entryId, edit: this.getEdit(node) })),
      tokenDelta: sumBy(
        nodes,
        (node) => estimateMessageTokens(this.getMessage(node)) - estimateMessageTokens(node.expected),
      ),
    };
  }

  #hasNewEdit(node: MessageNode): boolean {
    const draftEdit = this.getEdit(node);
    const fields = Object.keys(draftEdit) as (keyof MessageEdit)[];
    return (
      fields.length !== Object.keys(node.edit).length || fields.some((field) => draftEdit[field] !== node.edit[field])
    );
  }
}
