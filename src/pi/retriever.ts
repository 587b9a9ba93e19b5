// Adds to a prompt the compacted passages that it refers to.
import { setTimeout as delay } from "node:timers/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { APPENDED_TEXT_PREFIX } from "../compaction/text.ts";
import { planAttachment } from "../retrieval/attach.ts";
import type { Filter } from "../search/arguments.ts";
import type { HitCorpus } from "../search/hits.ts";
import type { BranchState } from "../session/branch-state.ts";
import { RETRIEVAL_TYPE } from "../session/format/constants.ts";
import type { MessageNode } from "../session/message-group.ts";
import { getMessageText, type Message } from "../session/message.ts";
import { estimateTextTokens } from "../session/tokens.ts";
import { loadArchive } from "./archive/load.ts";
import type { PiEvent } from "./events.ts";
import { createYielder } from "./search-runtime.ts";
import type { Services } from "./services.ts";

/** A prompt waits this long for the index of a resumed session. It then searches the part that is ready. */
const MAX_INDEX_WAIT_MS = 280;
/** The index gets this long even if loading the session has used up that time. */
const MIN_INDEX_WAIT_MS = 80;
const MAX_PROJECT_WAIT_MS = 1000;

/** Background indexing starts after the request has been sent. */
const BACKGROUND_DELAY_MS = 100;

const hasCompactedText = ({ log, compaction }: BranchState): boolean =>
  !!log.summary || compaction.compactions.length > 0;

export class Retriever {
  readonly #services: Services;
  readonly #indexing = new AbortController();
  /** `retrieveForPrompt` has handled the next user message. */
  #isPromptHandled = false;
  #queuedPromptCount = 0;

  constructor(services: Services) {
    this.#services = services;
  }

  /** Indexes a resumed session while the user types. */
  prepareIndex(ctx: ExtensionContext): void {
    const state = this.#services.reader.getState(ctx);
    if (ctx.mode === "tui" && this.#isEnabled(ctx) && hasCompactedText(state)) this.#indexInBackground(state);
  }

  abortIndexing(): void {
    this.#indexing.abort();
  }

  /** `startTime` is when the handling of this prompt began. */
  async retrieveForPrompt(
    event: PiEvent<"before_agent_start">,
    startTime: number,
    ctx: ExtensionContext,
  ): Promise<void> {
    this.#isPromptHandled = event.messageType === "user";
    const text = event.messageType === "user" && (await this.#retrieve(event.prompt, [], startTime, ctx));
    if (!text) return;
    const { pi, configStore } = this.#services;
    // Pi takes this queue right after the event, so the handler's own result stays free for a nudge.
    pi.sendMessage(
      { customType: RETRIEVAL_TYPE, content: text, display: configStore.settings.notify !== "silent" },
      { deliverAs: "nextTurn" },
    );
  }

  trackMessage({ role }: Message): void {
    if (role === "user" && !this.#isPromptHandled) this.#queuedPromptCount++;
    if (role === "user" || role === "assistant") this.#isPromptHandled = false;
  }

  /** Pi has no way to add a message between a steered or follow-up prompt and its request, so we edit the prompt. */
  async retrieveForQueuedPrompts(ctx: ExtensionContext): Promise<void> {
    const promptCount = this.#queuedPromptCount;
    if (!promptCount) return;
    this.#queuedPromptCount = 0;
    const { reader, writer } = this.#services;
    const { groups } = reader.getSnapshot(ctx);
    const unsentGroups = groups.slice(groups.findLastIndex(({ kind }) => kind === "assistant") + 1);
    const prompts = unsentGroups
      .flatMap((group) => (group.kind === "user" && !group.locked ? group.nodes : []))
      .slice(-promptCount);
    const text = await this.#retrieve(
      prompts.map(({ original }) => getMessageText(original)).join("\n"),
      prompts,
      performance.now(),
      ctx,
    );
    if (text) writer.storeRecord(planAttachment(reader.getSnapshot(ctx), prompts.at(-1)!, text));
  }

  #isEnabled(ctx: ExtensionContext): boolean {
    const { reader } = this.#services;
    return reader.isEnabled(ctx) && reader.getConfig(ctx).retrieval.scope !== "off";
  }

  #indexInBackground(state: BranchState): void {
    const { signal } = this.#indexing;
    // A failure here recurs in the next search, which reports it.
    delay(BACKGROUND_DELAY_MS, undefined, { signal, ref: false })
      .then(async () => (await import("../search/branch-corpus.ts")).indexBranch(state, createYielder(signal)))
      .catch(() => {});
  }

  /** Returns the other branches and the sessions that are indexed in time. Indexing goes on for later prompts. */
  async #getProjectCorpora(state: BranchState, ctx: ExtensionContext): Promise<HitCorpus[]> {
    const filter: Filter = { scope: "project", ranges: [] };
    const archive = await loadArchive(this.#services.pi, ctx);
    const yieldIfBusy = createYielder(this.#indexing.signal);
    const sessionCorpus = await archive.getSessionCorpus(state, filter, ctx, yieldIfBusy);
    const update = (await archive.listProject(ctx)).update(yieldIfBusy);
    await Promise.race([update, delay(MAX_PROJECT_WAIT_MS, undefined, { ref: false })]);
    return [sessionCorpus, ...archive.getProjectCorpora(state, filter, ctx).corpora];
  }

  async #retrieve(
    prompt: string,
    promptNodes: readonly MessageNode[],
    startTime: number,
    ctx: ExtensionContext,
  ): Promise<string | undefined> {
    const { reader } = this.#services;
    const state = reader.getState(ctx);
    const searchesProject = reader.getConfig(ctx).retrieval.scope === "project";
    if (!(searchesProject || hasCompactedText(state)) || !this.#isEnabled(ctx)) return undefined;
    const query = (await import("../retrieval/query.ts")).buildRetrievalQuery(prompt);
    if (!query) return undefined;
    const { getRetrievalCorpus, retrievePassages } = await import("../retrieval/retrieve.ts");
    const { indexBranch } = await import("../search/branch-corpus.ts");
    const deadline = Math.max(startTime + MAX_INDEX_WAIT_MS, performance.now() + MIN_INDEX_WAIT_MS);
    const yieldIfBusy = createYielder();
    const isComplete = await indexBranch(state, yieldIfBusy, () => performance.now() > deadline);
    const otherCorpora = searchesProject ? await this.#getProjectCorpora(state, ctx) : [];
    const { groups, config, tokens } = reader.getSnapshot(ctx);
    const prefixTokens = promptNodes.length ? estimateTextTokens(APPENDED_TEXT_PREFIX) : 0;
    const maxTokens = Math.min(
      config.retrieval.maxTokens - prefixTokens,
      config.model.usableTokens - tokens - estimateTextTokens(prompt),
    );
    const text = await retrievePassages(
      query,
      [getRetrievalCorpus(state, promptNodes), ...otherCorpora],
      groups,
      maxTokens,
      yieldIfBusy,
    );
    if (!isComplete) this.#indexInBackground(state);
    return text;
  }
}
