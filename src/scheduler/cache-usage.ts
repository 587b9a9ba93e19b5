// Measures the provider's cache from the usage that it reported, and attributes the last cache rewrite.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { BranchState } from "../session/branch-state.ts";
import { getPromptTokens } from "../session/tokens.ts";
import type { Change } from "../session/types.ts";
import { sumBy } from "../util/collections.ts";

export interface CacheRewrite {
  /** The number of the reply whose request missed the cache. */
  messageNumber: number;
  /** The prompt tokens that were not read from the cache. */
  tokens: number;
  cause: "model switch" | "expiry" | "change" | "summary" | "unknown";
  /** If `cause` is "change": the last of our changes before the request. */
  change?: Change;
}

export interface CacheUsage {
  requestCount: number;
  /** The fraction of all prompt tokens that was read from the cache; undefined if no request reported a cache. */
  hitRate?: number;
  lastRewrite?: CacheRewrite;
}

interface Reply {
  messageNumber: number;
  message: AssistantMessage;
}

/** Providers cache in blocks, so a request may miss this many tokens of an unchanged prefix. */
const MAX_BLOCK_TOKENS = 1024;

const isRewrite = (previous: Reply, { message }: Reply): boolean =>
  Math.min(getPromptTokens(previous.message), getPromptTokens(message)) - message.usage.cacheRead > MAX_BLOCK_TOKENS;

/** If several causes apply, returns the one that would have rewritten the cache without the others. */
function findCause(
  { log, compaction }: BranchState,
  previous: Reply,
  { message, messageNumber }: Reply,
  cacheLifetimeMs: number,
): Pick<CacheRewrite, "cause" | "change"> {
  if (previous.message.provider !== message.provider || previous.message.model !== message.model)
    return { cause: "model switch" };
  const isLate = message.timestamp - previous.message.timestamp > cacheLifetimeMs;
  // After a long pause, a partial hit shows that the cache was kept warm.
  if (isLate && !message.usage.cacheRead) return { cause: "expiry" };
  if (log.nodes.slice(previous.messageNumber, messageNumber).some(({ stored }) => stored.role === "compactionSummary"))
    return { cause: "summary" };
  const changes = compaction.changes.filter(
    ({ kind, edits, lastMessageNumber }) =>
      kind !== "retrieval" &&
      edits.length &&
      lastMessageNumber >= previous.messageNumber &&
      lastMessageNumber < messageNumber,
  );
  const change = changes.findLast(({ kind }) => kind !== "cleanup") ?? changes.at(-1);
  return change ? { cause: "change", change } : { cause: isLate ? "expiry" : "unknown" };
}

export function measureCacheUsage(state: BranchState, cacheLifetimeMs: number): CacheUsage {
  const replies = state.log.nodes.flatMap(({ stored, messageNumber }): Reply[] =>
    stored.role === "assistant" && getPromptTokens(stored) ? [{ messageNumber, message: stored }] : [],
  );
  const requestCount = replies.length;
  if (!replies.some(({ message }) => message.usage.cacheRead || message.usage.cacheWrite)) return { requestCount };
  const hitRate =
    sumBy(replies, ({ message }) => message.usage.cacheRead || 0) /
    sumBy(replies, ({ message }) => getPromptTokens(message));
  const reply = replies.findLast((each, index) => index > 0 && isRewrite(replies[index - 1]!, each));
  const lastRewrite = reply && {
    messageNumber: reply.messageNumber,
    tokens: getPromptTokens(reply.message) - reply.message.usage.cacheRead,
    ...findCause(state, replies[replies.lastIndexOf(reply) - 1]!, reply, cacheLifetimeMs),
  };
  return { requestCount, hitRate, lastRewrite };
}
