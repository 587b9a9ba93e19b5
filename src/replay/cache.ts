// Simulates a provider's prompt cache for cost calculations.
import { type Counts, countWireTokens, getWireText, isDropped, type Request } from "./provider.ts";

export interface CacheKind {
  seconds: number;
  /** If false, an edit more than `LOOKBACK_BLOCKS` from the end invalidates everything but the system prompt. */
  keepsPrefix: boolean;
}

/** Number of trailing blocks that Anthropic searches for a cached prefix. */
const LOOKBACK_BLOCKS = 20;

export function createPromptCache({ seconds, keepsPrefix }: CacheKind): (request: Request) => Counts {
  let [cached, cachedAt] = [[] as string[], -Infinity];
  return ({ messages, kind, tokens }) => {
    const sent = messages.filter((message) => !isDropped(message));
    const texts = sent.map(getWireText);
    let prefixLength = texts.findIndex((text, index) => text !== cached[index]);
    if (prefixLength < 0) prefixLength = texts.length;
    if (!keepsPrefix && prefixLength < cached.length && texts.length - prefixLength > LOOKBACK_BLOCKS)
      prefixLength = Math.min(prefixLength, 1);
    if (Date.now() - cachedAt > seconds * 1000) prefixLength = 0;
    const cacheRead = sent
      .slice(0, prefixLength)
      .reduce((total, message, index) => total + countWireTokens(message, texts[index]), 0);
    if (kind === "side") return { cacheRead, cacheWrite: 0, input: tokens - cacheRead };
    [cached, cachedAt] = [texts, Date.now()];
    return { cacheRead, cacheWrite: tokens - cacheRead, input: 0 };
  };
}
