import { writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { parseArgs } from "node:util";
import { getModels, getProviders } from "@earendil-works/pi-ai/compat";
import { type ReplayModel, toReplayModel } from "../src/pi/replay-process.ts";
import { resolveSettings } from "../src/pi/settings/resolve.ts";
import { formatModelName } from "../src/provider/constraints.ts";
import { type AgentName, AGENTS } from "../src/replay/agents.ts";
import type { RecordingSource } from "../src/replay/comparison.ts";
import { selectModel } from "../src/replay/models.ts";
import { MODEL } from "../src/replay/provider.ts";
import { createRecording, findSessionFiles, readRecording } from "../src/replay/recording.ts";
import { DEFAULT_AGENT } from "../src/replay/replay.ts";
import { formatTable, getLongestSeries } from "../src/replay/report.ts";
import { type BillOptions, printBill } from "./bill.ts";
import { renderSvgChart } from "./chart.ts";
import { generateSession } from "./generate.ts";
import { measureLongSession } from "./long-session.ts";
import { ProbeScorer } from "./memory.ts";
import { measureProjectSearch } from "./project-search.ts";
import { measureStartup } from "./startup.ts";
import { measureDigest, measureOperations, MIN_MESSAGE_COUNT } from "./timings.ts";

const TIMING_PARTS = ["startup", "operations", "steps", "project"];
const DEFAULTS = {
  model: "anthropic/claude-opus-5-5",
  agent: DEFAULT_AGENT,
  settings: "{}",
  messages: "4000,40000,100000",
  steps: "2000",
  sessions: "200",
};
const USAGE = `npm run bench -- [options] [session files or directories]
Without a session, the bill and the timings run on generated ones.
  --model provider/id  whose prices, window and cache apply; or "local", or "recorded" (default ${DEFAULTS.model})
  --agent name         how the scripted model answers a nudge: ${Object.keys(AGENTS).join(", ")} (default ${DEFAULTS.agent})
  --settings json      the "pleat" settings of the replay
  --probes directory   also score the probes in NAME.json for each session NAME.jsonl[.gz]
  --svg file           also write the chart there; the file must be new
  --only part          bill, timings, or one of the timings: ${TIMING_PARTS.join(", ")}
  --messages counts    the session sizes for "operations" (default ${DEFAULTS.messages})
  --steps count        the session length for "steps" (default ${DEFAULTS.steps})
  --sessions count     the number of 1.25 MB sessions for "project" (default ${DEFAULTS.sessions})`;
const GENERATED_MESSAGE_COUNT = 900;
const STARTUP_MESSAGE_COUNTS = [0, 200, 40_000];
const LOCAL_MODEL: ReplayModel = {
  provider: "local",
  id: "64k",
  api: "scripted",
  cost: MODEL.cost,
  contextWindow: 65_536,
  isLocal: true,
  cacheRetention: "short",
};

/** npm runs scripts in the package directory, and stores the user's working directory in `INIT_CWD`. */
const resolveUserPath = (path: string): string => resolve(process.env.INIT_CWD ?? ".", path);

const normalizeOption = (value: string): string => value.trim().toLowerCase();

function parseCount(option: string, text: string, minimum = 1): number {
  const count = Number(text);
  if (!Number.isInteger(count) || count < minimum)
    throw new Error(`--${option} must be an integer of at least ${minimum}, not "${text}".`);
  return count;
}

function parseSettings(text: string): unknown {
  let section: unknown;
  try {
    section = JSON.parse(text);
  } catch (cause) {
    throw new Error(`--settings is not JSON: ${(cause as Error).message}`, { cause });
  }
  const { warnings } = resolveSettings([{ origin: "global", section }]);
  if (warnings.length) throw new Error(`--settings is invalid: ${warnings.join(" ")}`);
  return section;
}

function createModelSelector(name: string): BillOptions["selectModel"] {
  const retention = process.env.PI_CACHE_RETENTION === "long" ? "long" : "short";
  const models = getProviders().flatMap((provider) =>
    getModels(provider).map((model) => toReplayModel(model, retention)),
  );
  if (name === "recorded") return (recording) => selectModel(recording.model, models);
  const model = name === "local" ? LOCAL_MODEL : models.find((value) => formatModelName(value).toLowerCase() === name);
  if (!model) throw new Error(`Pi's catalogue has no model "${name}".`);
  return () => ({ model });
}

function createSources(paths: string[]): RecordingSource[] {
  if (!paths.length)
    return [{ path: "generated", load: () => createRecording(generateSession(GENERATED_MESSAGE_COUNT)) }];
  return paths
    .map(resolveUserPath)
    .flatMap(findSessionFiles)
    .map((path) => ({ path, load: () => readRecording(path) }));
}

/** `columns` maps each heading to its measurements by name. */
function printTable(title: string, columns: Record<string, Record<string, number>>): void {
  const measurements = Object.values(columns);
  const formatValue = (value: number): string => value.toFixed(Math.abs(value) < 100 ? 1 : 0);
  const rows = Object.keys(measurements[0]!).map((name) => [
    name,
    ...measurements.map((column) => formatValue(column[name]!)),
  ]);
  console.log(`\n${title}\n${formatTable([["", ...Object.keys(columns)], ...rows])}`);
}

async function printReplay(paths: string[], options: BillOptions, probes?: string, svg?: string): Promise<void> {
  const sources = createSources(paths);
  const sessionPaths = sources.map(({ path }) => path);
  const probeScorer = probes === undefined ? undefined : new ProbeScorer(resolveUserPath(probes), sessionPaths);
  const comparison = await printBill(sources, { ...options, probeScorer });
  if (svg) writeFileSync(resolveUserPath(svg), renderSvgChart(getLongestSeries(comparison)), { flag: "wx" });
  const failedNames = comparison.failures.map(({ name }) => name);
  await probeScorer?.printScores(sessionPaths.filter((path) => !failedNames.includes(basename(path))));
}

function printStartup(): void {
  const columns = STARTUP_MESSAGE_COUNTS.map((messageCount) => {
    const [baselineMs, extensionMs] = measureStartup(messageCount);
    return [messageCount, { "Plain Pi": baselineMs, "pi-pleat": extensionMs }];
  });
  printTable("Pi's start in ms, by messages in the session:", Object.fromEntries(columns));
}

async function printOperations(messageCounts: number[]): Promise<void> {
  console.log(`\nA digest of 200k tokens: ${Math.round(await measureDigest())} ms`);
  const columns: Record<string, Record<string, number>> = {};
  for (const messageCount of messageCounts) columns[messageCount] = await measureOperations(messageCount);
  printTable("Milliseconds, by messages in the session:", columns);
}

async function printLongSession(stepCount: number, { selectModel, agent, settings }: BillOptions): Promise<void> {
  const selection = selectModel(createRecording(generateSession(1)));
  const extension = { settings: { globalSection: settings }, agent };
  const columns: Record<string, Record<string, number>> = {};
  for (const variant of [{ name: "Plain Pi" }, { name: "pi-pleat", extension }])
    columns[variant.name] = await measureLongSession(stepCount, variant, selection);
  printTable(`At step ${stepCount}:`, columns);
}

async function runBenchmark(): Promise<void> {
  const stringOption = { type: "string" } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      model: { ...stringOption, default: DEFAULTS.model },
      agent: { ...stringOption, default: DEFAULTS.agent },
      settings: { ...stringOption, default: DEFAULTS.settings },
      messages: { ...stringOption, default: DEFAULTS.messages },
      steps: { ...stringOption, default: DEFAULTS.steps },
      sessions: { ...stringOption, default: DEFAULTS.sessions },
      probes: stringOption,
      svg: stringOption,
      only: stringOption,
      help: { type: "boolean" },
    },
  });
  if (values.help) return console.log(USAGE);
  const agent = normalizeOption(values.agent) as AgentName;
  const only = normalizeOption(values.only ?? (positionals.length ? "bill" : "all"));
  if (!Object.hasOwn(AGENTS, agent) || !["all", "bill", "timings", ...TIMING_PARTS].includes(only))
    throw new Error(USAGE);
  const messageCounts = values.messages.split(",").map((text) => parseCount("messages", text, MIN_MESSAGE_COUNT));
  const stepCount = parseCount("steps", values.steps);
  const sessionCount = parseCount("sessions", values.sessions);
  const selectModel = createModelSelector(normalizeOption(values.model));
  const options = { selectModel, agent, settings: parseSettings(values.settings) };
  const isSelected = (part: string): boolean =>
    only === part || only === "all" || (only === "timings" && TIMING_PARTS.includes(part));

  if (isSelected("bill")) await printReplay(positionals, options, values.probes, values.svg);
  if (isSelected("startup")) printStartup();
  if (isSelected("operations")) await printOperations(messageCounts);
  if (isSelected("steps")) await printLongSession(stepCount, options);
  if (isSelected("project"))
    printTable("Project search:", { [`${sessionCount} sessions`]: await measureProjectSearch(sessionCount) });
}

await runBenchmark().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
