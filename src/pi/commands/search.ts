import type { SearchScope } from "../../search/arguments.ts";
import type { SearchResult } from "../../search/search.ts";
import { formatBriefHit } from "../../search/text.ts";
import { formatCount } from "../../util/text.ts";
import { executeRecall } from "../tools/recall.ts";
import { runCancellable } from "./cancellable.ts";
import { type Command, parseQuotedText } from "./command.ts";

const USAGE = "[--session | --project] <words>";
/** Terminals and editors may turn two hyphens into a dash. */
const SCOPE_FLAG_PATTERN = /(?<=^|\s)(?:--|[–—])(session|project)(?=\s|$)/gi;
const NO_HIT_HINTS: Record<SearchScope, string> = {
  branch: "No hits on this branch. --session adds abandoned branches, and --project adds other sessions.",
  session: "No hits in this session. --project adds other sessions.",
  project: "No hits in this project's sessions. Try one or two distinctive words.",
};

function parseSearchArguments(text: string): { query: string; scope: SearchScope } {
  const flags = parseQuotedText(text)
    ? []
    : Array.from(text.matchAll(SCOPE_FLAG_PATTERN), ([, name]) => name!.toLowerCase());
  const words = (flags.length ? text.replace(SCOPE_FLAG_PATTERN, "") : text).trim();
  if (!words) throw new Error(`Say what to look for: /pleat search ${USAGE}.`);
  return {
    query: parseQuotedText(words) || words,
    scope: flags.includes("project") ? "project" : flags.length ? "session" : "branch",
  };
}

export const searchCommand: Command = {
  usage: USAGE,
  description: "Search originals and notes, here or in the project's other sessions",
  async run(text, ctx, services) {
    const { query, scope } = parseSearchArguments(text);
    const result = await runCancellable(ctx, ({ signal, showProgress }) =>
      executeRecall(services, { query, scope }, ctx, {
        signal,
        onProgress: (readCount, totalCount) => showProgress(`reading session ${readCount + 1} of ${totalCount}`),
      }),
    );
    if (!result) return "The search was cancelled.";
    const { total, hits, warnings = [] } = (result.structuredContent as unknown as { search: SearchResult }).search;
    const heading =
      total > hits.length ? `The first ${hits.length} of ${total} hits:` : `${formatCount(total, "hit")}:`;
    return [...warnings, total ? heading : NO_HIT_HINTS[scope], ...hits.map(formatBriefHit)].join("\n");
  },
  getCompletions: () => [
    { value: "--session", description: "Also this session's abandoned branches" },
    { value: "--project", description: "Also the project's other sessions" },
  ],
};
