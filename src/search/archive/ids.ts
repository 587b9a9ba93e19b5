// IDs of messages outside the current branch: a session's key, and numbers that count the messages of its file.
import { formatRange, parseRange, type Range } from "../../util/range.ts";

export interface ArchiveRange extends Range {
  sessionKey: string;
}

export const SESSION_KEY_CHARS = 7;
const ID_PATTERN = /^#?(s[\da-f]{7}) ?: ?(.+?)(?: ?- ?\1:(.+))?$/i;

export const formatArchiveId = ({ sessionKey, ...range }: ArchiveRange): string =>
  `${sessionKey}:${formatRange(range)}`;

export function parseArchiveId(text: string): ArchiveRange | undefined {
  const [, sessionKey, rangeText, endText] = (text.length <= 80 && ID_PATTERN.exec(text.trim())) || [];
  const range = rangeText && parseRange(endText ? `${rangeText}-${endText}` : rangeText);
  return range ? { sessionKey: sessionKey!.toLowerCase(), ...range } : undefined;
}
