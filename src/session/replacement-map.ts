import type { Range } from "../util/range.ts";
import { formatReplacement } from "./format/text-v1.ts";
import type { Change, Replacement } from "./types.ts";

/** The combined result of the active compactions, keyed by message number. */
export interface ReplacementMap {
  replacements: Map<number, Replacement>;
  pointers: Map<number, string>;
  sessionNote?: string;
}

export type Compaction = Pick<Change, "replacements" | "agedReplacements" | "pointers" | "sessionNote">;

export const getReplacements = ({ agedReplacements = [], replacements = [] }: Compaction): Replacement[] => [
  ...agedReplacements,
  ...replacements,
];

/** Mutates `replacementMap`. A later replacement overrides an earlier one for the same messages, so notes can merge. */
export function applyCompaction(
  replacementMap: ReplacementMap,
  compaction: Compaction,
  lastMessageNumber: number,
): ReplacementMap {
  for (const replacement of getReplacements(compaction)) {
    for (const span of replacement.spans) {
      for (let messageNumber = span.from; messageNumber <= Math.min(span.to, lastMessageNumber); messageNumber++)
        replacementMap.replacements.set(messageNumber, replacement);
    }
  }
  for (const { messageNumber, text } of compaction.pointers ?? []) replacementMap.pointers.set(messageNumber, text);
  replacementMap.sessionNote = compaction.sessionNote ?? replacementMap.sessionNote;
  return replacementMap;
}

export function buildReplacementMap(compactions: readonly Compaction[], lastMessageNumber: number): ReplacementMap {
  const replacementMap: ReplacementMap = { replacements: new Map(), pointers: new Map() };
  for (const compaction of compactions) applyCompaction(replacementMap, compaction, lastMessageNumber);
  return replacementMap;
}

/** Returns the messages that the note of `replacement` covers. A note can span several turns. */
export const getNoteRange = ({ from, to, noteFrom = from }: Replacement): Range => ({ from: noteFrom, to });

/** True if `text` contains the text of `replacement`, which is empty if only a closing reply remains. */
export const containsReplacement = (text: string, replacement: Replacement): boolean =>
  !!replacement.heading && text.includes(formatReplacement(replacement));
