// The `path` filter: which messages read or changed a file.
import { posix } from "node:path";
import { type FileCallInput, getCallFiles } from "../session/calls/call-summary.ts";
import { type BaseDirectories, type FileReference, normalizeSlashes } from "../session/calls/paths.ts";
import { getCallsWithNested } from "../session/calls/tool-calls.ts";
import type { MessageNode } from "../session/message-group.ts";
import type { MessageLog } from "../session/reducers/message-log.ts";
import { formatSingleLine } from "../util/text.ts";
import type { Filter } from "./arguments.ts";
/** What is needed of a call to find its files. A command is parsed only once a search asks for a name in it. */
export interface FileCall extends FileCallInput {
  /** True in the message that makes the call, and false in its result. */
  isCaller: boolean;
}

const PROMPT_CHARS = 100;

export function getFileCalls(node: MessageNode, log: MessageLog): FileCall[] {
  const isCaller = node.stored.role === "assistant";
  return getCallsWithNested(node.group, log)
    .filter(({ result, files, script }) => (isCaller || result === node) && (files.length || script))
    .map((call) => ({
      kind: call.kind,
      files: call.files,
      script: call.script,
      args: { workdir: call.args.workdir ?? call.args.cwd },
      isCaller,
    }));
}

/**
 * Returns a test for the calls of one message. A query searches both a call and its result. A listing has only the
 * one with the file's text: the call of a change, or the result of a read.
 */
export function createPathMatcher(
  { path, query }: Filter,
  directories: BaseDirectories,
): (calls: readonly FileCall[]) => boolean {
  if (!path) return () => true;
  const suffix = posix.normalize(
    `/${normalizeSlashes(path)
      .toLowerCase()
      .replace(/^(?:~|\.\.?)\/(?:\.\.\/)*/, "")}`,
  );
  const namePattern = new RegExp(RegExp.escape(posix.basename(suffix)), "i");
  const isSoughtFile = ({ resolvedPath }: FileReference): boolean => `/${resolvedPath}`.toLowerCase().endsWith(suffix);
  const matchesCall = (call: FileCall): boolean => {
    if (!namePattern.test(call.script ?? call.files.map((file) => file.path).join())) return false;
    const { readFiles, changedFiles } = getCallFiles(call, directories);
    const files = query === undefined ? (call.isCaller ? changedFiles : readFiles) : [...readFiles, ...changedFiles];
    return files.some(isSoughtFile);
  };
  return (calls) => calls.some(matchesCall);
}

export const formatPromptSuffix = (prompt: string): string =>
  prompt ? `, for the prompt "${formatSingleLine(prompt, PROMPT_CHARS)}"` : "";
