// Extracts the declarations of a source file, with their signatures and without any body or value.
import { formatSingleLine, sliceText, takeWithinBudget } from "../../util/text.ts";

const SOURCE_PATH_PATTERN =
  /\.(?:[cm]?[jt]sx?|py[iw]?|go|rs|java|kts?|scala|swift|rb|php|cs|[ch](?:c|h|pp|xx)?|m|dart|lua|exs?|zig|vue|svelte)$/i;
const PYTHON_PATH_PATTERN = /\.py[iw]?$/i;
/** Some tools number the lines of a file. */
const LINE_NUMBER_PATTERN = /^ {0,6}\d{1,6}(?:\t|→|[:|] )/gm;
/** Comments and strings. A quote that starts a Rust lifetime does not start a string. */
const NON_CODE_PATTERN =
  /\/\*[^]*?(?:\*\/|$)|\/\/.*|(?<!\S)#[ !].*|"""[^]*?"""|'''[^]*?'''|`[^`]*`|"(?:[^"\\\n]|\\.)*"?|(?<![&<])'(?!\w+[,>] ?(?:'|\w*[>(]))(?:[^'\\\n]|\\.)*'?/g;
const MODIFIERS =
  "(?:(?:export|default|declare|abstract|async|pub(?:\\(\\w+\\))?|public|private|protected|internal|static|final|open|override|sealed|data|unsafe|extern(?: …)?|readonly|local|const|typedef) )*";
const KEYWORDS =
  "function\\*?|class|interface|type|enum|struct|trait|impl|module|namespace|object|record|protocol|defmodule|defp?|fn|fun|func";
const KEYWORD_DECLARATION_PATTERN = new RegExp(`^${MODIFIERS}(?:${KEYWORDS})[ <][\\w$(<']`);
const VARIABLE_DECLARATION_PATTERN = new RegExp(`^${MODIFIERS}(?:const|let|var|val) [\\w$]`);
/** The start of a method, of a function in a language that has no keyword for it, or of a call. */
const CALLABLE_PATTERN =
  /^(?!(?:if|else|for|foreach|while|switch|match|catch|return|await|new|throw|case|do|with|using|super|go|defer)\b)((?:[\w$<>[\],*&:?]+ ){0,6})[#*&]{0,2}[\w$:]+(?:<[^(]*>)?\(/;
const MAX_MEMBER_INDENT = 4;
const MAX_SCANNED_CHARS = 200_000;
const MAX_SCANNED_LINES = 5000;
const MAX_HEADER_CHARS = 600;
const MAX_SIGNATURE_CHARS = 120;

interface Declaration {
  offset: number;
  signature: string;
  /** 0 for a top-level type or function, 1 for a member or an exported variable, 2 for any other variable. */
  rank: number;
}

/**
 * Splits `code` at the first of `terminators` that is outside brackets. The header has no default values.
 * Returns undefined if `code` ends inside brackets.
 */
function splitHeader(code: string, terminators: string): { header: string; rest: string } | undefined {
  const brackets: string[] = [];
  let header = "";
  /** The bracket depth of the default value that is being skipped, or 0. */
  let valueDepth = 0;
  for (const { 0: token, index } of code.matchAll(/[\w$ ]+|[=-]>|<[ =<-]|[^]/g)) {
    if (!brackets.length && terminators.includes(token[0]!)) return { header, rest: code.slice(index) };
    if ("([{".includes(token) || (token === "<" && !valueDepth)) brackets.push(token);
    else if (")]}".includes(token) || (token === ">" && brackets.at(-1) === "<")) brackets.pop();
    if (brackets.length < valueDepth || (token === "," && brackets.length === valueDepth)) valueDepth = 0;
    if (token === "=" && !valueDepth) {
      valueDepth = brackets.length;
      header = `${header.trimEnd()}=…`;
    } else if (!valueDepth) header += token;
  }
  return brackets.length ? undefined : { header, rest: "" };
}

/** `code` starts at the first character of `line`. */
function parseDeclaration(
  line: string,
  code: string,
  isMember: boolean,
  isPython: boolean,
): Omit<Declaration, "offset"> | undefined {
  const hasKeyword = KEYWORD_DECLARATION_PATTERN.test(line);
  const isVariable = !hasKeyword && !isMember && VARIABLE_DECLARATION_PATTERN.test(line);
  const callable = !isPython && CALLABLE_PATTERN.exec(line);
  const parts = (hasKeyword || isVariable || callable) && splitHeader(code, isPython ? ":=\n" : "{;=\n");
  if (!parts) return undefined;
  const { header, rest } = parts;
  const rank = isMember ? 1 : 0;
  if (hasKeyword) return { signature: header, rank };
  if (isVariable && !header.includes("(")) {
    const value = /^= (?:async )?[(<]/.test(rest) && splitHeader(rest.slice(2), "{;=\n");
    return value && value.rest.startsWith("=>")
      ? { signature: `${header}= ${value.header}=>`, rank }
      : { signature: header, rank: /^(?:export|pub)\b/.test(line) ? 1 : 2 };
  }
  const isPrototype = !isMember && callable && callable[1] && rest.startsWith(";");
  const hasBody = /^\s*\{/.test(rest) && !/\)\s*\./.test(header);
  return isVariable || isPrototype || hasBody ? { signature: header, rank } : undefined;
}

const formatSignature = (header: string): string =>
  formatSingleLine(
    header
      .replace(/^(?:(?:export|default|declare|public|private|protected) )+/, "")
      .replace(/\s+/g, " ")
      .replace(/(?<=\() |,? (?=\))|(?<![ :])[ :]+$/g, ""),
    MAX_SIGNATURE_CHARS,
  );

/** Returns the main declarations of `source` in file order, within about `maxChars`. Other files have no outline. */
export function extractOutline(path: string, source: string, maxChars: number): string[] {
  if (!SOURCE_PATH_PATTERN.test(path)) return [];
  const isPython = PYTHON_PATH_PATTERN.test(path);
  const code = sliceText(source, 0, MAX_SCANNED_CHARS)
    .replace(LINE_NUMBER_PATTERN, "")
    .replace(NON_CODE_PATTERN, (text) => (/^[/#]/.test(text) ? "" : "…"));
  const declarations = code
    .matchAll(/^([ \t]*)(\S.{0,299})/gm)
    .take(MAX_SCANNED_LINES)
    .flatMap(({ 1: indent = "", 2: line = "", index }): Declaration[] => {
      if (indent.replaceAll("\t", "    ").length > MAX_MEMBER_INDENT) return [];
      const offset = index + indent.length;
      const parsed = parseDeclaration(line, code.slice(offset, offset + MAX_HEADER_CHARS), indent !== "", isPython);
      return parsed ? [{ offset, rank: parsed.rank, signature: formatSignature(parsed.signature) }] : [];
    })
    .toArray()
    .sort((a, b) => a.rank - b.rank);
  const count = takeWithinBudget(
    declarations.map(({ signature }) => signature),
    maxChars,
  ).length;
  const kept = declarations.slice(0, count).sort((a, b) => a.offset - b.offset);
  const omittedCount = declarations.length - count;
  return [...new Set(kept.map(({ signature }) => signature)), ...(omittedCount ? [`+${omittedCount} more`] : [])];
}
