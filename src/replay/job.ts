// The work of `/pleat replay`: selects the sessions, replays them with and without the extension, and reports.
import type { ReplayJob, ReplayMessage } from "../pi/replay-process.ts";
import { flattenSettings, resolveSettings, type SettingsLayer } from "../pi/settings/resolve.ts";
import { getFlagName, type SettingKey } from "../pi/settings/table.ts";
import { formatModelName } from "../provider/constraints.ts";
import { formatSingleLine } from "../util/text.ts";
import { compareVariants } from "./comparison.ts";
import { selectModel } from "./models.ts";
import { findProjectFiles, findSessionFiles, readRecording } from "./recording.ts";
import { DEFAULT_AGENT, type ReplaySettings, type ReplayVariant } from "./replay.ts";
import { formatReport } from "./report.ts";

/** Applies only if the user names no path. */
const DEFAULT_TIME_LIMIT_MS = 60_000;

/** The process inherits no variables, so they become flags. */
function toReplaySettings(layers: readonly SettingsLayer[]): ReplaySettings {
  const getSection = (origin: SettingsLayer["origin"]): unknown =>
    layers.find((layer) => layer.origin === origin)?.section;
  const overrides = [getSection("variable"), getSection("flag")].flatMap((section) => flattenSettings(section));
  return {
    globalSection: getSection("global"),
    projectSection: getSection("project"),
    flags: Object.fromEntries(overrides.map(([key, value]) => [getFlagName(key as SettingKey), String(value)])),
  };
}

async function createReport(job: ReplayJob, onProgress: (text: string) => void): Promise<string> {
  const { input, models, settingsLayers, piSettings } = job;
  const hasPath = "path" in input;
  const paths = hasPath ? findSessionFiles(input.path) : await findProjectFiles(input.sessionDirectory, input.cwd);
  if (!paths.length) {
    throw new Error(
      hasPath
        ? `There is no session file (.jsonl or .jsonl.gz) in ${input.path}.`
        : "This project has no saved session yet. Name a session file or a directory: /pleat replay <path>.",
    );
  }
  const variants: ReplayVariant[] = [
    { name: "Plain Pi", piSettings },
    {
      name: "Your settings",
      piSettings,
      extension: { settings: toReplaySettings(settingsLayers), agent: DEFAULT_AGENT },
    },
  ];
  const comparison = await compareVariants(
    paths.map((path) => ({ path, load: () => readRecording(path) })),
    variants,
    {
      selectModel: (recording) => selectModel(recording.model, models),
      timeLimitMs: hasPath ? Infinity : DEFAULT_TIME_LIMIT_MS,
      onProgress,
    },
  );
  const modelNames = new Set(comparison.sessions.map(({ selection }) => formatModelName(selection.model)));
  const disabledNames = [...modelNames].filter((name) => !resolveSettings(settingsLayers, [name]).values.enabled);
  const report = formatReport(comparison);
  if (!disabledNames.length) return report;
  return `${report}\nYour settings turn pi-pleat off for ${formatSingleLine(disabledNames.join(", "), 200)}.`;
}

export const runJob = (job: ReplayJob, sendProgress: (message: ReplayMessage) => void): Promise<ReplayMessage> =>
  createReport(job, (text) => sendProgress({ kind: "progress", text })).then(
    (text) => ({ kind: "report", text }),
    (error: Error) => ({ kind: "error", text: error.message }),
  );
