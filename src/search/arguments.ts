import { isOwnTool } from "../session/format/constants.ts";
import { ArgumentParser, INPUT_LIMITS } from "../util/argument-parser.ts";
import { omitEmptyFields } from "../util/collections.ts";
import { formatRange, mergeRanges, overlapsRange, type Range } from "../util/range.ts";
import { type ArchiveRange, formatArchiveId, parseArchiveId } from "./archive/ids.ts";

const ROLES = ["user", "assistant", "tool", "summary", "custom", "note"] as const;
export type Role = (typeof ROLES)[number];

const SCOPES = ["branch", "session", "project"] as const;
export type SearchScope = (typeof SCOPES)[number];

export interface Filter {
  scope: SearchScope;
  query?: string;
  /** Only calls that read or changed a file whose path ends so. */
  path?: string;
  role?: Role;
  /** In lower case. */
  tool?: string;
  /** Empty for the whole branch. */
  ranges: Range[];
}

export interface RecallRequest extends Filter {
  /** The messages outside the branch that `ids` names. */
  archiveRanges: ArchiveRange[];
  regex: boolean;
  caseSensitive: boolean;
  oldestFirst: boolean;
  limit?: number;
  offset: number;
}

export const DEFAULT_HIT_LIMIT = 20;
export const MAX_HIT_LIMIT = 100;
const FIELD_NAMES = [
  "ids",
  "query",
  "regex",
  "caseSensitive",
  "oldestFirst",
  "role",
  "tool",
  "range",
  "scope",
  "path",
  "limit",
  "offset",
] as const;
const SCOPE_ALIASES = { all: "project", sessions: "project", branches: "session", current: "branch" } as const;
const MAX_PATH_CHARS = 4096;
const ROLE_ALIASES = { toolresult: "tool", tools: "tool", notes: "note" } as const;

/** True if `request` reads its ranges. Any other request searches for its query, or lists what its filters admit. */
export const isReadRequest = ({ query, path, ranges, archiveRanges }: RecallRequest): boolean =>
  query === undefined && !path && ranges.length + archiveRanges.length > 0;

/** Parses the untrusted `input` of a `recall` call. `request` is valid only if `problems` is empty. */
export function parseRecallArguments(input: unknown): { request: RecallRequest; problems: string[] } {
  const parser = new ArgumentParser(input, FIELD_NAMES);
  const { problems } = parser;
  const archiveRanges: ArchiveRange[] = [];
  const ids = parser.readRanges("ids", (text) => {
    const range = parseArchiveId(text);
    return !!range && archiveRanges.push(range) > 0;
  });
  const filterRanges = parser.readRanges("range");
  const regex = parser.readBoolean("regex");
  const intersections = ids.flatMap((id) =>
    filterRanges
      .filter((range) => overlapsRange(id, range))
      .map(({ from, to }) => ({ from: Math.max(from, id.from), to: Math.min(to, id.to) })),
  );
  const query = parser.readText("query", INPUT_LIMITS.queryChars);
  const request = {
    query: (regex ? query : query?.trim()) || undefined,
    scope: parser.readChoice("scope", SCOPES, SCOPE_ALIASES) ?? "branch",
    path:
      parser
        .readText("path", MAX_PATH_CHARS)
        ?.trim()
        .replace(/^["'`](.*)["'`]$/, "$1") || undefined,
    archiveRanges,
    regex,
    caseSensitive: parser.readBoolean("caseSensitive"),
    oldestFirst: parser.readBoolean("oldestFirst"),
    role: parser.readChoice("role", ROLES, ROLE_ALIASES),
    tool: parser.readText("tool", 200)?.trim().toLowerCase(),
    ranges: mergeRanges(ids.length && filterRanges.length ? intersections : [...ids, ...filterRanges]),
    limit: Math.min(parser.readCount("limit") ?? 0, MAX_HIT_LIMIT) || undefined,
    offset: parser.readCount("offset") ?? 0,
  };
  if (ids.length && filterRanges.length && !intersections.length)
    problems.push("ids and range share no message. Leave one out.");
  if (!isReadRequest(request) && archiveRanges.length)
    problems.push("An id outside this branch can only be read. Leave out query and path.");
  if (!isReadRequest(request) && request.ranges.length && request.scope !== "branch")
    problems.push(`range counts the messages of this branch, so it cannot go with scope "${request.scope}".`);
  if (
    !problems.length &&
    !request.query &&
    !isReadRequest(request) &&
    !request.role &&
    !request.tool &&
    !request.path
  ) {
    problems.push('Give ids to read (such as ["42", "50-57"]) or a query to search.');
  }
  if (request.tool && request.role && request.role !== "tool" && request.role !== "assistant") {
    problems.push(
      `role "${request.role}" with tool cannot match: calls have role "assistant", and outputs role "tool".`,
    );
  }
  if (request.query && request.tool && isOwnTool(request.tool))
    problems.push(`tool "${request.tool}" cannot match: our own calls are never searched.`);
  return { request, problems };
}

export const formatIds = ({ ranges, archiveRanges }: RecallRequest): string[] => [
  ...ranges.map(formatRange),
  ...archiveRanges.map(formatArchiveId),
];

/** Returns the arguments that parse to `request`, in the form of the tool's schema. */
export function formatRecallArguments(request: RecallRequest): object {
  const { ranges, archiveRanges: _archiveRanges, scope, ...fields } = request;
  return omitEmptyFields({
    ...fields,
    ...(isReadRequest(request)
      ? { ids: formatIds(request) }
      : { range: ranges.map(formatRange).join(","), scope: scope !== "branch" && scope }),
  });
}
