// Plans the user's edit of a note. Unlike a compaction, it may make the context larger.
import type { Snapshot } from "../session/snapshot.ts";
import type { Change, Replacement } from "../session/types.ts";
import { buildChange, buildLayout, previewReplacementMap } from "./layout.ts";

/** Sets the note of `replacement` to `text`, or the session note if `replacement` is undefined. */
export function planNoteEdit(snapshot: Snapshot, replacement: Replacement | undefined, text: string): Change {
  const replacementMap = previewReplacementMap(snapshot, replacement ? {} : { sessionNote: text });
  const editedReplacement = replacement && { ...replacement, note: text };
  for (const [messageNumber, current] of replacementMap.replacements) {
    if (editedReplacement && current === replacement) replacementMap.replacements.set(messageNumber, editedReplacement);
  }
  const { draft } = buildLayout(snapshot, replacementMap, snapshot.state.compaction.pins, false);
  const noteFields = replacement ? { editedNote: { messageNumber: replacement.to, text } } : { sessionNote: text };
  return buildChange(snapshot, draft, { kind: "note", cause: "user", ...noteFields });
}
