// The prompts and notices that request journal entries.
import { fenceText } from "../util/text.ts";

const formatEntryTemplate = (maxWords: number, attribute = ""): string => `<journal${attribute}>
Result: what the turn achieved or found
Decision: a choice and its reason
Open: something still to do
Closed: an earlier open item, in its words
Rule: a lasting rule that the user gave, in their words
Withdrawn: an earlier rule that the user ended, in its words
Index: the turn in under 12 words
Tags: a few, separated by commas
</journal>
Result, Index and Tags are required. Give each other label one line per item, or leave it out. List no files. At most ${maxWords} words.`;

export const formatInlinePrompt = (maxWords: number): string =>
  `End your last reply of every turn with a journal entry, outside any code block. It is moved from the reply to the journal, so earlier replies show none.\n${formatEntryTemplate(maxWords)}`;

export const formatJournalOnNotice = (maxWords: number): string =>
  `[pi-pleat] The user has turned the journal on. ${formatInlinePrompt(maxWords)}`;
export const JOURNAL_OFF_NOTICE =
  "[pi-pleat] The user has turned inline journal entries off. Write none, whatever the instructions above say.";

export const formatEntryRequest = (maxWords: number): string =>
  `[pi-pleat] Write the journal entry for the turn that began with the user's last message. Call no tool, and write nothing else.\n${formatEntryTemplate(maxWords)}`;

export const formatBatchPrompt = (
  turns: readonly { messageNumber: number; text: string }[],
  maxWords: number,
): string =>
  `${turns.map(({ messageNumber, text }) => `Turn ${messageNumber}:\n${fenceText(text)}`).join("\n\n")}\n\n` +
  `Write a journal entry for each turn above, with its number, and nothing else.\n${formatEntryTemplate(maxWords, ' turn="N"')}`;
