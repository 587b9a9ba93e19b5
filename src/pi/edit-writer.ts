// Our record is the source of truth, and Pi's context edits follow it. Until they do, each request is patched.
import type {
  BoundaryState,
  ExtensionAPI,
  ExtensionContext,
  SessionBoundaryDraft,
} from "@earendil-works/pi-coding-agent";
import { planCleanup } from "../compaction/cleanup.ts";
import { findMaskedMessages, patchRequest } from "../compaction/request-patch.ts";
import type { BranchState } from "../session/branch-state.ts";
import { encodeEntry } from "../session/format/codec.ts";
import { ENTRY_TYPE } from "../session/format/constants.ts";
import { isInternalGroup, type MessageNode } from "../session/message-group.ts";
import { getContent, type Message } from "../session/message.ts";
import type { SessionRecord } from "../session/types.ts";
import type { Notifier } from "./notifier.ts";
import type { SessionReader } from "./session-reader.ts";
import { TurnEndQueue, type TurnEndTask } from "./turn-end-queue.ts";

/** Results are removed before their call and restored after it, so that no prefix of the file has an orphan result. */
function createEditDrafts(nodes: Iterable<MessageNode>): SessionBoundaryDraft[] {
  const getRank = (node: MessageNode): number => (node === node.group.nodes[0] ? 1 : node.expected ? 2 : 0);
  return [...nodes]
    .sort((a, b) => a.group.from - b.group.from || getRank(a) - getRank(b) || a.messageNumber - b.messageNumber)
    .map(({ entryId, expected }) => ({
      type: "context_edit",
      targetId: entryId,
      replacement: expected ? { content: getContent(expected) as string } : null,
    }));
}

/** Pi walks the whole branch for each edit. This many steps take about 250 ms, and further edits wait for later turns. */
const MAX_ENTRY_VISITS = 1_200_000;
/** A batch is hardly noticed between two steps, but it is after a quick reply. So most of those get none. */
const PROMPTS_PER_BATCH = 3;

/** Returns the nodes of the oldest groups, about `maxCount` of them. A group is never split. */
function selectBatch(nodes: ReadonlySet<MessageNode>, maxCount: number): Iterable<MessageNode> {
  if (nodes.size <= maxCount) return nodes;
  const sortedNodes = [...nodes].sort((a, b) => a.messageNumber - b.messageNumber);
  const lastGroup = sortedNodes[Math.floor(maxCount)]!.group;
  return sortedNodes.filter(({ group }) => group.from <= lastGroup.from);
}

export class EditWriter {
  readonly #pi: ExtensionAPI;
  readonly #reader: SessionReader;
  readonly #notifier: Notifier;
  readonly #turnEndQueue = new TurnEndQueue();
  #unsubscribeTurnEnd?: () => void;
  #lastRequest: Message[] = [];
  /** The latest request went without its pending edits, so they must not be written in parts. */
  #isPatchDeferred = false;
  #promptCount = 0;
  /** The latest request before our patch, and the last message number of the branch at that time. */
  #unpatchedRequest?: { messages: Message[]; lastMessageNumber: number };

  constructor(pi: ExtensionAPI, reader: SessionReader, notifier: Notifier) {
    this.#pi = pi;
    this.#reader = reader;
    this.#notifier = notifier;
  }

  /** The messages of the latest request, after our patch. */
  get lastRequest(): readonly Message[] {
    return this.#lastRequest;
  }

  storeRecord(record: SessionRecord): void {
    const data = encodeEntry(record);
    this.#pi.appendEntry(ENTRY_TYPE, data);
    if (!("edits" in record)) return;
    const { cause, tokensBefore, tokensAfter, calibrationFactor } = record;
    this.#notifier.writeDebugLog({
      event: data.kind,
      cause,
      before: tokensBefore,
      after: tokensAfter,
      scale: calibrationFactor,
      edits: record.edits.length,
    });
  }

  /** Stores any cleanup that is due, and returns `messages` with the pending edits applied. */
  prepareRequest(messages: Message[], ctx: ExtensionContext): { messages: Message[] } | undefined {
    const snapshot = this.#reader.getSnapshot(ctx);
    const isInvolved =
      this.#reader.isEnabled(ctx) || snapshot.state.compaction.changes.length || snapshot.groups.some(isInternalGroup);
    const cleanup = isInvolved ? planCleanup(snapshot, true) : undefined;
    if (cleanup) this.storeRecord(cleanup);
    const state = this.#reader.getState(ctx);
    this.#lastRequest = messages;
    this.#unpatchedRequest = { messages, lastMessageNumber: state.log.nodes.length };
    if (!state.edits.pendingNodes.size) return undefined;
    const patchedMessages = patchRequest(messages, () => ctx.sessionManager.buildSessionProjection().entries, state);
    this.#isPatchDeferred = !patchedMessages;
    this.#lastRequest = patchedMessages ?? messages;
    const isLastBatch = state.edits.pendingNodes.size * state.log.entryCount <= MAX_ENTRY_VISITS;
    const isAgentWorking = messages.at(-1)?.role === "toolResult";
    if (isLastBatch || !patchedMessages || isAgentWorking || this.#promptCount++ % PROMPTS_PER_BATCH === 0)
      this.#subscribeToTurnEnd();
    return { messages: this.#lastRequest };
  }

  runAtTurnEnd(task: TurnEndTask, position?: "first"): void {
    this.#turnEndQueue.enqueueTask(task, position);
    this.#subscribeToTurnEnd();
  }

  /** Returns the pending edits. If another extension edits the same message at `boundary`, ours wait for the next. */
  collectPendingEdits(
    boundary: BoundaryState,
    ctx: ExtensionContext,
    maxEntryVisits = MAX_ENTRY_VISITS,
  ): SessionBoundaryDraft[] {
    const state = this.#reader.getState(ctx);
    this.#storeMaskedEntries(state);
    const pendingIds = new Set(state.edits.pendingNodes.values().map(({ entryId }) => entryId));
    const entryIds = boundary.entries.flatMap((draft) =>
      draft.type === "context_edit" && pendingIds.has(draft.targetId) ? [draft.targetId] : [],
    );
    if (!entryIds.length)
      return createEditDrafts(
        selectBatch(state.edits.pendingNodes, this.#isPatchDeferred ? Infinity : maxEntryVisits / state.log.entryCount),
      );
    this.storeRecord({ kind: "edit-conflict", entryIds });
    return [];
  }

  /** A permanent `turn_end` handler would double the cost of every turn, so we subscribe for one turn at a time. */
  #subscribeToTurnEnd(): void {
    this.#unsubscribeTurnEnd ??= this.#pi.on("turn_end", async (event, ctx) => {
      this.#unsubscribeTurnEnd?.();
      this.#unsubscribeTurnEnd = undefined;
      const addedEntries = await this.#turnEndQueue.runTasks(ctx, event, this.#notifier);
      const edits = (await this.#notifier.runGuarded(ctx, () => this.collectPendingEdits(event, ctx))) ?? [];
      return { entries: [...event.entries, ...edits, ...addedEntries] };
    });
  }

  /** Once our edits have removed a message, no request can show that another extension was masking it. */
  #storeMaskedEntries(state: BranchState): void {
    const request = this.#unpatchedRequest;
    this.#unpatchedRequest = undefined;
    const maskedNodes = request ? findMaskedMessages(request.messages, request.lastMessageNumber, state) : [];
    const entryIds = maskedNodes
      .map(({ entryId }) => entryId)
      .filter((entryId) => !state.edits.maskedEntryIds.has(entryId));
    if (entryIds.length) this.storeRecord({ kind: "masked", entryIds });
  }
}
