// Finds the files whose text a message group holds.
import { collectStrings, findMinBy } from "../util/collections.ts";
import { summarizeCall } from "./calls/call-summary.ts";
import type { FileReference } from "./calls/paths.ts";
import { getCalls, holdsFileCopy, type ToolCallInfo } from "./calls/tool-calls.ts";
import type { MessageGroup } from "./message-group.ts";
import { getMessageText } from "./message.ts";
import type { MessageLog } from "./reducers/message-log.ts";

/** An edit's source is searched for among this many groups before it. */
const QUOTE_LOOKBACK_GROUPS = 6;
const MIN_QUOTED_LINE_CHARS = 24;
const OLD_TEXT_KEY_PATTERN = /^old_?(?:text|str|string)$/i;

const quotedGroupsByCall = new WeakMap<ToolCallInfo, MessageGroup[]>();

/** Returns the earlier groups whose output has the longest line that the change `call` replaced. */
function findQuotedGroups(call: ToolCallInfo, log: MessageLog): MessageGroup[] {
  const lines = collectStrings(call.args, OLD_TEXT_KEY_PATTERN).flatMap((text) =>
    text.split("\n").map((line) => line.trim()),
  );
  const longestLine = findMinBy(lines, (line) => -line.length) ?? "";
  if (longestLine.length < MIN_QUOTED_LINE_CHARS) return [];
  return log
    .getGroupsInRange({ from: Math.max(1, call.group.from - 3 * QUOTE_LOOKBACK_GROUPS), to: call.group.from - 1 })
    .slice(-QUOTE_LOOKBACK_GROUPS)
    .filter(({ nodes }) => nodes.slice(1).some(({ original }) => getMessageText(original).includes(longestLine)));
}

/**
 * Maps each of `groups` to the files of which it holds current text: those that it reads or changes, and those
 * whose edits quoted its output. Text from before a later copy of the whole file is left out.
 */
export function findFileExcerpts(groups: readonly MessageGroup[], log: MessageLog): Map<MessageGroup, FileReference[]> {
  const filesByGroup = new Map<MessageGroup, FileReference[]>(groups.map((group) => [group, []]));
  const coveredPaths = new Set<string>();
  for (const group of groups.toReversed()) {
    for (const call of getCalls(group, log).filter(({ failed }) => !failed)) {
      const allFiles = call.kind === "command" ? summarizeCall(call, log).readFiles : call.files;
      const files = allFiles.filter(({ resolvedPath }) => !coveredPaths.has(resolvedPath));
      const quotedGroups =
        call.kind === "change" ? quotedGroupsByCall.getOrInsertComputed(call, () => findQuotedGroups(call, log)) : [];
      for (const holder of [group, ...quotedGroups]) filesByGroup.get(holder)?.push(...files);
      const isWholeCopy = holdsFileCopy(call) && call.args.offset == null && call.args.limit == null;
      if (isWholeCopy) for (const { resolvedPath } of files) coveredPaths.add(resolvedPath);
    }
  }
  return filesByGroup;
}
