import { formatGroupList, formatIndex, MAX_INDEX_CHARS } from "../../compaction/context-index.ts";
import { getOldContentGroups } from "../../compaction/validation.ts";
import type { Snapshot } from "../../session/snapshot.ts";
import { formatRange, getSpan, mergeRanges } from "../../util/range.ts";
import { formatTokens } from "../../util/text.ts";
import { type Command, parseRangeArgument } from "./command.ts";
import { getUnitCompletions } from "./edits.ts";

/** Reserves 200 characters for the header and the continuation hint. */
const MAX_LIST_CHARS = MAX_INDEX_CHARS - 200;

function describeMissingUnits(snapshot: Snapshot): string {
  const { log, compaction } = snapshot.state;
  // History is small, so after a fold it may lie within the recent part.
  const isCompacted = compaction.compactions.some(
    ({ lastMessageNumber }) => lastMessageNumber > (log.summary?.messageNumber ?? 0),
  );
  if (!isCompacted && !getOldContentGroups(snapshot).some(({ kind }) => kind === "assistant"))
    return "Nothing is old enough to compact.";
  const reason = isCompacted
    ? "The old part is already compacted, and has no further unit."
    : "The old part has no unit: it is protected, in the working set or small.";
  return `${reason} /pleat index ${formatRange({ from: log.firstLiveNumber, to: log.nodes.length })} lists the context.`;
}

/** The model's listing has shorter words for these terms. */
const rewordListing = (text: string): string =>
  text
    .replace(/^( {2}\S+ {2}\S+ {2}\d+ small) rows:/gm, "$1 message groups:")
    .replace(/\(in use(?=(, recent)?\)$)/gm, "(working set");

export const indexCommand: Command = {
  usage: "[range]",
  description: "List the units, or the message groups of a range",
  getCompletions: getUnitCompletions,
  run(text, ctx, { reader }) {
    const snapshot = reader.getSnapshot(ctx);
    const sizeText = `Context is ${formatTokens(snapshot.tokens)} tokens.`;
    if (!text) {
      const indexText = formatIndex(snapshot, MAX_LIST_CHARS);
      return indexText
        ? `${sizeText} Lines marked * stay, and so does the recent part, from ${snapshot.lastOldNumber + 1}.\n${indexText}`
        : `${sizeText} ${describeMissingUnits(snapshot)}`;
    }
    const range = getSpan(mergeRanges(parseRangeArgument(text, "index <range>")));
    const page = formatGroupList(snapshot, range, MAX_LIST_CHARS);
    if (!page.text)
      throw new Error(`Nothing of ${text} is in the context. The last message is ${snapshot.state.log.nodes.length}.`);
    return `${sizeText} Lines marked * stay.\n${rewordListing(page.text)}${page.remainingRange ? `\nMore: /pleat index ${formatRange(page.remainingRange)}` : ""}`;
  },
};
