// Selects the passages that a prompt asks about and that are not in the context.
import { getBranchCorpus } from "../search/branch-corpus.ts";
import type { YieldIfBusy } from "../search/engine/corpus.ts";
import { rankPassages } from "../search/engine/rank.ts";
import { partitionRepeats } from "../search/engine/repeats.ts";
import { groupWithinBudget, type HitCorpus } from "../search/hits.ts";
import { isNote, type Source } from "../search/sources.ts";
import type { BranchState } from "../session/branch-state.ts";
import type { MessageGroup, MessageNode } from "../session/message-group.ts";
import { isSent } from "../session/message.ts";
import { createContextTest } from "./context-text.ts";
import { isStrongMatch } from "./gate.ts";
import { formatRetrieval, RETRIEVAL_HEADING } from "./text.ts";

/** A passage is added only with at least this fraction of the best one's score. */
const MIN_SCORE_RATIO = 0.5;
/** Several times what a budget holds, since many matches are repeats. */
const MAX_OUTSIDE_MATCHES = 80;
const BYTES_PER_TOKEN = 3.4;

/** True for what may be quoted unasked: originals that the model once saw, and that no other extension masks. */
function isQuotable({ edits }: BranchState, source: Source): boolean {
  return (
    !isNote(source) &&
    source.stored.role !== "compactionSummary" &&
    isSent(source.original) &&
    !edits.maskedEntryIds.has(source.entryId)
  );
}

/** `prompts` are the user messages that the query comes from, if they are on the branch already. */
export function getRetrievalCorpus(state: BranchState, prompts: readonly MessageNode[]): HitCorpus {
  return getBranchCorpus(
    state,
    { scope: "branch", ranges: [] },
    (source) => !isQuotable(state, source) || prompts.includes(source as MessageNode),
  );
}

/** Returns undefined unless `query` matches text outside `contextGroups` strongly. */
export async function retrievePassages(
  query: string,
  corpora: readonly HitCorpus[],
  contextGroups: readonly MessageGroup[],
  maxTokens: number,
  yieldIfBusy: YieldIfBusy,
): Promise<string | undefined> {
  const { matches, scan } = await rankPassages(query, corpora, false, yieldIfBusy);
  const isInContext = createContextTest(contextGroups);
  const [inside, outside]: [typeof matches, typeof matches] = [[], []];
  for (const match of matches) {
    (isInContext(match.text) ? inside : outside).push(match);
    if (outside.length === MAX_OUTSIDE_MATCHES) break;
  }
  if (!isStrongMatch(query, scan, outside, inside)) return undefined;
  const goodMatches = outside.filter(({ score }) => score >= MIN_SCORE_RATIO * outside[0]!.score);
  const { distinct } = partitionRepeats(goodMatches, ({ text }) => text);
  const maxBytes = maxTokens * BYTES_PER_TOKEN;
  const groups = groupWithinBudget(distinct, maxBytes - RETRIEVAL_HEADING.length);
  // Escaped markers and longer fences make the text larger than its passages.
  while (groups.length && Buffer.byteLength(formatRetrieval(groups)) > maxBytes) {
    const { passages } = groups.at(-1)!;
    (passages.length > 1 ? passages : groups).pop();
  }
  return groups.length ? formatRetrieval(groups) : undefined;
}
