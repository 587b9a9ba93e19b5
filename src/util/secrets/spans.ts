/** The offsets of a secret in a text. `end` is exclusive. */
export interface SecretSpan {
  start: number;
  end: number;
}

/** Sorts `spans` and joins those that overlap or touch. */
export function mergeSpans(spans: readonly SecretSpan[]): SecretSpan[] {
  const mergedSpans: SecretSpan[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const previous = mergedSpans.at(-1);
    if (previous && start <= previous.end) previous.end = Math.max(previous.end, end);
    else if (start < end) mergedSpans.push({ start, end });
  }
  return mergedSpans;
}

/** Returns the span of the last `length` characters of `match`. */
export function getSuffixSpan(match: RegExpExecArray, length: number): SecretSpan {
  const end = match.index + match[0].length;
  return { start: end - length, end };
}

const PLACEHOLDER_PATTERN =
  /^(?:\$\{[^}:]*\}|\$\{?\{.*|\$\(.*|\$[A-Z_][A-Z_\d]*|\$[a-z_]+|\$\d|\{\{.*|\{[a-z_.]*\}|<[a-z_ -]*>|%[a-z]|%[A-Z_]+%|\[secret\].*|[*x.…•?-]*)$/;

/** True if `value` is empty, masked, or a reference to a variable. */
export const isPlaceholder = (value: string): boolean => value.length < 200 && PLACEHOLDER_PATTERN.test(value);
