// Compares the bill of the variants with the code of `/pleat replay`, and adds the columns that the docs quote.
import type { AgentName } from "../src/replay/agents.ts";
import { type Comparison, compareVariants, type RecordingSource } from "../src/replay/comparison.ts";
import type { ModelSelection } from "../src/replay/models.ts";
import type { Recording } from "../src/replay/recording.ts";
import type { ReplayHooks, ReplayResult, ReplayVariant } from "../src/replay/replay.ts";
import { type Columns, formatDollars, formatReport, formatTable } from "../src/replay/report.ts";
import { sumBy } from "../src/util/collections.ts";
import { formatSingleLine, formatTokens } from "../src/util/text.ts";
import type { ProbeScorer } from "./memory.ts";
import { clearProgress, showProgress } from "./progress.ts";

export interface BillOptions {
  selectModel: (recording: Recording) => ModelSelection;
  agent: AgentName;
  /** The value of the `pleat` settings key. */
  settings: unknown;
  probeScorer?: ProbeScorer;
}

/** Settings that approximate pi-percy's documented default schedule. */
const FIXED_SCHEDULE_SETTINGS = {
  nudgeTokens: 200_000,
  nudgeStepTokens: 50_000,
  keepRecentTokens: 20_000,
  idleMinutes: 8,
  idleMinTokens: 50_000,
};

const sumField = (results: ReplayResult[], field: "prefillTokens" | "summaryCount" | "refetchCount"): number =>
  sumBy(results, (result) => result[field]);

const EXTRA_COLUMNS: Columns = {
  Prefill: (results) => formatTokens(sumField(results, "prefillTokens")),
  Summaries: (results) => sumField(results, "summaryCount"),
  Refetches: (results) => sumField(results, "refetchCount"),
};

const formatSessionTable = ({ sessions, variantNames }: Comparison): string =>
  formatTable([
    ["Session", "Steps", ...variantNames],
    ...sessions.map(({ name, recordedStepCount, results }) => [
      formatSingleLine(name, 80),
      recordedStepCount,
      ...results.map(({ costUsd }) => formatDollars(costUsd)),
    ]),
  ]);

export async function printBill(sources: RecordingSource[], options: BillOptions): Promise<Comparison> {
  const { selectModel, agent, settings, probeScorer } = options;
  const variants: ReplayVariant[] = [
    { name: "Plain Pi" },
    { name: "Fixed schedule", extension: { settings: { globalSection: FIXED_SCHEDULE_SETTINGS }, agent: "collapse" } },
    { name: "pi-pleat", extension: { settings: { globalSection: settings }, agent } },
  ];
  let estimatedSavings = 0;
  const addEstimate: ReplayHooks["onEnd"] = async (pi) => {
    await pi.prompt("/pleat status");
    const amount = /^Saved.*?(-?\$-?\d+\.\d+)/m.exec(pi.notices.at(-1) ?? "")?.[1];
    estimatedSavings += Number(amount?.replace("$", "") ?? 0);
  };
  const comparison = await compareVariants(sources, variants, {
    selectModel,
    onProgress: showProgress,
    createHooks: (source, variant, selection) => ({
      onStep: probeScorer?.createStepHook(source.path, variant, selection.model),
      onEnd: variant === variants.at(-1) ? addEstimate : undefined,
    }),
  }).finally(clearProgress);
  if (comparison.sessions.length > 1) console.log(`${formatSessionTable(comparison)}\n`);
  console.log(formatReport(comparison, EXTRA_COLUMNS));
  console.log(`/pleat status estimated the saving at ${formatDollars(estimatedSavings)}.`);
  return comparison;
}
