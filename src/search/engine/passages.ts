// Splits text into passages, the unit of search.
import { findSafeOffset } from "../../util/text.ts";
import { CHARACTER_CLASS, getCharacterClass } from "./words.ts";

/** Adjacent passages that match are merged, so a small size costs no context and lets more matches fit a budget. */
const PASSAGE_CHARS = { min: 180, max: 400 };

/** Returns the end of the passage that starts at `start`, at the strongest boundary within `PASSAGE_CHARS`. */
export function findPassageEnd(text: string, start: number): number {
  const { min, max } = PASSAGE_CHARS;
  // A short remainder would be a passage without context.
  if (text.length - start <= max + min / 2) return text.length;
  const window = text.slice(start + min, start + max);
  for (const boundary of ["\n\n", "\n", ". ", "。", " "]) {
    const index = window.lastIndexOf(boundary);
    if (index >= 0) return start + min + index + boundary.length;
  }
  let end = start + max;
  while (end > start + min && getCharacterClass(text.charCodeAt(end - 1)) !== CHARACTER_CLASS.separator) end--;
  return findSafeOffset(text, end > start + min ? end : start + max);
}
