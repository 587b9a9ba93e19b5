// Finds repetitions of values that are known to be secret from another text.
import type { SecretSpan } from "./spans.ts";

export const KNOWN_VALUE_CHARS = { min: 6, max: 200 };

/** True if `offset` in `text` is between two letters, so that a match there is part of a longer word. */
const isInsideWord = (text: string, offset: number): boolean =>
  offset > 0 && /^[a-z]{2}/i.test(text.slice(offset - 1, offset + 1));

/** Returns a function that finds `values` in a text. Its time does not depend on the number of `values`. */
export function createValueFinder(values: ReadonlySet<string>): (text: string) => SecretSpan[] {
  const lengthsByPrefix = new Map<string, Set<number>>();
  for (const value of values)
    lengthsByPrefix.getOrInsert(value.slice(0, KNOWN_VALUE_CHARS.min), new Set()).add(value.length);
  return (text) => {
    const spans: SecretSpan[] = [];
    for (let start = 0; values.size && start < text.length; start++) {
      const lengths = lengthsByPrefix.get(text.slice(start, start + KNOWN_VALUE_CHARS.min));
      if (!lengths || isInsideWord(text, start)) continue;
      for (const length of lengths) {
        const end = start + length;
        if (end <= text.length && values.has(text.slice(start, end)) && !isInsideWord(text, end))
          spans.push({ start, end });
      }
    }
    return spans;
  };
}
