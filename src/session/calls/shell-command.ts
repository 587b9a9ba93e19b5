// Works out what a shell command does, as far as its text shows.
import { posix } from "node:path";
import { createWordSet, sliceText } from "../../util/text.ts";
import { findPatchedPaths } from "./tool-kind.ts";

export interface ShellCommand {
  /** The command without a leading absolute `cd`, and without text that it writes to a file. */
  text: string;
  /** The target of that `cd`. */
  directory?: string;
  /** The names of the programs that it runs, in lower case. */
  programs: string[];
  effect: "read-only" | "unknown" | "side-effect";
  /** The output may contain the content of files or of the environment. */
  printsContent: boolean;
  /** The files that it prints, and those that it redirects to or edits in place, relative to `directory`. */
  readPaths: string[];
  changedPaths: string[];
  /** A later part of the command can replace the exit code of an earlier one. */
  hidesExitCode: boolean;
  /** Exit code 1 without output means that nothing matched. */
  endsWithSearch: boolean;
  /** It only searches, so no output means that nothing matched, whatever the exit code. */
  isOnlySearch: boolean;
}

interface SimpleCommand {
  /** The program's name comes first. */
  words: string[];
  outputPaths: string[];
  redirectsStdout?: boolean;
  redirectsStdin?: boolean;
  readsFromPipe: boolean;
}

const MAX_SCRIPT_CHARS = 200_000;
/** Applies after heredocs have been removed and long strings have been shortened. */
const MAX_PARSED_CHARS = 4000;
const MAX_STRING_CHARS = 1000;
const WRAPPERS = createWordSet("sudo env time timeout nice command exec npx if then else do while ! {");
/** Options of a wrapper, and of Git, that take a value. */
const VALUE_OPTIONS = createWordSet("-u -C -c");
/** These write their input or an argument to a file. */
const FILE_WRITERS = createWordSet("tee set-content add-content out-file");
const FILE_PRINTERS = createWordSet(
  "cat head tail nl less more bat tac xxd od strings base64 cut sort type get-content gc",
);
/** These take a script or a pattern before their files. */
const FILE_FILTERS = createWordSet("sed awk jq yq");
const SEARCHERS = createWordSet("grep egrep fgrep rg ag ack select-string findstr");
const LISTERS = createWordSet(
  "ls dir find fd tree pwd wc which stat du df file echo printf cd true test [ uniq tr xargs date ps pgrep sleep for done fi } get-childitem select-object measure-object test-path",
);
const CONTENT_PRINTERS = createWordSet(
  "diff printenv zcat bzcat xzcat zgrep hexdump paste column rev fold expand comm envsubst",
);
/** These print a file that is redirected to their input. `done` ends a `while read` loop. */
const INPUT_PRINTERS = createWordSet("tr uniq tee xargs done");
const GIT_CONTENT_SUBCOMMANDS = createWordSet("show diff blame grep cat-file");
const GIT_LISTING_SUBCOMMANDS = createWordSet("status log rev-parse ls-files describe reflog");
const SIDE_EFFECT_WORDS = createWordSet(
  "rm rmdir mv cp mkdir touch chmod chown ln kill pkill killall tee nohup scp rsync commit push pull merge rebase reset " +
    "checkout switch restore tag stash revert cherry-pick install uninstall publish deploy create delete remove drop " +
    "apply migrate start stop restart up down release close send upload",
);
const REMOTE_READ_PATTERN = /\b(?:cat|head|tail|grep|rg|sed|printenv)(?:\s|$)|\b(?:open|readFile\w*|read_text)\(/;
/** A file that is printed from within a heredoc or a quoted argument. */
const EMBEDDED_READ_PATTERN =
  /\b(?:print|console\.log)\(.{0,80}\b(?:read|readFileSync|read_text)\(|\b(?:echo|printf) .{0,80}\$\((?:cat |head |tail |<)(?!<)/;
const SHELL_WRAPPER_PATTERN = /^\s*(?:\S*\/)?(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"\\]*)")\s*$/;
const INTERPRETER_PATTERN = /^(?:ssh|docker|kubectl|podman|sh|bash|zsh|find|xargs|python\S*|node|ruby|perl)$/;
const HTTP_WRITE_PATTERN = /^(?:-X(?:POST|PUT|PATCH|DELETE)|POST|PUT|PATCH|DELETE|-d|--data\S*|-F|-o|-O)$/;
const ABSOLUTE_PATH_PATTERN = /^([/~]|[a-z]:[/\\])/i;
const DIRECTORY_CHANGE_PATTERN = /^\s*cd\s+(?:\/d\s+)?("[^"\n]*"|'[^'\n]*'|[^\s;&]+)[ \t]*(?:&&|;|\n)\s*/;
const HEREDOC_PATTERN =
  /(?<!<)<<-?[ \t]*\\?(["']?)([A-Za-z_][\w.-]{0,60})\1([^\n]{0,300})\n[^]*?(?:\n[ \t]*\2(?=\r?\n|$)|$)/g;
const STRING_PATTERN = /"(?:[^"\\]|\\[^])*"?|'[^']*'?/g;
const POWERSHELL_HERE_STRING_PATTERN = /@(["'])\r?\n[^]*?(?:\n\1@|$)/g;
/** A here-string, or the text that a PowerShell command writes. The group is what precedes the text. */
const WRITTEN_VALUE_PATTERN =
  /(<<< ?|-Value |\b(?:Set|Add)-Content (?!-)\S+ |(?:^|[;\n] ?)(?=["'].*\| ?(?:Out-File|(?:Set|Add)-Content)))(?:"(?:[^"\\]|\\[^])*"|'[^']*')/gi;
const PRINTED_TEXT_PATTERN = /\b(echo|printf)\s(?:"(?:[^"\\]|\\[^])*"?|'[^']*'?|[^\n"'|&;>])*/g;
const REDIRECTION_PATTERN = /^\s*(?:>>?\s*[^\s&]|\|\s*(?:sudo\s+)?tee\b)/;
const TOKEN_PATTERN =
  /(\d?>&\d|[\d&]?>>?|<+|\|\||&&|[|&;\n()])|#[^\n]*|(?:"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[^\s|&;<>()])+/g;

const removeQuotes = (word: string): string => word.replace(/^(["'])([^]*)\1$/, "$2");

/** Keeps the closing quote, so that the redirection after a long string is still parsed. */
const shortenString = (literal: string): string =>
  literal.length > MAX_STRING_CHARS ? `${sliceText(literal, 0, MAX_STRING_CHARS)}…${literal[0]}` : literal;

const removeRedirectedText = (text: string): string =>
  text.replace(PRINTED_TEXT_PATTERN, (command, program: string, offset: number) =>
    REDIRECTION_PATTERN.test(text.slice(offset + command.length))
      ? `${program} …${command.slice(command.trimEnd().length)}`
      : command,
  );

function splitSimpleCommands(text: string): { commands: SimpleCommand[]; operators: Set<string> } {
  const commands: SimpleCommand[] = [{ words: [], outputPaths: [], readsFromPipe: false }];
  const operators = new Set<string>();
  let redirection = "";
  let previousToken = "";
  for (const [token, operator] of `${text}\n`.matchAll(TOKEN_PATTERN)) {
    const command = commands.at(-1)!;
    const { words, outputPaths } = command;
    if (operator && /[<>]/.test(operator)) redirection = operator.includes(">&") ? "" : operator;
    else if (operator) {
      operators.add(operator);
      commands.push({ words: [], outputPaths: [], readsFromPipe: operator === "|" });
    } else if (redirection) {
      if (redirection.includes(">") && !/^(\/dev\/|nul$|\$null$)/i.test(token)) outputPaths.push(removeQuotes(token));
      command.redirectsStdout ||= /^[1&]?>/.test(redirection);
      command.redirectsStdin ||= redirection === "<";
      redirection = "";
    } else if (words.length) words.push(removeQuotes(token));
    else if (!WRAPPERS.has(token) && !VALUE_OPTIONS.has(previousToken) && !/^(\w+=|[#-]|\d+[smh]?$|\\\n)/.test(token))
      words.push(removeQuotes(token).split("/").at(-1)!.toLowerCase());
    // Without a program to run, `env` prints the environment.
    if (operator && !words.length && previousToken === "env") words.push("printenv");
    previousToken = token;
  }
  return { commands: commands.filter(({ words }) => words.length), operators };
}

const getOperands = ({ words }: SimpleCommand): string[] => words.slice(1).filter((word) => !/^(-|\+?\d+$)/.test(word));
const editsInPlace = ({ words }: SimpleCommand): boolean =>
  /^(sed|perl)$/.test(words[0]!) && words.some((word) => /^-\w*i/.test(word));
const getGitSubcommand = ({ words }: SimpleCommand): string =>
  (words[0] === "git" &&
    words.find((word, index) => index && !word.startsWith("-") && !VALUE_OPTIONS.has(words[index - 1]!))) ||
  "";
const isSearch = (command: SimpleCommand): boolean =>
  SEARCHERS.has(command.words[0]!) || command.words[0] === "pgrep" || getGitSubcommand(command) === "grep";

function getReadPaths(command: SimpleCommand): string[] {
  const [program = ""] = command.words;
  if (command.readsFromPipe || command.redirectsStdout || editsInPlace(command)) return [];
  return FILE_PRINTERS.has(program)
    ? getOperands(command)
    : FILE_FILTERS.has(program)
      ? getOperands(command).slice(1)
      : [];
}

function printsContent(command: SimpleCommand): boolean {
  const [program = ""] = command.words;
  if (command.redirectsStdout || editsInPlace(command)) return false;
  if (command.redirectsStdin && INPUT_PRINTERS.has(program)) return true;
  if (INTERPRETER_PATTERN.test(program)) return REMOTE_READ_PATTERN.test(command.words.join(" "));
  const subcommand = getGitSubcommand(command);
  if (subcommand === "config") return getOperands(command).length < 3;
  if (GIT_CONTENT_SUBCOMMANDS.has(subcommand) || (subcommand && command.words.includes("-p")))
    return !command.words.some((word) => /^--(stat|name-)/.test(word));
  return (
    !command.readsFromPipe &&
    [FILE_PRINTERS, FILE_FILTERS, SEARCHERS, CONTENT_PRINTERS].some((programs) => programs.has(program))
  );
}

function getChangedPaths(command: SimpleCommand): string[] {
  const { words, outputPaths } = command;
  const operands = getOperands(command);
  if (editsInPlace(command)) return [...outputPaths, ...operands.filter(Boolean).slice(1)];
  if (!FILE_WRITERS.has(words[0]!)) return outputPaths;
  return [...outputPaths, ...(words[0] === "tee" ? operands : operands.slice(0, 1))];
}

const appliesPatch = (command: SimpleCommand): boolean =>
  /^(?:apply_)?patch$/.test(command.words[0]!) || getGitSubcommand(command) === "apply";

/** Returns the paths that `getPaths` finds in `commands`, each joined to the directory of the preceding `cd`s. */
function collectPaths(commands: readonly SimpleCommand[], getPaths: (command: SimpleCommand) => string[]): string[] {
  let directory = "";
  const joinPath = (path: string): string =>
    directory && !ABSOLUTE_PATH_PATTERN.test(path) ? posix.join(directory, path) : path;
  return commands.flatMap((command) => {
    if (command.words[0] === "cd") directory = joinPath(command.words[1] ?? "~");
    return getPaths(command).map(joinPath);
  });
}

function getEffect(command: SimpleCommand): ShellCommand["effect"] {
  const { words } = command;
  const [program = ""] = words;
  if (getChangedPaths(command).length || appliesPatch(command) || words.includes("-delete")) return "side-effect";
  if (/^(?:docker|podman|tmux|screen)$/.test(program) && words.some((word) => /^(?:-d|--detach)$/.test(word)))
    return "side-effect";
  if (program === "curl" && words.some((word) => HTTP_WRITE_PATTERN.test(word))) return "side-effect";
  const subcommand = getGitSubcommand(command);
  if (GIT_CONTENT_SUBCOMMANDS.has(subcommand) || GIT_LISTING_SUBCOMMANDS.has(subcommand)) return "read-only";
  if (subcommand === "config") return printsContent(command) ? "read-only" : "side-effect";
  if (program === "xargs" || (program === "find" && words.includes("-exec"))) {
    const nestedWords = program === "xargs" ? getOperands(command) : words.slice(words.indexOf("-exec") + 1);
    const nestedCommand = { ...command, words: words.slice(words.indexOf(nestedWords[0] ?? "", 1)) };
    return nestedWords.length ? getEffect(nestedCommand) : "read-only";
  }
  if ([FILE_PRINTERS, FILE_FILTERS, SEARCHERS, LISTERS, CONTENT_PRINTERS].some((programs) => programs.has(program)))
    return "read-only";
  // A program's name may contain the verb, as in `deploy.sh` and `Remove-Item`.
  const leadingWords = [...program.split(/[._-]/), subcommand, ...getOperands(command).slice(0, 2)];
  return leadingWords.some((word) => SIDE_EFFECT_WORDS.has(word)) ? "side-effect" : "unknown";
}

export function parseShellCommand(script: string): ShellCommand {
  const [, singleQuotedScript, doubleQuotedScript] = SHELL_WRAPPER_PATTERN.exec(script) ?? [];
  const source = sliceText(singleQuotedScript ?? doubleQuotedScript ?? script, 0, MAX_SCRIPT_CHARS);
  const [prefix = "", target = ""] = DIRECTORY_CHANGE_PATTERN.exec(source) ?? [];
  const directory = ABSOLUTE_PATH_PATTERN.test(removeQuotes(target)) ? removeQuotes(target) : undefined;
  const withoutHeredocs = source
    .slice(directory ? prefix.length : 0)
    .replace(HEREDOC_PATTERN, "<<$2$3")
    .replace(POWERSHELL_HERE_STRING_PATTERN, "…")
    .replace(STRING_PATTERN, shortenString);
  const fullText = sliceText(withoutHeredocs, 0, MAX_PARSED_CHARS);
  const { commands, operators } = splitSimpleCommands(fullText);
  const effects = new Set(commands.map(getEffect));
  const changedPaths = collectPaths(commands, (command) => [
    ...getChangedPaths(command),
    ...(appliesPatch(command) ? findPatchedPaths(source) : []),
  ]);
  const startsInBackground = operators.has("&");
  return {
    text: changedPaths.length ? removeRedirectedText(fullText).replace(WRITTEN_VALUE_PATTERN, "$1…") : fullText,
    directory,
    programs: commands.map(({ words }) => words[0]!),
    effect:
      effects.has("side-effect") || startsInBackground
        ? "side-effect"
        : effects.has("unknown")
          ? "unknown"
          : "read-only",
    printsContent: commands.some(printsContent) || EMBEDDED_READ_PATTERN.test(source),
    readPaths: collectPaths(commands, getReadPaths),
    changedPaths,
    hidesExitCode:
      ["|", "||", ";"].some((operator) => operators.has(operator)) ||
      (commands.length > 1 && fullText.trim().includes("\n")),
    endsWithSearch: commands.length > 0 && isSearch(commands.at(-1)!),
    isOnlySearch: commands.some(isSearch) && commands.every((command) => isSearch(command) || command.readsFromPipe),
  };
}
