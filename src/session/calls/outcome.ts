// Decides how a call ended. Tools report failures and timeouts in many wordings, and not all set the error flag.
import { findExitCode, hasClearFailure } from "./output-excerpt.ts";
import type { ShellCommand } from "./shell-command.ts";
import type { ToolCallInfo } from "./tool-calls.ts";

export type CallOutcome =
  "ok" | "no match" | "no result" | "failed" | "timed out" | "aborted" | "exit 0, but printed an error";

const INTERRUPTIONS: [CallOutcome, RegExp][] = [
  [
    "timed out",
    /^\W?(?:[\w-]+:? ){0,6}(?:timed out\b|TimeoutError\b|(?:timeout|deadline|time limit)\b.{0,20}\b(?:exceeded|reached|expired|after)\b|(?:exceeded|killed|terminated)\b.{0,30}\b(?:timeout|time limit)\b)/i,
  ],
  ["aborted", /^(?:Command|Operation) aborted$/i],
];
/** The exit code of `timeout`. */
const TIMEOUT_EXIT_CODE = 124;
const REPORTED_ERROR_PATTERN = /^(?:error|failed)(?::| to )|^\{\s*"(?:ok|success)":\s*false/i;
const NO_MATCH_PATTERN = /^no (?:matches|results|files)\b.{0,60}\s*$/i;

export const isFailure = (outcome: CallOutcome): boolean => !["ok", "no match", "no result"].includes(outcome);

/** Pi's own shell tools set the error flag, so a status line in their successful output is a program's. */
const getExitCode = ({ tool, failed }: ToolCallInfo, output: string): number | undefined =>
  failed || (tool !== "bash" && tool !== "powershell") ? findExitCode(output) : 0;

/** True if `call` has the error flag, or its `output` says that it should. */
export const reportsError = (call: ToolCallInfo, output: string): boolean =>
  call.failed ||
  (call.kind === "command"
    ? !!getExitCode(call, output)
    : (call.kind === "action" || call.kind === "change") && REPORTED_ERROR_PATTERN.test(output));

/** Returns the outcome of `call`, and the one of its output `lines` that reports an interruption. */
export function findOutcome(
  call: ToolCallInfo,
  shell: ShellCommand | undefined,
  output: string,
  lines: readonly string[],
): [outcome: CallOutcome, reason?: string] {
  if (!call.result) return ["no result"];
  const failed = reportsError(call, output);
  const exitCode = shell && getExitCode(call, output);
  // A command that has an exit code was not interrupted, even if one of its tests timed out.
  const mayBeInterrupted = shell
    ? exitCode === TIMEOUT_EXIT_CODE || (!exitCode && (failed || !shell.printsContent))
    : failed || (call.kind === "action" && lines.length === 1);
  for (const [outcome, pattern] of mayBeInterrupted ? INTERRUPTIONS : []) {
    const reason = [lines.at(-1), failed && !shell?.printsContent ? lines[0] : undefined].find(
      (line) => line && pattern.test(line),
    );
    if (reason) return [outcome, reason];
  }
  if (exitCode === TIMEOUT_EXIT_CODE) return ["timed out", `exit code ${exitCode}`];
  if (failed) return [shell?.endsWithSearch && !lines.length && (exitCode ?? 1) === 1 ? "no match" : "failed"];
  if (!shell) return [call.kind === "search" && NO_MATCH_PATTERN.test(output) ? "no match" : "ok"];
  // The output of a nested call is not stored.
  if (shell.isOnlySearch && call.nestedError === undefined && /^(?:\(no output\))?\s*$/.test(output))
    return ["no match"];
  return [
    shell.hidesExitCode && !shell.printsContent && hasClearFailure(lines) ? "exit 0, but printed an error" : "ok",
  ];
}
