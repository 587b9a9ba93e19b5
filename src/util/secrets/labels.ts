// Finds the values that follow a label such as `password`, in configuration files, code, commands and prose.
import { createWordSet } from "../text.ts";
import { isPlaceholder, type SecretSpan } from "./spans.ts";

interface Label {
  name: string;
  /** False if `name` also has harmless meanings, as `token` has, so that its value must look like a secret. */
  isUnambiguous: boolean;
  /** The text of the label's line before `name`, up to `MAX_PREFIX_CHARS`. */
  prefix: string;
}

/** The syntax between a label and its value, which decides where an unquoted value ends and whether it is plausible. */
type Syntax = "assignment" | "element" | "argument" | "whitespace" | "prose";

const KEYWORD_PATTERN = /(?:pass|pw|psk|secret|token|key|cred|auth)[\w-]{0,40}/gi;
const LABEL_END_PATTERN =
  /(?:pass(?:w(?:or)?d|phrase|code)?|pwd?|psk|secret|token|key|cred(?:ential)?s?|auth)(?:[-_]?(?:\d{1,2}|prod(?:uction)?|dev|test|stag(?:e|ing)|live|local|old|new|admin|value|data|base(?:64)?|b64|hex|hash|plain|text|string|confirm(?:ation)?|primary|secondary)){0,2}$/i;
const UNAMBIGUOUS_NAME_PATTERN =
  /passw(?:or)?d|passphrase|passcode|secret|(?:[-_]|db|require|store|key)pass(?![a-z])|pwd|psk|masterauth|_auth$|(?:api|access|private|auth|account|license|master|encryption|signing|shared|client)[-_.]?(?:key|token)/i;
/** Password labels with any qualifier, as in `DB_PASSWORD_REPLICA`, unless it names a property of the password. */
const QUALIFIED_NAME_PATTERN =
  /(?:PASSWORD|SECRET|API_KEY|TOKEN|password)_(?![a-z_]*(?:file|path|dir|ur[il]|name|type|len|count|id|pattern|regex|field|min|max|limit|expir|ttl|time|polic|reset|enabl|requir|auth|encr|hash|ratio|budget|size|prompt|label|error|input))[a-z]+$/i;
const HARMLESS_NAME_PATTERN =
  /^(?:(?:OLD)?PWD|NOPASSWD|key|keydata|keyvalue)$|(?:by|com|sur)pass|public[-_]?key|^--no-/i;
const NAME_START_PATTERN = /[\w-]{0,60}$/;

const CLOSE = String.raw`(?:\\?["'\x60]\]?|\*\*)?`;
const SEPARATORS: [Syntax, RegExp][] = [
  // A name and a value in separate fields: Kubernetes variables, XML attributes and property lists.
  ["assignment", /^["']?,?\s{1,40}["']?value["']?[:=] ?|^","value":/i],
  ["element", /^(?:["']?|<\/\w{1,10})>\s{0,40}<(?:value|string)>/],
  ["element", /^["']?(?: [\w:]{1,30}="[^"\n]{0,60}"){0,4}>\s{0,40}(?:<!\[CDATA\[)?(?=[^<]{1,400}(?:<\/|$))/],
  ["assignment", /^: ?&?(?:str|[Ss]tring) ?= ?/],
  ["assignment", new RegExp(String.raw`^${CLOSE}[ \t]{0,40}(?::=|=>|\?=|=(?!=)|:(?!:))(?:\*\* )?[ \t]{0,40}`)],
  ["argument", /^(?:["'], ?|\()(?=["'])/],
  [
    "prose",
    new RegExp(
      String.raw`^${CLOSE}(?: (?:for|of|on|in|to)(?: [^\s:]{1,40}){1,4}?)?(?:(?: (?:is|was|to|now|set|still|been|has|changed|currently)){1,4}:?|:| \|) (?:\*\*)?`,
    ),
  ],
  ["whitespace", /^[ \t]{1,40}(?:N(?='))?/],
];

const QUOTED_VALUE_PATTERN = /^(?:("""|'''|\\")\n?([^]*?)(?:\1|$)|[bru@]?(["'`])((?:\\.|''|(?!\3).)*))/d;
const WORD_VALUE_PATTERN = /^(?:(?![;&][\w ]{1,30}=|\\n|<\/|["'`](?!\w))\S)*/;
const BLOCK_START_PATTERN = /^(?:[|>][-+]?)?\r?\n( {1,40})(?=\S)/;
const LINE_START_PATTERN = /^[\s\d→+-]*(?:[A-Za-z_][\w.-]*\.)?$/;
const CODE_PATTERN =
  /^(?:[!&*(]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*(?:[([](?:[^\s]*[)\]]|["'`{]|[\w.]*,|$)|<[A-Za-z]+[>,])|[A-Za-z_]+(?:\??\.[A-Za-z_]+)+[,;)]|(?:this|self|process|os|env|config|settings|options|opts|args|req|var|local|user)\.[A-Za-z_]|[[{(](?:[\s"'\]})]|$)|\([\w ]*[:,)]|\/[^\s]*\/[gimuy]*[;,]$)/;
const CALL_PATTERN = /^[A-Za-z_$][A-Za-z_$.?]*\(/;
const NON_VALUES = createWordSet(
  "string str number int bool boolean bytes any unknown object void null nil none undefined true false yes no on off " +
    "required optional await new async function typeof not the a an is if your this that it in",
);
const MAX_PREFIX_CHARS = 80;
/** Only this much text after a label is parsed, which keeps the scan linear. */
const LOOKAHEAD_CHARS = 500;
const VALUE_REST_PATTERN = /[^\s"'<]*/y;

/** True if `value` is one word that is neither a number nor made of letters only. */
const looksRandom = (value: string): boolean =>
  value.length >= 6 &&
  !/\s/.test(value) &&
  /[a-z]/i.test(value) &&
  /\d|[a-z][!@#$%^&*+]/i.test(value) &&
  !/^(?:[a-z]+:\/\/|[.~]{0,2}\/)/.test(value);

function parseLabel(text: string, keywordStart: number, end: number): Label | undefined {
  const precedingText = text.slice(Math.max(0, keywordStart - MAX_PREFIX_CHARS), keywordStart);
  const linePrefix = precedingText.slice(precedingText.lastIndexOf("\n") + 1);
  const prefix = linePrefix.slice(0, linePrefix.search(NAME_START_PATTERN));
  const name = linePrefix.slice(prefix.length) + text.slice(keywordStart, end);
  const isTwoWordName = /^(?:key|token)$/i.test(name) && /(?:api|access|secret|private|auth)[ .]$/i.test(prefix);
  const isConnectionOption = /^pwd$/i.test(name) && /; ?$/.test(prefix);
  if (HARMLESS_NAME_PATTERN.test(name) && !isTwoWordName && !isConnectionOption) return undefined;
  // Test runners print `PASS: TestName`.
  if (name === "PASS" && text[end] !== "=") return undefined;
  const isVariable = /^[A-Z\d_]+_(?:KEY|TOKEN|PW)$/.test(name);
  return { name, prefix, isUnambiguous: isVariable || isTwoWordName || UNAMBIGUOUS_NAME_PATTERN.test(name) };
}

/** Returns the span in `text` of an indented YAML scalar that starts on the next line. */
function parseBlockValue(text: string): SecretSpan | undefined {
  const [opening, indent] = BLOCK_START_PATTERN.exec(text) ?? [];
  if (!opening) return undefined;
  const [first = "", ...others] = text.slice(opening.length).split("\n");
  if (!/^[|>]/.test(opening) && !/^[^\s:(]+\r?$/.test(first)) return undefined;
  const endIndex = others.findIndex((line) => !line.startsWith(indent!));
  const block = [first, ...others.slice(0, endIndex < 0 ? undefined : endIndex)].join("\n").trimEnd();
  return { start: opening.length, end: opening.length + block.length };
}

function isQuotedSecret(label: Label, syntax: Syntax, value: string): boolean {
  if (syntax === "argument" && !/^set|^[A-Z\d_]+$|\.$/.test(label.name) && !looksRandom(value)) return false;
  if (syntax === "argument" && /^[A-Z_]+$/.test(value)) return false;
  if (syntax === "whitespace" && /^\s|^[,.;)]/.test(value)) return false;
  return (
    label.isUnambiguous ||
    looksRandom(value) ||
    (syntax === "assignment" && /^(?:pass|token)$/i.test(label.name) && /^\S{8,}$/.test(value))
  );
}

/** Returns the secret at the start of `text`, which has no quotes, or an empty string. */
function parseUnquotedValue(label: Label, syntax: Syntax, separator: string, text: string): string {
  const { name, prefix, isUnambiguous } = label;
  const word = WORD_VALUE_PATTERN.exec(text)![0];
  const value = word.replace(syntax === "prose" ? /[.,;:)*]{1,4}$/ : /[,;)}][,;:)}]{0,2}$/, "");
  if (NON_VALUES.has(value.toLowerCase()) || isPlaceholder(word) || CODE_PATTERN.test(word.slice(0, 100))) return "";
  const endsLine = /^[ \t]*(?:\r?\n|$)/.test(text.slice(word.length));
  const startsLine = LINE_START_PATTERN.test(prefix);
  if (syntax === "whitespace") {
    const isOption = name.startsWith("-") && !/^[-<|>&[]/.test(value) && !/^[A-Z_]+$/.test(value);
    const isDirective = /\b(?:login \S+|ENV|machine \S+|setenv|set)\s+$/.test(prefix);
    const isSetting = startsLine && endsLine && /^[a-z_]+$/.test(name);
    if (isOption) return isUnambiguous || looksRandom(value) ? value : "";
    return isUnambiguous && (isDirective || isSetting || looksRandom(value)) ? value.replace(/\.$/, "") : "";
  }
  if (syntax === "prose") {
    const isPassphrase = isUnambiguous && /^\d{6,}$|^[a-z]+(?:[-_][a-z]+){2,}$/i.test(value);
    return isPassphrase || (looksRandom(value) && (isUnambiguous || value.length >= 8)) ? value : "";
  }
  const isSpaced = /\s$/.test(separator);
  if (isSpaced && CALL_PATTERN.test(word)) return "";
  if (/^\d{1,5}$/.test(value) && !/pass|pwd/i.test(name)) return "";
  const isIdentifier = /^[A-Za-z_$][A-Za-z_$.]*$/.test(value);
  const isExpression = isSpaced && (value !== word || /\b(?:const|let|var) $|\b(?:this|self)\.$/.test(prefix));
  if (
    value === name ||
    (isIdentifier && isExpression) ||
    (/^(?: [|?}]|\[\])/.test(text.slice(word.length)) && isIdentifier)
  )
    return "";
  const isConfigWord = startsLine && endsLine && /^(?:pass|token)$/i.test(name) && /^[a-z-]{8,}$/.test(value);
  if (!isUnambiguous) return looksRandom(value) || isConfigWord ? value : "";
  // In YAML, INI and properties files, a value extends to a comment or to the end of its line.
  return startsLine && isSpaced && !looksRandom(value) ? text.split(/\r?\n| #/, 1)[0]!.trimEnd() : value;
}

/** Returns the span of the secret in `text`, which follows `separator`. */
function parseValue(label: Label, syntax: Syntax, separator: string, text: string): SecretSpan | undefined {
  if (syntax === "element") {
    const value = text.split(/<|\]\]>/, 1)[0]!.trimEnd();
    const isTag = /<(?:\w+:)?$|["'][\w.]*$|<\w+>[\w .]*$/.test(label.prefix);
    return isTag && (label.isUnambiguous || /^\S{6,}$/.test(value)) ? { start: 0, end: value.length } : undefined;
  }
  const { indices } = QUOTED_VALUE_PATTERN.exec(text) ?? {};
  const [start, end] = indices?.[2] ?? indices?.[4] ?? [];
  if (start !== undefined && end !== undefined) {
    // In `input("Password: ")`, the quote after the label closes a string.
    const closesString = label.prefix.split(text[0]!).length % 2 === 0 && /^.(?:[\s),;]|$)/.test(text);
    return !closesString && isQuotedSecret(label, syntax, text.slice(start, end)) ? { start, end } : undefined;
  }
  const block = syntax === "assignment" && label.isUnambiguous ? parseBlockValue(text) : undefined;
  return block ?? { start: 0, end: parseUnquotedValue(label, syntax, separator, text).length };
}

/** Returns the span of the value of `label` in `text`, which starts at the end of the label. */
function findValue(label: Label, text: string): SecretSpan | undefined {
  for (const [syntax, pattern] of SEPARATORS) {
    const [separator] = pattern.exec(text) ?? [];
    if (!separator) continue;
    const span = parseValue(label, syntax, separator, text.slice(separator.length));
    if (!span) return undefined;
    const [start, end] = [separator.length + span.start, separator.length + span.end];
    return isPlaceholder(text.slice(start, end)) ? undefined : { start, end };
  }
  return undefined;
}

export function findLabeledSecrets(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { 0: keyword, index } of text.matchAll(KEYWORD_PATTERN)) {
    if (index < (spans.at(-1)?.end ?? 0)) continue;
    if (!LABEL_END_PATTERN.test(keyword) && !QUALIFIED_NAME_PATTERN.test(keyword)) continue;
    const offset = index + keyword.length;
    const label = parseLabel(text, index, offset);
    const span = label && findValue(label, text.slice(offset, offset + LOOKAHEAD_CHARS));
    if (!span) continue;
    VALUE_REST_PATTERN.lastIndex = offset + span.end;
    const restLength = span.end === LOOKAHEAD_CHARS ? VALUE_REST_PATTERN.exec(text)![0].length : 0;
    spans.push({ start: offset + span.start, end: offset + span.end + restLength });
  }
  return spans;
}
