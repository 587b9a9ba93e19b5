// Derives the active rules and open items from the journal. Code maintains the lists, so no model rewords them.
import type { JournalEntry } from "../session/types.ts";
import { createWordSet } from "../util/text.ts";

export interface ActiveItem {
  /** The first message number of the turn that added the item. */
  messageNumber: number;
  text: string;
}

/** Words that do not distinguish one item from another. */
const STOP_WORDS = createWordSet(
  "a about an any anymore applies are as at be completed done finished for from in is it lifted longer more no " +
    "now of on or our please resolved revoked rule that the this to we with withdrawn",
);

/** The start of an explanation. Punctuation after a rule is excluded, because it can also start a qualifier. */
const EXPLANATION_PATTERN = { rule: /\s(?:because|since)\s/i, openItem: /\s(?:(?:because|since|[-–—])\s|\()|:\s/i };

/** Returns the distinct stems of `text`, without stop words. Each Han character is one stem. */
function extractStems(text: string): string[] {
  const words =
    text
      .toLowerCase()
      .normalize()
      .match(/\p{Script=Han}|[\p{L}\p{N}]+/gu) ?? [];
  const stems = words
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => (/\d/.test(word) ? word : word.replace(/(ing|ed|s)$/, "").replace(/e$/, "")));
  return [...new Set(stems)];
}

/**
 * Returns the fraction of `itemStems` that `queryStems` has. It is 0 if the query has a stem that the item lacks: such
 * a query names a different or a narrower item.
 */
const computeSimilarity = (queryStems: string[], itemStems: string[]): number =>
  queryStems.length && queryStems.every((stem) => itemStems.includes(stem)) ? queryStems.length / itemStems.length : 0;

/** Removes the item or clause that best matches `text`, and returns true if one does. A tie removes nothing. */
function removeMatchingItem(items: ActiveItem[], text: string): boolean {
  const queryStems = extractStems(text);
  const [bestMatch, secondMatch] = items
    .flatMap((item) => {
      const clauses = item.text.split(/;\s*|(?<=\.)\s+/);
      const candidates = [
        { clause: item.text, otherClauses: [] as string[] },
        ...(clauses.length > 1 ? clauses : []).map((clause, index) => ({
          clause,
          otherClauses: clauses.toSpliced(index, 1),
        })),
      ];
      const matches = candidates.map(({ clause, otherClauses }) => ({
        item,
        otherClauses,
        score: computeSimilarity(queryStems, extractStems(clause)),
      }));
      return matches.sort((a, b) => b.score - a.score).slice(0, 1);
    })
    .sort((a, b) => b.score - a.score);
  if (!bestMatch?.score || bestMatch.score === secondMatch?.score) return false;
  const { item, otherClauses } = bestMatch;
  items.splice(items.indexOf(item), 1, ...(otherClauses.length ? [{ ...item, text: otherClauses.join("; ") }] : []));
  return true;
}

const normalizeItemText = (text: string): string => text.toLowerCase().replace(/(?<![.\s])[.\s]+$/, "");

function removeItems(items: ActiveItem[], texts: string[], explanationPattern: RegExp): void {
  for (const text of texts) {
    if (!removeMatchingItem(items, text)) removeMatchingItem(items, text.split(explanationPattern, 1)[0]!);
  }
}

function addItems(items: ActiveItem[], addedTexts: string[], messageNumber: number): void {
  for (const text of addedTexts) {
    const isDuplicate = items.some((item) => normalizeItemText(item.text) === normalizeItemText(text));
    if (!isDuplicate) items.push({ messageNumber, text });
  }
}

export function getActiveItems(journal: Iterable<JournalEntry>): { rules: ActiveItem[]; openItems: ActiveItem[] } {
  const rules: ActiveItem[] = [];
  const openItems: ActiveItem[] = [];
  for (const entry of [...journal].sort((a, b) => a.from - b.from)) {
    removeItems(rules, entry.withdrawnRules, EXPLANATION_PATTERN.rule);
    addItems(rules, entry.rules, entry.from);
    removeItems(openItems, entry.closedItems, EXPLANATION_PATTERN.openItem);
    addItems(openItems, entry.openItems, entry.from);
  }
  return { rules, openItems };
}
