// Selects the tool results that are instructions to the agent, which stay whole through folds and digests.
import { summarizeCall } from "./calls/call-summary.ts";
import type { BaseDirectories } from "./calls/paths.ts";
import { getCallsWithNested, type ToolCallInfo } from "./calls/tool-calls.ts";
import { hasTaskList } from "./calls/tool-kind.ts";
import { estimateOriginalTokens, type MessageGroup } from "./message-group.ts";
import { getMessageText } from "./message.ts";

export interface Instruction {
  kind: "skill" | "context file" | "protected output";
  call: ToolCallInfo;
}

/** Pi loads files with these names as context files. */
const CONTEXT_FILE_PATTERN = /\/(?:AGENTS(?:\.override)?|CLAUDE)\.md$/i;
const SKILL_FILE_PATTERN = /\/(?:SKILL|\.pi\/(?:agent\/)?skills\/[^/]+)\.md$/i;
const SKILL_TOOL_PATTERN = /(?:^|__)(?:(?:load|use|read|get|activate)_?)?skill$/i;
/** A script that prints one whole file and nothing else. */
const WHOLE_FILE_SCRIPT_PATTERN = /^(?:cd [^;&|]+(?:&&|;) *)?cat [^;&|\n]+$/;
/** A longer file is reference material, which would cost more in every request than reading it again. */
const MAX_FILE_CHARS = 40_000;
/** Avoids parsing the many commands that cannot read either. */
const COMMAND_HINT_PATTERN = /(?:AGENTS|override|CLAUDE|SKILL)\.md|\/skills\//i;

const countFileChars = ({ result }: ToolCallInfo): number => getMessageText(result?.original).length;

/** Returns a key for the part of its files that `call` read, which is empty if it read them whole. */
function getPageKey({ args, script }: ToolCallInfo): string {
  if (script) return WHOLE_FILE_SCRIPT_PATTERN.test(script) ? "" : script;
  return [args.offset === 1 ? undefined : args.offset, args.limit, args.view_range].join(" ").trimEnd();
}

/** Returns the kind of instruction that `call` returned, a key that is equal for its copies, and the key of the page. */
function identifyInstruction(
  call: ToolCallInfo,
  directories: BaseDirectories,
  protectedTools: readonly string[],
): [kind: Instruction["kind"], key: string, pageKey?: string] | undefined {
  if (protectedTools.includes(call.tool.toLowerCase())) {
    return [
      "protected output",
      hasTaskList(call.args)
        ? call.tool
        : `${call.tool} ${JSON.stringify(call.args)} ${call.kind === "read" ? "" : getMessageText(call.result?.original)}`,
    ];
  }
  if (SKILL_TOOL_PATTERN.test(call.tool) && !call.failed && call.result?.original)
    return ["skill", JSON.stringify([call.tool, call.args])];
  const mayReadFile = call.kind === "read" || COMMAND_HINT_PATTERN.test(call.script ?? "");
  if (!mayReadFile || call.failed || !call.result?.original) return undefined;
  const files = call.kind === "read" ? call.files : summarizeCall(call, directories).readFiles;
  const paths = files.map(({ resolvedPath }) => resolvedPath);
  const kind = paths.some((path) => SKILL_FILE_PATTERN.test(path))
    ? "skill"
    : paths.some((path) => CONTEXT_FILE_PATTERN.test(path)) && "context file";
  return kind ? [kind, JSON.stringify(paths), getPageKey(call)] : undefined;
}

/** Returns the latest copy of each instruction in `groups`, in order. The newest that fit in `maxTokens` are kept. */
export function selectInstructions(
  groups: readonly MessageGroup[],
  directories: BaseDirectories,
  protectedTools: readonly string[],
  maxTokens: number,
): Instruction[] {
  const instructions: Instruction[] = [];
  const seenKeys = new Set<string>();
  for (const group of groups.toReversed()) {
    for (const call of getCallsWithNested(group, directories).toReversed()) {
      const [kind, key = "", pageKey = ""] = identifyInstruction(call, directories, protectedTools) ?? [];
      // A whole file supersedes its earlier pages, but a page supersedes only itself.
      if (!kind || seenKeys.has(key) || seenKeys.has(key + pageKey)) continue;
      seenKeys.add(key + pageKey);
      const tokens = instructions.at(-1)?.call.group === group ? 0 : estimateOriginalTokens(group);
      if (tokens > maxTokens || (kind !== "protected output" && countFileChars(call) > MAX_FILE_CHARS)) continue;
      maxTokens -= tokens;
      instructions.push({ kind, call });
    }
  }
  return instructions.reverse();
}
