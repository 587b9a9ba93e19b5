import { clamp, sumBy } from "../util/collections.ts";
import type { BranchState } from "./branch-state.ts";
import { getOpenNudge } from "./compaction-cycle.ts";
import { estimateExpectedTokens, isObsoleteGroup, type MessageGroup } from "./message-group.ts";
import { estimateMessageTokens, getReportedTokens } from "./tokens.ts";

export interface ContextSize {
  /** The token count of the next request. */
  tokens: number;
  /** The ratio of actual to estimated tokens. */
  calibrationFactor: number;
}

/** Tokenizers count 1 to 2 times our estimate. This factor applies until a provider reports usage. */
const DEFAULT_CALIBRATION_FACTOR = 1.2;
const MIN_CALIBRATION_FACTOR = 0.8;
const MAX_CALIBRATION_FACTOR = 3;
/** The number of messages for which a requested index stays valid. */
const INDEX_MAX_AGE_MESSAGES = 12;
/** Usage below this ratio to the estimate is ignored: some servers report only uncached tokens. */
const MIN_PLAUSIBLE_USAGE_RATIO = 0.4;

/** Returns the factor of an unanswered nudge or index, so that its answer is validated against the sizes it listed. */
function getFixedCalibrationFactor({ log, scheduler }: BranchState): number | undefined {
  const { requestedIndex } = scheduler.cycle;
  const isIndexValid = requestedIndex && log.nodes.length - requestedIndex.messageNumber <= INDEX_MAX_AGE_MESSAGES;
  return (
    getOpenNudge(scheduler.cycle)?.calibrationFactor ?? (isIndexValid ? requestedIndex.calibrationFactor : undefined)
  );
}

/** Estimates the size of a request with `groups`, calibrated on the latest usage that no edit has made stale. */
export function estimateContextSize(state: BranchState, groups: readonly MessageGroup[]): ContextSize {
  const estimatedTokens =
    sumBy(state.log.systemMessages, estimateMessageTokens) + sumBy(groups, estimateExpectedTokens);
  const fixedFactor = getFixedCalibrationFactor(state);
  let suffixTokens = 0;
  for (const group of groups.toReversed()) {
    if (group.from <= state.edits.lastStaleUsageNumber) break;
    suffixTokens += estimateExpectedTokens(group);
    const [reply] = group.nodes;
    const tokensAfterReply = suffixTokens - estimateMessageTokens(reply.expected);
    const reportedTokens = getReportedTokens(reply.stored);
    const usageRatio = reportedTokens / (estimatedTokens - tokensAfterReply);
    if (!(usageRatio >= MIN_PLAUSIBLE_USAGE_RATIO) || isObsoleteGroup(group)) continue;
    const calibrationFactor = fixedFactor ?? clamp(usageRatio, MIN_CALIBRATION_FACTOR, MAX_CALIBRATION_FACTOR);
    return { tokens: Math.round(reportedTokens + tokensAfterReply * calibrationFactor), calibrationFactor };
  }
  const calibrationFactor =
    fixedFactor ?? state.compaction.changes.at(-1)?.calibrationFactor ?? DEFAULT_CALIBRATION_FACTOR;
  return { tokens: Math.round(estimatedTokens * calibrationFactor), calibrationFactor };
}
