// Finds secrets that have no label: vendor tokens and random strings.
import { sumBy } from "../collections.ts";
import { getSuffixSpan, type SecretSpan } from "./spans.ts";

/** A run of base64 characters in which a digit touches a letter. It is found by that digit, since digits are rare. */
const CANDIDATE_PATTERN = /\d(?:(?=[A-Za-z])|(?<=[A-Za-z]\d))(?<=([\w+/-]*)\d)[\w+/-]*/g;
const VENDOR_TOKEN_PATTERN =
  /\b(?:(?:[sr]k|gh[pousr]|github_pat|gl(?:pat|ptt|rt|dt|c|sa)|xox[a-z]|xapp|npm|hf|whsec|gsk|xai|pplx|lin_api|ntn|shp(?:pa|ca|at|ss)|dckr_pat|figd|tskey|do[opr]_v1|vc[piark]|cf(?:k|ut|at)|ops|pypi|sntry[su]|GOCSPX|AGE-SECRET-KEY)[-_][\w-]{16}[\w-]*|(?:SG|hv[sbr]|ya29)\.[\w.-]{20}[\w.-]*|A[KS]IA[A-Z\d]{12}[A-Z\d]*|AIza[\w-]{20}[\w-]*|dapi[a-f\d]{32}|eyJ[\w-]{8}[\w.-]*)/g;
/** Identifiers such as `npm_config_user_agent` and `hf_hub_download_file` start with a vendor prefix too. */
const IDENTIFIER_PATTERN = /^[a-z]{1,15}(?:[-_][a-z]{1,15}\d{0,2}){2,12}$/;
const DIGEST_PREFIX_PATTERN = /^sha\d{1,3}-/;
const MIN_RANDOM_CHARS = 20;
const AWS_SECRET_KEY_CHARS = 40;

export const findVendorTokens = (text: string): SecretSpan[] =>
  text
    .matchAll(VENDOR_TOKEN_PATTERN)
    .filter(({ 0: token }) => !IDENTIFIER_PATTERN.test(token) && (!token.startsWith("eyJ") || token.includes(".")))
    .map((match) => getSuffixSpan(match, match[0].length))
    .toArray();

const countAlternations = (word: string): number => word.match(/\d[A-Za-z]|[A-Za-z]\d/g)?.length ?? 0;
const isCamelCase = (word: string): boolean =>
  sumBy(word.match(/^[a-z]{3,12}(?=[A-Z])|[A-Z][a-z]{2,}/g) ?? [], ({ length }) => length) > word.length * 0.6;

/** True if letters and digits alternate frequently in `word`. A hexadecimal string is a hash or a commit ID. */
const isRandomString = (word: string): boolean =>
  word.length >= MIN_RANDOM_CHARS && countAlternations(word) >= 4 && /[g-wyz]/i.test(word) && !isCamelCase(word);

const isAwsSecretKey = (candidate: string): boolean =>
  candidate.length === AWS_SECRET_KEY_CHARS &&
  /^[A-Za-z\d][A-Za-z\d+/]+$/.test(candidate) &&
  /[A-Z]{4}/.test(candidate) &&
  /[a-z]/.test(candidate) &&
  countAlternations(candidate) > 0 &&
  !isCamelCase(candidate);

export function findRandomStrings(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { 0: tail, 1: head = "", index: digitOffset } of text.matchAll(CANDIDATE_PATTERN)) {
    const [candidate, index] = [head + tail, digitOffset - head.length];
    if (candidate.length < MIN_RANDOM_CHARS || DIGEST_PREFIX_PATTERN.test(candidate)) continue;
    if (text.startsWith("h1:", index - 3) || text.startsWith("SHA256:", index - 7)) continue;
    if (isAwsSecretKey(candidate)) spans.push({ start: index, end: index + candidate.length });
    for (const { 0: segment, index: offset } of candidate.matchAll(/[^/]+/g)) {
      if (segment.split(/[-_]/).some(isRandomString))
        spans.push({ start: index + offset, end: index + offset + segment.length });
    }
  }
  return spans;
}
