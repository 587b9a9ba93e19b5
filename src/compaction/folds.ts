// Selects what a fold replaces, and attaches journal entries as notes.
import { formatJournalNote } from "../session/format/text-v1.ts";
import type { MessageGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { JournalEntry } from "../session/types.ts";
import { splitIntoRuns } from "../util/collections.ts";
import type { ReplacementDraft } from "./history/segments.ts";
import { getContentGroups } from "./validation.ts";

/** Maps each group of a turn to the turn's journal entry, if `groups` include the turn's end. */
function findJournalEntries(snapshot: Snapshot, groups: readonly MessageGroup[]): Map<MessageGroup, JournalEntry> {
  const entriesByGroup = new Map<MessageGroup, JournalEntry>();
  const foldedGroups = new Set(groups);
  for (const entry of snapshot.state.journal.entries.values()) {
    if (entry.author !== "model" || entry.to < (groups[0]?.from ?? Infinity)) continue;
    const turnGroups = getContentGroups(snapshot, entry);
    if (!foldedGroups.has(turnGroups.at(-1)!)) continue;
    for (const group of turnGroups) entriesByGroup.set(group, entry);
  }
  return entriesByGroup;
}

export function buildFoldDrafts(snapshot: Snapshot, groups: readonly MessageGroup[]): ReplacementDraft[] {
  const compactableGroups = groups.filter((group) => snapshot.isCompactable(group));
  const entriesByGroup = findJournalEntries(snapshot, compactableGroups);
  return splitIntoRuns(compactableGroups, (a, b) => entriesByGroup.get(a) === entriesByGroup.get(b)).map((run) => {
    const entry = entriesByGroup.get(run[0]!);
    return { groups: run, note: entry && formatJournalNote(entry) };
  });
}
