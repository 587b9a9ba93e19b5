// The two sides of the trade: the cost of keeping the old groups, and the cost of compacting them.
import { getAssistantText } from "../compaction/history/items.ts";
import { planUserPointers } from "../compaction/user-pointers.ts";
import type { Prices } from "../session/config.ts";
import { estimateExpectedTokens, type MessageGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateMessageTokens, estimateTextTokens } from "../session/tokens.ts";
import { clamp, sumBy } from "../util/collections.ts";

/** The fraction of compacted tokens that stays as notes, outlines and anchors. */
const RESIDUAL_RATIO = 0.04;
/** The fraction of compacted tokens that the model writes as notes. */
const NOTE_RATIO = 0.04;
const NUDGE_TOKENS = 700;
const CALL_LINE_TOKENS = 30;
const CALL_TOKENS = 100;

/** Returns the estimated tokens that `group` takes as history: its text, and a line for each call. */
const estimateRetainedTokens = (group: MessageGroup): number =>
  Math.min(
    estimateExpectedTokens(group),
    estimateTextTokens(getAssistantText(group)) + (group.nodes.length - 1) * CALL_LINE_TOKENS,
  );

/** Returns the size of the compactable groups, less what would stay of them while the history has room, plus the excess of user messages. */
export function countCompactableTokens(snapshot: Snapshot): number {
  const { groups, config, calibrationFactor } = snapshot;
  const compactableGroups = groups.filter((group) => snapshot.isCompactable(group));
  const usedTokens = snapshot.sumGroupTokens(groups.filter((group) => snapshot.getReplacement(group)));
  const retainedTokens = sumBy(compactableGroups, estimateRetainedTokens) * calibrationFactor;
  return (
    sumBy(planUserPointers(snapshot), ({ savedTokens }) => savedTokens) +
    snapshot.sumGroupTokens(compactableGroups) -
    clamp(config.compaction.historyTokens - usedTokens, 0, retainedTokens)
  );
}

export const countTokensAfter = (snapshot: Snapshot, messageNumber: number): number =>
  snapshot.sumGroupTokens(snapshot.groups.filter((group) => group.from > messageNumber));

/** Returns what reading `compactableTokens` from the cache has cost in this cycle, as they accumulated. */
export function computeRetentionCost(snapshot: Snapshot, prices: Prices, compactableTokens: number): number {
  let readTokens = 0;
  let remainingTokens = compactableTokens;
  for (const group of snapshot.groups.toReversed()) {
    remainingTokens -= snapshot.getGroupTokens(group);
    if (group.from <= snapshot.state.scheduler.cycle.startNumber || remainingTokens <= 0) break;
    if (group.kind === "assistant") readTokens += remainingTokens;
  }
  return readTokens * (1 - RESIDUAL_RATIO) * prices.read;
}

/** Returns the cost of the extra request in which the model answers a nudge. */
const computeNudgeCost = (snapshot: Snapshot, prices: Prices): number =>
  snapshot.tokens * prices.read + NUDGE_TOKENS * prices.write + CALL_TOKENS * prices.output;

/** Returns the cost of compacting now that waiting would avoid: the extra request and the cache rewrite. */
export function computeCompactionCost(snapshot: Snapshot, prices: Prices, compactableTokens: number): number {
  const { config, groups, state } = snapshot;
  const firstPointerNumber = planUserPointers(snapshot)[0]?.messageNumber;
  const firstEditedIndex = groups.findIndex(
    (group) => group.from === firstPointerNumber || snapshot.isCompactable(group),
  );
  const prefixTokens = config.model.prefixCache ? snapshot.sumGroupTokens(groups.slice(0, firstEditedIndex)) : 0;
  const cachedTokens =
    sumBy(state.log.systemMessages, estimateMessageTokens) * snapshot.calibrationFactor + prefixTokens;
  const rewrittenTokens = Math.max(0, snapshot.tokens - compactableTokens * (1 - RESIDUAL_RATIO) - cachedTokens);
  const nudgeCost = config.scheduler.autoFold === "always" ? 0 : computeNudgeCost(snapshot, prices);
  return rewrittenTokens * (prices.write - prices.read) + nudgeCost;
}

/** Returns the expected gain of an idle turn, if the user returns to an expired cache with `returnProbability`. */
export const computeIdleGain = (
  snapshot: Snapshot,
  prices: Prices,
  compactableTokens: number,
  returnProbability: number,
): number =>
  returnProbability * compactableTokens * (1 - RESIDUAL_RATIO) * prices.write -
  (1 - returnProbability) * compactableTokens * NOTE_RATIO * prices.output -
  computeNudgeCost(snapshot, prices);
