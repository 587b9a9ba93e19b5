// Selects the old groups that the agent is likely to need verbatim. Retaining them costs less than refetching them.
import { posix } from "node:path";
import { sumBy } from "../util/collections.ts";
import { sliceText } from "../util/text.ts";
import type { BranchState } from "./branch-state.ts";
import type { FileReference } from "./calls/paths.ts";
import { getCalls, type ToolCallInfo } from "./calls/tool-calls.ts";
import { findFileExcerpts } from "./file-excerpts.ts";
import { RECALL_TOOL } from "./format/constants.ts";
import type { MessageGroup } from "./message-group.ts";
import { getMessageText } from "./message.ts";
import type { WorkingSetInput } from "./working-set-input.ts";

/** The weight of a change falls by a factor of e in this many messages. */
const CHANGE_DECAY_MESSAGES = 100;
/** The weight of a file whose last change is this recent, so that the agent is still editing it. */
const ACTIVE_EDIT = { weight: 3, maxAgeMessages: 10 };
const MAX_COUNTED_CHANGES = 4;
/** The weight of a file that the latest prompt, or the reply before it, names. */
const MENTION_WEIGHT = 3;
/** The weight of a group that the agent had to fetch again. */
const REFETCH_WEIGHT = 4;
/** A larger group is more likely to hold what the next edit needs, but not in proportion to its size. */
const SIZE_EXPONENT = 0.5;
/** The lowest priority at which a group is kept: that of 6,000 tokens of a file that is being edited. */
const MIN_PRIORITY = 0.05;
/** The number of messages before the compaction cycle that are searched for a compacted copy of a fetch. */
const REFETCH_LOOKBACK_MESSAGES = 1000;
/** A kept group splits a record in two, which costs about this much. */
const GROUP_OVERHEAD_TOKENS = 200;
const FETCH_KEY_CHARS = 200;

/** Identifies a read by its path and page, and any other call by its tool and the prefix of its output. */
const getFetchKey = ({ tool, files, args, result }: ToolCallInfo): string =>
  files[0]
    ? `${files[0].resolvedPath} ${args.offset} ${args.limit}`
    : `${tool} ${sliceText(getMessageText(result?.original), 0, FETCH_KEY_CHARS)}`;
const isFetch = ({ kind, result }: ToolCallInfo): boolean =>
  kind === "read" ||
  (kind !== "change" && kind !== "command" && getMessageText(result?.original).length > FETCH_KEY_CHARS);

const compactedKeysByCycle = new WeakMap<object, Set<string>>();

/** Returns the keys of the fetches that were compacted, and still current, when this compaction cycle began. */
function findCompactedKeys(state: BranchState): Set<string> {
  const { startNumber } = state.scheduler.cycle;
  const { replacements, pointers } = state.compaction.replacementMap;
  const wasChangedBeforeCycle = ({ files, group }: ToolCallInfo): boolean =>
    state.fileChanges
      .getChangeNumbers(files[0])
      .some((messageNumber) => messageNumber > group.from && messageNumber <= startNumber);
  const compactedFetches = state.log
    .getGroupsInRange({ from: Math.max(1, startNumber - REFETCH_LOOKBACK_MESSAGES), to: startNumber })
    .filter((group) => replacements.has(group.from) || pointers.has(group.to))
    .flatMap((group) => getCalls(group, state.log))
    .filter((call) => isFetch(call) && !wasChangedBeforeCycle(call));
  return new Set(compactedFetches.map(getFetchKey));
}

/** Returns the `calls` of this compaction cycle that recall text or refetch unchanged, compacted content. */
function findRefetches({ state }: WorkingSetInput, calls: readonly ToolCallInfo[]): ToolCallInfo[] {
  const { cycle } = state.scheduler;
  const fetches = calls.filter((call) => call.group.from > cycle.startNumber && isFetch(call));
  if (!fetches.length || !cycle.change) return [];
  const compactedKeys = compactedKeysByCycle.getOrInsertComputed(cycle, () => findCompactedKeys(state));
  const newestByKey = Map.groupBy(fetches, getFetchKey);
  return fetches
    .filter((call) => call.tool === RECALL_TOOL)
    .concat([...newestByKey].flatMap(([key, [newest]]) => (compactedKeys.has(key) ? newest! : [])));
}

/** Returns the latest prompt and the reply before it, which name the files that the work is about. */
function getLatestExchange({ groups }: WorkingSetInput): string {
  const replyIndex = groups.findLastIndex((group) => group.kind === "assistant" && group.nodes.length === 1);
  const userIndex = groups.findLastIndex((group) => group.kind === "user");
  return [groups[replyIndex], groups[userIndex]].map((group) => getMessageText(group?.nodes[0].original)).join("\n");
}

/** Returns a weight that grows with the probability that `file` is edited soon. */
function computeFileWeight({ state }: WorkingSetInput, file: FileReference, latestExchange: string): number {
  const changeNumbers = state.fileChanges.getChangeNumbers(file).slice(-MAX_COUNTED_CHANGES);
  const changeWeight = sumBy(changeNumbers, (number) =>
    Math.exp((number - state.log.nodes.length) / CHANGE_DECAY_MESSAGES),
  );
  const isBeingEdited = changeNumbers.some((number) => state.log.nodes.length - number <= ACTIVE_EDIT.maxAgeMessages);
  return (
    changeWeight +
    (isBeingEdited ? ACTIVE_EDIT.weight : 0) +
    (latestExchange.includes(posix.basename(file.resolvedPath)) ? MENTION_WEIGHT : 0)
  );
}

export function selectWorkingSet(input: WorkingSetInput): Set<MessageGroup> {
  const { log, compaction } = input.state;
  const groups = input.groups.filter(
    (group) => !input.getReplacement(group) && !compaction.replacementMap.pointers.has(group.to),
  );
  const callsNewestFirst = groups
    .flatMap((group) => getCalls(group, log))
    .filter((call) => !call.failed)
    .reverse();
  const refetchedGroups = new Set(findRefetches(input, callsNewestFirst).map((call) => call.group));
  const latestExchange = getLatestExchange(input);
  const weightsByPath = new Map<string, number>();
  const getFileWeight = (file: FileReference): number =>
    weightsByPath.getOrInsertComputed(file.resolvedPath, () => computeFileWeight(input, file, latestExchange));
  const candidates = [...findFileExcerpts(groups, log)]
    .filter(([group]) => input.isOld(group))
    .map(([group, files]) => {
      const weight = Math.max(refetchedGroups.has(group) ? REFETCH_WEIGHT : 0, ...files.map(getFileWeight));
      const tokens = input.getGroupTokens(group);
      return { group, tokens, priority: weight / (tokens + GROUP_OVERHEAD_TOKENS) ** SIZE_EXPONENT };
    })
    .filter(({ priority }) => priority >= MIN_PRIORITY)
    .sort((a, b) => b.priority - a.priority);

  const workingSet = new Set<MessageGroup>();
  let availableTokens = input.config.compaction.workingSetTokens;
  for (const { group, tokens } of candidates) {
    if (tokens > availableTokens) continue;
    availableTokens -= tokens;
    workingSet.add(group);
  }
  return workingSet;
}
