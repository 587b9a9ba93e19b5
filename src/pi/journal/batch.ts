// Requests journal entries for earlier turns from their transcripts, using `digest.model` if it is set.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { estimateMaxTokens, fitsContextWindow } from "../../digest/checkpoint.ts";
import { SYSTEM_PROMPT } from "../../digest/prompts.ts";
import { formatTurnHistory } from "../../digest/turn-items.ts";
import { createJournalEntry, parseJournalEntries } from "../../journal/entry.ts";
import { formatBatchPrompt } from "../../journal/prompts.ts";
import { JOURNAL_USAGE_KIND } from "../../session/format/constants.ts";
import { estimateTextTokens } from "../../session/tokens.ts";
import type { Turn } from "../../session/turns.ts";
import type { JournalEntry } from "../../session/types.ts";
import { splitIntoChunks } from "../../util/collections.ts";
import { getActiveModel } from "../active-model.ts";
import {
  createSingleMessageContext,
  findAuxiliaryModel,
  getCompletedText,
  requestCompletion,
} from "../model-client.ts";
import type { Services } from "../services.ts";

const TURNS_PER_BATCH = 8;
const MAX_TURN_CHARS = 8000;
/** The fraction of the context window for a batch's input. */
const INPUT_FRACTION = 0.5;
/** The fraction of the context window for a batch's output. */
const OUTPUT_FRACTION = 0.3;
const TOKENS_PER_WORD = 4;
/** The expected size of an entry, with its labels, per word of `maxWords`. */
const EXPECTED_TOKENS_PER_WORD = 2;

export const UNPARSABLE_REPLY_ERROR = "the reply has no <journal> entry that can be parsed";

export interface BatchRequest {
  estimatedCostUsd: number;
  /** Resolves to at least one entry, or rejects. */
  send: (signal: AbortSignal) => Promise<JournalEntry[]>;
}

/** Splits `turns` into batches, and returns one request per batch. */
export function createBatchRequests(services: Services, ctx: ExtensionContext, turns: readonly Turn[]): BatchRequest[] {
  const state = services.reader.getState(ctx);
  const { digest, journal } = services.reader.getConfig(ctx);
  const model = findAuxiliaryModel(ctx, digest.modelName, getActiveModel(ctx, state));
  const { maxWords } = journal;
  const inputTokens = model.contextWindow * INPUT_FRACTION;
  const maxChars = Math.min(MAX_TURN_CHARS, inputTokens / 2);
  const transcripts = turns.map((turn) => ({
    turn,
    messageNumber: turn.from,
    text: formatTurnHistory(state, turn, maxChars),
  }));
  const batches = splitIntoChunks(transcripts, inputTokens, ({ text }) =>
    Math.max(estimateMaxTokens(text), inputTokens / TURNS_PER_BATCH),
  );
  return batches.map((batch) => {
    const prompt = formatBatchPrompt(batch, maxWords);
    const maxTokens = Math.floor(
      Math.min(
        model.maxTokens,
        model.contextWindow * OUTPUT_FRACTION,
        2000 + batch.length * maxWords * TOKENS_PER_WORD,
      ),
    );
    const send: BatchRequest["send"] = async (signal) => {
      if (!fitsContextWindow(model.contextWindow, prompt, maxTokens))
        throw new Error("a turn does not fit the model's window");
      const context = createSingleMessageContext(SYSTEM_PROMPT, prompt);
      const options = { signal, maxTokens, cacheRetention: "none" as const };
      const reply = await requestCompletion(services, ctx, JOURNAL_USAGE_KIND, model, context, options);
      const parsedEntries = parseJournalEntries(getCompletedText(reply), maxWords, true);
      const entries = batch.flatMap(({ turn, messageNumber }) => {
        const entry =
          parsedEntries.find((parsed) => parsed.turnNumber === messageNumber) ??
          (batch.length === 1 ? parsedEntries[0] : undefined);
        return entry ? [createJournalEntry(turn, "model", entry.fields)] : [];
      });
      if (!entries.length) throw new Error(UNPARSABLE_REPLY_ERROR);
      return entries;
    };
    const { input: inputPrice, output: outputPrice } = model.cost;
    const outputTokens = Math.min(maxTokens, batch.length * maxWords * EXPECTED_TOKENS_PER_WORD);
    const estimatedCostUsd =
      (estimateTextTokens(SYSTEM_PROMPT + prompt) * inputPrice + outputTokens * outputPrice) / 1e6;
    return { estimatedCostUsd, send };
  });
}
