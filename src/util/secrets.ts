// Finds and redacts secrets in text, in linear time.
import { findFormatSecrets } from "./secrets/formats.ts";
import { KNOWN_VALUE_CHARS } from "./secrets/known-values.ts";
import { findLabeledSecrets } from "./secrets/labels.ts";
import { mergeSpans, type SecretSpan } from "./secrets/spans.ts";
import { findRandomStrings, findVendorTokens } from "./secrets/tokens.ts";

const REDACTION_MARKER = "[secret]";

/** Like `findSecretSpans`, without strings that only look random, which may be IDs. */
export const findCredentialSpans = (text: string): SecretSpan[] =>
  mergeSpans([...findLabeledSecrets(text), ...findFormatSecrets(text), ...findVendorTokens(text)]);

/** Returns the spans of the secret values in `text`, without their labels. They are sorted and do not overlap. */
export const findSecretSpans = (text: string): SecretSpan[] =>
  mergeSpans([...findCredentialSpans(text), ...findRandomStrings(text)]);

/** Replaces each of `spans` in `text` with `REDACTION_MARKER`. They may overlap. */
export function redactSpans(text: string, spans: readonly SecretSpan[]): string {
  let redactedText = "";
  let offset = 0;
  for (const { start, end } of mergeSpans(spans)) {
    redactedText += text.slice(offset, start) + REDACTION_MARKER;
    offset = end;
  }
  return redactedText + text.slice(offset);
}

export const redactCredentials = (text: string): string => redactSpans(text, findCredentialSpans(text));

export const redactSecrets = (text: string): string => redactSpans(text, findSecretSpans(text));

/**
 * Returns the credentials in `text` that are distinctive enough to be redacted without their label. A word that `text`
 * also uses elsewhere is not, as in `POSTGRES_PASSWORD=postgres`.
 */
export function findSecretValues(text: string): string[] {
  const spans = findCredentialSpans(text);
  if (!spans.length) return [];
  const otherWords = new Set(
    redactSpans(text, spans)
      .toLowerCase()
      .split(/[^a-z]+/),
  );
  return spans
    .filter(({ start, end }) => end - start >= KNOWN_VALUE_CHARS.min && end - start <= KNOWN_VALUE_CHARS.max)
    .map(({ start, end }) => text.slice(start, end))
    .filter((value) => !otherWords.has(value.toLowerCase()));
}
