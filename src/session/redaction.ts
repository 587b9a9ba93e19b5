// Redacts text that was derived from a session, including repetitions of secrets that have a label only elsewhere.
import { findCredentialSpans, findSecretValues, redactSpans } from "../util/secrets.ts";
import { createValueFinder } from "../util/secrets/known-values.ts";
import type { SecretSpan } from "../util/secrets/spans.ts";
import type { MessageGroup } from "./message-group.ts";
import { formatMessage, type Message } from "./message.ts";

const valuesByMessage = new WeakMap<Message, { values: string[]; charCount: number }>();

function scanMessage(message: Message): { values: string[]; charCount: number } {
  const text = formatMessage(message);
  return { values: findSecretValues(text), charCount: text.length };
}

/**
 * Returns a function that finds the secret values of the messages in `groups`. Messages are scanned newest first,
 * until `maxScannedChars` is exceeded.
 */
export function createKnownValueFinder(
  groups: readonly MessageGroup[],
  maxScannedChars: number,
): (text: string) => SecretSpan[] {
  const knownValues = new Set<string>();
  for (const message of groups.flatMap(({ nodes }) => nodes.flatMap(({ original }) => original ?? [])).reverse()) {
    const { values, charCount } = valuesByMessage.getOrInsertComputed(message, scanMessage);
    for (const value of values) knownValues.add(value);
    if ((maxScannedChars -= charCount) < 0) break;
  }
  return createValueFinder(knownValues);
}

/** Returns a function that redacts what `findSpans` and `createKnownValueFinder` find. */
export function createRedactor(
  groups: readonly MessageGroup[],
  { findSpans = findCredentialSpans, maxScannedChars = Infinity } = {},
): (text: string) => string {
  const findKnownValues = createKnownValueFinder(groups, maxScannedChars);
  return (text) => redactSpans(text, [...findSpans(text), ...findKnownValues(text)]);
}
