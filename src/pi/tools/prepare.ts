// Normalizes lenient arguments. Pi validates them before a tool runs, and its error repeats the whole input.
import { parseCompactArguments } from "../../compaction/arguments.ts";
import { formatRecallArguments, parseRecallArguments } from "../../search/arguments.ts";
import { omitEmptyFields } from "../../util/collections.ts";
import { formatRange } from "../../util/range.ts";

/** Unwraps invalid arguments from `asSent`, which bypasses Pi's validation so that the tool can report them. */
export const getRawArguments = (preparedArguments: object): unknown =>
  "asSent" in preparedArguments ? preparedArguments.asSent : preparedArguments;

export function prepareCompactArguments(rawArguments: unknown): object {
  const { action, request, range, reason, problems } = parseCompactArguments(rawArguments);
  if (problems.length) return { action, asSent: rawArguments };
  return omitEmptyFields({
    action,
    collapse: request.collapse?.map(({ range, note }) => ({ range: formatRange(range), note })),
    fold: request.fold?.map(formatRange),
    trim: request.trim?.map(formatRange),
    keep: request.keep?.map(formatRange),
    note: request.note,
    range: range && formatRange(range),
    reason,
  });
}

export function prepareRecallArguments(rawArguments: unknown): object {
  const { request, problems } = parseRecallArguments(rawArguments);
  return problems.length ? { asSent: rawArguments } : formatRecallArguments(request);
}
