// Turns assistant message groups into history items, and decides at which stage each is shortened.
import { type CallSummary, hasFailed, summarizeCall } from "../../session/calls/call-summary.ts";
import { formatBriefCall, formatFullCall } from "../../session/calls/call-text.ts";
import { getCallsWithNested, type ToolCallInfo } from "../../session/calls/tool-calls.ts";
import { hasTaskList, READ_ONLY_KINDS } from "../../session/calls/tool-kind.ts";
import { isOwnTool } from "../../session/format/constants.ts";
import { escapeMarkers } from "../../session/markers.ts";
import { hasToolCalls, type MessageGroup } from "../../session/message-group.ts";
import { getMessageText } from "../../session/message.ts";
import type { MessageLog } from "../../session/reducers/message-log.ts";
import { splitIntoRuns } from "../../util/collections.ts";
import { formatRange, getSpan } from "../../util/range.ts";
import { labelText } from "../../util/text.ts";
import type { HistoryItem } from "./budget.ts";
import { cutMiddle, cutToSteps, findSteps } from "./cut.ts";

/** What is known about the whole history, which the value of a single item depends on. */
export interface HistoryContext {
  log: MessageLog;
  /** Replies that state the plan in force, or that the user's latest message answers. */
  planReplies: ReadonlySet<MessageGroup>;
  /** For each task list tool, the number of its latest result that replaces all earlier ones. */
  taskListNumbers: ReadonlyMap<string, number>;
  /** Calls before this message number are not summarized, except for questions and task lists. */
  firstDetailedNumber: number;
}

/** More groups than this cannot fit any budget, and summarizing them would take time in a very long session. */
const MAX_DETAILED_GROUPS = 1500;
const CUT_REPLY_CHARS = 700;
const BRIEF_ARGUMENT_CHARS = 100;
const MAX_BRIEF_PATHS_CHARS = 1000;
/** A message up to this length after a list approves it or chooses from it. */
const MAX_APPROVAL_CHARS = 200;
const APPROVAL_PATTERN =
  /^\W*(?:yes|yep|ok(?:ay)?|sure|approved?|agreed|lgtm|(?:looks|sounds) good|go ahead|do it|proceed|implement)\b/i;
const CUT_STEP_CHARS = 120;
const BRIEF_DECISION_CHARS = 600;
const MAX_PLAN_REPLIES = 2;
const SERIES_KEY_WORDS = 3;
const KEPT_SERIES_ENDS = 2;
const OUTPUT_LIMIT_PATTERN = / ?\| ?(?:head|tail) -n? ?\d+$/;

export const getAssistantText = (group: MessageGroup): string => getMessageText(group.nodes[0].original).trim();

/** `groups` are all content groups of the conversation, in order. */
function findPlanReplies(groups: readonly MessageGroup[]): Set<MessageGroup> {
  const planReplies = new Set<MessageGroup>();
  const latestUserIndex = groups.findLastIndex(({ kind }) => kind === "user");
  let planCount = 0;
  let hasApprovedPlan = false;
  for (let index = latestUserIndex; index > 0 && (planCount < MAX_PLAN_REPLIES || !hasApprovedPlan); index--) {
    const reply = groups[index - 1]!;
    if (groups[index]!.kind !== "user" || reply.kind !== "assistant") continue;
    const userText = getMessageText(groups[index]!.nodes[0].original);
    // Progress reports are lists too, so they must not displace the latest plan that the user approved in words.
    const isApproved: boolean =
      !hasApprovedPlan && APPROVAL_PATTERN.test(userText) && findSteps(getAssistantText(reply)).length > 0;
    const isPlan =
      planCount < MAX_PLAN_REPLIES &&
      userText.length <= MAX_APPROVAL_CHARS &&
      findSteps(getAssistantText(reply), false).length > 0;
    hasApprovedPlan ||= isApproved;
    if (isPlan) planCount++;
    if (isApproved || isPlan || index === latestUserIndex) planReplies.add(reply);
  }
  return planReplies;
}

/** `groups` are all content groups of the conversation, in order; those before `endNumber` become history. */
export function createHistoryContext(
  log: MessageLog,
  groups: readonly MessageGroup[],
  endNumber: number,
): HistoryContext {
  const taskListNumbers = new Map<string, number>();
  for (const call of groups.flatMap((group) => getCallsWithNested(group, log))) {
    if (call.kind === "plan" && !call.failed && hasTaskList(call.args)) taskListNumbers.set(call.tool, call.group.from);
  }
  const firstDetailedNumber = groups.filter(({ from }) => from < endNumber).at(-MAX_DETAILED_GROUPS)?.from ?? 0;
  return { log, planReplies: findPlanReplies(groups), taskListNumbers, firstDetailedNumber };
}

/** `formatText` wraps each version of the text. Cut markers are added to `text`, so it must already be escaped. */
export function createReplyItem(
  context: HistoryContext,
  group: MessageGroup,
  formatText: (text: string) => string,
  text = getAssistantText(group),
): HistoryItem {
  const cutText = formatText(cutMiddle(text, CUT_REPLY_CHARS, group.from));
  const isRemark = hasToolCalls(group);
  const reductions: HistoryItem["reductions"] = context.planReplies.has(group)
    ? [
        [
          "decision details",
          formatText(cutToSteps(text, CUT_STEP_CHARS, group.from) ?? cutMiddle(text, CUT_REPLY_CHARS, group.from)),
        ],
        ["decisions", ""],
      ]
    : isRemark && text.length <= CUT_REPLY_CHARS
      ? [["progress remarks", ""]]
      : [
          ["reply middles", cutText],
          ["replies", ""],
        ];
  return { from: group.from, to: group.from, text: text && formatText(text), reductions, isRemark };
}

/** How later calls of the same segment or tool affect the value of a call. */
type Supersession = "none" | "resolved" | "repeated";

function getCallReductions(
  summary: CallSummary,
  prefix: string,
  supersession: Supersession,
): HistoryItem["reductions"] {
  const { kind, hasSideEffect, outcome } = summary;
  const briefText = prefix + formatBriefCall(summary, kind === "change" ? MAX_BRIEF_PATHS_CHARS : BRIEF_ARGUMENT_CHARS);
  const shortText = prefix + formatFullCall(summary, BRIEF_ARGUMENT_CHARS);
  if (kind === "question")
    return [
      ["decision details", prefix + formatFullCall(summary, BRIEF_DECISION_CHARS)],
      ["decisions", ""],
    ];
  if (supersession === "repeated") return [["repeated calls", ""]];
  if (kind === "plan")
    return [
      ["decision details", prefix + formatFullCall(summary, 2 * BRIEF_DECISION_CHARS)],
      ["decisions", ""],
    ];
  if (supersession === "resolved")
    return [
      ["routine output", briefText],
      ["other calls", ""],
    ];
  if (kind === "change")
    return [
      ["reads", briefText],
      ["essential calls", ""],
    ];
  if (kind === "agent" && summary.resultLines.length > 2) {
    const resultLines = [summary.resultLines[0]!, `… ${summary.resultLines.at(-1)!.replace(/^… /, "")}`];
    return [
      ["reply middles", prefix + formatFullCall({ ...summary, resultLines })],
      ["essential details", briefText],
      ["essential calls", ""],
    ];
  }
  if (hasFailed(summary) || hasSideEffect) {
    const shorterArguments: HistoryItem["reductions"] = kind === "action" ? [] : [["routine output", shortText]];
    return [...shorterArguments, ["essential details", briefText], ["essential calls", ""]];
  }
  if (READ_ONLY_KINDS.has(kind) && outcome !== "no match") return [["reads", ""]];
  return [
    ["routine output", briefText],
    ["other calls", ""],
  ];
}

/** Of calls with the same key, only the last says something about the present. Output limits such as `| head -20` are ignored. */
function getRepeatKey(summary: CallSummary, failed: boolean): string {
  const { tool, kind, argumentText, directory, hasSideEffect, messageNumber } = summary;
  const isUnique = hasSideEffect && kind !== "change" && !failed;
  return [tool, directory, argumentText.replace(OUTPUT_LIMIT_PATTERN, ""), failed, isUnique && messageNumber].join(
    "\n",
  );
}

/** Returns the successful routine commands that are in the middle of a long series with the same leading words. */
function findLongSeries(summaries: readonly CallSummary[]): Set<CallSummary> {
  const routineCommands = summaries.filter(
    (summary) => summary.kind === "command" && !summary.hasSideEffect && !hasFailed(summary),
  );
  const series = Map.groupBy(routineCommands, ({ argumentText }) =>
    argumentText.split(" ", SERIES_KEY_WORDS).join(" "),
  );
  return new Set(series.values().flatMap((commands) => commands.slice(KEPT_SERIES_ENDS, -KEPT_SERIES_ENDS)));
}

/** Returns the items of consecutive assistant `groups`, in order. The text of `closingReply` is left out. */
export function createWorkItems(
  context: HistoryContext,
  groups: readonly MessageGroup[],
  closingReply?: MessageGroup,
): HistoryItem[] {
  const { log, taskListNumbers, firstDetailedNumber } = context;
  const isDetailed = (call: ToolCallInfo): boolean =>
    call.group.from >= firstDetailedNumber || call.kind === "question" || call.kind === "plan";
  const callsByGroup = groups.map((group) =>
    getCallsWithNested(group, log).filter((call) => !isOwnTool(call.tool) && isDetailed(call)),
  );
  const lastSummaryByKey = new Map(
    callsByGroup
      .flat()
      .map((call) => summarizeCall(call, log))
      .map((summary) => [getRepeatKey(summary, hasFailed(summary)), summary]),
  );
  const seriesSummaries = findLongSeries(callsByGroup.flat().map((call) => summarizeCall(call, log)));
  let currentDirectory: string | undefined = log.cwd;

  const createCallItem = (call: ToolCallInfo): HistoryItem => {
    const summary = summarizeCall(call, log);
    const isNewDirectory = summary.directory && summary.directory !== currentDirectory;
    if (call.kind === "command") currentDirectory = summary.directory ?? log.cwd;
    const prefix = `[${summary.messageNumber}] ${isNewDirectory ? `(in ${summary.directory}) ` : ""}`;
    const isOldTaskList = call.kind === "plan" && call.group.from < (taskListNumbers.get(call.tool) ?? 0);
    const hasLaterCall = (failed: boolean): boolean =>
      (lastSummaryByKey.get(getRepeatKey(summary, failed))?.messageNumber ?? 0) > summary.messageNumber;
    const isResolved = hasFailed(summary) && hasLaterCall(false);
    const isRepeated =
      isOldTaskList ||
      seriesSummaries.has(summary) ||
      hasLaterCall(hasFailed(summary)) ||
      (isResolved && summary.kind === "change");
    return {
      from: call.group.from,
      to: summary.messageNumber,
      hasFailed: hasFailed(summary),
      text: isOldTaskList ? `${prefix}${summary.tool} (replaced later)` : prefix + formatFullCall(summary),
      reductions: getCallReductions(summary, prefix, isRepeated ? "repeated" : isResolved ? "resolved" : "none"),
    };
  };

  return groups.flatMap((group, index) => {
    const hasText = group !== closingReply && getAssistantText(group);
    const textItems = hasText
      ? [createReplyItem(context, group, (text) => labelText("said", text), escapeMarkers(getAssistantText(group)))]
      : [];
    const isOmitted = !callsByGroup[index]!.length && group.from < firstDetailedNumber && group.nodes.length > 1;
    const omittedItems = isOmitted ? [{ from: group.from, to: group.to, text: "", reductions: [] }] : [];
    return [...textItems, ...omittedItems, ...callsByGroup[index]!.map(createCallItem)];
  });
}

/** Returns one line for each item, and one marker with the message numbers for each run of removed items. */
export function formatItems(items: readonly HistoryItem[]): string {
  return splitIntoRuns(items, (previous, next) => !previous.text && !next.text)
    .flatMap((run) => {
      // A removed remark needs no marker: it belongs to the call that follows it.
      const isMarked = run.some(({ isRemark }) => !isRemark);
      // Otherwise the first call that stays would read as the first attempt.
      const failedCount = run.filter((item) => item.hasFailed).length;
      return (
        run[0]!.text ||
        (isMarked ? `[${formatRange(getSpan(run))}] …${failedCount ? ` ${failedCount} failed` : ""}` : [])
      );
    })
    .join("\n");
}
