// Derives the limits and prices that the scheduler uses from Pi's data for a model.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ModelLimits } from "../session/config.ts";
import { type CacheRetention, getCachePolicy, getPrices } from "./cache-policy.ts";
import { formatModelName } from "./constraints.ts";

export interface PiCompactionSettings {
  enabled: boolean;
  reserveTokens: number;
  keepRecentTokens: number;
}

export const DEFAULT_CONTEXT_WINDOW = 128_000;
const PI_DEFAULT_RESERVE_TOKENS = 16_384;
const SMALL_WINDOW_USABLE_RATIO = 0.75;
/** Models recall less in long contexts, so no price justifies a larger one. */
const MAX_CONTEXT_TOKENS = 200_000;
/** The margin below the usable window is the larger of these two. */
const MARGIN_RATIO = 0.03;
const LARGE_WINDOW_MARGIN = { ratio: 0.1, aboveTokens: 50_000 };
/** One large step must not reach a more expensive price tier. */
const TIER_THRESHOLD_RATIO = 0.85;
const DEFAULT_MAX_REQUEST_BYTES = 20 * 2 ** 20;
const DEFAULT_MAX_IMAGES = 100;
/** The fraction of a request's byte and image limits at which it is under pressure. */
const REQUEST_LIMIT_RATIO = 0.6;

export function getModelLimits(
  model: Model<Api>,
  { enabled, reserveTokens, keepRecentTokens }: PiCompactionSettings,
  cacheRetention: CacheRetention = "short",
): ModelLimits {
  const contextWindow = model.contextWindow > 0 ? model.contextWindow : DEFAULT_CONTEXT_WINDOW;
  const isSmallWindow =
    reserveTokens <= PI_DEFAULT_RESERVE_TOKENS && contextWindow - reserveTokens < 2 * keepRecentTokens;
  const usableTokens = Math.max(
    contextWindow - reserveTokens,
    isSmallWindow ? contextWindow * SMALL_WINDOW_USABLE_RATIO : 0,
  );
  const marginTokens = Math.max(
    usableTokens * MARGIN_RATIO,
    (usableTokens - LARGE_WINDOW_MARGIN.aboveTokens) * LARGE_WINDOW_MARGIN.ratio,
  );
  return {
    name: formatModelName(model),
    contextWindow,
    isSmallWindow,
    piKeepRecentTokens: keepRecentTokens,
    piCompactionEnabled: enabled,
    usableTokens,
    pressureTokens: Math.round(usableTokens - marginTokens),
    prices: getPrices(model, cacheRetention),
    ...getCachePolicy(model, cacheRetention),
    maxImageBytes: REQUEST_LIMIT_RATIO * (model.inputLimits?.maxRequestBytes ?? DEFAULT_MAX_REQUEST_BYTES),
    maxImages: REQUEST_LIMIT_RATIO * (model.inputLimits?.images?.maxPerRequest ?? DEFAULT_MAX_IMAGES),
  };
}

export function computeSizeThreshold({ cost }: Model<Api>, pressureTokens: number): number {
  const expensiveTiers = (cost?.tiers ?? []).filter(
    (tier) => tier.input > cost.input || tier.cacheRead > cost.cacheRead,
  );
  const maxTokens = Math.min(MAX_CONTEXT_TOKENS, ...expensiveTiers.map((tier) => tier.inputTokensAbove));
  return Math.min(pressureTokens, maxTokens * TIER_THRESHOLD_RATIO);
}
