import type { CacheRewrite, CacheUsage } from "../scheduler/cache-usage.ts";
import { countCompactableTokens } from "../scheduler/costs.ts";
import {
  computeCostRatio,
  countDeferredTokens,
  countNewCompactableTokens,
  decideCompaction,
} from "../scheduler/decide.ts";
import { computeIdleDelay, shouldRunIdleTurn } from "../scheduler/idle.ts";
import { estimateRetrievalCost } from "../scheduler/retrieval-cost.ts";
import type { Savings } from "../scheduler/savings.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Change } from "../session/types.ts";
import { formatRange } from "../util/range.ts";
import { formatCount, formatSingleLine, formatTokens } from "../util/text.ts";

export interface Status {
  snapshot: Snapshot;
  enabled: boolean;
  /** The time until the idle timer fires; undefined if it is not running. */
  idleInMs?: number;
  savings: Savings;
  cacheUsage: CacheUsage;
}

const formatDuration = (ms: number): string =>
  ms < 90_000 ? `${Math.max(0, Math.round(ms / 1000))} s` : `${Number((ms / 60_000).toFixed(1))} min`;

function describeNextNudge(snapshot: Snapshot): string {
  const { config } = snapshot;
  const { action, reason } = decideCompaction(snapshot, { turnStart: true });
  const thresholdText = formatTokens(
    Math.min(config.scheduler.nudgeTokens ?? config.scheduler.sizeThreshold, config.model.pressureTokens),
  );
  if (reason === "refused") return "none, because this provider refused a compaction. /pleat on tries again";
  if (action === "fold")
    return `none; code folds with your next message, because ${reason === "asked" ? "the last went unanswered" : "it is due"}`;
  if (action === "nudge")
    return `with your next message, because ${reason === "price" ? "compacting now pays" : `the context has reached ${thresholdText}`}`;
  if (reason === "asked") return "one is waiting for the model's answer";
  if (reason === "held")
    return `after ${formatTokens(countDeferredTokens(snapshot))} more tokens (the last was skipped or undone), or at ${formatTokens(config.model.pressureTokens)}`;
  if (config.scheduler.nudgeTokens !== undefined) return `at ${thresholdText} tokens (fixed schedule)`;
  if (!config.model.prices) return `at ${thresholdText} tokens (by the window: this model is free)`;
  const newTokens = countNewCompactableTokens(snapshot, countCompactableTokens(snapshot));
  const progressPercent = Math.min(99, Math.round(100 * computeCostRatio(snapshot, newTokens, true)));
  return `when re-reading old messages has cost what compacting would (${progressPercent}% there), or at ${thresholdText} tokens`;
}

function describeIdleTurn({ snapshot, idleInMs }: Status): string {
  const { config } = snapshot;
  const delayMs = computeIdleDelay(config);
  if (delayMs === undefined) return "off";
  if (idleInMs !== undefined && shouldRunIdleTurn(snapshot)) return `in ${formatDuration(idleInMs)}`;
  return `not due; it comes after a pause of ${formatDuration(delayMs)}, from ${formatTokens(config.scheduler.idleMinTokens)} tokens, if it pays`;
}

function formatPins({ state }: Snapshot): string {
  const { pins, rules } = state.compaction;
  const labels = [...pins.map(formatRange), ...rules.map((rule) => `"${formatSingleLine(rule, 60)}"`)];
  return labels.length ? labels.join(", ") : "none";
}

const formatLargeTokens = (tokens: number): string =>
  Math.abs(tokens) < 1e6 ? formatTokens(tokens) : `${(tokens / 1e6).toFixed(1)}M`;
const formatDollars = (amount: number): string => `${amount <= -0.005 ? "-" : ""}$${Math.abs(amount).toFixed(2)}`;

function describeRetrieval(snapshot: Snapshot): string {
  const { promptCount, tokens, costUsd } = estimateRetrievalCost(snapshot);
  if (!promptCount) return snapshot.config.retrieval.scope === "off" ? "off" : "nothing added yet";
  return `${formatTokens(tokens)} tokens added to ${formatCount(promptCount, "prompt")}, for about ${formatDollars(costUsd)}`;
}

const CHANGE_NAMES: Record<Change["kind"], string> = {
  compaction: "a compaction",
  undo: "an undo",
  pin: "a pin",
  note: "an edited note",
  retrieval: "retrieval",
  cleanup: "the removal of its own messages",
  repair: "a repair after a refused request",
};

function describeRewriteCause({ cause, change }: CacheRewrite): string {
  if (change) return `pi-pleat (${change.isRedo ? "a redo" : CHANGE_NAMES[change.kind]})`;
  if (cause === "summary") return "something else (Pi's own compaction)";
  if (cause === "unknown") return "something else, such as a new system prompt, another extension or the provider";
  return cause === "expiry" ? "the cache's expiry" : "a model switch";
}

function formatCacheLines({ requestCount, hitRate, lastRewrite }: CacheUsage): string[] {
  if (hitRate === undefined)
    return [`Cache: ${requestCount ? "the provider has reported no use" : "no requests yet"}.`];
  const rewriteText = lastRewrite
    ? `${formatTokens(lastRewrite.tokens)} tokens at message ${lastRewrite.messageNumber}, caused by ${describeRewriteCause(lastRewrite)}`
    : "none";
  return [
    `Cache hit rate: ${Math.round(100 * hitRate)}% of the prompt tokens in ${formatCount(requestCount, "request")}.`,
    `Last cache rewrite: ${rewriteText}.`,
  ];
}

export function formatStatus(status: Status): string {
  const { snapshot, enabled, savings } = status;
  const { config } = snapshot;
  const { compactions } = snapshot.state.compaction;
  return [
    `pi-pleat is ${enabled ? "on" : "off"}.`,
    `Context: ${formatTokens(snapshot.tokens)} of ${formatTokens(config.model.contextWindow)} tokens, after ${formatCount(compactions.length, "compaction")}.`,
    ...(enabled ? [`Next nudge: ${describeNextNudge(snapshot)}.`, `Idle turn: ${describeIdleTurn(status)}.`] : []),
    ...formatCacheLines(status.cacheUsage),
    `Retrieval: ${describeRetrieval(snapshot)}.`,
    `Pins: ${formatPins(snapshot)}.`,
    `Saved so far (estimate): ${formatLargeTokens(savings.tokens)} tokens not sent, ${formatDollars(savings.costUsd)}, net of nudges, notes, retrieval and cache rewrites.`,
  ].join("\n");
}

export function formatFooter(snapshot: Snapshot, enabled: boolean): string {
  const compactionCount = snapshot.state.compaction.compactions.length;
  return enabled
    ? `pleat ${formatTokens(snapshot.tokens)}${compactionCount ? ` · ${formatCount(compactionCount, "compaction")}` : ""}`
    : "pleat off";
}
