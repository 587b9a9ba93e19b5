// Builds the regular expression for an exact search.
import isSafeRegex from "safe-regex2";

/** Returns `query` without the quotes that enclose it, if any do. */
export const removeEnclosingQuotes = (query: string): string => /^["'`“]([^"'`”]+)["'`”]$/.exec(query)?.[1] ?? query;

/** Matches `query` with its accents in either Unicode form. */
export function createLiteralPattern(query: string, caseSensitive: boolean): RegExp {
  const letterSources = [...query.normalize()].map((letter) => {
    const decomposed = letter.normalize("NFD");
    return decomposed === letter ? RegExp.escape(letter) : `(?:${RegExp.escape(letter)}|${RegExp.escape(decomposed)})`;
  });
  return new RegExp(
    [...new Set([letterSources.join(""), ...(query === query.normalize() ? [] : [RegExp.escape(query)])])].join("|"),
    caseSensitive ? "g" : "gi",
  );
}

/** Throws a SyntaxError with the reason. Unicode mode refuses harmless escapes, so only patterns that need it get it. */
export function createRegexPattern(query: string, caseSensitive: boolean): RegExp {
  const source = query.replace(/^\(\?i\)/, "");
  return new RegExp(source, `gm${caseSensitive && source === query ? "" : "i"}${/\\[pPu]\{/.test(source) ? "u" : ""}`);
}

/** True for repetition inside repetition. The checker flags all syntax that it cannot parse, so that is simplified first. */
export function hasNestedRepetition({ source }: RegExp): boolean {
  const plainSource = source.replace(
    /\\[pPu]\{[^}]*\}|\\k<\w+>|(\\.)|(\(\?(?:<[=!]|<\w+>|[ims-]+:))/g,
    (_syntax, escape?: string, groupStart?: string) => escape ?? (groupStart ? "(" : "x"),
  );
  return !isSafeRegex(plainSource, { limit: Infinity });
}
