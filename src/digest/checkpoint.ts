// Writes a checkpoint: in one request if the transcript fits, otherwise in map, reduce and final stages.
import type { CheckpointConfig, CheckpointStage } from "../session/config.ts";
import { splitIntoChunks } from "../util/collections.ts";
import { sliceText } from "../util/text.ts";
import { formatFocusLine, formatOverlap, formatStagePrompt, SYSTEM_PROMPT } from "./prompts.ts";

export interface CheckpointInput {
  config: CheckpointConfig;
  contextWindow: number;
  /** The checkpoint's budget in the digest. It limits the length that the prompt requests, not `maxTokens`. */
  finalTokens: number;
  /** The user's argument to `/compact`. */
  focus: string;
}

export interface CheckpointStep {
  stage: CheckpointStage;
  prompt: string;
  maxTokens: number;
  /** The zero-based index of the step in its stage. */
  stepIndex: number;
  /** The number of steps in the stage. */
  stepCount: number;
}

const MARGIN_RATIO = 0.05;
const MIN_CHUNK_TOKENS = 200;
const WORDS_PER_TOKEN = 0.5;
/** A lower bound for code, prose and Chinese with common tokenizers. */
const BYTES_PER_TOKEN = 2.4;

export const estimateMaxTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

/** True if `prompt`, `maxTokens` of output and a safety margin fit in `contextWindow`. */
export const fitsContextWindow = (contextWindow: number, prompt: string, maxTokens: number): boolean =>
  estimateMaxTokens(SYSTEM_PROMPT + prompt) + maxTokens <= contextWindow * (1 - MARGIN_RATIO);

/** Splits `text` into parts of at most `maxTokens`, at a line break if the second half of a part has one. */
function splitText(text: string, maxTokens: number): string[] {
  const parts: string[] = [];
  for (let remainingText = text; remainingText; remainingText = remainingText.slice(parts.at(-1)!.length)) {
    let part = sliceText(remainingText, 0, maxTokens * BYTES_PER_TOKEN);
    while (estimateMaxTokens(part) > maxTokens) {
      part = sliceText(part, 0, part.length * Math.min(0.95, maxTokens / estimateMaxTokens(part)));
    }
    const lastLineOffset = part.lastIndexOf("\n") + 1;
    parts.push(
      part.length < remainingText.length && lastLineOffset > part.length / 2 ? part.slice(0, lastLineOffset) : part,
    );
  }
  return parts;
}

/** Returns the suffix of `text` that has about `tokens` tokens. */
const takeSuffix = (text: string, tokens: number): string =>
  sliceText(text, text.length - tokens * BYTES_PER_TOKEN * (text.length / Buffer.byteLength(text)));

const estimateJoinedTokens = (texts: string[]): number => estimateMaxTokens(texts.join("\n\n"));

/**
 * Summarizes `segments`, which are in chronological order. A segment is split only if it exceeds a chunk by itself.
 * `requestCompletion` must reject if its request fails.
 */
export async function writeCheckpoint(
  segments: string[],
  { config, contextWindow, finalTokens, focus }: CheckpointInput,
  requestCompletion: (step: CheckpointStep) => Promise<string>,
): Promise<string> {
  const getMaxTokens = (stage: CheckpointStage): number => config.outputTokens[stage] + config.thinkingTokens;
  const buildPrompt = (stage: CheckpointStage, inputText: string): string => {
    const targetTokens = Math.min(config.outputTokens[stage], stage === "final" ? finalTokens : Infinity);
    return formatStagePrompt(stage, inputText, Math.floor(targetTokens * WORDS_PER_TOKEN), [
      config.extraPrompts[stage],
      stage === "final" ? formatFocusLine(focus) : "",
    ]);
  };
  const computeInputBudget = (stage: CheckpointStage): number => {
    const availableTokens =
      contextWindow * (1 - 2 * MARGIN_RATIO) -
      getMaxTokens(stage) -
      estimateMaxTokens(SYSTEM_PROMPT + buildPrompt(stage, ""));
    return Math.floor(Math.min(config.chunkTokens, availableTokens));
  };
  const runStep = (
    stage: CheckpointStage,
    inputText: string,
    stepIndex: number,
    stepCount: number,
  ): Promise<string> => {
    const prompt = buildPrompt(stage, inputText);
    const maxTokens = getMaxTokens(stage);
    if (!fitsContextWindow(contextWindow, prompt, maxTokens)) {
      throw new Error("a request would not fit the model's window");
    }
    return requestCompletion({ stage, prompt, maxTokens, stepIndex, stepCount });
  };

  const finalBudget = computeInputBudget("final");
  for (let stage: CheckpointStage = "map"; estimateJoinedTokens(segments) > finalBudget; stage = "reduce") {
    const stageBudget = computeInputBudget(stage);
    const overlapTokens = stage === "map" ? Math.min(config.overlapTokens, stageBudget / 4) : 0;
    const chunkTokens = Math.floor(stageBudget - overlapTokens);
    if (Math.min(chunkTokens, finalBudget) < MIN_CHUNK_TOKENS) {
      throw new Error("the model's window is too small for the output limits");
    }
    const parts = segments.flatMap((segment) => splitText(segment, chunkTokens));
    const chunks = splitIntoChunks(parts, chunkTokens, (part) => estimateMaxTokens(part) + 1).map((chunk) =>
      chunk.join("\n\n"),
    );
    const summaries: string[] = [];
    for (const [index, chunk] of chunks.entries()) {
      const previousChunk = overlapTokens >= 1 ? chunks[index - 1] : undefined;
      const overlapText = previousChunk ? `${formatOverlap(takeSuffix(previousChunk, overlapTokens))}\n\n` : "";
      summaries.push(await runStep(stage, overlapText + chunk, index, chunks.length));
    }
    if (estimateJoinedTokens(summaries) >= estimateJoinedTokens(segments)) {
      throw new Error("the summaries were no shorter than their input");
    }
    segments = summaries;
  }
  return runStep("final", segments.join("\n\n"), 0, 1);
}
