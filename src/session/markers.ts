// Escapes imitations of the markers, headings and tags by which the model recognizes our text and Pi's.
const QUOTE_PREFIX = "(quoted: ";
const SPACE = String.raw`[\s*_\x60]`;
const toAlternatives = (...phrases: string[]): string => `(?:${phrases.join("|").replaceAll(" ", `${SPACE}+`)})`;

const BRACKET_LABELS = toAlternatives(
  String.raw`pi[^a-z\d[]{0,8}pleat`,
  // `const [history, setHistory]` and `[history.length]` are code.
  String.raw`history\b(?!, set|\.\w|\][),;.])`,
  `(?:trimmed|compacted|cut|more hits)${SPACE}*:`,
  "added by pi",
  "not this call",
);
/** These follow a message number, as in `[12] User:`. */
const MESSAGE_LABELS = toAlternatives(
  "(?:user|note|journal|summary|output|the user ran):",
  String.raw`pinned(?:, but| output| \w{1,20} message)`,
  "extension message",
  "result of",
);
const HEADINGS = toAlternatives(
  "standing rules from the user",
  "pinned by the user",
  "tool results that stay whole",
  "active rules",
  String.raw`checkpoint of \d`,
  String.raw`(?:open items|session note|history|files)[\x20\t*_:]*$`,
);
const OPENING_SENTENCES = toAlternatives(
  "pi-pleat.s digest of the",
  "the conversation history before this point was compacted",
  "the following is a summary of a branch",
);

/** Each alternative matches the characters that `QUOTE_PREFIX` replaces. It applies to folded text. */
const MARKER_PATTERN = new RegExp(
  [
    String.raw`\[(?=${SPACE}*(?:${BRACKET_LABELS}|\d{1,9}(?:-\d{1,9})?\]${SPACE}*${MESSAGE_LABELS}))`,
    String.raw`#{1,6}[ \t*_]{0,20}(?=${HEADINGS})`,
    String.raw`<(?<=^[ \t]{0,3}<)(?=[ /]{0,9}summary\b)`,
    String.raw`<(?=/?journal(?:>| turn))`,
    String.raw`\b(?=${OPENING_SENTENCES})(?<!\(quoted: )`,
  ].join("|"),
  "gim",
);
const SUMMARY_END_PATTERN = /<\s*\/(?=\s*summary\b)/gi;

/** Characters that Unicode normalization keeps apart from the ASCII character that they resemble. */
const HOMOGLYPHS = new Map(
  Object.entries({
    "[": "【〔〖〘〚⟦⁅❲",
    "]": "】〕〗〙〛⟧⁆❳",
    "<": "‹〈⟨˂",
    "/": "∕⁄",
    ":": "꞉∶",
    "-": "‐‒–—−",
    "\n": "\v\f\x85",
    a: "аАαΑɑ",
    c: "сСϲ",
    d: "ԁ",
    e: "еЕΕ",
    h: "һНΗ",
    i: "іІιΙı",
    l: "ӏ",
    m: "МΜ",
    o: "оОοΟ",
    p: "рРρΡ",
    s: "ѕЅ",
    t: "тТΤ",
    u: "υ",
    y: "уУΥ",
  }).flatMap(([ascii, homoglyphs]) => [...homoglyphs].map((homoglyph) => [homoglyph, ascii] as const)),
);
const FOLDABLE_PATTERN = /[^\t\n\r -~]/gu;
const INVISIBLE_PATTERN = /[\p{M}\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/u;

/** Returns the ASCII form of `character` if it has one, and an empty string if it is invisible. */
const foldCharacter = (character: string): string =>
  [...character.normalize("NFKD")]
    .map((part) => HOMOGLYPHS.get(part) ?? (INVISIBLE_PATTERN.test(part) ? "" : part))
    .join("");

/** Replaces each part of `text` whose folded form matches `pattern`. All other characters stay as they are. */
function replaceFolded(text: string, pattern: RegExp, replacement: string): string {
  const foldsByCharacter = new Map<string, string>();
  /** For each character whose length changes: its end in the folded text, and the difference of offsets from there. */
  const shifts: { foldedEnd: number; difference: number }[] = [];
  const foldedText = text.replace(FOLDABLE_PATTERN, (character, offset: number) => {
    const fold = foldsByCharacter.getOrInsertComputed(character, foldCharacter);
    if (fold.length === character.length) return fold;
    const difference = (shifts.at(-1)?.difference ?? 0) + character.length - fold.length;
    shifts.push({ foldedEnd: offset + character.length - difference, difference });
    return fold;
  });
  let shiftCount = 0;
  /** `foldedOffset` must not decrease from one call to the next. */
  const getOriginalOffset = (foldedOffset: number): number => {
    while ((shifts[shiftCount]?.foldedEnd ?? Infinity) <= foldedOffset) shiftCount++;
    return foldedOffset + (shifts[shiftCount - 1]?.difference ?? 0);
  };
  let result = "";
  let offset = 0;
  for (const { 0: match, index } of foldedText.matchAll(pattern)) {
    result += text.slice(offset, getOriginalOffset(index)) + replacement;
    offset = getOriginalOffset(index + match.length);
  }
  return result + text.slice(offset);
}

/** Replaces the opening of each marker in quoted `text`, in any letter case, spacing or lookalike characters. */
export const escapeMarkers = (text: string): string => replaceFolded(text, MARKER_PATTERN, QUOTE_PREFIX);

/** Pi wraps a digest in a `summary` tag, which no part of `text` may close. */
export const escapeSummaryTag = (text: string): string => replaceFolded(text, SUMMARY_END_PATTERN, "<\\/");
