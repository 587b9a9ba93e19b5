// Routes `/pleat` arguments to subcommands, and completes them.
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { findNearestName, formatSingleLine } from "../../util/text.ts";
import { updateFooter } from "../session-status.ts";
import { type Command, showOutput } from "./command.ts";
import { indexCommand } from "./context-index.ts";
import { openContextMap } from "./context-map.ts";
import { digestCommand } from "./digest.ts";
import { collapseCommand, foldCommand, redoCommand, trimCommand, undoCommand } from "./edits.ts";
import { exportCommand } from "./export.ts";
import { createHelpCommand } from "./help.ts";
import { noteCommand } from "./note.ts";
import { pinCommand, unpinCommand } from "./pins.ts";
import { repairCommand } from "./repair.ts";
import { replayCommand } from "./replay.ts";
import { requestCompaction } from "./request-compaction.ts";
import { searchCommand } from "./search.ts";
import type { CommandServices } from "./services.ts";
import { settingsCommand } from "./settings.ts";
import { showCommand } from "./show.ts";
import { statusCommand } from "./status.ts";
import { offCommand, onCommand } from "./toggle.ts";

const COMMANDS: ReadonlyMap<string, Command> = new Map(
  Object.entries({
    status: statusCommand,
    index: indexCommand,
    fold: foldCommand,
    trim: trimCommand,
    collapse: collapseCommand,
    note: noteCommand,
    undo: undoCommand,
    redo: redoCommand,
    pin: pinCommand,
    unpin: unpinCommand,
    search: searchCommand,
    show: showCommand,
    on: onCommand,
    off: offCommand,
    settings: settingsCommand,
    digest: digestCommand,
    export: exportCommand,
    repair: repairCommand,
    replay: replayCommand,
    help: createHelpCommand(() => COMMANDS),
  }),
);

const MAX_COMPLETIONS = 100;

const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));
const startsWithIgnoringCase = (text: string, prefix: string): boolean =>
  text.toLowerCase().startsWith(prefix.toLowerCase());

function splitSubcommand(text: string): { name: string; argumentText: string } {
  const [, name = "", argumentText = ""] = /^\s*(\S*)\s*([^]*)$/.exec(text) ?? [];
  return { name, argumentText };
}

/** Runs `action`, shows its output or its error, and updates the footer. */
async function runAndShowOutput(
  ctx: ExtensionContext,
  services: CommandServices,
  action: () => ReturnType<Command["run"]>,
): Promise<void> {
  try {
    const output = await action();
    if (output) showOutput(ctx, output);
  } catch (error) {
    showOutput(ctx, getErrorMessage(error), "error");
  }
  updateFooter(services, ctx);
}

async function runSubcommand(
  text: string,
  ctx: ExtensionCommandContext,
  services: CommandServices,
): Promise<string | undefined> {
  const { name, argumentText } = splitSubcommand(text.trim());
  const command = COMMANDS.get(/^(--help|-h|\?)$/i.test(name) ? "help" : name.toLowerCase());
  if (!command) {
    throw new Error(
      `There is no /pleat ${formatSingleLine(name, 40)}. Did you mean ${findNearestName(name, [...COMMANDS.keys()])}? /pleat help lists the subcommands.`,
    );
  }
  if (argumentText && !command.usage) throw new Error(`/pleat ${name.toLowerCase()} takes no argument.`);
  if (command.changesContext) await services.idleTurn.abortIdleTurn(ctx);
  if (!command.changesContext || ctx.isIdle()) return command.run(argumentText, ctx, services);
  // A pending reply depends on the context that was sent, so the edit is deferred until the run ends.
  void services.notifier.runGuarded(ctx, () =>
    ctx.waitForIdle().then(() => runAndShowOutput(ctx, services, () => runSubcommand(text, ctx, services))),
  );
  return `/pleat ${name.toLowerCase()} will run when the agent has finished.`;
}

export const handlePleatCommand = (
  text: string,
  ctx: ExtensionCommandContext,
  services: CommandServices,
): Promise<void> =>
  runAndShowOutput(ctx, services, async () => {
    if (text.trim()) return runSubcommand(text, ctx, services);
    return ctx.mode === "tui"
      ? openContextMap(ctx, services, (command) => runSubcommand(command, ctx, services))
      : `${await runSubcommand("status", ctx, services)}\n\n${await runSubcommand("index", ctx, services)}`;
  });

export const handleCompactCommand = (
  text: string,
  ctx: ExtensionCommandContext,
  services: CommandServices,
): Promise<void> => runAndShowOutput(ctx, services, () => requestCompaction(text.trim(), ctx, services));

function findCompletions(
  prefix: string,
  ctx: ExtensionContext | undefined,
  services: CommandServices,
): AutocompleteItem[] {
  const { name, argumentText } = splitSubcommand(prefix);
  if (!/\S\s/.test(prefix)) {
    return [...COMMANDS]
      .filter(([value]) => startsWithIgnoringCase(value, name))
      .map(([value, { usage, description }]) => ({
        value,
        label: usage ? `${value} ${usage}` : value,
        description,
      }));
  }
  const items = (ctx && COMMANDS.get(name.toLowerCase())?.getCompletions?.(argumentText, ctx, services)) || [];
  return items
    .filter(({ value }) => startsWithIgnoringCase(value, argumentText))
    .slice(0, MAX_COMPLETIONS)
    .map(({ value, description }) => ({ value: `${name} ${value}`, label: formatSingleLine(value, 60), description }));
}

export function completeArguments(
  prefix: string,
  ctx: ExtensionContext | undefined,
  services: CommandServices,
): AutocompleteItem[] {
  const items = findCompletions(prefix, ctx, services);
  // While the completion list is open, Enter selects from it. Close it so that Enter submits a complete command.
  return items.length === 1 && items[0]!.value === prefix ? [] : items;
}
