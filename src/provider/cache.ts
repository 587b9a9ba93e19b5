// Derives the provider's cache behavior and the user's pauses from the branch.
import type { BranchState } from "../session/branch-state.ts";
import { getPromptTokens } from "../session/tokens.ts";

const LOOKBACK_MESSAGES = 2000;

export const getLastRequestTime = ({ log }: BranchState): number | undefined =>
  log.nodes.findLast(({ stored }) => stored.role === "assistant")?.stored.timestamp;

/** Returns each recent pause longer than `minPauseMs`, and whether the request after it missed the cache. */
export function findPauses({ log }: BranchState, minPauseMs: number): { cacheMissed: boolean }[] {
  const replies = log.nodes
    .slice(-LOOKBACK_MESSAGES)
    .flatMap(({ stored }) => (stored.role === "assistant" && getPromptTokens(stored) ? [stored] : []));
  return replies.flatMap(({ timestamp, usage }, index) =>
    index && timestamp - replies[index - 1]!.timestamp > minPauseMs ? [{ cacheMissed: !usage.cacheRead }] : [],
  );
}
