import {
  type AgentToolResult,
  DEFAULT_MAX_BYTES,
  DEFAULT_MAX_LINES,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { formatIds, isReadRequest, parseRecallArguments, type RecallRequest } from "../../search/arguments.ts";
import { labelMaskedSpans } from "../../search/engine/redaction.ts";
import { buildPage, findFilterProblem, readOriginals } from "../../search/read.ts";
import type { SearchPage } from "../../search/search.ts";
import { formatHits, formatNeighbors, formatPage } from "../../search/text.ts";
import { recallResultCodec } from "../../session/format/codec.ts";
import { createTextBlock } from "../../session/message.ts";
import { formatProblems } from "../../util/argument-parser.ts";
import type { ArchiveRead } from "../archive/archive.ts";
import { loadArchive } from "../archive/load.ts";
import { createYielder } from "../search-runtime.ts";
import type { Services } from "../services.ts";
import { getRawArguments } from "./prepare.ts";
import type { SearchOptions } from "./search.ts";

export type RecallResult = AgentToolResult<unknown>;

/** The space reserved for the pagination footer. */
const FOOTER_BYTES = 800;
const FOOTER_LINES = 4;

function createReadResult({ results, neighbors }: ArchiveRead, request: RecallRequest, maxBytes: number): RecallResult {
  const neighborText = request.offset ? "" : formatNeighbors(neighbors);
  const size = {
    bytes: maxBytes - Buffer.byteLength(neighborText),
    lines: DEFAULT_MAX_LINES - FOOTER_LINES - neighborText.split("\n").length,
  };
  const page = buildPage(results, request.offset, size);
  return {
    content: [
      createTextBlock(labelMaskedSpans(formatPage(page, request) + neighborText).toWellFormed()),
      ...page.images,
    ],
    details: recallResultCodec.encode({
      messageCount: results.length,
      ranges: formatIds(request).slice(0, 5).join(", "),
    }),
    structuredContent: {
      // Only a script reads this, and it gets the whole range.
      get messages() {
        return results.map(({ id, header, text }) => ({ id, header, text: labelMaskedSpans(text) }));
      },
    },
  };
}

function createSearchResult(page: SearchPage, request: RecallRequest): RecallResult {
  const { shownCount: _shownCount, ...search } = page;
  return {
    content: [createTextBlock(formatHits(page, request))],
    details: recallResultCodec.encode({ hitCount: page.total }),
    structuredContent: { search: { ...search, hits: search.hits.map((hit) => ({ ...hit })) } },
  };
}

/** Reads or searches original messages; throws on invalid arguments. Page size scales with the context window. */
export async function executeRecall(
  services: Services,
  preparedArguments: object,
  ctx: ExtensionContext,
  options: SearchOptions = {},
): Promise<RecallResult> {
  const { pi, reader } = services;
  const state = reader.getState(ctx);
  const { request, problems } = parseRecallArguments(getRawArguments(preparedArguments));
  const filterProblem = problems.length ? undefined : findFilterProblem(state, request);
  if (problems.length || filterProblem) throw new Error(filterProblem ?? formatProblems(problems));
  const maxBytes = Math.min(DEFAULT_MAX_BYTES, reader.getConfig(ctx).model.contextWindow) - FOOTER_BYTES;
  if (!isReadRequest(request)) {
    const { runSearch } = await import("./search.ts");
    return createSearchResult(await runSearch(services, request, maxBytes, ctx, options), request);
  }
  const { results, neighbors } = request.archiveRanges.length
    ? await (await loadArchive(pi, ctx)).readMessages(request.archiveRanges, ctx, createYielder(options.signal))
    : { results: [], neighbors: [] };
  return createReadResult({ results: [...readOriginals(state, request), ...results], neighbors }, request, maxBytes);
}
