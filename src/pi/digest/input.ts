import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { computePinLimit, formatPinnedCopies } from "../../compaction/pins.ts";
import { findCutPoint } from "../../digest/cut-point.ts";
import type { DigestInput } from "../../digest/digest.ts";
import { quoteInstructions } from "../../digest/instructions.ts";
import { getMessageText } from "../../session/message.ts";
import type { Snapshot } from "../../session/snapshot.ts";
import { estimateMessageTokens, estimateTextTokens } from "../../session/tokens.ts";
import { sumBy } from "../../util/collections.ts";
import type { Services } from "../services.ts";
import { formatPinsBefore } from "./pins.ts";

/** The fraction of `usableTokens` that a digest leaves free in a small window, so that the next is not due at once. */
const MIN_FREE_FRACTION = 0.3;
/** The maximum size of a digest, as a fraction of the tokens that it replaces. */
const MAX_DIGEST_FRACTION = 0.8;

/** Returns the digest input for the cut point at or after `proposedCut`, and the number of tokens that it replaces. */
export function buildDigestInput(
  services: Services,
  ctx: ExtensionContext,
  snapshot: Snapshot,
  proposedCut: number,
): DigestInput & { replacedTokens: number } {
  const { state, config, calibrationFactor } = snapshot;
  const { pins, rules, checkpoint } = state.compaction;
  const { latestNotice } = state.journal;
  const { usableTokens, isSmallWindow } = config.model;
  const { budgetTokens } = config.digest;
  const pinnedTokens = Math.min(
    computePinLimit(usableTokens),
    sumBy([...formatPinnedCopies(state, pins, Infinity), ...rules], estimateTextTokens) * calibrationFactor,
  );
  const maxInstructionTokens = config.compaction.instructionTokens / calibrationFactor;
  const availableTokens =
    usableTokens -
    budgetTokens -
    pinnedTokens -
    quoteInstructions(snapshot, Infinity, maxInstructionTokens).tokens * calibrationFactor -
    sumBy(state.log.systemMessages, estimateMessageTokens) * calibrationFactor;
  const firstKeptNumber = findCutPoint(
    snapshot,
    proposedCut,
    isSmallWindow ? availableTokens - usableTokens * MIN_FREE_FRACTION : availableTokens,
  );
  const replacedTokens = snapshot.sumGroupTokens(
    snapshot.groups.filter((group) => group.from < firstKeptNumber || group.nodes[0] === state.log.summary),
  );
  const instructions = quoteInstructions(snapshot, firstKeptNumber, maxInstructionTokens);
  const maxTokens = Math.max(0, replacedTokens - instructions.tokens * calibrationFactor) * MAX_DIGEST_FRACTION;
  return {
    state,
    instructions,
    firstKeptNumber,
    replacedTokens,
    budget: Math.min(budgetTokens, maxTokens) / Math.max(1, calibrationFactor),
    fullBudget: budgetTokens / Math.max(1, calibrationFactor),
    pinned: formatPinsBefore(services, ctx, firstKeptNumber),
    checkpoint: checkpoint && checkpoint.lastMessageNumber < firstKeptNumber ? checkpoint : undefined,
    notices:
      latestNotice && latestNotice.from < firstKeptNumber ? [getMessageText(latestNotice.nodes[0].original)] : [],
  };
}
