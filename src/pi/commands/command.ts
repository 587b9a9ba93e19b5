import { writeFileSync } from "node:fs";
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SelectItem } from "@earendil-works/pi-tui";
import { createPicker } from "../../ui/picker.ts";
import { rewordProblem } from "../../ui/user-text.ts";
import { ArgumentParser, formatProblems } from "../../util/argument-parser.ts";
import type { Range } from "../../util/range.ts";
import { formatSingleLine, stripControlCharacters } from "../../util/text.ts";
import type { CommandServices } from "./services.ts";

export interface Command {
  /** The argument syntax, as shown in completions. A command without `usage` rejects arguments. */
  usage?: string;
  description: string;
  /** If true, the command is deferred until the agent is idle. */
  changesContext?: boolean;
  /** Returns the output for the user. Throws an error with a user-facing message to reject `text`. */
  run: (
    text: string,
    ctx: ExtensionCommandContext,
    services: CommandServices,
  ) => string | undefined | Promise<string | undefined>;
  /** Returns candidates for the whole argument string. The caller filters them by `prefix`. */
  getCompletions?: (prefix: string, ctx: ExtensionContext, services: CommandServices) => Omit<SelectItem, "label">[];
}

const STDOUT_FD = 1;

/** Without a UI, prints plain text. Errors go to stderr, and so does all output in JSON mode, where Pi owns stdout. */
export function showOutput(ctx: ExtensionContext, text: string, level: "info" | "error" = "info"): void {
  const output = stripControlCharacters(text);
  if (ctx.hasUI) ctx.ui.notify(output, level);
  // Pi redirects `process.stdout` to stderr, so this writes to the file descriptor.
  else if (ctx.mode === "print" && level === "info") writeFileSync(STDOUT_FD, `${output}\n`);
  else console.error(output);
}

export const createProblemError = (problems: readonly string[]): Error =>
  new Error(problems.length > 1 ? formatProblems(problems.map(rewordProblem)) : rewordProblem(problems[0]!));

export function parseRangeArgument(text: string, usage: string): Range[] {
  const parser = new ArgumentParser({ range: text }, ["range"]);
  const ranges = parser.readRanges("range");
  if (parser.problems.length)
    throw new Error(`"${formatSingleLine(text, 40)}" is not a range such as 42 or 50-57. /pleat index lists them.`);
  if (!ranges.length) throw new Error(`Name a range: /pleat ${usage}. /pleat index lists them.`);
  return ranges;
}

/** Splits off the first word of `argumentText`, or a range with spaces around its dash. */
export function splitRangeAndText(argumentText: string): { range: string; text: string } {
  const [, range = "", text = ""] = /^(#?\d+(?: ?[-–—] ?#?\d+)?|\S+)\s*([^]*)$/.exec(argumentText) ?? [];
  return { range, text };
}

/** Returns `text` without its enclosing quotation marks, or undefined if it is not quoted. */
export const parseQuotedText = (text: string): string | undefined =>
  /^(?:["“„]([^"“”]*)["”“]|['‘]([^'‘’]*)['’])$/.exec(text)?.slice(1).join("").trim();

/** Returns the value of the item that the user selects, or undefined if the user cancels. */
export async function selectItem(
  ctx: ExtensionContext,
  title: string,
  items: SelectItem[],
  initialValue?: string,
): Promise<string | undefined> {
  if (ctx.mode === "tui")
    return ctx.ui.custom((_tui, theme, _keys, done) => createPicker(title, items, initialValue, theme, done));
  const labels = items.map(({ label, description }) => (description ? `${label}  ${description}` : label));
  const selectedLabel = await ctx.ui.select(title, labels);
  return selectedLabel === undefined ? undefined : items[labels.indexOf(selectedLabel)]?.value;
}
