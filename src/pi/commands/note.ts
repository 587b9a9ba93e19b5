import { planNoteEdit } from "../../compaction/note-edit.ts";
import { formatSizeChange } from "../../compaction/text.ts";
import { getNoteRange } from "../../session/replacement-map.ts";
import type { Snapshot } from "../../session/snapshot.ts";
import type { Replacement } from "../../session/types.ts";
import { INPUT_LIMITS } from "../../util/argument-parser.ts";
import { formatRange, overlapsAnyRange } from "../../util/range.ts";
import { formatSingleLine, stripControlCharacters } from "../../util/text.ts";
import { type Command, parseQuotedText, parseRangeArgument, splitRangeAndText } from "./command.ts";

const SESSION_KEYWORD = "session";
const USAGE = `<range | ${SESSION_KEYWORD}> [text]`;

/** Returns the replacements that are in the context. One whose text another extension overwrote is no longer ours. */
const listLiveReplacements = ({ state }: Snapshot): Replacement[] =>
  [...new Set(state.compaction.replacementMap.replacements.values())].filter(
    (replacement) =>
      replacement.to >= state.log.firstLiveNumber && !state.edits.overwrittenReplacements.has(replacement),
  );

/** Returns the collapse that `target` names, or undefined for the session note. Throws if there is no such note. */
function findCollapse(snapshot: Snapshot, target: string): Replacement | undefined {
  if (target.toLowerCase() === SESSION_KEYWORD) {
    if (snapshot.state.compaction.compactions.length) return undefined;
    throw new Error('There is no session note before the first compaction. /pleat pin "rule" adds a standing rule.');
  }
  const ranges = parseRangeArgument(target, `note ${USAGE}`);
  const collapses = listLiveReplacements(snapshot).filter(
    (replacement) => replacement.note && overlapsAnyRange(ranges, getNoteRange(replacement)),
  );
  if (collapses.length === 1) return collapses[0];
  throw new Error(
    collapses.length
      ? `${target} has several notes: ${collapses.map(getNoteRange).map(formatRange).join(", ")}. Name one.`
      : `${target} has no note. /pleat collapse ${target} <note> writes one.`,
  );
}

export const noteCommand: Command = {
  usage: USAGE,
  description: "Edit a note, or the session note",
  changesContext: true,
  getCompletions: (_prefix, ctx, { reader }) => [
    { value: SESSION_KEYWORD, description: "The session note" },
    ...listLiveReplacements(reader.getSnapshot(ctx)).flatMap(({ note, ...range }) =>
      note ? [{ value: formatRange(range), description: formatSingleLine(note, 80) }] : [],
    ),
  ],
  async run(argumentText, ctx, { reader, writer }) {
    const { range: target, text } = splitRangeAndText(argumentText);
    if (!target || (!text && !ctx.hasUI)) throw new Error(`Name a note and write its text: /pleat note ${USAGE}.`);
    const snapshot = reader.getSnapshot(ctx);
    const collapse = findCollapse(snapshot, target);
    const name = collapse ? `the note on ${formatRange(getNoteRange(collapse))}` : "the session note";
    const currentNote = stripControlCharacters(
      collapse?.note ?? snapshot.state.compaction.replacementMap.sessionNote ?? "",
    );
    const input = text ? (parseQuotedText(text) ?? text) : await ctx.ui.editor(`Edit ${name}`, currentNote);
    const note = input?.trim().toWellFormed();
    if (note === undefined || note === currentNote) return "The note is unchanged.";
    if (collapse && !note) throw new Error("The note on a range cannot be blank.");
    if (note.length > INPUT_LIMITS.noteChars)
      throw new Error(`The note has ${note.length} characters, and the limit is ${INPUT_LIMITS.noteChars}.`);
    // The session can change while the editor is open.
    const currentSnapshot = reader.getSnapshot(ctx);
    if (findCollapse(currentSnapshot, target) !== collapse || !ctx.isIdle())
      throw new Error("The session has changed, so the note was not saved.");
    const change = planNoteEdit(currentSnapshot, collapse, note);
    writer.storeRecord(change);
    return `${note ? "Saved" : "Removed"} ${name} (${formatSizeChange(change)} tokens).`;
  },
};
