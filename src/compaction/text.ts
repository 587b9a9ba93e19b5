// The text that a compaction leaves in the context.
import type { CallSummary } from "../session/calls/call-summary.ts";
import { formatCallLabel, formatOutcome } from "../session/calls/call-text.ts";
import { RECALL_TOOL } from "../session/format/constants.ts";
import type { Change } from "../session/types.ts";
import { formatRange, type Range } from "../util/range.ts";
import { formatCount, formatSingleLine, formatTokens, labelText } from "../util/text.ts";

export const formatRecallCall = (range: Range): string => `${RECALL_TOOL}({ids:["${formatRange(range)}"]})`;

/** `noteFrom` is the first message number that the note covers, if that is before `range`. */
export const formatReplacementHeading = (range: Range, noteFrom?: number): string =>
  `[History, compacted${noteFrom ? `, with a note on ${formatRange({ from: noteFrom, to: range.to })}` : ""}. Originals: ${formatRecallCall(range)}]`;

export const formatPointer = (summary: CallSummary, tokens: number): string =>
  `[Trimmed: ${formatCallLabel(summary, 80)}, ${formatTokens(tokens)} tokens, ${formatOutcome(summary)}. ${formatRecallCall({ from: summary.messageNumber, to: summary.messageNumber })}]`;

export const formatImagePointer = (imageCount: number, messageNumber: number): string =>
  `[Trimmed: ${formatCount(imageCount, "image")}. ${formatRecallCall({ from: messageNumber, to: messageNumber })}]`;

/** Stands for the `charCount` characters from `offset` on, in a result that was too large for the window. */
export const formatRestPointer = (charCount: number, messageNumber: number, offset: number): string =>
  `[Cut: ${charCount} characters that do not fit the window. ${RECALL_TOOL}({ids:["${messageNumber}"],offset:${offset}})]`;

export const formatSessionNote = (note: string): string => labelText("[History] Your session note", note);

export const ANCHOR_RESULT_PREFIX = "[Not this call's output.]";
export const SIBLING_RESULT_STUB = "[Compacted: see the history beside this result.]";
export const APPENDED_TEXT_PREFIX = "[Added by pi-pleat, not part of the message above.]";
export const OBSOLETE_NUDGE_STUB = "[pi-pleat: housekeeping, now done.]";
export const OBSOLETE_CALL_STUB = "I compacted the context.";

export function formatChangeCounts({
  replacements = [],
  pointers = [],
}: Pick<Change, "replacements" | "pointers">): string {
  const noteCount = replacements.filter((replacement) => replacement.note).length;
  const countsByNoun = { note: noteCount, fold: replacements.length - noteCount, pointer: pointers.length };
  return Object.entries(countsByNoun)
    .flatMap(([noun, count]) => (count ? [formatCount(count, noun)] : []))
    .join(", ");
}

export const formatSizeChange = ({ tokensBefore, tokensAfter }: Pick<Change, "tokensBefore" | "tokensAfter">): string =>
  `${formatTokens(tokensBefore)} → ${formatTokens(tokensAfter)}`;

const REQUESTER_BY_CAUSE: Record<Change["cause"], string> = {
  nudge: "a nudge",
  idle: "the idle timer",
  command: "the user's command",
  user: "the user's command",
  agent: "the agent",
  auto: "pi-pleat",
  refusal: "pi-pleat",
};

export const formatRequester = ({ cause, reason }: Pick<Change, "cause" | "reason">): string =>
  `Asked for by ${REQUESTER_BY_CAUSE[cause]}${reason ? `: ${formatSingleLine(reason, 200)}` : "."}`;

export const formatCompactionResult = (change: Change): string =>
  `Compacted ${formatSizeChange(change)} tokens, saving ${formatTokens(change.tokensBefore - change.tokensAfter)} ` +
  `(${formatChangeCounts(change)}). ${formatRequester(change)}`;

/** Formats the notice that replaces the `compact_in_place` call. `replyText` is the text that came with the call. */
export function formatConfirmation(change: Change, replyText = ""): string {
  const outcome =
    change.cause === "auto"
      ? `Old messages were folded automatically (${formatSizeChange(change)} tokens); ${RECALL_TOOL} has the originals.`
      : `Your compaction is done, and its call has left the context. ${formatCompactionResult(change)}`;
  return [`[pi-pleat] ${outcome} Go on with the task.`, replyText && labelText("You said with it", replyText)]
    .filter(Boolean)
    .join("\n");
}

export const formatRuleNotice = (rule: string): string =>
  labelText("[pi-pleat] The user has pinned a standing rule for this session", rule);
export const formatRuleWithdrawal = (rule: string): string =>
  labelText("[pi-pleat] The user has withdrawn this standing rule", rule);
export const formatPinCopyNotice = (copies: readonly string[]): string =>
  ["[pi-pleat] The user has pinned earlier messages. These are quoted copies, not a new request.", ...copies].join(
    "\n",
  );
