// The keys of `modelOverrides`. Unlike in a path glob, `*` also matches a slash, because model IDs contain slashes.

/** Backtracks only to the last `*`, so it takes at most quadratic time. */
function matchesGlob(glob: string, text: string): boolean {
  let globIndex = 0;
  let textIndex = 0;
  let lastStar: { globIndex: number; textIndex: number } | undefined;
  while (textIndex < text.length) {
    if (glob[globIndex] === "*") lastStar = { globIndex: ++globIndex, textIndex };
    else if (glob[globIndex] === "?" || glob[globIndex] === text[textIndex]) {
      globIndex++;
      textIndex++;
    } else if (lastStar) {
      globIndex = lastStar.globIndex;
      textIndex = ++lastStar.textIndex;
    } else return false;
  }
  return /^\**$/.test(glob.slice(globIndex));
}

/** `modelName` is "provider/id". A `pattern` without a slash is also tried on the ID alone. */
export function matchesModel(pattern: string, modelName: string): boolean {
  const glob = pattern.trim().toLowerCase();
  const name = modelName.toLowerCase();
  return matchesGlob(glob, name) || (!glob.includes("/") && matchesGlob(glob, name.slice(name.indexOf("/") + 1)));
}

/** Returns the reason why `pattern` is not a valid key, if there is one. */
export function findPatternProblem(pattern: string): string | undefined {
  if (/[{}]/.test(pattern)) return "has braces, but only * and ? are wildcards";
  if (/^[^/]+\/.|\*/.test(pattern.trim())) return undefined;
  return 'must be a glob on provider/id, such as "ollama/*" or "*/gpt-5"';
}
