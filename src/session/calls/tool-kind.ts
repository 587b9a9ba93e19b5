// Classifies a call by the words of its tool's name and the shape of its arguments, so that unknown tools work too.
import { createWordSet } from "../../util/text.ts";

/**
 * - `read`: returns a file's content. `search`: returns lines of files. `query`: any other read-only call.
 * - `change`: changes files. `command`: runs a shell command. `action`: may have any other side effect.
 * - `plan`: maintains a plan or a task list. `question`: asks the user. `agent`: delegates work to another agent.
 */
export type ToolKind = "read" | "search" | "query" | "change" | "command" | "action" | "plan" | "question" | "agent";

export const READ_ONLY_KINDS: ReadonlySet<ToolKind> = new Set(["read", "search", "query"]);

export type ToolArguments = Record<string, unknown>;

export interface ToolClassification {
  kind: ToolKind;
  /** The files that a `read` or `change` names. */
  paths: string[];
  /** The script of a `command`. */
  script?: string;
}

const SHELL_WORDS = createWordSet("bash sh zsh shell powershell pwsh terminal exec execute run command cmd");
const READ_WORDS = createWordSet("read view open cat show get load download");
const SEARCH_WORDS = createWordSet("grep rg ripgrep search");
const QUERY_WORDS = createWordSet(
  "ls list find glob fetch query describe lookup inspect browse status diff log tree stat",
);
const CHANGE_WORDS = createWordSet(
  "write edit multiedit create replace insert append patch update delete remove move rename save",
);
const ACTION_WORDS = createWordSet(
  "send post set add run start stop spawn execute apply publish deploy push merge close cancel upload copy",
);
const PLAN_WORDS = createWordSet("todo todos todowrite plan checklist tasks");
const QUESTION_WORDS = createWordSet("ask question questions questionnaire confirm elicit approval clarify interview");
const PERSON_WORDS = createWordSet("user human");
const INPUT_WORDS = createWordSet("input feedback choice prompt");
const AGENT_WORDS = createWordSet("task agent agents subagent subagents delegate");
const PATH_KEY_PATTERN = /^(?:(?:target|notebook|absolute|relative)?_?(?:file)?_?(?:path|file|filename)s?)$/i;
const PATCH_START_PATTERN = /^\s*(?:\*\*\* Begin Patch|diff --git |--- \S.*\r?\n\+\+\+ )/;
const PATCH_HEADER_PATTERN =
  /^\*\*\* (?:(?:Update|Add|Delete) File|Move to): (.+)|^--- (?:a\/)?([^\t\r\n\u2028\u2029]+)(?:\t.*)?\r?\n\+\+\+ (?:b\/)?([^\t\r\n]+)/gm;
const TASK_STATUS_PATTERN = /^(?:pending|todo|open|not.?started|in.?progress|doing|active|blocked|completed?|done)$/i;
const USER_ANSWER_PATTERN =
  /^\W{0,4}(?:the )?(?:user|human)(?:'s)?(?: has)? (?:answer|wrote|said|says|select|cho[io][cs]e|chose|picked|repl|respon|approv|confirm|declin|reject|denied)/i;
const SHELL_PROGRAM_PATTERN = /(?:^|[/\\])(?:(?:ba|z|da)?sh|pwsh|powershell|cmd)(?:\.exe)?$/i;
const SCRIPT_FLAG_PATTERN = /^(?:-[a-z]{0,2}c|-command|\/c)$/i;
const MAX_PATHS = 200;

function splitNameWords(name: string): Set<string> {
  // An MCP tool's name starts with its server's, which says nothing about the call.
  const ownName = name.slice(0, 200).split("__").at(-1)!;
  return new Set(ownName.split(/[^A-Za-z\d]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase()));
}

const wordsByToolName = new Map<string, ReadonlySet<string>>();

const isString = (value: unknown): value is string => typeof value === "string";
const isRecord = (value: unknown): value is ToolArguments => typeof value === "object" && value !== null;

/** Returns `args` and the objects that its lists contain. */
const listObjects = (args: ToolArguments): ToolArguments[] => [
  args,
  ...Object.values(args).filter(Array.isArray).flat().filter(isRecord),
];

function findPaths(args: ToolArguments): string[] {
  return listObjects(args).flatMap((object) =>
    Object.entries(object).flatMap(([key, value]) =>
      PATH_KEY_PATTERN.test(key) || (key === "uri" && isString(value) && value.startsWith("file://"))
        ? [value].flat().filter(isString)
        : [],
    ),
  );
}

export const findPatchedPaths = (text: string): string[] => [
  ...new Set(
    text
      .matchAll(PATCH_HEADER_PATTERN)
      .map(([, path, oldPath, newPath]) => (path ?? (newPath === "/dev/null" ? oldPath : newPath))!.trim()),
  ),
];

const isTask = (item: unknown): boolean =>
  isRecord(item) &&
  (typeof (item.done ?? item.completed) === "boolean" ||
    [item.status, item.state].filter(isString).some((status) => TASK_STATUS_PATTERN.test(status)));

const hasTasks = (args: ToolArguments): boolean =>
  Object.values(args).some((value) => Array.isArray(value) && value.some(isTask));

/** True if `args` hold a whole task list or plan, which replaces any earlier one. */
export const hasTaskList = (args: ToolArguments): boolean =>
  args.merge !== true && (hasTasks(args) || isString(args.plan));

/** True if `output` opens by saying what the user answered. */
export const isUserAnswer = (output: string): boolean => USER_ANSWER_PATTERN.test(output);

/** Returns the script that `args` hold, as a string or as an argument vector. */
function findScript(args: ToolArguments): string {
  if (Array.isArray(args.commands)) return args.commands.filter(isString).join("\n");
  const command = args.command ?? args.cmd ?? args.script ?? args.argv;
  const words = [command, Array.isArray(args.args) && command ? args.args : []].flat().filter(isString);
  if (words.length < 2) return words[0] ?? "";
  if (SHELL_PROGRAM_PATTERN.test(words[0]!) && SCRIPT_FLAG_PATTERN.test(words.at(-2)!)) return words.at(-1)!;
  return words.map((word) => (/[\s|&;<>()]/.test(word) ? `"${word.replaceAll('"', '\\"')}"` : word)).join(" ");
}

const createChange = (paths: string[]): ToolClassification => ({
  kind: "change",
  paths: [...new Set(paths)].slice(0, MAX_PATHS),
});

export function classifyCall(toolName: string, args: ToolArguments): ToolClassification {
  const words = wordsByToolName.getOrInsertComputed(toolName, splitNameWords);
  const hasWord = (wordSet: Set<string>): boolean => !words.isDisjointFrom(wordSet);
  const script = hasWord(SHELL_WORDS) && (findScript(args) || (words.size === 1 && isString(args.input) && args.input));
  if (script) {
    const patchedPaths = script.startsWith('apply_patch "') ? findPatchedPaths(script) : [];
    return patchedPaths.length ? createChange(patchedPaths) : { kind: "command", paths: [], script };
  }
  // Editor tools take their operation as an argument.
  const operation = [args.command, args.action, args.operation].find(isString)?.slice(0, 40) ?? "";
  const operationWords = splitNameWords(operation);
  const isReadOperation = !operationWords.isDisjointFrom(READ_WORDS);
  const changes = !isReadOperation && (hasWord(CHANGE_WORDS) || !operationWords.isDisjointFrom(CHANGE_WORDS));
  const namedPaths = findPaths(args);
  const hasContent = listObjects(args).some((object) =>
    isString(object.content ?? object.contents ?? object.file_text),
  );
  if (namedPaths.length && (changes || hasContent)) return createChange(namedPaths);
  const patchedPaths = Object.values(args)
    .filter(isString)
    .flatMap((text) => (words.has("patch") || PATCH_START_PATTERN.test(text) ? findPatchedPaths(text) : []));
  if (patchedPaths.length) return createChange(patchedPaths);

  const looksUp = hasWord(SEARCH_WORDS) || hasWord(QUERY_WORDS);
  const asksUser = hasWord(QUESTION_WORDS) || (hasWord(PERSON_WORDS) && hasWord(INPUT_WORDS));
  if (!looksUp && (asksUser || args.question || args.questions)) return { kind: "question", paths: [] };
  if (hasWord(AGENT_WORDS) && (args.prompt || args.agent || args.subagent_type)) return { kind: "agent", paths: [] };
  if (hasWord(PLAN_WORDS) || hasTasks(args)) return { kind: "plan", paths: [] };
  if (changes || hasWord(ACTION_WORDS)) return { kind: "action", paths: [] };
  if (looksUp) return { kind: hasWord(SEARCH_WORDS) ? "search" : "query", paths: [] };
  const reads = isReadOperation || hasWord(READ_WORDS);
  const namesFile = words.has("file") || words.has("files");
  if (namedPaths.length ? reads || namesFile : reads && (namesFile || words.size === 1))
    return { kind: "read", paths: namedPaths.slice(0, MAX_PATHS) };
  return { kind: reads ? "query" : "action", paths: [] };
}
