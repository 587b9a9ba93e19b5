// Formats a comparison as plain text. The table and the chart fit in 80 columns.
import { formatModelName } from "../provider/constraints.ts";
import { renderBarChart } from "../ui/chart.ts";
import { findMinBy, sumBy } from "../util/collections.ts";
import { formatCount, formatSingleLine, formatTokens } from "../util/text.ts";
import type { ComparedSession, Comparison } from "./comparison.ts";
import { DEFAULT_MODEL } from "./models.ts";
import type { ReplayResult } from "./replay.ts";

/** Maps a heading to a function that formats the results of one variant. */
export type Columns = Record<string, (results: ReplayResult[]) => string | number>;

export interface Series {
  name: string;
  contextSizes: number[];
}

const CHART_WIDTH = 52;
const CHART_HEIGHT = 4;
const MAX_NAME_CHARS = 80;
const MAX_LISTED_ITEMS = 5;
const LIMITATION = "The model is scripted: a replay cannot show note quality or task success.";

export const formatDollars = (amount: number): string => `$${amount.toFixed(2)}`;
const formatName = (name: string): string => formatSingleLine(name, MAX_NAME_CHARS);
const getStepCount = ({ results }: ComparedSession): number => results[0]!.contextSizes.length;
const sumCosts = (results: ReplayResult[]): number => sumBy(results, ({ costUsd }) => costUsd);
const getResults = ({ sessions }: Comparison, variantIndex: number): ReplayResult[] =>
  sessions.map(({ results }) => results.at(variantIndex)!);

const COLUMNS: Columns = {
  Bill: (results) => formatDollars(sumCosts(results)),
  "Mean context": (results) => {
    const sizes = results.flatMap(({ contextSizes }) => contextSizes);
    return formatTokens(sumBy(sizes, (size) => size) / sizes.length);
  },
  Compactions: (results) => sumBy(results, ({ compactionCount }) => compactionCount),
};

/** Aligns the first column to the left, and the others to the right. */
export function formatTable(rows: readonly (readonly (string | number)[])[]): string {
  const widths = rows[0]!.map((_cell, column) => Math.max(...rows.map((row) => String(row[column]).length)));
  const padCell = (cell: string | number, column: number): string =>
    column ? String(cell).padStart(widths[column]!) : String(cell).padEnd(widths[0]!);
  return rows.map((row) => row.map(padCell).join("   ")).join("\n");
}

/** Returns the context sizes of the longest session, for each variant. */
export function getLongestSeries({ sessions, variantNames }: Comparison): Series[] {
  const { results } = findMinBy(sessions, (session) => -getStepCount(session))!;
  return variantNames.map((name, index) => ({ name, contextSizes: results[index]!.contextSizes }));
}

export const getMaxSize = (series: readonly Series[]): number =>
  series.flatMap(({ contextSizes }) => contextSizes).reduce((max, size) => Math.max(max, size), 1);

function formatChart(comparison: Comparison): string {
  const series = getLongestSeries(comparison);
  const axisMax = getMaxSize(series);
  const nameWidth = Math.max(...series.map(({ name }) => name.length));
  const lines = series.flatMap(({ name, contextSizes }) =>
    renderBarChart(contextSizes, CHART_WIDTH, CHART_HEIGHT, axisMax).map((bars, row) => {
      const tick = row === 0 ? formatTokens(axisMax) : row === CHART_HEIGHT - 1 ? "0" : "";
      return `${(row ? "" : name).padEnd(nameWidth)} ${tick.padStart(6)} │${bars}`.trimEnd();
    }),
  );
  const subject = comparison.sessions.length > 1 ? " of the longest session" : "";
  return [`Context size over the ${formatCount(series[0]!.contextSizes.length, "step")}${subject}:`, ...lines].join(
    "\n",
  );
}

function formatDifference(comparison: Comparison): string {
  const baselineCost = sumCosts(getResults(comparison, 0));
  const cost = sumCosts(getResults(comparison, -1));
  if (!baselineCost) return "The model has no prices.";
  // The amounts are rounded first, so that the difference agrees with the table.
  const difference = Math.abs(Number(baselineCost.toFixed(2)) - Number(cost.toFixed(2)));
  const amount = `${formatDollars(difference)} (${Math.round(100 * Math.abs(cost / baselineCost - 1))}%)`;
  if (cost <= baselineCost) return `pi-pleat costs ${amount} less.`;
  const hasCompacted = getResults(comparison, -1).some(({ compactionCount }) => compactionCount);
  return `pi-pleat costs ${amount} more${hasCompacted ? "" : ": it compacted nothing, and its tools add tokens"}.`;
}

function formatPrices({ selection: { model, substituteName, billingCost } }: ComparedSession): string {
  const name = formatName(formatModelName(model));
  if (substituteName) return `Prices: ${formatName(substituteName)}, because Pi does not know ${name}.`;
  if (billingCost) return `Prices: ${DEFAULT_MODEL.name}, because Pi has none for ${name}.`;
  return `Prices: ${name}.`;
}

function limitLines(lines: string[], formatRest: (count: number) => string): string[] {
  const restCount = lines.length - MAX_LISTED_ITEMS;
  return restCount > 1 ? [...lines.slice(0, MAX_LISTED_ITEMS), formatRest(restCount)] : lines;
}

function formatOmissions({ sessions, failures, skippedCount }: Comparison): string[] {
  const lines = limitLines(
    failures.map(({ name, reason }) => `Left out ${formatName(name)}: ${formatSingleLine(reason, 200)}.`),
    (count) => `Left out ${count} more files.`,
  );
  const omittedStepCount = sumBy(sessions, (session) => session.recordedStepCount - getStepCount(session));
  const truncatedCount = sessions.filter((session) => session.recordedStepCount > getStepCount(session)).length;
  const omissions = [
    omittedStepCount &&
      `the last ${formatCount(omittedStepCount, "step")} of ${formatCount(truncatedCount, "session")}`,
    skippedCount && formatCount(skippedCount, "older session"),
  ].filter(Boolean);
  if (omissions.length)
    lines.push(`The time limit left out ${omissions.join(" and ")}.`, "/pleat replay <path> has no time limit.");
  return lines;
}

/** The first variant is the baseline, and the last is compared with it. Throws if no session was replayed. */
export function formatReport(comparison: Comparison, extraColumns: Columns = {}): string {
  const { sessions, variantNames } = comparison;
  if (!sessions.length) throw new Error(["No session could be replayed.", ...formatOmissions(comparison)].join("\n"));
  const columns = { ...COLUMNS, ...extraColumns };
  const rows = variantNames.map((name, index) => [
    name,
    ...Object.values(columns).map((formatCell) => formatCell(getResults(comparison, index))),
  ]);
  const priceLines = limitLines([...new Set(sessions.map(formatPrices))], (count) => `And ${count} more models.`);
  return [
    `Replayed ${formatCount(sessions.length, "session")}, ${formatCount(sumBy(sessions, getStepCount), "step")}.`,
    formatTable([["", ...Object.keys(columns)], ...rows]),
    formatDifference(comparison),
    formatChart(comparison),
    [...priceLines, ...formatOmissions(comparison), LIMITATION].join("\n"),
  ].join("\n\n");
}
