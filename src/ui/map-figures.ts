// Renders the category bar and the size chart of the context map.
import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { sumBy } from "../util/collections.ts";
import { formatTokens } from "../util/text.ts";
import { getColumnIndex, renderBarChart } from "./chart.ts";
import { CONTEXT_CATEGORIES, type ContextCategory, type MapData } from "./map-data.ts";

/** The colour and glyph of each category. The glyphs keep the bar legible without colour. */
const CATEGORY_STYLES: Record<ContextCategory, [ThemeColor, string]> = {
  system: ["dim", "█"],
  user: ["accent", "█"],
  assistant: ["text", "▓"],
  thinking: ["thinkingText", "░"],
  calls: ["mdLink", "█"],
  outputs: ["warning", "▓"],
  retrieval: ["mdLink", "░"],
  history: ["success", "█"],
  recent: ["muted", "▒"],
};
const AXIS_WIDTH = 6;
const NO_BREAK_SPACE = "\u00a0";

/** Wraps `items` between one item and the next, never within one. */
export const wrapItems = (items: readonly string[], width: number): string[] =>
  wrapTextWithAnsi(items.map((item) => item.replaceAll(" ", NO_BREAK_SPACE)).join("  "), width).map((line) =>
    line.replaceAll(NO_BREAK_SPACE, " "),
  );

export function renderCategoryBar({ tokensByCategory }: MapData, width: number, theme: Theme): string[] {
  const totalTokens = sumBy(CONTEXT_CATEGORIES, (category) => tokensByCategory[category]) || 1;
  let cumulativeTokens = 0;
  let renderedCells = 0;
  const bar = CONTEXT_CATEGORIES.map((category) => {
    cumulativeTokens += tokensByCategory[category];
    const cellCount = Math.round((cumulativeTokens / totalTokens) * width) - renderedCells;
    renderedCells += cellCount;
    const [color, glyph] = CATEGORY_STYLES[category];
    return theme.fg(color, glyph.repeat(cellCount));
  });
  const legend = CONTEXT_CATEGORIES.filter((category) => tokensByCategory[category]).map((category) =>
    [
      theme.fg(...CATEGORY_STYLES[category]),
      theme.fg("muted", category),
      formatTokens(tokensByCategory[category]),
    ].join(" "),
  );
  return [bar.join(""), ...wrapItems(legend, width)];
}

export function renderSizeChart(
  { requestSizes, compactionIndexes }: MapData,
  width: number,
  height: number,
  theme: Theme,
): string[] {
  const maxSize = requestSizes.reduce((max, size) => Math.max(max, size), 0);
  const columnCount = Math.max(1, width - AXIS_WIDTH);
  const markedColumns = new Set(
    compactionIndexes.map((index) => getColumnIndex(index, requestSizes.length, columnCount)),
  );
  const formatAxisLabel = (label: string): string => theme.fg("dim", `${label} `.padStart(AXIS_WIDTH));
  const ticks = Array.from({ length: columnCount }, (_, column) =>
    markedColumns.has(column) ? theme.fg("success", "▲") : theme.fg("dim", "─"),
  );
  return [
    ...renderBarChart(requestSizes, columnCount, height, maxSize).map(
      (line, row) => formatAxisLabel(row ? "" : formatTokens(maxSize)) + theme.fg("accent", line),
    ),
    formatAxisLabel("0") + ticks.join(""),
  ];
}
