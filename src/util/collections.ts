export function sumBy<T>(items: Iterable<T>, getValue: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += getValue(item);
  return total;
}

/** Splits `items` wherever `isSameRun` is false for two adjacent items. */
export function splitIntoRuns<T>(items: readonly T[], isSameRun: (previous: T, next: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const [index, item] of items.entries()) {
    if (index && isSameRun(items[index - 1]!, item)) runs.at(-1)!.push(item);
    else runs.push([item]);
  }
  return runs;
}

/** Splits `items` into chunks of at most `maxSize`. A larger item forms its own chunk. */
export function splitIntoChunks<T>(items: readonly T[], maxSize: number, getSize: (item: T) => number): T[][] {
  let chunkSize = items.length ? getSize(items[0]!) : 0;
  return splitIntoRuns(items, (_previous, next) => {
    const fits = chunkSize + getSize(next) <= maxSize;
    chunkSize = (fits ? chunkSize : 0) + getSize(next);
    return fits;
  });
}

export function findMinBy<T>(items: readonly T[], getValue: (item: T) => number): T | undefined {
  return items.length
    ? items.reduce((minItem, item) => (getValue(item) < getValue(minItem) ? item : minItem))
    : undefined;
}

export const clamp = (value: number, min: number, max: number): number => Math.max(min, Math.min(max, value));

/** Returns the strings at any depth of `value` whose own key matches `keyPattern`. */
export function collectStrings(value: unknown, keyPattern: RegExp, key = ""): string[] {
  if (typeof value === "string") return keyPattern.test(key) ? [value] : [];
  if (typeof value !== "object" || !value) return [];
  return Object.entries(value).flatMap(([childKey, child]) => collectStrings(child, keyPattern, childKey));
}

/** Returns `fields` without its falsy values and empty arrays. */
export const omitEmptyFields = (fields: object): object =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value && !(Array.isArray(value) && !value.length)));

/** Returns the greatest size to which each of `sizes` can be capped so that their total is at most `maxTotal`. */
export function computeFairShare(sizes: readonly number[], maxTotal: number): number {
  const sortedSizes = sizes.toSorted((a, b) => a - b);
  let available = maxTotal;
  for (const [index, size] of sortedSizes.entries()) {
    const share = Math.floor(available / (sortedSizes.length - index));
    if (size > share) return share;
    available -= size;
  }
  return sortedSizes.at(-1) ?? 0;
}
