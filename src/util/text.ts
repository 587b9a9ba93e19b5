import { stripVTControlCharacters } from "node:util";
import { computeFairShare } from "./collections.ts";

/** Returns `offset`, decremented if it would split a surrogate pair. */
export const findSafeOffset = (text: string, offset: number): number =>
  offset > 0 && (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;

export const sliceText = (text: string, start: number, end: number = text.length): string =>
  text.slice(findSafeOffset(text, Math.max(0, Math.floor(start))), findSafeOffset(text, Math.max(0, Math.floor(end))));

export const truncateText = (text: string, maxChars: number): string =>
  text.length <= maxChars ? text : `${sliceText(text, 0, maxChars - 1)}…`;

export const truncateMiddle = (text: string, maxChars: number): string =>
  text.length <= maxChars
    ? text
    : `${sliceText(text, 0, maxChars * 0.6)} […] ${sliceText(text, text.length - maxChars * 0.4)}`;

/** An operating system command, such as a hyperlink or a window title. */
// oxlint-disable-next-line no-control-regex
const OSC_PATTERN = /\x1b\][^\x07\x1b\x9c]*(?:\x07|\x1b\\|\x9c)/g;

/** Removes escape sequences, bidirectional overrides and control characters other than newlines. */
export const stripControlCharacters = (text: string): string =>
  // Node's pattern takes quadratic time on unterminated OSC sequences, so it must not receive any.
  stripVTControlCharacters(text.replace(OSC_PATTERN, "").replaceAll("\x1b]", "\0]"))
    .replaceAll("\t", "  ")
    .replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, "")
    .toWellFormed();

export const formatSingleLine = (text: string, maxChars: number): string =>
  truncateText(
    stripControlCharacters(sliceText(text, 0, maxChars * 8))
      .replace(/\s+/g, " ")
      .trim(),
    maxChars,
  );

/** Wraps `text` in a code fence that is longer than any backtick sequence in it. */
export function fenceText(text: string): string {
  const maxFenceLength = (text.match(/`{3,}/g) ?? []).reduce(
    (length, backticks) => Math.max(length, backticks.length),
    2,
  );
  const fence = "`".repeat(maxFenceLength + 1);
  return `${fence}\n${text}\n${fence}`;
}

/** Prefixes `text` with `label`. Multiline text is fenced, so that its lines cannot imitate our markers. */
export const labelText = (label: string, text: string): string =>
  /[\n\r\u2028\u2029]/.test(text) ? `${label}:\n${fenceText(text)}` : `${label}: ${text}`;

export function formatTokens(tokens: number): string {
  const magnitude = Math.abs(tokens);
  return magnitude < 999.5
    ? `${Math.round(tokens)}`
    : `${Number((tokens / 1000).toFixed(magnitude < 100_000 ? 1 : 0))}k`;
}

export const formatCount = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

const SEPARATOR_CHARS = 2;

/** Returns the leading `parts` that fit in `maxChars` when joined with a two-character separator. */
export function takeWithinBudget(parts: Iterable<string>, maxChars: number): string[] {
  const fittingParts: string[] = [];
  let availableChars = maxChars;
  for (const part of parts) {
    availableChars -= part.length + SEPARATOR_CHARS;
    if (availableChars < -SEPARATOR_CHARS) break;
    fittingParts.push(part);
  }
  return fittingParts;
}

/** Returns the greatest length to which each of `texts` can be truncated so that their total fits in `maxChars`. */
export const computeTruncationLength = (texts: readonly string[], maxChars: number): number =>
  computeFairShare(
    texts.map((text) => text.length),
    maxChars,
  );

/** Lowercases `name` and removes its separators. */
export const normalizeName = (name: string): string => name.toLowerCase().replace(/[\s_.-]/g, "");

/** Returns the unigrams and bigrams of `name`, including start and end markers. */
function getNgrams(name: string): Set<string> {
  const characters = [...`^${normalizeName(name.slice(0, 100))}$`];
  return new Set(characters.flatMap((character, index) => [character, character + characters[index + 1]]));
}

/** Returns the element of `names` with the highest n-gram similarity to `input`. */
export function findNearestName(input: string, names: readonly string[]): string {
  const inputNgrams = getNgrams(input);
  const computeSimilarity = (name: string): number => {
    const ngrams = getNgrams(name);
    return ngrams.intersection(inputNgrams).size / (ngrams.size + inputNgrams.size);
  };
  return names.reduce((nearest, name) => (computeSimilarity(name) > computeSimilarity(nearest) ? name : nearest));
}

/** Returns the set of the words in `words`, which are separated by white space. */
export const createWordSet = (words: string): Set<string> => new Set(words.split(/\s+/));
