// Runs the search of a `recall` request over the corpora of its scope.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { RecallRequest } from "../../search/arguments.ts";
import { getBranchCorpus, indexBranch } from "../../search/branch-corpus.ts";
import type { HitCorpus } from "../../search/hits.ts";
import { searchCorpora, type SearchPage } from "../../search/search.ts";
import type { BranchState } from "../../session/branch-state.ts";
import type { MessageNode } from "../../session/message-group.ts";
import { getMessageText } from "../../session/message.ts";
import { INPUT_LIMITS } from "../../util/argument-parser.ts";
import { loadArchive } from "../archive/load.ts";
import type { ProgressListener } from "../archive/project-index.ts";
import { formatError } from "../notifier.ts";
import { createSearchRuntime } from "../search-runtime.ts";
import type { Services } from "../services.ts";

export interface SearchOptions {
  signal?: AbortSignal;
  onProgress?: ProgressListener;
}

/** The passages of a search without `limit`: about 2,000 tokens with the first and the last line. */
const DEFAULT_SEARCH_BYTES = 6700;

/** Returns the latest prompt, if the model is still answering it. It is in view, and would match its own words best. */
function findOpenPrompt(
  { log }: BranchState,
  { query, regex }: RecallRequest,
  isIdle: boolean,
): MessageNode | undefined {
  const prompt = log.latestPrompt;
  if (!prompt?.original || query === undefined || regex) return undefined;
  const text = getMessageText(prompt.original).trim();
  const isOpen = !isIdle && text.length <= INPUT_LIMITS.queryChars && prompt.messageNumber >= log.firstLiveNumber;
  return isOpen || text === query ? prompt : undefined;
}

/** `maxBytes` is the size of a page for the model. */
export async function runSearch(
  { pi, reader }: Services,
  request: RecallRequest,
  maxBytes: number,
  ctx: ExtensionContext,
  { signal, onProgress }: SearchOptions,
): Promise<SearchPage> {
  const runtime = createSearchRuntime(signal);
  const state = reader.getState(ctx);
  await indexBranch(state, runtime.yieldIfBusy);
  const openPrompt = findOpenPrompt(state, request, ctx.isIdle());
  const corpora: HitCorpus[] = [getBranchCorpus(state, request, (source) => source === openPrompt)];
  const warnings: string[] = [];
  if (request.scope !== "branch") {
    const archive = await loadArchive(pi, ctx);
    corpora.push(await archive.getSessionCorpus(state, request, ctx, runtime.yieldIfBusy));
    if (request.scope === "project") {
      await (await archive.listProject(ctx)).update(runtime.yieldIfBusy, onProgress);
      const project = archive.getProjectCorpora(state, request, ctx);
      corpora.push(...project.corpora);
      warnings.push(...project.warnings);
    }
  }
  const textBytes = request.limit ? maxBytes : Math.min(maxBytes, DEFAULT_SEARCH_BYTES);
  const page = await searchCorpora(corpora, request, textBytes, runtime).catch((error: unknown) => {
    throw error instanceof SyntaxError
      ? new Error(`${formatError(error)}. Fix the pattern, or leave out regex.`)
      : error;
  });
  return warnings.length ? { ...page, warnings } : page;
}
