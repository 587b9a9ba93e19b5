// The structured facts of one tool call. Every description of a call formats this.
import { clamp, collectStrings, sumBy } from "../../util/collections.ts";
import { redactSecrets } from "../../util/secrets.ts";
import { formatSingleLine, sliceText } from "../../util/text.ts";
import { isOwnTool } from "../format/constants.ts";
import { escapeMarkers } from "../markers.ts";
import type { MessageGroup } from "../message-group.ts";
import { getMessageText } from "../message.ts";
import { type CallOutcome, findOutcome, isFailure, reportsError } from "./outcome.ts";
import { extractOutline } from "./outline.ts";
import {
  excerptFailure,
  excerptReport,
  excerptSuccess,
  findDiagnosticLine,
  findErrorLine,
  getOutputLines,
} from "./output-excerpt.ts";
import { type BaseDirectories, type FileReference, resolveFile } from "./paths.ts";
import { parseShellCommand, type ShellCommand } from "./shell-command.ts";
import { getCallsWithNested, type ToolCallInfo } from "./tool-calls.ts";
import type { ToolKind } from "./tool-kind.ts";

/** All text is free of control characters, secrets, our own markers and file content. */
export interface CallSummary {
  tool: string;
  /** The number of the result, or of the call if it has none. */
  messageNumber: number;
  /** The call's own kind, but a shell command that only reads is a `read`, `search` or `query`. */
  kind: ToolKind;
  hasSideEffect: boolean;
  /** One line: the files, the command or the short arguments. */
  argumentText: string;
  /** The directory to which a shell command changed first. */
  directory?: string;
  readFiles: FileReference[];
  changedFiles: FileReference[];
  outcome: CallOutcome;
  /** The line that best says why the call failed; empty if it did not. */
  errorLine: string;
  /** A short result whole, or an excerpt of a long one. */
  resultLines: string[];
  resultLineCount: number;
  /** The declarations of a source file that was read or written. */
  outline: string[];
}

/** Character limits by kind of call. A plan, a task list and the user's answer are kept whole unless they are huge. */
const LIMITS: Partial<Record<ToolKind, { value: number; arguments: number; result: number }>> = {
  plan: { value: 10_000, arguments: 10_000, result: 2000 },
  question: { value: 1000, arguments: 2000, result: 4000 },
  agent: { value: 120, arguments: 240, result: 1000 },
  action: { value: 200, arguments: 500, result: 400 },
};
const DEFAULT_LIMITS = { value: 120, arguments: 240, result: 320 };
/** The results of these kinds are prose, whose start matters. */
const REPORT_KINDS: ReadonlySet<ToolKind> = new Set(["agent", "question", "plan"]);
const MAX_FAILURE_CHARS = 400;
const MAX_ERROR_LINE_CHARS = 140;
const MAX_FILE_LIST_CHARS = 2000;
const WRITTEN_TEXT_KEY_PATTERN = /^(?:content|file_text|new_?(?:text|str|string))$/i;
const FILE_TEXT_KEY_PATTERN = /^(?:contents?|file_text|patch|diff|(?:old|new)_?(?:text|str|string))$/i;
const FILE_TOOL_PATTERN = /file|write|edit(?!_?(?:message|comment))|patch/i;
const MIN_QUOTED_CHARS = 12;
const OUTLINE_BUDGET = { ratio: 0.05, minChars: 300, maxChars: 1500 };

const summariesByCall = new WeakMap<ToolCallInfo, CallSummary>();

/** Redacts before it truncates, because a truncated secret may no longer match. */
const sanitizeLine = (text: string, maxChars: number): string =>
  escapeMarkers(formatSingleLine(redactSecrets(sliceText(text, 0, 2 * maxChars + 1000)), maxChars));

export const hasFailed = ({ outcome }: CallSummary): boolean => isFailure(outcome);

function formatArguments({ tool, args, kind, files }: ToolCallInfo): string {
  if (files.length) {
    const firstLine = typeof args.offset === "number" && args.offset > 1 ? ` from line ${args.offset}` : "";
    return escapeMarkers(formatSingleLine(files.map(({ path }) => path).join(", "), MAX_FILE_LIST_CHARS)) + firstLine;
  }
  const limits = LIMITS[kind] ?? DEFAULT_LIMITS;
  // A file tool whose path was not recognized must still not show what it writes.
  const hidesText = kind === "action" && FILE_TOOL_PATTERN.test(tool);
  const fields = Object.entries(args).filter(
    ([key, value]) => value != null && value !== "" && !(hidesText && FILE_TEXT_KEY_PATTERN.test(key)),
  );
  const [[, firstValue] = []] = fields;
  if (fields.length === 1 && typeof firstValue === "string") return sanitizeLine(firstValue, limits.value);
  const shortenString = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? sanitizeLine(value, limits.value) : value;
  // Short fields come first: a recipient or an ID must not be cut off by a long text.
  const texts = fields
    .map(([key, value]) => `${key}=${JSON.stringify(value, shortenString)}`)
    .sort((a, b) => a.length - b.length);
  return sanitizeLine(texts.join(" "), limits.arguments);
}

/** Returns the line that says why `call` failed. A command may have printed a file first, and an edit may quote one. */
function findReason(call: ToolCallInfo, shell: ShellCommand | undefined, lines: readonly string[]): string | undefined {
  if (shell?.printsContent) return findDiagnosticLine(lines, shell.programs);
  if (call.kind !== "change") return findErrorLine(lines) ?? lines[0];
  return collectStrings(call.args, FILE_TEXT_KEY_PATTERN)
    .map((text) => text.trim().split("\n", 1)[0]!.trim())
    .filter((text) => text.length >= MIN_QUOTED_CHARS)
    .reduce((line, text) => line?.replaceAll(text, "…"), lines[0]);
}

function getKind({ kind }: ToolCallInfo, shell: ShellCommand | undefined): ToolKind {
  if (shell?.effect !== "read-only") return kind;
  return shell.readPaths.length ? "read" : shell.printsContent ? "search" : "query";
}

function buildOutline(call: ToolCallInfo, files: readonly FileReference[], output: string): string[] {
  const source = call.kind === "change" ? collectStrings(call.args, WRITTEN_TEXT_KEY_PATTERN).join("\n") : output;
  if (files.length !== 1) return [];
  const maxChars = clamp(source.length * OUTLINE_BUDGET.ratio, OUTLINE_BUDGET.minChars, OUTLINE_BUDGET.maxChars);
  return extractOutline(files[0]!.path, source, maxChars).map((signature) => sanitizeLine(signature, maxChars));
}

/** Parses the script of `call`, with the arguments that set its directory or start it in the background. */
function parseScript({ script, args }: FileCallInput): ShellCommand | undefined {
  if (script === undefined) return undefined;
  const shell = parseShellCommand(script);
  const directory = args.workdir ?? args.cwd;
  if (typeof directory === "string" && directory) shell.directory ??= directory;
  if ((args.run_in_background ?? args.is_background ?? args.background) === true) shell.effect = "side-effect";
  return shell;
}

export type FileCallInput = Pick<ToolCallInfo, "kind" | "files" | "script" | "args">;
type CallFiles = Pick<CallSummary, "readFiles" | "changedFiles">;

function findFiles(
  { kind, files }: FileCallInput,
  shell: ShellCommand | undefined,
  directories: BaseDirectories,
): CallFiles {
  if (!shell) return { readFiles: kind === "read" ? files : [], changedFiles: kind === "change" ? files : [] };
  const resolveShellPath = (path: string): FileReference =>
    resolveFile(path, {
      homeDirectory: directories.homeDirectory,
      cwd: resolveFile(shell.directory ?? ".", directories).resolvedPath,
    });
  return { readFiles: shell.readPaths.map(resolveShellPath), changedFiles: shell.changedPaths.map(resolveShellPath) };
}

/** Returns the files that `call` tried to read or change, without the cost of reading its output. */
export const getCallFiles = (call: FileCallInput, directories: BaseDirectories): CallFiles =>
  findFiles(call, parseScript(call), directories);

function buildSummary(call: ToolCallInfo, directories: BaseDirectories): CallSummary {
  const shell = parseScript(call);
  const kind = getKind(call, shell);
  const output = call.nestedError ?? getMessageText(call.result?.original);
  const hasContent = shell ? shell.printsContent : kind === "read" || kind === "change" || kind === "search";
  const hasError = reportsError(call, output);
  // Any line of an answer may matter, even one that looks like noise.
  const lines =
    kind === "question"
      ? output.split("\n").filter((line) => line.trim())
      : hasError || !hasContent
        ? getOutputLines(output)
        : [];
  const [outcome, interruptionLine] = findOutcome(call, shell, output, lines);
  const failed = isFailure(outcome);
  const maxResultChars = failed && kind !== "question" ? MAX_FAILURE_CHARS : (LIMITS[kind] ?? DEFAULT_LIMITS).result;
  const reason = interruptionLine ?? (failed ? findReason(call, shell, lines) : undefined);
  const excerptLines = failed ? excerptFailure : REPORT_KINDS.has(kind) ? excerptReport : excerptSuccess;
  const isLongListing = kind === "query" && !failed && sumBy(lines, (line) => line.length) > maxResultChars;
  const excerpt =
    hasContent || isLongListing ? (failed && reason ? [reason] : []) : excerptLines(lines, maxResultChars);
  const { readFiles, changedFiles } =
    call.result && !hasError ? findFiles(call, shell, directories) : { readFiles: [], changedFiles: [] };
  return {
    tool: sanitizeLine(call.tool, 60),
    messageNumber: call.result?.messageNumber ?? call.group.from,
    kind,
    hasSideEffect: shell ? shell.effect === "side-effect" : kind === "change" || kind === "action" || kind === "agent",
    argumentText: shell ? sanitizeLine(shell.text, DEFAULT_LIMITS.arguments) : formatArguments(call),
    directory: shell?.directory && sanitizeLine(shell.directory, DEFAULT_LIMITS.value),
    readFiles,
    changedFiles,
    outcome,
    errorLine: failed ? sanitizeLine(reason ?? "", MAX_ERROR_LINE_CHARS) : "",
    resultLines: excerpt.map((line) => sanitizeLine(line, maxResultChars)),
    resultLineCount: output && output !== "(no output)" ? output.trimEnd().split("\n").length : 0,
    outline: kind === "read" || kind === "change" ? buildOutline(call, [...readFiles, ...changedFiles], output) : [],
  };
}

export const summarizeCall = (call: ToolCallInfo, directories: BaseDirectories): CallSummary =>
  summariesByCall.getOrInsertComputed(call, () => buildSummary(call, directories));

/** Returns the summaries of the calls in `groups`, with nested calls and without calls to our own tools. */
export const summarizeGroups = (groups: readonly MessageGroup[], directories: BaseDirectories): CallSummary[] =>
  groups.flatMap((group) =>
    getCallsWithNested(group, directories).flatMap((call) =>
      isOwnTool(call.tool) ? [] : [summarizeCall(call, directories)],
    ),
  );
