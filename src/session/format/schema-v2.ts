// The stored format, version 2. It differs from version 1 only in change entries and notices.
import { Type } from "@sinclair/typebox";
import * as V1 from "./schema-v1.ts";

/** See `text-references.ts`. */
const PackedText = Type.Optional(Type.Union([Type.String(), Type.Array(Type.Union([Type.String(), Type.Integer()]))]));

export const MessageEditSchema = Type.Object({
  ...V1.MessageEditSchema.properties,
  text: PackedText,
  append: PackedText,
  retrieved: Type.Optional(Type.String()),
});

export const ReplacementSchema = Type.Object({
  ...V1.ReplacementSchema.properties,
  replyChars: Type.Optional(Type.Number()),
  reply: Type.Optional(Type.String()),
  noteFrom: Type.Optional(Type.Integer({ minimum: 1 })),
});

export const ChangeSchema = Type.Object({
  ...V1.ChangeSchema.properties,
  v: Type.Literal(2),
  kind: Type.Enum([...V1.ChangeSchema.properties.kind.enum, "retrieval", "note"]),
  edits: Type.Array(Type.Object({ id: Type.String(), form: MessageEditSchema })),
  pleats: Type.Optional(Type.Array(ReplacementSchema)),
  aged: Type.Optional(Type.Array(ReplacementSchema)),
  edited: Type.Optional(V1.PointerSchema),
  redo: Type.Optional(Type.Boolean()),
});

/** A notice that holds a quoted copy. All others are stored as version 1. */
export const NoticeDetailsSchema = Type.Object({
  ...V1.NoticeDetailsSchema.properties,
  v: Type.Literal(2),
  copyOf: Type.Optional(Type.Integer({ minimum: 1 })),
});
