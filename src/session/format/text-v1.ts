// Text that version 1 stored and that is later searched for or compared. Its output must never change.
import { labelText } from "../../util/text.ts";
import type { JournalEntry, Replacement } from "../types.ts";

export const formatReplacement = ({ heading, record, note }: Replacement): string =>
  [heading, record, note && labelText("Note", note)].filter(Boolean).join("\n");

/** Returns a journal entry as the note on its turn. */
export function formatJournalNote(entry: JournalEntry): string {
  const itemsByLabel = {
    Decided: entry.decisions,
    Open: entry.openItems,
    Closed: entry.closedItems,
    Rule: entry.rules,
    "Rule withdrawn": entry.withdrawnRules,
  };
  const lines = Object.entries(itemsByLabel).flatMap(([label, items]) => items.map((item) => `${label}: ${item}`));
  return [entry.result, ...lines].join("\n");
}
