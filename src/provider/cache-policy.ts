// Combines Pi's data for a model, the table of facts and the requested retention into cache behavior and prices.
import type { ModelLimits, Prices } from "../session/config.ts";
import { getCompatFlag, getModelFacts, type ModelEndpoint } from "./model-facts.ts";

export type CacheRetention = "short" | "long";
export type CachePolicy = Pick<ModelLimits, "prefixCache" | "cacheLifetimeMs" | "cacheDeclared">;

const usesLongRetention = (model: ModelEndpoint, retention: CacheRetention): boolean =>
  retention === "long" && getCompatFlag(model, "supportsLongCacheRetention") !== false;

/** A lifetime that `model` declares takes precedence over the table of facts. */
export function getCachePolicy(model: ModelEndpoint, retention: CacheRetention = "short"): CachePolicy {
  const { prefixCache, cacheLifetimeMs, longRetention } = getModelFacts(model);
  const { short: shortSeconds = 0, long: longSeconds = 0 } = model.promptCache ?? {};
  const longLifetimeMs = usesLongRetention(model, retention) && (longSeconds * 1000 || longRetention?.cacheLifetimeMs);
  return {
    prefixCache: prefixCache && !model.promptCache,
    cacheLifetimeMs: longLifetimeMs || shortSeconds * 1000 || cacheLifetimeMs,
    cacheDeclared: !!(longLifetimeMs ? longSeconds : shortSeconds),
  };
}

/** Returns undefined if `model` has no input price. A `cost.cacheWrite` below that price is only a storage fee. */
export function getPrices(model: ModelEndpoint, retention: CacheRetention = "short"): Prices | undefined {
  const { cost } = model;
  if (!cost || !(cost.input > 0)) return undefined;
  const longRetention = usesLongRetention(model, retention) ? getModelFacts(model).longRetention : undefined;
  return {
    read: (cost.cacheRead || cost.input) / 1e6,
    write: Math.max(cost.cacheWrite || 0, cost.input * (longRetention?.writeMultiplier ?? 1)) / 1e6,
    output: cost.output / 1e6,
  };
}
