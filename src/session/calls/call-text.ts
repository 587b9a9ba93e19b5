// Formats call summaries.
import { formatCount, sliceText, truncateText } from "../../util/text.ts";
import type { CallSummary } from "./call-summary.ts";

/** An absolute path with more than three directories; the group is its last three segments. */
const LONG_PATH_PATTERN =
  /(?<=^|[\s"'=])(?:[A-Za-z]:)?(?:[/\\][^\s/\\"']+){2,30}?((?:[/\\][^\s/\\"']+){3})(?=$|[\s"'])/g;

/** Returns the tool and its arguments. To fit in `maxArgumentChars`, a path keeps its end, and other text its start. */
export function formatCallLabel({ tool, kind, argumentText }: CallSummary, maxArgumentChars = Infinity): string {
  const text = maxArgumentChars === Infinity ? argumentText : argumentText.replace(LONG_PATH_PATTERN, "…$1");
  const isLongPath = (kind === "read" || kind === "change") && text.length > maxArgumentChars && !text.includes(" ");
  return `${tool} ${isLongPath ? `…${sliceText(text, text.length - maxArgumentChars + 1)}` : truncateText(text, maxArgumentChars)}`.trim();
}

export const formatOutcome = ({ outcome, errorLine }: CallSummary): string =>
  errorLine ? `${outcome}: ${errorLine}` : outcome;

/** Returns the call and its outcome in one line. A successful read, `edit` or `write` needs no outcome. */
export function formatBriefCall(summary: CallSummary, maxArgumentChars = Infinity): string {
  const { tool, kind, outcome } = summary;
  const label = formatCallLabel(summary, maxArgumentChars);
  if (outcome !== "ok") return `${label} → ${formatOutcome(summary)}`;
  if (kind === "read" || tool === "edit" || tool === "write") return label;
  return `${label} → ${kind === "change" ? "changed" : outcome}`;
}

/** Returns the call with its result or outline. Quoted output is indented, so that it cannot start a line of ours. */
export function formatFullCall(summary: CallSummary, maxArgumentChars = Infinity): string {
  const { kind, outcome, resultLines, resultLineCount, outline } = summary;
  if (resultLines.length) {
    const status = kind === "question" && outcome === "ok" ? "answered" : outcome;
    const separator = resultLines.length > 1 ? "\n  " : " ";
    return `${formatCallLabel(summary, maxArgumentChars)} → ${status}:${separator}${resultLines.join("\n  ")}`;
  }
  const size = outcome === "ok" && kind !== "change" && resultLineCount ? formatCount(resultLineCount, "line") : "";
  const details = [size, outline.join("; ")].filter(Boolean).join(": ");
  return formatBriefCall(summary, maxArgumentChars) + (details && ` (${details})`);
}
