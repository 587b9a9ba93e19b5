// Finds secrets by their position in a known syntax: URLs, SQL, commands, headers, key files and Kubernetes secrets.
import { getSuffixSpan, isPlaceholder, type SecretSpan } from "./spans.ts";

const QUOTED = String.raw`'(?:[^'\n]|''){1,500}'|"[^"\n]{1,500}"`;
const ARGUMENT = String.raw`(${QUOTED}|[^\s"'\x60]+)`;

/** Matches `option` if one of `programs` precedes it in the same command. */
const formatOptionPattern = (option: string, programs: string): string =>
  String.raw`${option}(?<=\b(?:${programs})\b[^\n|;]{1,200})`;

/** Short options, without their hyphen, that take a password only in some programs. */
const PASSWORD_OPTIONS = [
  formatOptionPattern("p", String.raw`mysql\w{0,10}|mariadb`),
  formatOptionPattern("p[ =]", "(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)?"),
  formatOptionPattern("a ", "redis-cli"),
  formatOptionPattern("P ", "sqlcmd|bcp|zip"),
  formatOptionPattern("w ", "ldap[a-z]{3,6}"),
  "p(?<=sshpass -p) ?",
  "pass(?:in|out)? pass:",
];

/**
 * Each pattern ends with its only group, the secret. For linear time, a repetition is either bounded or the last
 * element, so that no match fails after an unbounded scan.
 */
const FORMAT_PATTERNS = [
  // The user information of a URL, and of a Go or Oracle data source name.
  /:\/\/[^\s/:@"']{0,100}:(?!\d{1,5}[/?,"'])([^\s/"]{1,200}|[^\s@"]{1,200})(?=@[\w[$])/g,
  /:(?<=\w:)([^\s:]{1,100})(?=@(?:tcp|unix)\()/g,
  /(?:sqlplus |oracle:thin:)\w{1,60}\/([^\s@]+)/g,
  // A .pgpass line: host:port:database:user:password. The lookahead excludes IPv6 addresses.
  /:(?<=[\w*]:)(?:\d{4,5}|\*):(?![a-f\d]{1,4}:[a-f\d]{0,4}:)(?:[A-Za-z_][\w.-]{0,62}|\*):(?:[A-Za-z_][\w.@-]{0,62}|\*):([^\s"'`]+)/g,
  // Password hashes in crypt format, as in .htpasswd and /etc/shadow.
  /(\$(?:2[aby]|apr1|[156y]|argon2id?)\$[\w./$=,+]{20}[\w./$=,+]*)/g,
  new RegExp(
    String.raw`identified\s{1,20}(?:(?:with|via) \w{1,40}\s{1,20})?(?:by|as|using)\s{1,20}(?:password )?(${QUOTED}|[\w#$]{1,60}(?=;))`,
    "gi",
  ),
  /B(?:earer|asic) (?=[\w.~+/-]{0,40}[\d=]|[\w.~+/-]{16}|[A-Za-z]{1,12}[a-z][A-Z])([\w.~+/=-]{6}[\w.~+/=-]*)/g,
  /uthorization["']?[:=] ?["']?(?:[Bb]earer|[Bb]asic|[Tt]oken|Bot|ApiKey|SSWS|Negotiate|NTLM) ([^\s"'`]+)/g,
  /ookie["']?: ["']?(?=[\w.-]{1,60}=)([^\r\n"']+)/g,
  /(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/([\w/-]+)/g,
  /[?&](?:sig|[Ss]ignature|X-Amz-Signature|key)=([\w%+/=-]{12}[\w%+/=-]*)/g,
  new RegExp(String.raw`-(?<= -)(?:${PASSWORD_OPTIONS.join("|")})${ARGUMENT}`, "g"),
  new RegExp(String.raw`htpasswd -\w{0,4}b\w{0,4} \S{1,200} \S{1,100} ${ARGUMENT}`, "g"),
  /-(?<=\s-)(?:u ?|-(?:proxy-)?user[ =])["']?(?!\d{1,10}:\d)[\w.@-]{1,100}:(?!\/\/)([^\s"']+)/g,
  new RegExp(
    String.raw`echo (?:-n )?(${QUOTED}|[^\s"']{1,200})(?= ?\| ?(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200}--password-stdin))`,
    "g",
  ),
  // The body of a private key. It may be truncated, indented, numbered or inside a JSON string.
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){0,40}((?:[\w+/=\s\\:,→]|-(?!-)){16,20000})/g,
];

const SECRET_KIND_PATTERN = /\bkind"?: "?Secret\b/;
const DATA_BLOCK_PATTERN = /^( {0,20})"?(?:data|stringData)"?:[ {]{0,4}\r?\n((?:\1 .*\r?\n?){1,5000})/gm;
const DATA_VALUE_PATTERN = /^ +(?:"?[\w.-]{1,253}"?: +(?:[|>][-+]?$)?|(?=\S))(.*)/gm;

/** Returns the span of `value`, which ends `match`, without its quotes and trailing white space. */
function getValueSpans(match: RegExpExecArray, value: string): SecretSpan[] {
  const quoteLength = /^["']/.test(value) ? 1 : 0;
  const content = value
    .slice(quoteLength, quoteLength ? value.lastIndexOf(value[0]!) || undefined : undefined)
    .trimEnd();
  const start = getSuffixSpan(match, value.length).start + quoteLength;
  return isPlaceholder(content) ? [] : [{ start, end: start + content.length }];
}

const findMatches = (text: string, pattern: RegExp, offset = 0): SecretSpan[] =>
  text
    .matchAll(pattern)
    .flatMap((match) => getValueSpans(match, match[1]!))
    .map(({ start, end }) => ({ start: start + offset, end: end + offset }))
    .toArray();

/** Every value in the data of a Kubernetes `Secret` is a secret, whatever its key. */
function findKubernetesSecrets(text: string): SecretSpan[] {
  if (!SECRET_KIND_PATTERN.test(text)) return [];
  let nextOffset = 0;
  return text.split(/(?=\n---)/).flatMap((document) => {
    const offset = nextOffset;
    nextOffset += document.length;
    if (!SECRET_KIND_PATTERN.test(document)) return [];
    return [...document.matchAll(DATA_BLOCK_PATTERN)].flatMap((match) =>
      findMatches(match[2]!, DATA_VALUE_PATTERN, offset + getSuffixSpan(match, match[2]!.length).start),
    );
  });
}

export const findFormatSecrets = (text: string): SecretSpan[] => [
  ...FORMAT_PATTERNS.flatMap((pattern) => findMatches(text, pattern)),
  ...findKubernetesSecrets(text),
];
