import { sumBy } from "../util/collections.ts";
import { type Block, getBlocks, getImages, isSent, type Message } from "./message.ts";

export const CHARS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1200;
const MESSAGE_OVERHEAD_TOKENS = 4;

/** Returns uncalibrated tokens. A CJK character counts twice as much as an ASCII character. */
export const estimateTextTokens = (text: string): number =>
  (text.length + Buffer.byteLength(text)) / 2 / CHARS_PER_TOKEN;

function computeBlockTokens(block: Block): number {
  if (block.type === "image") return IMAGE_TOKENS;
  if (block.type === "toolCall") return estimateTextTokens(`${block.name}${JSON.stringify(block.arguments)}`);
  return estimateTextTokens((block.type === "thinking" ? block.thinking : block.text) ?? "");
}

export const estimateBlockTokens = (blocks: readonly Block[]): number => sumBy(blocks, computeBlockTokens);

/** Like `estimateMessageTokens`, for a message that is not on the branch yet: Pi can still replace its content. */
export function estimatePendingTokens(message: Message): number {
  if (message.role === "system") {
    return estimateTextTokens(JSON.stringify([message.content, message.sections, message.toolsAdded]));
  }
  return isSent(message) ? MESSAGE_OVERHEAD_TOKENS + estimateBlockTokens(getBlocks(message)) : 0;
}

const tokensByMessage = new WeakMap<Message, number>();

/** Returns the uncalibrated tokens that `message` adds to a request. Memoized, so `message` must not change. */
export const estimateMessageTokens = (message: Message | undefined): number =>
  message ? tokensByMessage.getOrInsertComputed(message, estimatePendingTokens) : 0;

export const countImageBytes = (message: Message | undefined): number =>
  sumBy(getImages(message), (image) => image.data?.length ?? 0);

/** Returns the reported size of the request that produced `message`; 0 if it has no usage. */
export function getPromptTokens(message: Message): number {
  if (message.role !== "assistant" || !message.usage || !isSent(message)) return 0;
  return (message.usage.input || 0) + (message.usage.cacheRead || 0) + (message.usage.cacheWrite || 0);
}

/** Returns the reported size of the context including `message`; 0 if it has no usage. */
export function getReportedTokens(message: Message): number {
  if (message.role !== "assistant" || !message.usage || !isSent(message)) return 0;
  return message.usage.totalTokens || getPromptTokens(message) + (message.usage.output || 0);
}
