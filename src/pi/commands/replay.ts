import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { resolveFile } from "../../session/calls/paths.ts";
import { formatSingleLine } from "../../util/text.ts";
import { getSessionDirectory } from "../archive/session-files.ts";
import { type ReplayJob, runReplayProcess, toReplayModel } from "../replay-process.ts";
import type { Services } from "../services.ts";
import { readFileLayers } from "../settings/files.ts";
import { readOverrideLayers } from "../settings/resolve.ts";
import { runCancellable } from "./cancellable.ts";
import { type Command, parseQuotedText } from "./command.ts";

const unquote = (text: string): string => parseQuotedText(text) || text;

/** Accepts quotation marks, the `@` of Pi's file completion, and the backslashes that a terminal adds on a drop. */
function findInputPath(text: string, cwd: string): string {
  const barePath = unquote(unquote(text).replace(/^@/, ""));
  const candidates = [unquote(text), barePath, barePath.replace(/\\(.)/g, "$1")].map((path) =>
    resolve(resolveFile(path, { cwd, homeDirectory: homedir() }).resolvedPath),
  );
  const path = candidates.find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`There is no file or directory ${formatSingleLine(candidates[1]!, 300)}.`);
  return path;
}

function createJob(text: string, ctx: ExtensionContext, { pi, configStore }: Services): ReplayJob {
  const { compaction, cacheWarming } = pi.getSettings();
  return {
    input: text
      ? { path: findInputPath(text, ctx.cwd) }
      : { sessionDirectory: getSessionDirectory(pi, ctx), cwd: ctx.cwd },
    models: ctx.modelRegistry
      .getAll()
      .map((model) => toReplayModel(model, configStore.getProviderEnvironment(model.provider).cacheRetention)),
    settingsLayers: [...readFileLayers(ctx), ...readOverrideLayers(pi)],
    piSettings: { compaction, cacheWarming },
  };
}

export const replayCommand: Command = {
  usage: "[path]",
  description: "Compare the bill of recorded sessions with and without pi-pleat, offline",
  async run(text, ctx, services) {
    const job = createJob(text, ctx, services);
    // Without a UI there is no widget, so a terminal gets the progress on stderr.
    const writeProgressLine = (line: string): void => {
      if (!ctx.hasUI && process.stderr.isTTY) process.stderr.write(`\r${line}\x1b[K`);
    };
    const report = await runCancellable(ctx, ({ signal, showProgress }) => {
      showProgress("starting the replay");
      return runReplayProcess(job, signal, (progress) => {
        showProgress(progress);
        writeProgressLine(progress);
      }).finally(() => writeProgressLine(""));
    });
    return report ?? "The replay was cancelled.";
  },
};
