// Estimates the branch's baseline cost, without pi-pleat, minus its actual cost. The result may be negative.
// Requests that pi-pleat did not affect count for neither side.
import type { BranchState } from "../session/branch-state.ts";
import type { ModelLimits, Prices } from "../session/config.ts";
import { estimateOriginalTokens, isInternalGroup, isObsoleteGroup } from "../session/message-group.ts";
import type { Message } from "../session/message.ts";
import { getPromptTokens } from "../session/tokens.ts";

export interface Savings {
  /** Prompt tokens that were not sent. */
  tokens: number;
  costUsd: number;
}

/** Pi's behaviour without pi-pleat, which depends on the model that replied. */
export interface SavingsBaseline {
  getPrices(reply: Message): Prices | undefined;
  /** Returns how long Pi keeps the cache of an idle context of `tokens` warm. */
  getWarmingDurationMs(tokens: number): number;
}

/** The context size after Pi's own compaction. */
const POST_SUMMARY_TOKENS = 28_000;
/** Pi warms a cache at this fraction of its lifetime. */
const WARMING_INTERVAL_RATIO = 0.9;

export function estimateSessionSavings(
  state: BranchState,
  { cacheLifetimeMs, usableTokens }: ModelLimits,
  baseline: SavingsBaseline,
): Savings {
  const savings = { tokens: 0, costUsd: state.presence.unrelatedCostUsd - state.scheduler.auxiliaryCostUsd };
  const pendingToolSizes = state.presence.toolDefinitionSizes.toReversed();
  const pendingChanges = state.compaction.changes.toReversed();
  const warmingIntervalMs = cacheLifetimeMs * WARMING_INTERVAL_RATIO;
  // The baseline's prompt size minus the actual prompt size.
  let removedTokens = 0;
  let toolTokens = 0;
  let calibrationFactor = state.compaction.changes[0]?.calibrationFactor ?? 1;
  let cachedTokens = 0;
  let lastRequestTime = 0;
  let wasEdited = false;
  let hasSeenCacheHit = false;
  for (const group of state.log.groups) {
    while (pendingToolSizes.length && pendingToolSizes.at(-1)!.lastMessageNumber < group.from) {
      const { tokens } = pendingToolSizes.pop()!;
      removedTokens -= tokens - toolTokens;
      toolTokens = tokens;
    }
    while (pendingChanges.length && pendingChanges.at(-1)!.lastMessageNumber < group.from) {
      const change = pendingChanges.pop()!;
      removedTokens = removedTokens + change.tokensBefore - change.tokensAfter;
      calibrationFactor = change.calibrationFactor;
      wasEdited = true;
    }
    const { stored } = group.nodes[0];
    const promptTokens = getPromptTokens(stored);
    const isInternal = isInternalGroup(group) || isObsoleteGroup(group);
    if (isInternal) removedTokens -= estimateOriginalTokens(group) * calibrationFactor;
    if (stored.role === "compactionSummary") {
      removedTokens = -toolTokens;
      cachedTokens = 0;
    }
    if (stored.role !== "assistant" || !promptTokens) continue;
    const { cost, cacheRead, cacheWrite, output } = stored.usage;
    hasSeenCacheHit ||= cacheRead > 0;
    if (!toolTokens && pendingChanges.length === state.compaction.changes.length) {
      cachedTokens = promptTokens;
      lastRequestTime = stored.timestamp;
      continue;
    }

    // Both sides use the same prices, so that a difference from the billed prices does not count as a saving.
    const prices = baseline.getPrices(stored) ?? { read: 0, write: 0, output: 0 };
    const writePrice = hasSeenCacheHit || cacheWrite ? prices.write : (cost?.input ?? 0) / promptTokens;
    savings.tokens -= promptTokens;
    savings.costUsd -= cacheRead * prices.read + (promptTokens - cacheRead) * writePrice + output * prices.output;
    if (isInternal) continue;

    if (removedTokens > 0 && promptTokens + removedTokens > usableTokens) {
      savings.costUsd += (promptTokens + removedTokens - POST_SUMMARY_TOKENS) * prices.write;
      removedTokens = POST_SUMMARY_TOKENS - promptTokens;
      cachedTokens = 0;
    }
    const baselineTokens = promptTokens + removedTokens;
    const elapsedMs = stored.timestamp - lastRequestTime;
    const warmedMs =
      elapsedMs > warmingIntervalMs ? Math.min(elapsedMs, baseline.getWarmingDurationMs(cachedTokens)) : 0;
    // Without an edit or an expired cache, the baseline hits the cache exactly when the actual request did.
    const isCacheHit =
      wasEdited || elapsedMs > cacheLifetimeMs
        ? hasSeenCacheHit && (elapsedMs - warmedMs <= cacheLifetimeMs || (!wasEdited && cacheRead > promptTokens / 2))
        : cacheRead > 0;
    const readableTokens =
      wasEdited || warmedMs ? Math.min(cachedTokens, baselineTokens) : Math.max(0, cacheRead + removedTokens);
    const readTokens = isCacheHit ? readableTokens : 0;
    const warmingCost = Math.floor(warmedMs / warmingIntervalMs) * cachedTokens * prices.read;
    savings.tokens += baselineTokens;
    savings.costUsd +=
      warmingCost + readTokens * prices.read + (baselineTokens - readTokens) * writePrice + output * prices.output;
    cachedTokens = baselineTokens;
    lastRequestTime = stored.timestamp;
    wasEdited = false;
  }
  return savings;
}
