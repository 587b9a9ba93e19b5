// The history section of a digest: the same items as in a fold, with the user's messages, under a smaller budget.
import { fitToBudget, type HistoryItem, REMOVAL_STAGES } from "../compaction/history/budget.ts";
import { formatItems, type HistoryContext } from "../compaction/history/items.ts";
import { escapeMarkers } from "../session/markers.ts";
import { CHARS_PER_TOKEN, estimateTextTokens } from "../session/tokens.ts";
import type { Turn } from "../session/turns.ts";
import type { DigestDetails } from "../session/types.ts";
import { splitIntoChunks, splitIntoRuns, sumBy } from "../util/collections.ts";
import { formatRange, getSpan } from "../util/range.ts";
import { computeTruncationLength, formatCount, formatSingleLine, takeWithinBudget } from "../util/text.ts";
import { createGroupItems, createNoteItems, formatUserMessage, getUserText } from "./turn-items.ts";

export interface DigestHistory {
  text: string;
  turnCounts: DigestDetails["turnCounts"];
}

interface TurnItems {
  turn: Turn;
  items: HistoryItem[];
}

/** A shorter message, such as "Continue.", does not state a task. */
const MIN_TASK_CHARS = 120;
/** Fractions of the budget: the largest task that is kept whole, and the size to which a larger one is cut. */
const TASK_RATIO = { whole: 0.85, cut: 0.4 };
/** If the user's messages do not fit anyway, the long ones are cut early, to this fraction of the budget in total. */
const USER_TEXT_RATIO = 0.6;
const MIN_USER_CHARS = 300;
/** The newest work keeps this fraction of the budget even against old user messages. */
const LATEST_WORK_RATIO = 0.15;
const MAX_RANGE_LINES = 6;
const RANGE_DESCRIPTION_CHARS = 70;
const MAX_RANGE_TAGS = 8;

/** Returns the turns whose user messages state the current task: the latest, and the latest that is long enough. */
function findTaskTurns(turns: readonly Turn[]): Set<Turn | undefined> {
  const userTurns = turns.filter(({ userGroup }) => userGroup);
  return new Set([userTurns.at(-1), userTurns.findLast((turn) => getUserText(turn).length >= MIN_TASK_CHARS)]);
}

function createUserItems(
  turns: readonly Turn[],
  maxTokens: number,
  wholeTurns: ReadonlySet<Turn>,
): Map<Turn, HistoryItem> {
  const userTurns = turns.filter(({ userGroup }) => userGroup);
  const taskTurns = findTaskTurns(turns);
  const maxChars = maxTokens * CHARS_PER_TOKEN;
  const texts = userTurns.filter((turn) => !wholeTurns.has(turn)).map(getUserText);
  const allFit = sumBy(texts, estimateTextTokens) <= maxTokens * TASK_RATIO.whole;
  const fairChars = allFit
    ? Infinity
    : Math.max(MIN_USER_CHARS, computeTruncationLength(texts, maxChars * USER_TEXT_RATIO));
  const getReductions = (turn: Turn): HistoryItem["reductions"] => {
    const shortText = formatUserMessage(turn, MIN_USER_CHARS);
    if (wholeTurns.has(turn)) return [];
    if (taskTurns.has(turn)) {
      const fitsWhole = estimateTextTokens(getUserText(turn)) <= maxTokens * TASK_RATIO.whole;
      const cutText = formatUserMessage(turn, maxChars * TASK_RATIO.cut);
      return [
        [fitsWhole ? "current task" : "reply middles", cutText],
        ["current task", shortText],
      ];
    }
    const lastStage = turn === userTurns[0] ? "current task" : "user messages";
    return [
      ["reply middles", formatUserMessage(turn, fairChars)],
      ["user message middles", shortText],
      [lastStage, turn === userTurns[0] ? shortText : ""],
    ];
  };
  return new Map(
    userTurns.map((turn) => [
      turn,
      { from: turn.from, to: turn.from, text: formatUserMessage(turn), reductions: getReductions(turn) },
    ]),
  );
}

/** Delays the removal of the newest `items` that fit in `maxTokens`. They can still be shortened. */
function protectLatestWork(items: readonly HistoryItem[], maxTokens: number): void {
  for (const item of items.toReversed()) {
    const [lastStage] = item.reductions.at(-1) ?? [];
    if (!lastStage || REMOVAL_STAGES.indexOf(lastStage) < REMOVAL_STAGES.indexOf("other calls")) continue;
    const shortestText = item.reductions.findLast(([, text]) => text)?.[1] ?? item.text;
    const tokens = estimateTextTokens(shortestText);
    if (tokens > maxTokens) continue;
    maxTokens -= tokens;
    item.reductions = item.reductions.with(-1, ["latest work", ""]);
  }
}

/** Describes removed turns by their most frequent journal tags, or by the start of the first. */
function formatRangeLine(turns: readonly Turn[]): string {
  const tags = [
    ...Map.groupBy(
      turns.flatMap(({ journalEntry }) => journalEntry?.tags ?? []),
      (tag) => tag.toLowerCase(),
    ),
  ]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_RANGE_TAGS)
    .map(([tag]) => escapeMarkers(formatSingleLine(tag, 30)));
  const description = tags.length
    ? takeWithinBudget(tags, RANGE_DESCRIPTION_CHARS).join(", ")
    : `from "${formatSingleLine(getUserText(turns[0]!), RANGE_DESCRIPTION_CHARS)}"`;
  return `[${formatRange(getSpan(turns))}] ${formatCount(turns.length, "turn")}: ${description}`;
}

const isRemoved = ({ items }: TurnItems): boolean => items.every(({ text }) => !text);

function formatTurns(turnItems: readonly TurnItems[]): string {
  // Ranges double in width as the history grows, so their lines stay the same from one digest to the next.
  const rangeWidth = 2 ** Math.ceil(Math.log2(Math.max(4, turnItems.filter(isRemoved).length / MAX_RANGE_LINES)));
  return splitIntoRuns(turnItems, (a, b) => isRemoved(a) && isRemoved(b))
    .flatMap((run) =>
      isRemoved(run[0]!)
        ? splitIntoChunks(
            run.map(({ turn }) => turn),
            rangeWidth,
            () => 1,
          ).map(formatRangeLine)
        : [formatItems(run[0]!.items)],
    )
    .join("\n");
}

/** Formats `turns` in `maxTokens`. The user messages of `wholeTurns` are never cut, and `maxTokens` includes them. */
export function buildDigestHistory(
  context: HistoryContext,
  turns: readonly Turn[],
  maxTokens: number,
  wholeTurns: ReadonlySet<Turn>,
  redactText: (text: string) => string,
): DigestHistory {
  const userItems = createUserItems(turns, maxTokens, wholeTurns);
  const workItems = turns.map((turn) => [...createGroupItems(context, turn.groups), ...createNoteItems(turn)]);
  protectLatestWork(workItems.slice(-2).flat(), maxTokens * LATEST_WORK_RATIO);
  const turnItems = turns.map((turn, index) => ({
    turn,
    items: [userItems.get(turn) ?? [], workItems[index]!].flat(),
  }));
  fitToBudget(
    turnItems.flatMap(({ items }) => items),
    { maxTokens },
    () => estimateTextTokens(formatTurns(turnItems)),
  );
  // Only the items that remain are redacted, because a long session has many times more. The user's text stays.
  for (const item of workItems.flat()) item.text &&= redactText(item.text);
  const ranged = turnItems.filter(isRemoved).length;
  const detailed = turnItems.filter(({ items }) => items.every(({ isReduced }) => !isReduced)).length;
  return {
    text: formatTurns(turnItems),
    turnCounts: { detailed, brief: Math.max(0, turns.length - detailed - ranged), ranged },
  };
}
