// Stores a journal entry for every turn: extracted from the reply, requested separately, or built as a fallback.
import { once } from "node:events";
import { type AssistantMessage, contentText } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
  buildFallbackEntry,
  createJournalEntry,
  type EntryFields,
  extractJournalEntry,
  parseJournalEntries,
} from "../../journal/entry.ts";
import { formatEntryRequest } from "../../journal/prompts.ts";
import { formatModelName } from "../../provider/constraints.ts";
import { JOURNAL_USAGE_KIND } from "../../session/format/constants.ts";
import { createTextBlock, getBlocks, getImages, getToolCallBlocks, type Message } from "../../session/message.ts";
import { getLatestTurn, type Turn } from "../../session/turns.ts";
import type { JournalEntry } from "../../session/types.ts";
import type { PiEvent } from "../events.ts";
import { requestCompletion, runWithTimeout } from "../model-client.ts";
import { formatError } from "../notifier.ts";
import { showProgress } from "../progress.ts";
import type { Services } from "../services.ts";
import { announceJournal } from "./announce.ts";
import { createBatchRequests, UNPARSABLE_REPLY_ERROR } from "./batch.ts";

export const REQUEST_TIMEOUT_MS = 120_000;
/** How long the next prompt waits for the entry of an interrupted turn. */
const PROMPT_WAIT_TIMEOUT_MS = 5000;
/** After this many consecutive failures, a model gets a request only once per `RETRY_INTERVAL_TURNS`. */
const MAX_FAILURES = 2;
const RETRY_INTERVAL_TURNS = 10;

/** Replaces each run of images with the placeholder that Pi sends when `blockImages` is set. */
function replaceImages<M extends Message>(message: M): M {
  if (!getImages(message).length) return message;
  const content = getBlocks(message).filter(
    (block, index, blocks) => block.type !== "image" || blocks[index - 1]?.type !== "image",
  );
  return {
    ...message,
    content: content.map((block) => (block.type === "image" ? createTextBlock("Image reading is disabled.") : block)),
  };
}

export class Journal {
  /** Aborts the running repair, if there is one. */
  repairController?: AbortController;
  readonly #services: Services;
  #abortController = new AbortController();
  readonly #failureCounts = new Map<string, number>();
  /** The pending entry writes, keyed by the turn's first message number. */
  readonly #pendingWrites = new Map<number, Promise<void>>();

  constructor(services: Services) {
    this.#services = services;
  }

  /** Writes the entry of an interrupted turn, then announces the journal mode if it has changed. */
  async prepareTurn(event: PiEvent<"before_agent_start">, ctx: ExtensionContext): Promise<void> {
    const pendingWrite = event.messageType === "user" && this.#closeLastTurn(ctx);
    if (pendingWrite)
      await runWithTimeout(PROMPT_WAIT_TIMEOUT_MS, this.branchSignal, (signal) =>
        Promise.race([pendingWrite, once(signal, "abort")]),
      );
    announceJournal(this.#services, event, ctx);
  }

  /** Stores or requests the entry for a reply. Returns the reply without its inline entry, if it has one. */
  recordReply(message: Message, ctx: ExtensionContext): { message: Message } | undefined {
    return message.role === "assistant" && this.#isEnabled(ctx) ? this.#processReply(message, ctx) : undefined;
  }

  /** A steered or follow-up message ends the previous turn without a `before_agent_start` event. */
  closeTurnBeforeMessage(message: Message, ctx: ExtensionContext): void {
    if (message.role === "user") void this.#closeLastTurn(ctx);
  }

  /** Modes without a UI exit when the run ends, and no user is waiting to type. */
  async awaitWritesIfHeadless(ctx: ExtensionContext): Promise<void> {
    if (!ctx.hasUI) await Promise.all(this.#pendingWrites.values());
  }

  abortRequests(ctx: ExtensionContext): void {
    if (this.repairController) showProgress(this.#services, ctx, { task: "repair", stage: "done" });
    this.#abortController.abort();
    this.#abortController = new AbortController();
  }

  /** Aborts when the session or the branch is left. */
  get branchSignal(): AbortSignal {
    return this.#abortController.signal;
  }

  /** Writes the missing entry of an interrupted or steered turn. Returns the write if the prompt should await it. */
  #closeLastTurn(ctx: ExtensionContext): Promise<void> | undefined {
    const { reader, writer } = this.#services;
    const turn = this.#isEnabled(ctx) ? getLatestTurn(reader.getState(ctx)) : undefined;
    if (!turn || turn.journalEntry || this.#pendingWrites.has(turn.from)) return undefined;
    const lastReply = reader.getState(ctx).log.nodes.findLast(({ stored }) => stored.role === "assistant")?.stored;
    if (lastReply?.role === "assistant" && lastReply.stopReason === "error") {
      writer.storeRecord(buildFallbackEntry(reader.getSnapshot(ctx), turn));
      return undefined;
    }
    const task = this.#writeEntry(
      ctx,
      turn,
      async (signal) => (await createBatchRequests(this.#services, ctx, [turn])[0]!.send(signal))[0]!,
    );
    return this.#failureCounts.size ? undefined : task;
  }

  #isEnabled(ctx: ExtensionContext): boolean {
    const { reader } = this.#services;
    return reader.getConfig(ctx).journal.mode !== "off" && reader.isEnabled(ctx);
  }

  /** Pi appends `reply` to the branch after this returns, so the turn ends one message number later. */
  #processReply(reply: AssistantMessage, ctx: ExtensionContext): { message: Message } | undefined {
    const { reader, writer } = this.#services;
    const state = reader.getState(ctx);
    const openTurn = getLatestTurn(state);
    if (!openTurn || state.log.groups.at(-1)?.idle || reply.stopReason === "error" || reply.stopReason === "aborted")
      return undefined;
    const turn = { ...openTurn, to: state.log.nodes.length + 1 };
    const { mode, maxWords } = reader.getConfig(ctx).journal;
    const extracted = mode === "inline" ? this.#extractInlineEntry(reply, maxWords) : undefined;
    if (extracted) writer.storeRecord(createJournalEntry(turn, "model", extracted.fields));
    else if (!getToolCallBlocks(reply).length && !(turn.journalEntry?.author === "model" && mode === "inline")) {
      const conversation = [...writer.lastRequest, reply];
      void this.#writeEntry(ctx, turn, (signal) => this.#requestEntry(ctx, turn, conversation, signal));
    }
    return extracted && { message: extracted.message };
  }

  #extractInlineEntry(
    reply: AssistantMessage,
    maxWords: number,
  ): { message: Message; fields: EntryFields } | undefined {
    for (const [index, block] of [...reply.content.entries()].reverse()) {
      const extracted = block.type === "text" ? extractJournalEntry(block.text, maxWords) : undefined;
      if (!extracted) continue;
      const hasOtherContent = reply.content.some((other) => other !== block && other.type !== "thinking");
      const text = extracted.remainingText || (hasOtherContent ? "" : extracted.fields.result);
      const content = reply.content.toSpliced(index, 1, ...(text ? [{ ...block, ...createTextBlock(text) }] : []));
      return { message: { ...reply, content }, fields: extracted.fields };
    }
    return undefined;
  }

  /** Resends `conversation` unchanged, so that it hits the prefix cache. Tool calls in the reply are not executed. */
  async #requestEntry(
    ctx: ExtensionContext,
    turn: Turn,
    conversation: Message[],
    signal: AbortSignal,
  ): Promise<JournalEntry> {
    const { pi, reader } = this.#services;
    const { maxWords } = reader.getConfig(ctx).journal;
    const entryRequest: Message = {
      role: "user",
      content: [createTextBlock(formatEntryRequest(maxWords))],
      timestamp: Date.now(),
    };
    const { thinkingBudgets, images } = pi.getSettings();
    const messages = convertToLlm([...conversation, entryRequest]).map((message) =>
      images?.blockImages ? replaceImages(message) : message,
    );
    const thinkingLevel = pi.getThinkingLevel();
    const options = {
      signal,
      reasoning: thinkingLevel === "off" ? undefined : thinkingLevel,
      thinkingBudgets,
      sessionId: ctx.sessionManager.getSessionId(),
    };
    const reply = await requestCompletion(
      this.#services,
      ctx,
      JOURNAL_USAGE_KIND,
      reader.getModel(ctx),
      { messages },
      options,
    );
    if (reply.stopReason === "error") throw new Error(reply.errorMessage);
    const parsedEntry = parseJournalEntries(contentText(reply.content), maxWords, true).at(-1);
    if (!parsedEntry) throw new Error(UNPARSABLE_REPLY_ERROR);
    return createJournalEntry(turn, "model", parsedEntry.fields);
  }

  #writeEntry(
    ctx: ExtensionContext,
    turn: Turn,
    request: (signal: AbortSignal) => Promise<JournalEntry>,
  ): Promise<void> {
    const { reader, writer, notifier } = this.#services;
    const { signal } = this.#abortController;
    const modelName = formatModelName(reader.getModel(ctx));
    const task = notifier.runGuarded(ctx, async () => {
      const getFailureCount = (): number => this.#failureCounts.get(modelName) ?? 0;
      let entry: JournalEntry | undefined;
      try {
        // Yields so that Pi stores the reply first.
        await new Promise(setImmediate);
        if (getFailureCount() >= MAX_FAILURES && getFailureCount() % RETRY_INTERVAL_TURNS)
          this.#failureCounts.set(modelName, getFailureCount() + 1);
        else {
          entry = await runWithTimeout(REQUEST_TIMEOUT_MS, signal, request);
          this.#failureCounts.delete(modelName);
        }
      } catch (error) {
        if (signal.aborted) return;
        this.#failureCounts.set(modelName, getFailureCount() + 1);
        notifier.warnOnce(
          ctx,
          `pi-pleat got no journal entry from ${modelName} (${formatError(error)}). The record stands in; /pleat repair tries again.`,
        );
      }
      if (signal.aborted || (!entry && reader.getState(ctx).journal.entries.has(turn.from))) return;
      writer.storeRecord(entry ?? buildFallbackEntry(reader.getSnapshot(ctx), turn));
    });
    const pendingWrite = task.then(() => {
      this.#pendingWrites.delete(turn.from);
    });
    this.#pendingWrites.set(turn.from, pendingWrite);
    return pendingWrite;
  }
}
