// Hides the secrets in other sessions' text without moving any offset.
import type { SecretSpan } from "../../util/secrets/spans.ts";

/** A Unicode noncharacter, which no text uses. */
const FILLER = "\ufdd0";
const FILLER_RUN_PATTERN = /\ufdd0+/g;

export function maskSpans(text: string, spans: readonly SecretSpan[]): string {
  const pieces = spans.map(
    ({ start, end }, index) => text.slice(spans[index - 1]?.end ?? 0, start) + FILLER.repeat(end - start),
  );
  return pieces.join("") + text.slice(spans.at(-1)?.end ?? 0);
}

/** Replaces what `maskSpans` left with a marker, once offsets no longer matter. */
export const labelMaskedSpans = (text: string): string => text.replace(FILLER_RUN_PATTERN, "[secret]");
