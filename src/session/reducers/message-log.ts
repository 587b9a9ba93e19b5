import type { Range } from "../../util/range.ts";
import type { BaseDirectories } from "../calls/paths.ts";
import { NO_EDIT } from "../format/apply-edit.ts";
import { getGroupKind, type MessageGroup, type MessageNode } from "../message-group.ts";
import { getToolCallBlocks, isSent, type Message } from "../message.ts";
import type { BranchEvent, Reducer } from "./events.ts";

/** Numbers the messages of a branch and groups them. Stored ranges depend on both, so neither may change. */
export class MessageLog implements Reducer, BaseDirectories {
  readonly cwd: string;
  readonly homeDirectory: string;
  readonly #nodes: MessageNode[] = [];
  readonly #groups: MessageGroup[] = [];
  readonly #arrivals: MessageNode[] = [];
  /** For every entry, the number of the first message at or after it. */
  readonly #numbersByEntryId = new Map<string, number>();
  #systemMessages: Message[] = [];
  #summary?: MessageNode;
  #latestPrompt?: MessageNode;
  #firstLiveNumber = 1;

  constructor({ cwd, homeDirectory }: BaseDirectories) {
    this.homeDirectory = homeDirectory;
    this.cwd = cwd;
  }

  /** The message with number `n` is at index `n - 1`. */
  get nodes(): readonly MessageNode[] {
    return this.#nodes;
  }

  get groups(): readonly MessageGroup[] {
    return this.#groups;
  }

  /** Nodes in the order in which they got an original: on arrival, and again after each external edit. */
  get arrivals(): readonly MessageNode[] {
    return this.#arrivals;
  }

  /** The system messages in the context. */
  get systemMessages(): readonly Message[] {
    return this.#systemMessages;
  }

  /** Pi's latest summary. */
  get summary(): MessageNode | undefined {
    return this.#summary;
  }

  /** The number of entries of any type on the branch. */
  get entryCount(): number {
    return this.#numbersByEntryId.size;
  }

  /** The latest user message. */
  get latestPrompt(): MessageNode | undefined {
    return this.#latestPrompt;
  }

  /** The first message number that `summary` did not replace. */
  get firstLiveNumber(): number {
    return this.#firstLiveNumber;
  }

  /** Returns the number of the first message at or after the entry. */
  getNumberAtEntry(entryId: string): number | undefined {
    return this.#numbersByEntryId.get(entryId);
  }

  findNode(entryId: string): MessageNode | undefined {
    const node = this.#nodes[(this.#numbersByEntryId.get(entryId) ?? 0) - 1];
    return node?.entryId === entryId ? node : undefined;
  }

  /** Returns the groups that contain any number of `range`. */
  getGroupsInRange(range: Range): MessageGroup[] {
    const groups: MessageGroup[] = [];
    let node = this.#nodes[range.from - 1];
    for (; node && node.messageNumber <= range.to; node = this.#nodes[node.group.to]) groups.push(node.group);
    return groups;
  }

  /** Returns the groups that no summary has replaced. */
  getLiveGroups(): readonly MessageGroup[] {
    if (this.#firstLiveNumber === 1) return this.#groups;
    return this.#groups.slice(this.#groups.findLastIndex((group) => group.from < this.#firstLiveNumber) + 1);
  }

  /** Makes another extension's edit, which `node.projected` holds, the original of `node`. */
  replaceOriginal(node: MessageNode): void {
    node.original = node.base = node.projected;
    this.#arrivals.push(node);
  }

  applyEvent(event: BranchEvent): void {
    if (event.type === "entry") this.#numbersByEntryId.set(event.entryId, this.#nodes.length + 1);
    else if (event.type === "system-message") this.#systemMessages.push(event.message);
    else if (event.type === "message") this.#appendNode(event.entryId, event.message);
    else if (event.type === "summary") {
      if (this.#summary) this.#summary.expected = this.#summary.projected = this.#summary.base = undefined;
      this.#summary = this.#appendNode(event.entryId, event.message);
      this.#firstLiveNumber = this.#numbersByEntryId.get(event.firstKeptEntryId) ?? this.#summary.messageNumber;
      this.#systemMessages = event.systemMessages;
    }
  }

  #appendNode(entryId: string, stored: Message): MessageNode {
    const messageNumber = this.#nodes.length + 1;
    const group = this.#findCallerGroup(stored) ?? this.#appendGroup(stored, messageNumber);
    const visible = stored.role === "bashExecution" && stored.excludeFromContext ? undefined : stored;
    const node: MessageNode = {
      messageNumber,
      entryId,
      group,
      stored,
      original: visible,
      base: visible,
      edit: NO_EDIT,
      expected: visible,
      projected: visible,
    };
    group.nodes.push(node);
    group.to = messageNumber;
    this.#nodes.push(node);
    this.#arrivals.push(node);
    if (group.kind === "user") this.#startTurn(node);
    return node;
  }

  #startTurn(prompt: MessageNode): void {
    for (const group of this.getGroupsInRange({ from: this.#latestPrompt?.messageNumber ?? 1, to: Infinity }))
      if (group.kind === "retrieval") group.retrievalStatus ??= "expired";
    this.#latestPrompt = prompt;
  }

  /** Returns the group that a tool result joins. A caller that its result cannot join is locked. */
  #findCallerGroup(message: Message): MessageGroup | undefined {
    if (message.role !== "toolResult") return undefined;
    const caller = this.#groups.findLast((group) => group.kind === "assistant");
    if (!caller || !getToolCallBlocks(caller.nodes[0].stored).some(({ id }) => id === message.toolCallId)) {
      return undefined;
    }
    if (caller === this.#groups.at(-1) && isSent(caller.nodes[0].stored)) return caller;
    caller.locked = true;
    return undefined;
  }

  #appendGroup(message: Message, messageNumber: number): MessageGroup {
    // The caller adds the first node at once.
    const nodes = [] as unknown as MessageGroup["nodes"];
    const group = {
      from: messageNumber,
      to: messageNumber,
      kind: getGroupKind(message),
      nodes,
      locked: false,
      idle: false,
    };
    this.#groups.push(group);
    return group;
  }
}
