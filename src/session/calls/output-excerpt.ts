// Selects the lines of a tool's output that say how the call went.
import { sumBy } from "../../util/collections.ts";
import { redactCredentials } from "../../util/secrets.ts";
import { sliceText, truncateMiddle, truncateText } from "../../util/text.ts";

/** Lines that report a failure even if the exit code does not. */
const CLEAR_FAILURE_PATTERN =
  /^(?:--- )?FAIL(?:ED)?\b|\b[1-9]\d{0,6} (?:failed|failing)\b|\berror TS\d|^\w{0,40}Error:|^error(?:\[\w+\])?:/;
const ERROR_WORD_PATTERN =
  /\b(?:error|fail(?:ed|ure|ing)?|fatal|panic|exception|cannot|denied|not found|vulnerability)\b|[a-z]Error\b|[✗✘×]/i;
const SUCCESS_PATTERN = /^(?:✓|✔|√|ok\b|pass\b)|\b(?:0|no) (?:errors?|fail)/i;
/** A URL, a commit or another ID, which later steps are likely to need. */
const IDENTIFIER_PATTERN = /https?:\/\/|\b(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])[0-9a-f]{7,40}\b|\bp?id"? ?[:=]|_id"?:/i;
const NOISE_PATTERN =
  /^(?:[^\p{L}\p{N}]*$|at \S.*:\d+\)?$|\(no output\)$|\[Showing l|(?:Wall time|Chunk ID|Original token count): |Output:$)/u;
const EXIT_STATUS_PATTERN = /^\[?(?:(?:Command|Process) exited with code|Exit (?:code|status):?) (-?\d+)\]?$/i;
/** A program's complaint about a file or an option, as in `cat: a.ts: No such file or directory`. */
const DIAGNOSTIC_PATTERN =
  /^(?:fatal: |([\w./-]{1,30}) ?: .*(?:no such file|not found|denied|is a directory|cannot|can't|invalid|unrecognized|parse error))/i;
/** Shells, and the programs that are run remotely or by `xargs` to print a file. */
const COMMON_REPORTERS = ["bash", "sh", "zsh", "cat", "head", "tail", "grep", "rg", "sed"];
const FAILURE_KEYWORD_PATTERN = /\b[1-9]\d{0,6} (?:failed|failing)\b|\berror TS\d{1,6}|FAIL(?:ED)?|^\w{0,40}[Ee]rror/;
const STATUS_LINE_COUNT = 4;
const SCANNED_CHARS_AT_EACH_END = 20_000;
const MAX_LINE_CHARS = 200;

/** Returns the trimmed lines at the start and end of `output`, without blank lines, stack frames and status lines. */
export function getOutputLines(output: string): string[] {
  // A label may be on an earlier line than its value, so the text is redacted before it is split.
  const scannedText = redactCredentials(truncateMiddle(output, 2 * SCANNED_CHARS_AT_EACH_END));
  return scannedText.split("\n").flatMap((rawLine) => {
    const line = sliceText(rawLine, 0, 10 * MAX_LINE_CHARS).trim();
    return NOISE_PATTERN.test(line) || EXIT_STATUS_PATTERN.test(line) ? [] : [line];
  });
}

/** Returns the exit code that a shell tool reports in the last line or in the first lines of `output`. */
export function findExitCode(output: string): number | undefined {
  const lastLine = output.slice(-100).trimEnd().split("\n").at(-1)!;
  const [, code] =
    [lastLine, ...output.split("\n", STATUS_LINE_COUNT)].map((line) => EXIT_STATUS_PATTERN.exec(line)).find(Boolean) ??
    [];
  return code === undefined ? undefined : Number(code);
}

const findLineIndexes = (lines: readonly string[], pattern: RegExp): number[] =>
  lines.flatMap((line, index) => (pattern.test(line) && !SUCCESS_PATTERN.test(line) ? [index] : []));

export const hasClearFailure = (lines: readonly string[]): boolean =>
  findLineIndexes(lines, CLEAR_FAILURE_PATTERN).length > 0;

/** Returns the indexes of the lines that report an error, the clearest first. */
const findErrorIndexes = (lines: readonly string[]): number[] => [
  ...findLineIndexes(lines, CLEAR_FAILURE_PATTERN),
  ...findLineIndexes(lines, ERROR_WORD_PATTERN),
];

export const findErrorLine = (lines: readonly string[]): string | undefined => lines[findErrorIndexes(lines)[0] ?? -1];

/**
 * Like `findErrorLine`, for `lines` that may include a file, which may itself contain error messages. A line is quoted
 * only if one of `programs` evidently wrote it. Of any other failure, only the keyword or the count is returned.
 */
export function findDiagnosticLine(lines: readonly string[], programs: readonly string[]): string | undefined {
  const reporters = new Set([...programs, ...COMMON_REPORTERS, ...(programs.includes("git") ? ["fatal"] : [])]);
  const diagnostic = lines.findLast((line) => {
    const [prefix, program = "fatal"] = DIAGNOSTIC_PATTERN.exec(line) ?? [];
    return prefix && reporters.has(program.split("/").at(-1)!.toLowerCase());
  });
  if (diagnostic) return diagnostic;
  const failureLine = lines[findLineIndexes(lines, CLEAR_FAILURE_PATTERN).at(-1) ?? -1];
  const isPythonException =
    failureLine === lines.at(-1) &&
    programs.some((program) => program.startsWith("python")) &&
    lines.some((line) => line.startsWith("Traceback "));
  return isPythonException ? failureLine : failureLine?.match(FAILURE_KEYWORD_PATTERN)?.[0];
}

/** Returns the lines at `rankedIndexes` that fit in `maxChars`, in their order in `lines`, with "…" at each gap. */
function selectLines(lines: readonly string[], rankedIndexes: readonly number[], maxChars: number): string[] {
  const textByIndex = new Map<number, string>();
  const seenTexts = new Set<string>();
  for (const index of rankedIndexes) {
    const text = truncateText(lines[index] ?? "", MAX_LINE_CHARS);
    if (!text || seenTexts.has(text)) continue;
    if ((maxChars -= text.length) < 0 && textByIndex.size) break;
    seenTexts.add(text);
    textByIndex.set(index, text);
  }
  return [...textByIndex]
    .sort(([a], [b]) => a - b)
    .map(([index, text]) => (index && !textByIndex.has(index - 1) ? `… ${text}` : text));
}

const fitsWhole = (lines: readonly string[], maxChars: number): boolean =>
  sumBy(lines, (line) => line.length) <= maxChars;

/** Returns all of `lines` if they fit in `maxChars`; otherwise the error lines, the line after each, and the end. */
export function excerptFailure(lines: readonly string[], maxChars: number): string[] {
  if (fitsWhole(lines, maxChars)) return [...lines];
  const errorIndexes = findErrorIndexes(lines)
    .slice(0, 20)
    .flatMap((index) => [index, index + 1]);
  const [firstError = 0, nextLine = 1, ...otherErrors] = errorIndexes;
  return selectLines(lines, [firstError, nextLine, lines.length - 1, ...otherErrors, lines.length - 2, 0], maxChars);
}

/** Returns all of `lines` if they fit in `maxChars`; otherwise the last line, the lines with an ID, and the start. */
export function excerptReport(lines: readonly string[], maxChars: number): string[] {
  if (fitsWhole(lines, maxChars)) return [...lines];
  const identifierIndexes = findLineIndexes(lines, IDENTIFIER_PATTERN).slice(0, 2);
  return selectLines(lines, [0, lines.length - 1, ...identifierIndexes, ...lines.keys()], maxChars);
}

/** Returns all of `lines` if they fit in `maxChars`; otherwise the first lines with an ID, and the last line. */
export function excerptSuccess(lines: readonly string[], maxChars: number): string[] {
  if (fitsWhole(lines, maxChars)) return [...lines];
  return selectLines(
    lines,
    [...findLineIndexes(lines, IDENTIFIER_PATTERN).slice(0, 2), lines.length - 1],
    maxChars / 2,
  );
}
