import { clamp } from "../util/collections.ts";

/** Indexed by the filled eighths of a cell. */
const BAR_GLYPHS = " ▁▂▃▄▅▆▇█";

/** Returns the column of the value at `index`, if `count` values are scaled to `width` columns. */
export const getColumnIndex = (index: number, count: number, width: number): number =>
  Math.min(width - 1, Math.floor((index * width) / count));

/** Renders `values` as `height` rows of bars, top row first. A column with several values shows their maximum. */
export function renderBarChart(values: readonly number[], width: number, height: number, maxValue: number): string[] {
  const columns = Array.from({ length: width }, (_, column) => {
    const start = Math.floor((column * values.length) / width);
    const end = Math.max(start + 1, Math.floor(((column + 1) * values.length) / width));
    return values.slice(start, end).reduce((max, value) => Math.max(max, value), 0);
  });
  const renderCell = (value: number, row: number): string | undefined => {
    const filledRatio = (value / (maxValue || 1)) * height - (height - 1 - row);
    return BAR_GLYPHS[clamp(Math.ceil(filledRatio * 8), 0, 8)];
  };
  return Array.from({ length: height }, (_, row) => columns.map((value) => renderCell(value, row)).join(""));
}
