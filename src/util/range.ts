/** The message numbers `from` to `to`, inclusive. */
export interface Range {
  from: number;
  to: number;
}

/** The highest valid bound of a range. */
export const MAX_MESSAGE_NUMBER = 999_999_999;

const RANGE_PATTERN = /^#?(\d{1,9})\*?(?: ?(?:[-‐‑‒–—−:~]|\.{2,3}|to) ?#?(\d{1,9})\*?)?$/i;

export function parseRange(text: string): Range | undefined {
  const match = text.length <= 80 && RANGE_PATTERN.exec(text.normalize("NFKC").trim().replace(/\s+/g, " "));
  if (!match) return undefined;
  const from = Number(match[1]);
  const to = Number(match[2] ?? match[1]);
  return from >= 1 && from <= to ? { from, to } : undefined;
}

export const formatRange = ({ from, to }: Range): string => (from === to ? `${from}` : `${from}-${to}`);
export const containsNumber = (range: Range, messageNumber: number): boolean =>
  range.from <= messageNumber && messageNumber <= range.to;
export const overlapsRange = (a: Range, b: Range): boolean => a.from <= b.to && b.from <= a.to;
export const containsRange = (outer: Range, inner: Range): boolean => outer.from <= inner.from && inner.to <= outer.to;
export const overlapsAnyRange = (ranges: readonly Range[], other: Range): boolean =>
  ranges.some((range) => overlapsRange(range, other));

/** Returns the range that spans `ranges`, which must be sorted and not empty. */
export const getSpan = (ranges: readonly Range[]): Range => ({ from: ranges[0]!.from, to: ranges.at(-1)!.to });

/** Sorts `ranges`, and merges those that overlap or are adjacent. */
export function mergeRanges(ranges: readonly Range[]): Range[] {
  const merged: Range[] = [];
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const lastRange = merged.at(-1);
    if (lastRange && from <= lastRange.to + 1) lastRange.to = Math.max(lastRange.to, to);
    else merged.push({ from, to });
  }
  return merged;
}
