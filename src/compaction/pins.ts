import type { BranchState } from "../session/branch-state.ts";
import { escapeMarkers } from "../session/markers.ts";
import type { MessageNode } from "../session/message-group.ts";
import { formatMessage } from "../session/message.ts";
import { estimateTextTokens } from "../session/tokens.ts";
import type { Range } from "../util/range.ts";
import { labelText } from "../util/text.ts";
import { formatRecallCall } from "./text.ts";

/** Pins are in every request and every digest, so they are limited to a fraction of `usableTokens`. */
export const computePinLimit = (usableTokens: number): number => Math.min(20_000, usableTokens * 0.2);

const OMISSION_REASON = "too large for this model's window";
export const isOmittedCopy = (copy: string): boolean => /^\[\d+\] Pinned, but /.test(copy);

/**
 * Returns verbatim copies of the messages in `ranges` whose group starts before `firstKeptNumber`, by the group's first
 * message number. After a switch to a smaller model they may exceed `availableTokens`; a message that does not fit
 * becomes a pointer.
 */
export function formatCopiesByGroup(
  state: BranchState,
  ranges: readonly Range[],
  firstKeptNumber: number,
  availableTokens = Infinity,
): Map<number, string[]> {
  const formatCopy = ({ messageNumber, stored, original }: MessageNode): string => {
    const text = stored.role === "user" ? formatMessage(original) : escapeMarkers(formatMessage(original));
    const tokens = estimateTextTokens(text);
    if (tokens > availableTokens) {
      const recallCall = formatRecallCall({ from: messageNumber, to: messageNumber });
      return `[${messageNumber}] Pinned, but ${OMISSION_REASON}: ${recallCall}`;
    }
    availableTokens -= tokens;
    return labelText(
      `[${messageNumber}] Pinned ${stored.role === "toolResult" ? "output" : `${stored.role} message`}`,
      text,
    );
  };
  const copiesByGroup = new Map<number, string[]>();
  for (const group of ranges.flatMap((range) => state.log.getGroupsInRange(range))) {
    const nodes = group.nodes.filter((node) => node.original);
    if (group.from < firstKeptNumber && nodes.length)
      copiesByGroup.getOrInsertComputed(group.from, () => nodes.map(formatCopy));
  }
  return copiesByGroup;
}

export const formatPinnedCopies = (...args: Parameters<typeof formatCopiesByGroup>): string[] =>
  [...formatCopiesByGroup(...args).values()].flat();
