// Decides when to nudge the model and when code folds. The decision depends only on the snapshot.
import { buildPointers } from "../compaction/planner.ts";
import { computeImageLoad, planUserPointers } from "../compaction/user-pointers.ts";
import { refusesEdits } from "../provider/refusals.ts";
import { getOpenNudge, type Nudge } from "../session/compaction-cycle.ts";
import { isObsoleteGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { sumBy } from "../util/collections.ts";
import { computeCompactionCost, computeRetentionCost, countCompactableTokens, countTokensAfter } from "./costs.ts";

export interface Trigger {
  /** A user's turn is starting. Otherwise the agent is between two steps. */
  turnStart: boolean;
  /** The cache has expired, so an edit costs nothing. */
  cacheExpired?: boolean;
  /** Tokens that are about to enter the context. */
  incomingTokens?: number;
}

export interface Decision {
  action: "wait" | "nudge" | "fold";
  /** Verbose notifications and the debug log show these values. */
  reason: "small" | "asked" | "held" | "refused" | "size" | "price" | "pressure" | "cold";
  underPressure: boolean;
}

/**
 * The ratio of retention cost to compaction cost at which to act. It is above 1 because the agent refetches some of
 * what a compaction removes, and higher within a turn because an edit there also discards later reasoning.
 */
const COST_MULTIPLIER = { turnStart: 1.4, step: 1.9 };
/** The number of replies after which a nudge counts as unanswered. */
const REPLY_LIMIT = { urgent: 1, normal: 2, afterAttempt: 4 };
/** With a full window and a smaller gain, edits would follow each other closely, and a digest does better. */
const MIN_GAIN = { tokens: 1000, ratio: 0.15, ratioWhenFull: 0.25 };
const USER_TEXT_RATIO = 0.8;
const MIN_PRICED_GAIN_TOKENS = 8000;

/** Returns the fewest compactable tokens that justify an edit. */
export const computeMinGain = (snapshot: Snapshot): number =>
  Math.max(MIN_GAIN.tokens, snapshot.tokens * MIN_GAIN.ratio);

const hasImagePressure = ({ groups, config }: Snapshot): boolean =>
  computeImageLoad(
    groups.flatMap(({ nodes }) => nodes),
    config.model,
  ) >= 1;

/** True if user messages are most of what a compaction would shorten. The model has no say in that. */
const isMostlyUserText = (snapshot: Snapshot): boolean =>
  snapshot.config.scheduler.autoFold !== "never" &&
  sumBy(planUserPointers(snapshot), ({ savedTokens }) => savedTokens) >
    USER_TEXT_RATIO * countCompactableTokens(snapshot);

/** Returns how many more tokens must arrive before a skip, an undo or an ignored nudge stops deferring the schedule. */
export function countDeferredTokens(snapshot: Snapshot): number {
  const { change, startNumber, nudges, lastSkipNumber = 0 } = snapshot.state.scheduler.cycle;
  const { nudgeTokens, nudgeStepTokens } = snapshot.config.scheduler;
  const savedTooLittle = nudgeTokens !== undefined && change && change.tokensAfter >= nudgeTokens;
  const deferredAt = Math.max(
    nudges.at(-1)?.messageNumber ?? 0,
    lastSkipNumber,
    change?.kind === "undo" || savedTooLittle ? startNumber : 0,
  );
  return deferredAt ? Math.max(0, nudgeStepTokens - countTokensAfter(snapshot, deferredAt)) : 0;
}

/** Returns the part of `compactableTokens` that is new in this cycle. The model chose to keep the rest. */
export function countNewCompactableTokens(snapshot: Snapshot, compactableTokens: number): number {
  const { change, startNumber } = snapshot.state.scheduler.cycle;
  return change ? Math.min(compactableTokens, countTokensAfter(snapshot, startNumber)) : compactableTokens;
}

function isNudgeOverdue(snapshot: Snapshot, nudge: Nudge, isUrgent: boolean): boolean {
  const replies = snapshot.groups.filter((group) => group.from > nudge.messageNumber && group.kind === "assistant");
  if (replies.some(isObsoleteGroup)) return replies.length >= REPLY_LIMIT.afterAttempt;
  return replies.length >= (isUrgent ? REPLY_LIMIT.urgent : REPLY_LIMIT.normal);
}

/** True if the model keeps answering with trims alone and no output is left to trim, so that nudges would loop. */
export function isTrimExhausted(snapshot: Snapshot): boolean {
  const lastAnswers = snapshot.state.compaction.compactions.slice(-2);
  if (
    lastAnswers.length < 2 ||
    lastAnswers.some(({ replacements, cause }) => replacements?.length || cause === "user")
  ) {
    return false;
  }
  const compactableGroups = snapshot.groups.filter((group) => snapshot.isCompactable(group));
  return !buildPointers(snapshot, compactableGroups).length;
}

/** Returns retention cost divided by its threshold; compaction is due at 1. */
export function computeCostRatio(snapshot: Snapshot, compactableTokens: number, turnStart: boolean): number {
  const { prices } = snapshot.config.model;
  if (!prices) return 0;
  const multiplier = turnStart ? COST_MULTIPLIER.turnStart : COST_MULTIPLIER.step;
  const threshold = multiplier * computeCompactionCost(snapshot, prices, compactableTokens);
  const ratio = computeRetentionCost(snapshot, prices, compactableTokens) / threshold;
  return Math.min(ratio || 0, compactableTokens / MIN_PRICED_GAIN_TOKENS);
}

/** True if the automatic schedule's size threshold was passed after the last nudge. */
function hasJustPassedThreshold(snapshot: Snapshot): boolean {
  const { nudgeTokens, sizeThreshold } = snapshot.config.scheduler;
  const lastNudgeNumber = snapshot.state.scheduler.cycle.nudges.at(-1)?.messageNumber ?? Infinity;
  return (
    nudgeTokens === undefined &&
    snapshot.tokens >= sizeThreshold &&
    snapshot.tokens - countTokensAfter(snapshot, lastNudgeNumber) < sizeThreshold
  );
}

export function decideCompaction(
  snapshot: Snapshot,
  { turnStart, cacheExpired, incomingTokens = 0 }: Trigger,
): Decision {
  const { cycle } = snapshot.state.scheduler;
  const { model, scheduler } = snapshot.config;
  const { autoFold, nudgeTokens } = scheduler;
  const isWindowFull = snapshot.tokens + incomingTokens >= model.pressureTokens;
  const underPressure = isWindowFull || hasImagePressure(snapshot);
  const decideToWait = (reason: Decision["reason"]): Decision => ({ action: "wait", reason, underPressure });
  const decideToFold = (reason: Decision["reason"]): Decision =>
    autoFold === "never" ? decideToWait(reason) : { action: "fold", reason, underPressure };
  const decideToNudge = (reason: Decision["reason"]): Decision =>
    autoFold === "always" || isTrimExhausted(snapshot) || isMostlyUserText(snapshot)
      ? decideToFold(reason)
      : { action: "nudge", reason, underPressure };

  if (refusesEdits(snapshot.state, model.name)) return decideToWait("refused");
  const compactableTokens = countCompactableTokens(snapshot);
  // Images are few tokens and many bytes, so under image pressure any gain counts.
  const minGain = isWindowFull
    ? snapshot.tokens * MIN_GAIN.ratioWhenFull
    : underPressure
      ? MIN_GAIN.tokens
      : computeMinGain(snapshot);
  if (compactableTokens < minGain) return decideToWait("small");

  const nudge = getOpenNudge(cycle);
  if (nudge && autoFold !== "never" && (underPressure || !cycle.lastSkipNumber)) {
    return isNudgeOverdue(snapshot, nudge, underPressure || turnStart) ? decideToFold("asked") : decideToWait("asked");
  }
  const newTokens = countNewCompactableTokens(snapshot, compactableTokens);
  if (underPressure) {
    if (newTokens < minGain && cycle.change?.kind === "undo") return decideToWait("held");
    const wasNudgedUnderPressure = cycle.nudges.some((earlierNudge) => earlierNudge.underPressure);
    return newTokens < minGain || wasNudgedUnderPressure ? decideToFold("pressure") : decideToNudge("pressure");
  }
  if (countDeferredTokens(snapshot) && !hasJustPassedThreshold(snapshot)) return decideToWait("held");
  if (newTokens < minGain) return decideToWait("small");
  if (cacheExpired && autoFold === "always" && newTokens >= MIN_PRICED_GAIN_TOKENS) return decideToFold("cold");
  if (snapshot.tokens + incomingTokens >= (nudgeTokens ?? scheduler.sizeThreshold)) return decideToNudge("size");
  if (nudgeTokens !== undefined || !model.prices) return decideToWait("size");
  return computeCostRatio(snapshot, newTokens, turnStart) >= 1 ? decideToNudge("price") : decideToWait("price");
}
