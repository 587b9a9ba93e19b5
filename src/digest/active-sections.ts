// Lists the journal's active rules and open items in a digest.
import { type ActiveItem, getActiveItems } from "../journal/active-items.ts";
import type { BranchState } from "../session/branch-state.ts";
import { RECALL_TOOL } from "../session/format/constants.ts";
import { escapeMarkers } from "../session/markers.ts";
import { formatSingleLine, takeWithinBudget } from "../util/text.ts";

export const formatSection = (title: string, lines: readonly string[]): string[] =>
  lines.length ? [`## ${title}\n${lines.join("\n")}`] : [];

const formatItemLine = ({ messageNumber, text }: ActiveItem): string =>
  `- [${messageNumber}] ${escapeMarkers(formatSingleLine(text, 1000))}`;

/** If not all items fit in `maxChars`, `rankedItems` go first, and `overflowingItems` has all of them. */
export function formatActiveSections(
  state: BranchState,
  rankedItems: readonly ActiveItem[],
  maxChars: number,
): { sections: string[]; overflowingItems?: ActiveItem[] } {
  const { rules, openItems } = getActiveItems(state.journal.entries.values());
  const allItems = [...rules, ...openItems.toReversed()];
  const getRank = (item: ActiveItem): number =>
    rankedItems.findIndex(({ messageNumber, text }) => messageNumber === item.messageNumber && text === item.text) +
      1 || Infinity;
  const sortedItems = allItems.toSorted((a, b) => getRank(a) - getRank(b) || 0);
  const listedItems = new Set(sortedItems.slice(0, takeWithinBudget(sortedItems.map(formatItemLine), maxChars).length));
  const formatList = (items: ActiveItem[]): string[] => {
    const lines = items.filter((item) => listedItems.has(item)).map(formatItemLine);
    const omittedCount = items.length - lines.length;
    return omittedCount ? [...lines, `- (${omittedCount} more: ${RECALL_TOOL} with role "note")`] : lines;
  };
  return {
    sections: [
      ...formatSection("Active rules", formatList(rules)),
      ...formatSection("Open items", formatList(openItems)),
    ],
    overflowingItems: listedItems.size < allItems.length ? allItems : undefined,
  };
}
