import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { fitsContextWindow, writeCheckpoint } from "../../digest/checkpoint.ts";
import type { DigestInput } from "../../digest/digest.ts";
import { formatChoicePrompt, formatEarlierCheckpoint, SYSTEM_PROMPT } from "../../digest/prompts.ts";
import { formatTranscript } from "../../digest/transcript.ts";
import type { ActiveItem } from "../../journal/active-items.ts";
import { formatModelName } from "../../provider/constraints.ts";
import type { CheckpointConfig } from "../../session/config.ts";
import { CHECKPOINT_USAGE_KIND } from "../../session/format/constants.ts";
import { getTurnsBefore } from "../../session/turns.ts";
import type { Checkpoint } from "../../session/types.ts";
import { isSessionSaved } from "../files.ts";
import { createSingleMessageContext, getCompletedText, requestCompletion } from "../model-client.ts";
import { showProgress } from "../progress.ts";
import type { Services } from "../services.ts";
import { readCachedStep, writeCachedStep } from "./step-cache.ts";

const RANKING_TOKENS = 1000;

/** Sends one compaction's requests to one model, and counts them. */
export class CheckpointWriter {
  requestCount = 0;
  readonly #services: Services;
  readonly #ctx: ExtensionContext;
  readonly #model: Model<Api>;
  readonly #config: CheckpointConfig;
  readonly #signal: AbortSignal;

  constructor(services: Services, ctx: ExtensionContext, model: Model<Api>, signal: AbortSignal) {
    this.#services = services;
    this.#ctx = ctx;
    this.#model = model;
    this.#signal = signal;
    this.#config = services.configStore.resolveConfig(model).digest.checkpoint;
  }

  /** Returns the previous checkpoint extended up to `cut`. Throws if a request fails. */
  async updateCheckpoint(
    { state, firstKeptNumber, checkpoint }: DigestInput,
    focus: string,
    maxTokens: number,
  ): Promise<Checkpoint> {
    const groups = getTurnsBefore(state, firstKeptNumber).flatMap((turn) =>
      turn.groups.filter((group) => group.from > (checkpoint?.lastMessageNumber ?? 0)),
    );
    const sections = [
      ...(checkpoint ? [formatEarlierCheckpoint(checkpoint.lastMessageNumber, checkpoint.text)] : []),
      ...formatTranscript(state, groups),
    ];
    const { thinkingLevel } = this.#config;
    const cacheSteps = this.#config.cacheSteps && isSessionSaved(this.#ctx);
    try {
      const text = await writeCheckpoint(
        sections,
        { config: this.#config, contextWindow: this.#model.contextWindow, finalTokens: maxTokens, focus },
        async ({ stage, prompt, maxTokens, stepIndex, stepCount }) => {
          showProgress(this.#services, this.#ctx, { task: "checkpoint", stage, step: stepIndex + 1, steps: stepCount });
          // The final step is stored in the session. Caching it would defeat /pleat digest rebuild.
          const cacheKey = cacheSteps &&
            stage !== "final" && [formatModelName(this.#model), thinkingLevel, maxTokens, prompt];
          const cachedText = cacheKey && readCachedStep(cacheKey);
          if (cachedText) return cachedText;
          const reply = await this.#requestText(prompt, maxTokens);
          if (cacheKey) writeCachedStep(cacheKey, reply);
          return reply;
        },
      );
      return { kind: "checkpoint", lastMessageNumber: firstKeptNumber - 1, text };
    } finally {
      showProgress(this.#services, this.#ctx, { task: "checkpoint", stage: "done" });
    }
  }

  /** Returns `items` in the model's order. The model replies with numbers, so it cannot change or add an item. */
  async rankItems(items: readonly ActiveItem[]): Promise<ActiveItem[]> {
    const prompt = formatChoicePrompt(items);
    const maxTokens = RANKING_TOKENS + this.#config.thinkingTokens;
    if (!fitsContextWindow(this.#model.contextWindow, prompt, maxTokens)) return [];
    const numbers = (await this.#requestText(prompt, maxTokens)).match(/\d+/g) ?? [];
    return [...new Set(numbers)].flatMap((number) => items[Number(number) - 1] ?? []);
  }

  async #requestText(prompt: string, maxTokens: number): Promise<string> {
    const { thinkingLevel } = this.#config;
    const reasoning = this.#model.reasoning && thinkingLevel !== "off" ? thinkingLevel : undefined;
    const options = {
      maxTokens: Math.min(maxTokens, this.#model.maxTokens),
      reasoning,
      signal: this.#signal,
      cacheRetention: "none" as const,
    };
    this.requestCount++;
    const context = createSingleMessageContext(SYSTEM_PROMPT, prompt);
    return getCompletedText(
      await requestCompletion(this.#services, this.#ctx, CHECKPOINT_USAGE_KIND, this.#model, context, options),
    );
  }
}
