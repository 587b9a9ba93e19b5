// In version 2, an edit refers to the texts of its own change by index instead of repeating them.
import { type Compaction, getReplacements } from "../replacement-map.ts";
import type { Change } from "../types.ts";
import type { Codec } from "./field-mapping.ts";
import { formatReplacement } from "./text-v1.ts";

/** Literal text, or the index of a shared text. */
type TextPart = string | number;

/** A reference to a shorter text would save nothing. */
const MIN_SHARED_CHARS = 16;

/** The order of these texts is part of the stored format. */
const getSharedTexts = (change: Compaction): string[] => [
  ...getReplacements(change).flatMap((replacement) => [formatReplacement(replacement), replacement.replyText ?? ""]),
  ...(change.pointers ?? []).map(({ text }) => text),
];

function packText(text: string, sharedTexts: readonly string[]): string | TextPart[] {
  const wholeIndex = text.length < MIN_SHARED_CHARS ? -1 : sharedTexts.indexOf(text);
  if (wholeIndex >= 0) return [wholeIndex];
  let parts: TextPart[] = [text];
  for (const [index, sharedText] of sharedTexts.entries()) {
    if (sharedText.length < MIN_SHARED_CHARS || !text.includes(sharedText)) continue;
    parts = parts.flatMap((part) =>
      typeof part === "string"
        ? part
            .split(sharedText)
            .flatMap((piece) => [index, piece])
            .slice(1)
        : part,
    );
  }
  return parts.length > 1 ? parts.filter((part) => part !== "") : text;
}

/** Returns undefined if a part refers to no shared text. */
function unpackText(parts: readonly TextPart[], sharedTexts: readonly string[]): string | undefined {
  const texts = parts.map((part) => (typeof part === "string" ? part : sharedTexts[part]));
  return texts.includes(undefined) ? undefined : texts.join("");
}

const PACKED_FIELDS = ["text", "appendedText"] as const;

/** Returns `change` with `convert` applied to each text of its edits that may be packed. */
function mapEditTexts(change: Change, convert: (text: string | TextPart[]) => unknown): Change {
  const edits = change.edits.map(({ entryId, edit }) => {
    const convertedTexts = PACKED_FIELDS.flatMap((field) =>
      edit[field] === undefined ? [] : [[field, convert(edit[field])]],
    );
    return { entryId, edit: { ...edit, ...Object.fromEntries(convertedTexts) } };
  });
  return { ...change, edits };
}

/** Extends `codec`, which passes packed texts through unchanged, to pack and unpack them. */
export const addTextReferences = (codec: Codec<Change>): Codec<Change> => ({
  encode(change) {
    const sharedTexts = getSharedTexts(change);
    return codec.encode(mapEditTexts(change, (text) => packText(text as string, sharedTexts)));
  },
  decode(data) {
    const packedChange = codec.decode(data);
    if (!packedChange) return undefined;
    const sharedTexts = getSharedTexts(packedChange);
    const change = mapEditTexts(packedChange, (text) =>
      typeof text === "string" ? text : unpackText(text, sharedTexts),
    );
    return change.edits.some(({ edit }) => Object.values(edit).includes(undefined)) ? undefined : change;
  },
});
