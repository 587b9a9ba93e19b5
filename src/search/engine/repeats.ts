// Detects passages that say nothing new: a file that was read twice, or a log line with another time.
import { sumBy } from "../../util/collections.ts";

/** A passage is a repeat if less than this fraction of its text is in new lines. */
const MIN_NEW_RATIO = 0.25;
/** A number may be the answer, so this many passages that differ only in their numbers still count as new. */
const MAX_NUMBER_VARIANTS = 2;
const MIN_LINE_CHARS = 4;

export const removeDigits = (text: string): string => text.replace(/\d+/g, "");

/** Returns the trimmed lines of `text`, without lone brackets and the like unless it has nothing else. */
function getContentLines(text: string): string[] {
  const lines = text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= MIN_LINE_CHARS);
  return lines.length ? lines : [text.trim()];
}

/** True if most of `text` is in lines for which `isKnownLine` is true. */
export function isMostlyKnown(text: string, isKnownLine: (line: string) => boolean): boolean {
  const lines = getContentLines(text);
  return (
    sumBy(lines, (line) => (isKnownLine(line) ? 0 : line.length)) < MIN_NEW_RATIO * sumBy(lines, (line) => line.length)
  );
}

/** Splits `items`, in order, into those whose text is new and those that repeat an earlier one. */
export function partitionRepeats<T>(
  items: readonly T[],
  getText: (item: T) => string,
): { distinct: T[]; repeats: T[] } {
  const seenLines = new Set<string>();
  const countsByTemplate = new Map<string, number>();
  const { distinct = [], repeats = [] } = Object.groupBy(items, (item) => {
    const text = getText(item);
    const template = removeDigits(text);
    const variantCount = countsByTemplate.get(template) ?? 0;
    if (variantCount >= MAX_NUMBER_VARIANTS || isMostlyKnown(text, (line) => seenLines.has(line))) return "repeats";
    countsByTemplate.set(template, variantCount + 1);
    for (const line of getContentLines(text)) seenLines.add(line);
    return "distinct";
  });
  return { distinct, repeats };
}
