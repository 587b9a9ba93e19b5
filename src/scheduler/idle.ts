// Decides when an idle turn is due, and whether it is worth its request.
import { canAppendUserTurn } from "../compaction/normalization.ts";
import { findPauses } from "../provider/cache.ts";
import { refusesEdits } from "../provider/refusals.ts";
import { getOpenNudge } from "../session/compaction-cycle.ts";
import type { ResolvedConfig } from "../session/config.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { computeIdleGain, countCompactableTokens } from "./costs.ts";
import { computeMinGain, countDeferredTokens, countNewCompactableTokens, isTrimExhausted } from "./decide.ts";

/** Pi warms a cache at 90% of its lifetime. The idle turn comes first, so that Pi never warms what it replaces. */
const CACHE_LIFETIME_RATIO = 0.88;
/** Prior probabilities that the user returns, and that a cache of undeclared lifetime has expired by then. */
const PRIOR = { returnProbability: 0.5, expiryProbability: 0.4 };

/** Returns the delay from the last request to the idle turn; undefined if there is no idle turn. */
export function computeIdleDelay({ model, scheduler }: ResolvedConfig): number | undefined {
  if (scheduler.idleMs !== undefined) return scheduler.idleMs || undefined;
  return model.prices && scheduler.autoFold !== "always" ? model.cacheLifetimeMs * CACHE_LIFETIME_RATIO : undefined;
}

/** Returns the probability that the user returns after the cache has expired. */
function estimateColdReturnProbability({ state, config: { model } }: Snapshot): number {
  const pauses = findPauses(state, model.cacheLifetimeMs);
  const returnProbability = (pauses.length + 1) / (pauses.length + 1 / PRIOR.returnProbability);
  const expiryProbability =
    (pauses.filter(({ cacheMissed }) => cacheMissed).length + PRIOR.expiryProbability) / (pauses.length + 1);
  return returnProbability * (model.cacheDeclared ? 1 : expiryProbability);
}

/** With a fixed idle delay, enough compactable tokens suffice. Otherwise the expected gain must be positive. */
export function shouldRunIdleTurn(snapshot: Snapshot): boolean {
  const { state, config } = snapshot;
  const { model, scheduler } = config;
  if (snapshot.tokens < scheduler.idleMinTokens || refusesEdits(state, model.name) || !canAppendUserTurn(snapshot)) {
    return false;
  }
  // An unanswered nudge needs no second request: code folds when the user returns.
  if (getOpenNudge(state.scheduler.cycle) ? scheduler.autoFold !== "never" : countDeferredTokens(snapshot))
    return false;
  const newTokens = countNewCompactableTokens(snapshot, countCompactableTokens(snapshot));
  if (newTokens < computeMinGain(snapshot) || isTrimExhausted(snapshot)) return false;
  if (scheduler.idleMs !== undefined || !model.prices) return true;
  return computeIdleGain(snapshot, model.prices, newTokens, estimateColdReturnProbability(snapshot)) > 0;
}
