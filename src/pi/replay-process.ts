// Runs a replay in a child process, because a replay replaces the clock and starts its own instances of Pi.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Api, Model } from "@earendil-works/pi-ai";
import { getPackageDir } from "@earendil-works/pi-coding-agent";
import type { CacheRetention } from "../provider/cache-policy.ts";
import { isLocalUrl } from "../provider/local-host.ts";
import { formatSingleLine } from "../util/text.ts";
import type { SettingsLayer } from "./settings/resolve.ts";

/** A model without its address and headers, which may hold credentials. */
export type ReplayModel = Pick<Model<Api>, "provider" | "id" | "api" | "cost" | "contextWindow"> &
  Partial<Pick<Model<Api>, "name" | "maxTokens" | "reasoning" | "thinkingLevelMap" | "promptCache" | "compat">> & {
    isLocal: boolean;
    cacheRetention: CacheRetention;
  };

export interface ReplayJob {
  /** A file or directory that the user named, or the session directory of the project at `cwd`. */
  input: { path: string } | { sessionDirectory: string; cwd: string };
  models: ReplayModel[];
  /** Unresolved, so that the replay resolves them for each recording's model. */
  settingsLayers: SettingsLayer[];
  /** Pi's own settings, which apply with and without the extension. */
  piSettings: object;
}

export interface ReplayMessage {
  kind: "progress" | "report" | "error";
  text: string;
}

const LAUNCHER_URL = new URL("../replay/launcher.js", import.meta.url);
/** What Node.js needs to start. No API key is inherited. */
const INHERITED_VARIABLE_PATTERN = /^((DY)?LD_LIBRARY_PATH|TZ)$/;
const MAX_STDERR_CHARS = 10_000;

export function toReplayModel(model: Model<Api>, cacheRetention: CacheRetention = "short"): ReplayModel {
  const { provider, id, name, api, cost, contextWindow, maxTokens, reasoning, thinkingLevelMap, promptCache, compat } =
    model;
  const limits = { cost, contextWindow, maxTokens, reasoning, thinkingLevelMap, promptCache, compat };
  return { provider, id, name, api, ...limits, isLocal: isLocalUrl(model.baseUrl), cacheRetention };
}

/** Returns the directory of Pi's npm package. Throws if a child process could not import it. */
function findPiPackage(): string {
  const remedy = "Run it from a Pi that was installed with npm.";
  if (process.versions.bun)
    throw new Error(`A replay needs Node.js, and this Pi is a compiled binary or runs on Bun. ${remedy}`);
  const directory = getPackageDir();
  if (!existsSync(join(directory, "dist/index.js")))
    throw new Error(`A replay imports Pi as a library, and ${directory} has no dist/index.js. ${remedy}`);
  return directory;
}

function createEnvironment(temporaryDirectory: string): NodeJS.ProcessEnv {
  const directoryVariables = ["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"].map((name) => [name, temporaryDirectory]);
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED_VARIABLE_PATTERN.test(name))),
    ...Object.fromEntries(directoryVariables),
    PI_OFFLINE: "1",
    PI_TELEMETRY: "0",
  };
}

/** Returns the report. Rejects if `signal` aborts. In either case the process has ended, and its files are removed. */
export async function runReplayProcess(
  job: ReplayJob,
  signal: AbortSignal,
  onProgress: (text: string) => void,
): Promise<string> {
  const packageDirectory = findPiPackage();
  const temporaryDirectory = await realpath(await mkdtemp(join(tmpdir(), "pi-pleat-replay-")));
  try {
    // Node's permission model denies the network, child processes, and writes outside `temporaryDirectory`.
    const nodeOptions = [
      "--permission",
      "--allow-fs-read=*",
      `--allow-fs-write=${temporaryDirectory}`,
      "--no-warnings",
    ];
    const child = spawn(
      process.execPath,
      [...nodeOptions, fileURLToPath(LAUNCHER_URL), packageDirectory, temporaryDirectory],
      {
        cwd: temporaryDirectory,
        env: createEnvironment(temporaryDirectory),
        stdio: ["ignore", "ignore", "pipe", "ipc"],
        signal,
        killSignal: "SIGKILL",
        windowsHide: true,
      },
    );
    let stderr = "";
    let outcome: ReplayMessage | undefined;
    child.stderr?.on("data", (chunk) => (stderr = (stderr + chunk).slice(-MAX_STDERR_CHARS)));
    child.on("error", (error) => (stderr += `\nError: ${error.message}`));
    child.on("message", (message: ReplayMessage) => {
      if (message.kind !== "progress") outcome = message;
      else if (!signal.aborted) onProgress(message.text);
    });
    if (child.connected) child.send(job);
    await new Promise((resolve) => child.on("close", resolve));
    signal.throwIfAborted();
    if (outcome?.kind === "report") return outcome.text;
    const cause = /^.*error\b.*:.*$/im.exec(stderr)?.[0] ?? `exit status ${child.signalCode ?? child.exitCode}`;
    throw new Error(outcome?.text ?? `The replay process failed: ${formatSingleLine(cause, 300)}`);
  } finally {
    await rm(temporaryDirectory, { recursive: true, force: true, maxRetries: 3 });
  }
}
