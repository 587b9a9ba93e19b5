// Pairs the tool calls of a message group with their results.
import type { MessageGroup, MessageNode } from "../message-group.ts";
import { getMessageText, getToolCallBlocks } from "../message.ts";
import { type BaseDirectories, type FileReference, resolveFile } from "./paths.ts";
import { classifyCall, isUserAnswer, type ToolArguments, type ToolKind } from "./tool-kind.ts";

export interface ToolCallInfo {
  tool: string;
  args: ToolArguments;
  kind: ToolKind;
  /** The files of a `read` or a `change`. */
  files: FileReference[];
  /** The script of a `command`. */
  script?: string;
  group: MessageGroup;
  /** For a nested call, the result of the script that made it. */
  result?: MessageNode;
  failed: boolean;
  /** Defined for a call that a script made: its error, or an empty string. */
  nestedError?: string;
}

interface CachedCalls {
  originals: unknown[];
  directCalls: ToolCallInfo[];
  allCalls: ToolCallInfo[];
}

const callsByGroup = new WeakMap<MessageGroup, CachedCalls>();

function parseCall(
  tool: string,
  rawArguments: unknown,
  directories: BaseDirectories,
): Pick<ToolCallInfo, "tool" | "args" | "kind" | "files" | "script"> {
  const args = (typeof rawArguments === "object" ? (rawArguments ?? {}) : { input: rawArguments }) as ToolArguments;
  const { kind, paths, script } = classifyCall(tool, args);
  return { tool, args, kind, script, files: paths.map((path) => resolveFile(path, directories)) };
}

/** Providers reuse call IDs, so each result answers one call of its own group. */
function parseDirectCalls(group: MessageGroup, directories: BaseDirectories): ToolCallInfo[] {
  const results = group.nodes.slice(1);
  return getToolCallBlocks(group.nodes[0].original).map((block) => {
    const index = results.findIndex(({ stored }) => stored.role === "toolResult" && stored.toolCallId === block.id);
    const result = index < 0 ? undefined : results.splice(index, 1)[0];
    const failed = result?.stored.role === "toolResult" && result.stored.isError === true;
    const call = { ...parseCall(String(block.name), block.arguments, directories), group, result, failed };
    // Only its result shows that a tool with an unfamiliar name asked the user.
    if (call.kind === "action" && isUserAnswer(getMessageText(result?.original))) call.kind = "question";
    return call;
  });
}

function parseNestedCalls({ group, result }: ToolCallInfo, directories: BaseDirectories): ToolCallInfo[] {
  // An external edit may have removed what the nested calls would show.
  const isUnedited = result?.original === result?.stored && group.nodes[0].original === group.nodes[0].stored;
  const nestedCalls =
    isUnedited && result?.stored.role === "toolResult" ? (result.stored.nestedCalls?.calls ?? []) : [];
  return nestedCalls.map(({ name, arguments: args, status, error = "" }) => ({
    ...parseCall(name, args, directories),
    group,
    result,
    failed: status !== "ok",
    nestedError: error,
  }));
}

/** The same call objects are returned until an original of `group` changes, so callers can cache by them. */
function getCachedCalls(group: MessageGroup, directories: BaseDirectories): CachedCalls {
  const cached = callsByGroup.get(group);
  const { nodes } = group;
  if (
    cached?.originals.length === nodes.length &&
    nodes.every(({ original }, index) => original === cached.originals[index])
  ) {
    return cached;
  }
  const directCalls = group.kind === "assistant" ? parseDirectCalls(group, directories) : [];
  const allCalls = directCalls.flatMap((call) => [call, ...parseNestedCalls(call, directories)]);
  const calls = { originals: nodes.map(({ original }) => original), directCalls, allCalls };
  callsByGroup.set(group, calls);
  return calls;
}

export const getCalls = (group: MessageGroup, directories: BaseDirectories): readonly ToolCallInfo[] =>
  getCachedCalls(group, directories).directCalls;

/** Returns the calls of `group`, each followed by those that it made as a script. */
export const getCallsWithNested = (group: MessageGroup, directories: BaseDirectories): readonly ToolCallInfo[] =>
  getCachedCalls(group, directories).allCalls;

/** True if `call` holds a file's text, or a page of it, and not only a difference. */
export const holdsFileCopy = ({ kind, args }: ToolCallInfo): boolean =>
  kind === "read" || (kind === "change" && typeof (args.content ?? args.file_text) === "string");
