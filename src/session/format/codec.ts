// Maps the domain types to the stored field names. No file outside this directory knows a stored name.
import type * as Domain from "../types.ts";
import { DIGEST_KIND } from "./constants.ts";
import {
  type Codec,
  createArrayMapper,
  createCodec,
  createEnumMapper,
  createObjectMapper,
  type FieldTable,
} from "./field-mapping.ts";
import * as V1 from "./schema-v1.ts";
import * as V2 from "./schema-v2.ts";
import { addTextReferences } from "./text-references.ts";

const messageEditMapper = createObjectMapper<Domain.MessageEdit, typeof V2.MessageEditSchema>({
  removed: "gone",
  text: "text",
  maxChars: "clip",
  appendedText: "append",
  noticeText: "notice",
  retrievedText: "retrieved",
  relocated: "moved",
  withoutThinking: "withoutThinking",
});

const entryEditMapper = createObjectMapper<Domain.EntryEdit, typeof V1.EntryEditSchema>({
  entryId: "id",
  edit: ["form", messageEditMapper],
});

const replacementMapper = createObjectMapper<Domain.Replacement, typeof V2.ReplacementSchema>({
  from: "from",
  to: "to",
  spans: "spans",
  heading: "heading",
  record: "record",
  note: "note",
  noteFrom: "noteFrom",
  replyText: "reply",
  maxReplyChars: "replyChars",
});

const pointerMapper = createObjectMapper<Domain.Pointer, typeof V1.PointerSchema>({ messageNumber: "n", text: "text" });

const changeFields: FieldTable<Domain.Change, typeof V2.ChangeSchema> = {
  kind: ["kind", createEnumMapper("cleanup", "tidy")],
  cause: "cause",
  reason: "reason",
  tokensBefore: "before",
  tokensAfter: "after",
  calibrationFactor: "scale",
  model: "model",
  replacements: ["pleats", createArrayMapper(replacementMapper)],
  agedReplacements: ["aged", createArrayMapper(replacementMapper)],
  pointers: ["pointers", createArrayMapper(pointerMapper)],
  sessionNote: "note",
  editedNote: ["edited", pointerMapper],
  isRedo: "redo",
  pins: "pins",
  edits: ["edits", createArrayMapper(entryEditMapper)],
};
const changeCodec = addTextReferences(createCodec(V2.ChangeSchema, changeFields));
const changeCodecV1 = createCodec(V1.ChangeSchema, changeFields as FieldTable<Domain.Change, typeof V1.ChangeSchema>);

const CODECS_BY_KIND: Record<Domain.SessionRecord["kind"], Codec<Domain.SessionRecord>> = {
  compaction: changeCodec,
  undo: changeCodec,
  pin: changeCodec,
  cleanup: changeCodec,
  repair: changeCodec,
  retrieval: changeCodec,
  note: changeCodec,
  rules: createCodec<Domain.RulesRecord, typeof V1.RulesSchema>(V1.RulesSchema, { kind: "kind", rules: "rules" }),
  "edit-conflict": createCodec<Domain.EditConflictRecord, typeof V1.EditConflictSchema>(V1.EditConflictSchema, {
    kind: ["kind", createEnumMapper("edit-conflict", "clash")],
    entryIds: "ids",
  }),
  masked: createCodec<Domain.MaskedRecord, typeof V1.MaskedSchema>(V1.MaskedSchema, { kind: "kind", entryIds: "ids" }),
  switch: createCodec<Domain.SwitchRecord, typeof V1.SwitchSchema>(V1.SwitchSchema, { kind: "kind", enabled: "on" }),
  checkpoint: createCodec<Domain.Checkpoint, typeof V1.CheckpointSchema>(V1.CheckpointSchema, {
    kind: "kind",
    lastMessageNumber: "upTo",
    text: "text",
  }),
  journal: createCodec<Domain.JournalEntry, typeof V1.JournalEntrySchema>(V1.JournalEntrySchema, {
    kind: "kind",
    from: "from",
    to: "to",
    author: "by",
    result: "result",
    indexLine: "line",
    decisions: "decisions",
    openItems: "open",
    closedItems: "closed",
    rules: "rules",
    withdrawnRules: "withdrawn",
    tags: "tags",
  }),
};

const ENTRY_CODECS = new Set([...Object.values(CODECS_BY_KIND), changeCodecV1]);

/** Returns the record in the `data` of a custom entry; undefined if it is damaged or from a newer version. */
export const decodeEntry = (data: unknown): Domain.SessionRecord | undefined =>
  ENTRY_CODECS.values()
    .map((codec) => codec.decode(data))
    .find(Boolean);

export const encodeEntry = (record: Domain.SessionRecord): Record<string, unknown> =>
  CODECS_BY_KIND[record.kind].encode(record);

export const nudgeDetailsCodec = createCodec<Domain.NudgeDetails, typeof V1.NudgeDetailsSchema>(V1.NudgeDetailsSchema, {
  cause: "cause",
  tokens: "tokens",
  savedTokens: "saving",
  calibrationFactor: "scale",
  underPressure: "pressed",
  startedRun: "alone",
});

const noticeFields: FieldTable<Domain.NoticeDetails, typeof V2.NoticeDetailsSchema> = {
  topic: ["topic", createEnumMapper("confirmation", "receipt")],
  copyOf: "copyOf",
};
const noticeCodecV1 = createCodec(
  V1.NoticeDetailsSchema,
  noticeFields as FieldTable<Domain.NoticeDetails, typeof V1.NoticeDetailsSchema>,
);
const noticeCodecV2 = createCodec(V2.NoticeDetailsSchema, noticeFields);

export const noticeDetailsCodec: Codec<Domain.NoticeDetails> = {
  decode: (data) => noticeCodecV1.decode(data) ?? noticeCodecV2.decode(data),
  encode: (details) => (details.copyOf ? noticeCodecV2 : noticeCodecV1).encode(details),
};

export const compactResultCodec = createCodec<Domain.CompactResultDetails, typeof V1.CompactResultDetailsSchema>(
  V1.CompactResultDetailsSchema,
  { action: "action", tokensBefore: "before", tokensAfter: "after", calibrationFactor: "scale" },
);

export const recallResultCodec = createCodec<Domain.RecallResultDetails, typeof V1.RecallResultDetailsSchema>(
  V1.RecallResultDetailsSchema,
  { hitCount: "hits", messageCount: "messages", ranges: "ids" },
);

const digestDetailsCodec = createCodec<Domain.DigestDetails, typeof V1.DigestDetailsSchema>(V1.DigestDetailsSchema, {
  messageCount: "messages",
  tokens: "tokens",
  requestCount: "calls",
  assemblyMs: "assemblyMs",
  totalMs: "totalMs",
  turnCounts: "turns",
  readFiles: "readFiles",
  modifiedFiles: "modifiedFiles",
});

export const encodeDigestDetails = (details: Domain.DigestDetails): object => ({
  v: V1.DigestDetailsSchema.properties.v.const,
  kind: DIGEST_KIND,
  ...digestDetailsCodec.encode(details),
});

/** True if `details` belong to one of Pi's compaction entries that holds our digest. */
export const isDigestDetails = (details: unknown): boolean =>
  (details as { kind?: unknown } | undefined)?.kind === DIGEST_KIND;
