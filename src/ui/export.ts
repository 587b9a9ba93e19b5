// Exports the session's notes, journal, pins and compactions as Markdown, without secrets.
import { formatPinnedCopies } from "../compaction/pins.ts";
import { formatChangeCounts, formatRequester, formatSizeChange } from "../compaction/text.ts";
import type { BranchState } from "../session/branch-state.ts";
import { formatJournalNote } from "../session/format/text-v1.ts";
import { createRedactor } from "../session/redaction.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import { formatRange } from "../util/range.ts";
import { findSecretSpans } from "../util/secrets.ts";
import { fenceText, stripControlCharacters } from "../util/text.ts";

const formatSection = (title: string, parts: readonly string[]): string =>
  [`## ${title}`, ...(parts.length ? parts : ["None."])].join("\n\n");

export function formatExport(state: BranchState, settings: object): string {
  const redactText = createRedactor(state.log.groups, { findSpans: findSecretSpans });
  /** Redacts `text` and fences it, so that its Markdown and HTML are not rendered. */
  const formatCodeBlock = (text: string): string => fenceText(redactText(stripControlCharacters(text)));
  const { compactions, changes, pins, rules, replacementMap, checkpoint } = state.compaction;
  const journalEntries = [...state.journal.entries.values()];
  const journalNotes = new Set(journalEntries.map(formatJournalNote));
  const noteSections = compactions
    .flatMap(({ replacements = [] }) => replacements.filter(({ note }) => note && !journalNotes.has(note)))
    .map(
      (replacement) =>
        `### Messages ${formatRange(getNoteRange(replacement))}\n\n${formatCodeBlock([replacement.note, replacement.record].filter(Boolean).join("\n\n"))}`,
    );
  const journalSections = journalEntries
    .toSorted((a, b) => a.from - b.from)
    .map((entry) => {
      const lines = [
        formatJournalNote(entry),
        `Index: ${entry.indexLine}`,
        entry.tags.length && `Tags: ${entry.tags.join(", ")}`,
      ].filter(Boolean);
      return `### Messages ${formatRange(entry)}${entry.author === "record" ? " (record only)" : ""}\n\n${formatCodeBlock(lines.join("\n"))}`;
    });
  const changeLines = changes
    .filter(({ kind }) => kind === "compaction" || kind === "undo")
    .map((change) => {
      const description =
        change.kind === "undo" ? "undo" : `${change.isRedo ? "redo of " : ""}${formatChangeCounts(change)}`;
      return `After message ${change.lastMessageNumber}: ${formatSizeChange(change)} tokens, ${description}. ${formatRequester(change)}`;
    });
  const sections = [
    "# pi-pleat export",
    formatSection("Notes", [
      ...(replacementMap.sessionNote ? [`### Session note\n\n${formatCodeBlock(replacementMap.sessionNote)}`] : []),
      ...noteSections,
    ]),
    formatSection("Journal", journalSections),
    formatSection(
      "Pins",
      [...rules.map((rule) => `Rule: ${rule}`), ...formatPinnedCopies(state, pins, Infinity)].map(formatCodeBlock),
    ),
    formatSection("Compactions", [
      ...(changeLines.length ? [formatCodeBlock(changeLines.join("\n"))] : []),
      ...(checkpoint ? [`### Checkpoint\n\n${formatCodeBlock(checkpoint.text)}`] : []),
    ]),
    formatSection("Settings", [formatCodeBlock(JSON.stringify(settings, null, 2))]),
  ];
  return `${sections.join("\n\n")}\n`;
}
