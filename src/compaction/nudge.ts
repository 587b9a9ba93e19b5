// Formats the nudge, and the result of an index request.
import { COMPACT_TOOL, RECALL_TOOL } from "../session/format/constants.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { NudgeDetails } from "../session/types.ts";
import { formatRange, type Range } from "../util/range.ts";
import { formatSingleLine, formatTokens } from "../util/text.ts";
import { findMergeCandidate, formatGroupList, formatIndex, MAX_INDEX_CHARS } from "./context-index.ts";
import { createFoldAllRequest, planCompaction } from "./planner.ts";

export const NO_SAVINGS_MESSAGE = "There is nothing to gain from compacting now.";

const OPENING_BY_CAUSE: Record<NudgeDetails["cause"], string> = {
  nudge: `[pi-pleat] Routine housekeeping: call ${COMPACT_TOOL} now, then go on with the task without mentioning it.`,
  idle: `[pi-pleat] Routine housekeeping while the user is away: call ${COMPACT_TOOL} once. Write no reply and call no other tool.`,
  command: `[pi-pleat] The user asks you to compact the context: call ${COMPACT_TOOL} now.`,
};

const INSTRUCTIONS =
  "A fold keeps what you and the user wrote, and a line for each call. It removes thinking, file contents and long outputs. " +
  'For a finding that only those hold, add "collapse":[{"range","note"}] on one or more units: the unindented ranges below that have no *. ' +
  'Add "keep" for ranges that you still need exactly, and "note" for the current plan.';

/** Returns the tokens that a fold of the whole old part would save, or 0 if the planner rejects it. */
export function estimateFoldSaving(snapshot: Snapshot): number {
  const result = planCompaction(snapshot, createFoldAllRequest(snapshot), { cause: "auto" }, true);
  return result.ok ? result.change.tokensBefore - result.change.tokensAfter : 0;
}

function formatIndexWithInstructions(snapshot: Snapshot, savedTokens: number, maxChars: number): string {
  const { state, lastOldNumber, tokens } = snapshot;
  const oldRange = formatRange({ from: state.log.firstLiveNumber, to: lastOldNumber });
  const oldTokens = snapshot.sumGroupTokens(snapshot.groups.filter((group) => snapshot.isOld(group)));
  const mergeCandidate = findMergeCandidate(snapshot);
  const header = [
    `Context is ${formatTokens(tokens)} tokens. Messages ${oldRange} (${formatTokens(oldTokens)}) are old enough to compact; ` +
      `${RECALL_TOOL} keeps every original.`,
    `Ready call, saves ${formatTokens(savedTokens)}: {"action":"compact","fold":["${oldRange}"]}`,
    INSTRUCTIONS,
    mergeCandidate &&
      `Old notes take ${formatTokens(mergeCandidate.tokens)}: merge them with one collapse of ${formatRange(mergeCandidate)}.`,
  ]
    .filter(Boolean)
    .join("\n");
  return `${header}\n${formatIndex(snapshot, maxChars - header.length - 1)}`;
}

/** The limit is lower on a small window, so that the nudge itself does not cause an overflow. */
const computeMaxNudgeChars = (snapshot: Snapshot): number =>
  Math.min(MAX_INDEX_CHARS, Math.max(3000, snapshot.config.compaction.keepRecentTokens));

export function formatNudge(
  snapshot: Snapshot,
  { cause, savedTokens, underPressure }: NudgeDetails,
  userInstructions = "",
): string {
  const header = [
    OPENING_BY_CAUSE[cause],
    userInstructions && `What the user wants kept: ${formatSingleLine(userInstructions, 2000)}`,
    underPressure && "The window is nearly full, so this cannot wait.",
  ]
    .filter(Boolean)
    .join("\n");
  const availableChars = computeMaxNudgeChars(snapshot) - Math.min(header.length, 300) - 1;
  return `${header}\n${formatIndexWithInstructions(snapshot, savedTokens, availableChars)}`;
}

/** Formats the tool result for `action: "index"`. */
export function formatIndexResult(snapshot: Snapshot, range?: Range): string {
  const sizeText = `Context is ${formatTokens(snapshot.tokens)} tokens.`;
  if (!range) {
    const savedTokens = estimateFoldSaving(snapshot);
    if (savedTokens) return formatIndexWithInstructions(snapshot, savedTokens, MAX_INDEX_CHARS);
    return `${sizeText} ${NO_SAVINGS_MESSAGE}\n${formatIndex(snapshot, MAX_INDEX_CHARS - 100)}`.trim();
  }
  const { text, remainingRange } = formatGroupList(snapshot, range, MAX_INDEX_CHARS - 200);
  const lastNumber = snapshot.state.log.nodes.length;
  const listing = text || `Nothing of ${formatRange(range)} is in the context. The last message is ${lastNumber}.`;
  return `${sizeText} Groups marked * stay.\n${listing}${remainingRange ? `\nMore: range "${formatRange(remainingRange)}".` : ""}`;
}
