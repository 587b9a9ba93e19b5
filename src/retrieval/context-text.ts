// Tests whether a passage is already in the context, in its own message or quoted by history or a retrieval.
import { isMostlyKnown } from "../search/engine/repeats.ts";
import { escapeMarkers } from "../session/markers.ts";
import type { MessageGroup } from "../session/message-group.ts";
import { formatMessage } from "../session/message.ts";

/** A passage starts or ends within a line only if the line is at least this long. */
const LONG_LINE_CHARS = 180;
/** History puts a label before a remark or a short result. */
const LABELED_LINE_PATTERN = /^(?:\[|said: |- )/;

export function createContextTest(contextGroups: readonly MessageGroup[]): (passage: string) => boolean {
  const lines = contextGroups
    .flatMap(({ nodes }) => nodes.flatMap(({ expected }) => formatMessage(expected).split("\n")))
    .map((line) => line.trim());
  const wholeLines = new Set(lines);
  // A search of all the text for each line would take longer than the ranking.
  const containingText = lines
    .filter((line) => line.length >= LONG_LINE_CHARS || LABELED_LINE_PATTERN.test(line))
    .join("\n");
  const containsText = (text: string): boolean =>
    isMostlyKnown(
      text,
      (line) =>
        wholeLines.has(line) || ((text.startsWith(line) || text.endsWith(line)) && containingText.includes(line)),
    );
  return (passage) => new Set([passage.trim(), escapeMarkers(passage).trim()]).values().some(containsText);
}
