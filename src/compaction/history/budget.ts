// Fits history into a token budget by shortening its least valuable parts first.
import { estimateTextTokens } from "../../session/tokens.ts";
import { sumBy } from "../../util/collections.ts";
import type { Range } from "../../util/range.ts";

/** The order of removal. Within one stage, the oldest item goes first. */
export const REMOVAL_STAGES = [
  "repeated calls",
  "reads",
  "routine output",
  "progress remarks",
  "reply middles",
  "other calls",
  "replies",
  "essential details",
  "essential calls",
  "note middles",
  "notes",
  "decision details",
  "decisions",
  "user message middles",
  "user messages",
  "latest work",
  "current task",
] as const;

export type RemovalStage = (typeof REMOVAL_STAGES)[number];

/** One call, remark or message of the history. */
export interface HistoryItem extends Range {
  text: string;
  /** The text that replaces `text` at each stage, in stage order. An empty text removes the item. */
  reductions: [RemovalStage, string][];
  /** True for the text beside a call. */
  isRemark?: boolean;
  /** True for a call that failed. */
  hasFailed?: boolean;
  /** True once `text` has been replaced. */
  isReduced?: boolean;
}

/** What the stages up to this one remove can be fetched again, so it is rarely worth its cost for long. */
const LAST_DETAIL_STAGE = REMOVAL_STAGES.indexOf("routine output");
const MAX_PASSES = 8;

export interface HistoryBudget {
  maxTokens: number;
  /** The most that details may take, even if `maxTokens` has room. */
  maxDetailTokens?: number;
}

/** Returns the tokens that the detail stages would remove from `item`. */
function countDetailTokens({ text, reductions }: HistoryItem): number {
  const [, reducedText = text] =
    reductions.findLast(([stage]) => REMOVAL_STAGES.indexOf(stage) <= LAST_DETAIL_STAGE) ?? [];
  return Math.max(0, estimateTextTokens(text) - estimateTextTokens(reducedText));
}

function applyReductions(
  items: readonly HistoryItem[],
  { maxTokens, maxDetailTokens = Infinity }: HistoryBudget,
  measureTokens: () => number,
): void {
  const reductionsByStage = Map.groupBy(
    items.flatMap((item) => item.reductions.map(([stage, text]) => ({ item, stage, text }))),
    ({ stage }) => stage,
  );
  const queue = REMOVAL_STAGES.flatMap((stage) => reductionsByStage.get(stage) ?? []);
  let nextIndex = 0;
  const removeTokens = (excessTokens: number): void => {
    for (; excessTokens > 0 && nextIndex < queue.length; nextIndex++) {
      const { item, text } = queue[nextIndex]!;
      if (text.length >= item.text.length) continue;
      excessTokens -= estimateTextTokens(item.text) - estimateTextTokens(text);
      item.text = text;
      item.isReduced = true;
    }
  };

  removeTokens(sumBy(items, countDetailTokens) - maxDetailTokens);
  for (let pass = 0; nextIndex < queue.length; pass++) {
    const excessTokens = measureTokens() - maxTokens;
    if (excessTokens <= 0) return;
    // Each pass measures the whole text, so late passes overshoot to end the loop.
    removeTokens(excessTokens * 2 ** Math.max(0, pass - MAX_PASSES));
  }
}

/**
 * Shortens `items`, which are in chronological order, until they fit `budget`. The formatted text also has headings
 * and gap markers, which is why the caller measures it with `measureTokens`.
 */
export function fitToBudget(items: readonly HistoryItem[], budget: HistoryBudget, measureTokens: () => number): void {
  const originals = items.map(({ text, isReduced }) => ({ text, isReduced }));
  applyReductions(items, budget, measureTokens);
  // A long plan that had to be cut anyway leaves room for what was removed before it, so the rest is fitted again.
  const cutDecisions = new Set(
    items.filter(
      (item) =>
        item.isReduced && item.reductions.some(([stage, text]) => stage === "decision details" && text === item.text),
    ),
  );
  if (!cutDecisions.size) return;
  for (const [index, item] of items.entries()) if (!cutDecisions.has(item)) Object.assign(item, originals[index]);
  applyReductions(items, budget, measureTokens);
}
