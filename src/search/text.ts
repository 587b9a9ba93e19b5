// Formats the results of `recall` for the model.
import { RECALL_TOOL } from "../session/format/constants.ts";
import { fenceText, formatCount } from "../util/text.ts";
import { formatIds, formatRecallArguments, type RecallRequest, type SearchScope } from "./arguments.ts";
import type { Hit } from "./hits.ts";
import type { Page, ReadResult } from "./read.ts";
import type { SearchPage } from "./search.ts";

const MAX_REPEATED_CALL_CHARS = 200;

export function formatPage({ text, nextOffset }: Page, request: RecallRequest): string {
  const { role, tool, offset } = request;
  const ids = formatIds(request);
  if (!text) {
    if (offset) return `There is nothing from offset ${offset} on: the text ends before it.`;
    const prefix = role === "note" ? "No note covers" : "There is nothing to read in";
    return `${prefix} ${ids.slice(0, 10).join(", ")}${role || tool ? " with these filters" : ""}.`;
  }
  if (nextOffset === undefined) return text;
  const idsArgument = ids.length <= 20 && !role && !tool ? `ids:${JSON.stringify(ids)}` : "…the same";
  return `${text}\n\n[More follows: ${RECALL_TOOL}({${idsArgument}, offset:${nextOffset}})]`;
}

export function formatNeighbors(neighbors: readonly ReadResult[]): string {
  if (!neighbors.length) return "";
  const rangeId = `${neighbors[0]!.id}-${neighbors.at(-1)!.id.split(":")[1]}`;
  const texts = neighbors.map(({ header, text }) => `${header}\n${fenceText(text)}`);
  return `\n\nThe messages around it, shortened. A range such as "${rangeId}" reads them whole.\n${texts.join("\n")}`;
}

const SCOPE_HINTS: Record<SearchScope, string> = {
  branch: 'This searched scope "branch". "session" adds abandoned branches, and "project" adds earlier sessions.',
  session: 'This searched scope "session". "project" adds earlier sessions.',
  project: 'This searched scope "project", the widest.',
};

function formatRetryHint({ role, tool, path, ranges, regex, caseSensitive }: RecallRequest): string {
  const activeFilters = Object.entries({ role, tool, path, range: ranges.length, regex, caseSensitive }).filter(
    ([, value]) => value,
  );
  if (activeFilters.length) return `Try again without ${activeFilters.map(([name]) => name).join(" or ")}.`;
  return "Try one or two distinctive words (a name, a path, part of an error), or read a range with ids.";
}

function formatHitHeader({ header, exact, matches, offset }: Hit, hasQuery: boolean): string {
  const annotations = [
    exact && hasQuery && `exact${matches > 1 ? ` ×${matches}` : ""}`,
    offset && `offset ${offset}`,
  ].filter(Boolean);
  return annotations.length ? `${header} (${annotations.join(", ")})` : header;
}

/** Formats `hit` in two lines, for the user. */
export const formatBriefHit = (hit: Hit): string =>
  `${formatHitHeader({ ...hit, offset: undefined }, true)}\n  ${hit.snippet}`;

function formatNextCall(request: RecallRequest, offset: number): string {
  const callText = JSON.stringify({ ...formatRecallArguments(request), offset });
  return `${RECALL_TOOL}(${callText.length <= MAX_REPEATED_CALL_CHARS ? callText : `{…the same, "offset":${offset}}`})`;
}

export function formatHits(
  { total, offset, hits, shownCount, cutShort, warnings = [] }: SearchPage,
  request: RecallRequest,
): string {
  const warning = [...(cutShort ? [`Search cut short. ${cutShort}`] : []), ...warnings]
    .map((line) => `${line}\n`)
    .join("");
  if (!total) return `${warning}No hits. ${formatRetryHint(request)} ${SCOPE_HINTS[request.scope]}`;
  if (!hits.length) return `${warning}${formatCount(total, "hit")} in all, so offset ${offset} is past the last.`;
  const shownHits = hits.slice(0, shownCount);
  const end = offset + shownCount;
  const noteHint = shownHits.some(({ kind }) => kind === "note") ? ' (a note with role "note")' : "";
  return [
    `${warning}Hits ${offset + 1}-${end} of ${total}. Read a whole message with ids${noteHint}.`,
    ...shownHits.map((hit) => `${formatHitHeader(hit, request.query !== undefined)}\n${fenceText(hit.text)}`),
    ...(end < total ? [`[More hits: ${formatNextCall(request, end)}]`] : []),
  ].join("\n");
}
