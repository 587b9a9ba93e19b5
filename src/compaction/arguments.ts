import { ArgumentParser, INPUT_LIMITS } from "../util/argument-parser.ts";
import type { Range } from "../util/range.ts";
import { truncateText } from "../util/text.ts";
import type { CompactionRequest } from "./request.ts";

export interface CompactArguments {
  action: "index" | "compact" | "skip";
  request: CompactionRequest;
  range?: Range;
  reason?: string;
  problems: string[];
}

const FIELD_NAMES = ["action", "collapse", "fold", "trim", "keep", "note", "range", "reason"] as const;
const ACTION_ALIASES = { collapse: "compact", fold: "compact", trim: "compact" } as const;

function parseCollapse(entry: unknown, problems: string[]): NonNullable<CompactionRequest["collapse"]> {
  const previousProblemCount = problems.length;
  const parser = new ArgumentParser(entry, ["range", "note"], problems);
  const range = parser.readRange("range");
  const note = parser.readText("note", INPUT_LIMITS.noteChars) ?? "";
  if (problems.length > previousProblemCount) return [];
  // An entry with neither field is a placeholder from a provider's strict schema mode, and is ignored.
  if (!range && note) problems.push("A collapse has a note but no range.");
  return range ? [{ range, note }] : [];
}

/** Parses the arguments of `compact_in_place`. Invalid `input` is reported in `problems`, never thrown. */
export function parseCompactArguments(input: unknown): CompactArguments {
  const parser = new ArgumentParser(input, FIELD_NAMES);
  const { problems } = parser;
  const request = {
    collapse: parser.readList("collapse").flatMap((entry) => parseCollapse(entry, problems)),
    fold: parser.readRanges("fold"),
    trim: parser.readRanges("trim"),
    keep: parser.readRanges("keep"),
    note: parser.readText("note", INPUT_LIMITS.noteChars),
  };
  const hasRanges = request.collapse.length + request.fold.length + request.trim.length > 0;
  const action = parser.readChoice("action", ["index", "compact", "skip"], ACTION_ALIASES);
  if (!parser.hasField("action") && !hasRanges) problems.push("action is missing: index, compact or skip.");
  if (action && action !== "compact" && hasRanges) {
    problems.push(`action "${action}" compacts nothing. Use action "compact", or leave out collapse, fold and trim.`);
  }
  if (action === "skip" && request.note?.trim()) {
    problems.push('A note is kept only with action "compact". Leave it out, or use reason.');
  }
  const reason = parser.readText("reason", INPUT_LIMITS.noteChars)?.trim();
  const range = parser.readRange("range");
  return {
    action: action ?? "compact",
    request,
    range,
    reason: reason ? truncateText(reason, INPUT_LIMITS.reasonChars) : undefined,
    problems,
  };
}
