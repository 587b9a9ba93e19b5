// Turns a whole turn into history items: its user message, its work and its notes.
import { fitToBudget, type HistoryItem } from "../compaction/history/budget.ts";
import { cutMiddle } from "../compaction/history/cut.ts";
import {
  createHistoryContext,
  createWorkItems,
  formatItems,
  type HistoryContext,
} from "../compaction/history/items.ts";
import type { BranchState } from "../session/branch-state.ts";
import { formatJournalNote } from "../session/format/text-v1.ts";
import { escapeMarkers } from "../session/markers.ts";
import type { MessageGroup } from "../session/message-group.ts";
import { getMessageText } from "../session/message.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import { CHARS_PER_TOKEN, estimateTextTokens } from "../session/tokens.ts";
import type { Turn } from "../session/turns.ts";
import { splitIntoRuns } from "../util/collections.ts";
import { formatRange } from "../util/range.ts";
import { redactSecrets } from "../util/secrets.ts";
import { formatSingleLine, labelText, sliceText, truncateText } from "../util/text.ts";

const CUT_NOTE_CHARS = 300;
const CUT_MESSAGE_CHARS = 700;

export const getUserText = ({ userGroup }: Turn): string => getMessageText(userGroup?.nodes[0].original);

/** Returns the user's message, with its middle cut if it has more than `maxChars`. */
export const formatUserMessage = (turn: Turn, maxChars = Infinity): string =>
  labelText(`[${turn.from}] User`, cutMiddle(getUserText(turn), maxChars, turn.from));

/** Returns the item of a `!` command, a branch summary or another extension's message. */
function createOtherItem(group: MessageGroup): HistoryItem {
  const { from, to } = group;
  const { original } = group.nodes[0];
  if (original?.role === "bashExecution") {
    const command = escapeMarkers(formatSingleLine(redactSecrets(sliceText(original.command, 0, 2000)), 200));
    return {
      from,
      to,
      text: `[${from}] The user ran: ${command} (exit ${original.exitCode ?? "none"})`,
      reductions: [["essential calls", ""]],
    };
  }
  const label =
    original?.role === "custom"
      ? `[${from}] Extension message (${escapeMarkers(formatSingleLine(original.customType, 40))})`
      : `[${from}] Summary`;
  const text = escapeMarkers(getMessageText(original));
  const cutText = labelText(label, cutMiddle(text, CUT_MESSAGE_CHARS, from));
  const cutStage = original?.role === "custom" ? "reads" : "reply middles";
  return {
    from,
    to,
    text: text && labelText(label, text),
    reductions: [
      [cutStage, cutText],
      ["replies", ""],
    ],
  };
}

/** Returns the items of `groups`, apart from user messages. */
export const createGroupItems = (context: HistoryContext, groups: readonly MessageGroup[]): HistoryItem[] =>
  splitIntoRuns(groups, (a, b) => a.kind === "assistant" && b.kind === "assistant").flatMap((run) => {
    const { kind } = run[0]!;
    return kind === "assistant" ? createWorkItems(context, run) : kind === "user" ? [] : [createOtherItem(run[0]!)];
  });

/** Returns the items of the notes that the model wrote when it compacted `turn`, and of its journal entry. */
export function createNoteItems({ notes, journalEntry, to }: Turn): HistoryItem[] {
  const createItem = (label: string, text: string, shortText: string): HistoryItem => ({
    from: to,
    to,
    text: labelText(label, escapeMarkers(text)),
    reductions: [
      ["note middles", labelText(label, escapeMarkers(shortText))],
      ["notes", ""],
    ],
  });
  const entry = journalEntry?.author === "model" ? journalEntry : undefined;
  const items = notes
    .filter(({ note }) => note !== (entry && formatJournalNote(entry)))
    .map((replacement) =>
      createItem(
        `[${formatRange(getNoteRange(replacement))}] Note`,
        replacement.note!,
        truncateText(replacement.note!, CUT_NOTE_CHARS),
      ),
    );
  if (!entry) return items;
  // Rules and open items have their own sections, which omit those that have ended.
  const text = formatJournalNote({ ...entry, openItems: [], closedItems: [], rules: [], withdrawnRules: [] });
  return [...items, createItem(`[${formatRange(entry)}] Journal`, text, entry.indexLine)];
}

/** Returns the history of one turn in about `maxChars`, of which the user's message takes at most half. */
export function formatTurnHistory(state: BranchState, turn: Turn, maxChars: number): string {
  const context = createHistoryContext(state.log, turn.groups, Infinity);
  const userLine = turn.userGroup ? formatUserMessage(turn, maxChars / 2) : "";
  const items = [...createGroupItems(context, turn.groups), ...createNoteItems(turn)];
  fitToBudget(items, { maxTokens: (maxChars - userLine.length) / CHARS_PER_TOKEN }, () =>
    estimateTextTokens(formatItems(items)),
  );
  return `${userLine}\n${formatItems(items)}`.trim();
}
