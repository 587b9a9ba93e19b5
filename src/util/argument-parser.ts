// Parses tool arguments leniently: accepts any unambiguous input, and reports all problems at once.
import { MAX_MESSAGE_NUMBER, parseRange, type Range } from "./range.ts";
import { formatSingleLine, normalizeName } from "./text.ts";

/** Input limits of tools and commands, far above normal use. */
export const INPUT_LIMITS = { ranges: 2000, noteChars: 100_000, queryChars: 2000, reasonChars: 200 };

const formatValue = (value: unknown): string =>
  `"${formatSingleLine(typeof value === "string" ? value : JSON.stringify(value), 40)}"`;
const MAX_LIST_CHARS = INPUT_LIMITS.ranges * 40;

/** True for the placeholder values with which providers' strict modes fill unused fields. */
const isUnset = (value: unknown): boolean =>
  value == null ||
  (typeof value === "string" && value.length < 20 && /^(null|\[\]|)$/.test(value.trim())) ||
  (typeof value === "object" && !Object.keys(value).length);

/** Parses `value` if it is a JSON array or object in a string; otherwise returns it unchanged. */
function parseEmbeddedJson(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

const isIntegerPair = (entry: unknown): entry is number[] =>
  Array.isArray(entry) &&
  entry.length === 2 &&
  entry.every((bound) => typeof bound !== "object" && /^\d+$/.test(String(bound)));

/** Returns the key that matches `name`, ignoring case and separators. An exact match precedes a plural or singular. */
function findKey<Key extends string>(keys: readonly Key[], name: string): Key | undefined {
  const normalizedName = normalizeName(name);
  const matchesInflected = (key: string): boolean => [`${key}s`, key.replace(/s$/, "")].includes(normalizedName);
  return (
    keys.find((key) => normalizeName(key) === normalizedName) ??
    keys.find((key) => matchesInflected(normalizeName(key)))
  );
}

/** Reads the fields of one object, and appends each validation error to `problems`. */
export class ArgumentParser<Key extends string> {
  readonly problems: string[];
  readonly #values = new Map<Key, unknown>();

  constructor(input: unknown, keys: readonly Key[], problems: string[] = []) {
    this.problems = problems;
    const object = parseEmbeddedJson(input) ?? {};
    if (typeof object !== "object" || Array.isArray(object)) {
      problems.push(`Expected an object with ${keys.join(", ")}; got ${formatValue(object)}.`);
      return;
    }
    for (const [name, value] of Object.entries(object)) {
      // "null" and "[]" are valid search queries.
      if (isUnset(value) && !(normalizeName(name) === "query" && typeof value === "string")) continue;
      const key = findKey(keys, name);
      if (!key) problems.push(`Unknown field ${formatValue(name)}. The fields are ${keys.join(", ")}.`);
      else if (this.#values.has(key)) problems.push(`${key} is given twice, once as ${formatValue(name)}.`);
      else this.#values.set(key, value);
    }
  }

  hasField(key: Key): boolean {
    return this.#values.has(key);
  }

  readText(key: Key, maxChars: number): string | undefined {
    const value = this.#values.get(key);
    if (value === undefined) return undefined;
    if (typeof value === "object") return this.#reportProblem(`${key} must be text.`);
    const text = String(value);
    return text.length <= maxChars
      ? text
      : this.#reportProblem(`${key} has ${text.length} characters; the limit is ${maxChars}.`);
  }

  readChoice<Choice extends string>(
    key: Key,
    choices: readonly Choice[],
    aliases: Record<string, Choice> = {},
  ): Choice | undefined {
    const value = this.#values.get(key);
    if (value === undefined) return undefined;
    const name = typeof value === "string" ? normalizeName(value) : "";
    const choice =
      choices.find((candidate) => candidate === name) ?? (Object.hasOwn(aliases, name) ? aliases[name] : undefined);
    return choice ?? this.#reportProblem(`${key} ${formatValue(value)} is not one of ${choices.join(", ")}.`);
  }

  readBoolean(key: Key): boolean {
    const value = this.#values.get(key) ?? false;
    const text = typeof value === "object" ? "" : String(value).trim().toLowerCase();
    if (["true", "yes", "1"].includes(text)) return true;
    if (!["false", "no", "0"].includes(text))
      this.#reportProblem(`${key} must be true or false; got ${formatValue(value)}.`);
    return false;
  }

  readCount(key: Key): number | undefined {
    const value = this.#values.get(key);
    if (value === undefined) return undefined;
    const count = typeof value === "object" ? NaN : Number(value);
    return Number.isSafeInteger(count) && count >= 0
      ? count
      : this.#reportProblem(`${key} must be a whole number; got ${formatValue(value)}.`);
  }

  /** Accepts an array, a JSON array in a string, or a single entry. */
  readList(key: Key): unknown[] {
    const value = parseEmbeddedJson(this.#values.get(key)) ?? [];
    // In a field for one range, two numbers are its bounds. In a list, they are two messages.
    const list = (key === "range" && isIntegerPair(value) ? [value] : [value].flat())
      .flatMap((entry) => (isIntegerPair(entry) ? entry.join("-") : entry))
      .filter((entry) => !isUnset(entry));
    return list.length <= INPUT_LIMITS.ranges ? list : (this.#reportTooManyRanges(key) ?? []);
  }

  /** `takeOther` returns true for an entry that the caller understands, although it is not a range. */
  readRanges(key: Key, takeOther?: (text: string) => boolean): Range[] {
    const entryTexts = this.readList(key).map((entry) => {
      const { range, from, to } = entry as Record<string, unknown>;
      const rangeValue =
        range ?? (from != null && to != null ? `${JSON.stringify(from)}-${JSON.stringify(to)}` : entry);
      return typeof rangeValue === "string" ? rangeValue : JSON.stringify(rangeValue);
    });
    const listText = entryTexts.join(",");
    if (listText.length > MAX_LIST_CHARS) return this.#reportTooManyRanges(key) ?? [];
    const rangeTexts = listText
      .replace(/[[\]"'`]/g, "")
      .replace(/\s+/g, " ")
      .split(/[,;，、]| and |(?<=[\d*]) (?=[\d#])/)
      .filter((rangeText) => rangeText.trim());
    if (rangeTexts.length > INPUT_LIMITS.ranges) return this.#reportTooManyRanges(key) ?? [];
    return rangeTexts
      .filter((rangeText) => !takeOther?.(rangeText))
      .flatMap((rangeText) => parseRange(rangeText) ?? this.#reportInvalidRange(key, rangeText) ?? []);
  }

  readRange(key: Key): Range | undefined {
    const ranges = this.readRanges(key);
    return ranges.length > 1 ? this.#reportProblem(`${key} takes one range, such as "50-57".`) : ranges[0];
  }

  #reportInvalidRange(key: Key, text: string): undefined {
    const reversedRange = parseRange(
      text
        .trim()
        .split(/(?:(?<!\s)\s+)?[-–]\s*/)
        .reverse()
        .join("-"),
    );
    const hint = reversedRange
      ? `Did you mean "${reversedRange.from}-${reversedRange.to}"?`
      : `Write "42" or "50-57", from 1 to ${MAX_MESSAGE_NUMBER}.`;
    return this.#reportProblem(`${key} ${formatValue(text)} is not a range. ${hint}`);
  }

  #reportTooManyRanges(key: Key): undefined {
    return this.#reportProblem(`${key} is too long; the limit is ${INPUT_LIMITS.ranges} ranges.`);
  }

  #reportProblem(problem: string): undefined {
    this.problems.push(problem);
    return undefined;
  }
}

const MAX_LISTED_PROBLEMS = 40;

export function formatProblems(problems: readonly string[]): string {
  const overflowLines =
    problems.length > MAX_LISTED_PROBLEMS ? [`and ${problems.length - MAX_LISTED_PROBLEMS} more`] : [];
  return [...problems.slice(0, MAX_LISTED_PROBLEMS), ...overflowLines].map((problem) => `- ${problem}`).join("\n");
}
