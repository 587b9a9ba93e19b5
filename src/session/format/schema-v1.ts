// The stored format, version 1. docs/format.md describes it; a change needs a new version and a fixture.
import { Type } from "@sinclair/typebox";

const v = Type.Literal(1);
const MessageNumber = Type.Integer({ minimum: 1 });
const rangeFields = { from: MessageNumber, to: MessageNumber };
const Ranges = Type.Array(Type.Object(rangeFields));
const Strings = Type.Array(Type.String());
const OptionalString = Type.Optional(Type.String());
const OptionalNumber = Type.Optional(Type.Number());
const OptionalBoolean = Type.Optional(Type.Boolean());

export const MessageEditSchema = Type.Object({
  gone: OptionalBoolean,
  text: OptionalString,
  clip: OptionalNumber,
  append: OptionalString,
  notice: OptionalString,
  moved: OptionalBoolean,
  withoutThinking: OptionalBoolean,
});

export const EntryEditSchema = Type.Object({ id: Type.String(), form: MessageEditSchema });

export const ReplacementSchema = Type.Object({
  ...rangeFields,
  spans: Ranges,
  heading: Type.String(),
  record: Type.String(),
  note: OptionalString,
  replyChars: Type.Number(),
});

export const PointerSchema = Type.Object({ n: MessageNumber, text: Type.String() });

export const ChangeSchema = Type.Object({
  v,
  kind: Type.Enum(["compaction", "undo", "pin", "tidy", "repair"]),
  cause: Type.Enum(["nudge", "idle", "command", "agent", "auto", "user", "refusal"]),
  reason: OptionalString,
  before: Type.Number(),
  after: Type.Number(),
  scale: Type.Number(),
  model: OptionalString,
  pleats: Type.Optional(Type.Array(ReplacementSchema)),
  aged: Type.Optional(Type.Array(ReplacementSchema)),
  pointers: Type.Optional(Type.Array(PointerSchema)),
  note: OptionalString,
  pins: Type.Optional(Ranges),
  edits: Type.Array(EntryEditSchema),
});

export const RulesSchema = Type.Object({ v, kind: Type.Literal("rules"), rules: Strings });
export const EditConflictSchema = Type.Object({ v, kind: Type.Literal("clash"), ids: Strings });
export const MaskedSchema = Type.Object({ v, kind: Type.Literal("masked"), ids: Strings });
export const SwitchSchema = Type.Object({ v, kind: Type.Literal("switch"), on: Type.Boolean() });

export const CheckpointSchema = Type.Object({
  v,
  kind: Type.Literal("checkpoint"),
  upTo: Type.Number(),
  text: Type.String(),
});

export const JournalEntrySchema = Type.Object({
  v,
  kind: Type.Literal("journal"),
  ...rangeFields,
  by: Type.Enum(["model", "record"]),
  result: Type.String(),
  line: Type.String(),
  decisions: Strings,
  open: Strings,
  closed: Strings,
  rules: Strings,
  withdrawn: Strings,
  tags: Strings,
});

export const NudgeDetailsSchema = Type.Object({
  v,
  cause: Type.Enum(["nudge", "idle", "command"]),
  tokens: Type.Number(),
  saving: Type.Number(),
  scale: Type.Number(),
  pressed: Type.Boolean(),
  alone: Type.Boolean(),
});

export const NoticeDetailsSchema = Type.Object({
  v,
  topic: Type.Enum(["receipt", "pin", "journal-on", "journal-off"]),
});

export const CompactResultDetailsSchema = Type.Object({
  v,
  action: Type.Enum(["index", "compact", "skip", "refused"]),
  before: OptionalNumber,
  after: OptionalNumber,
  scale: OptionalNumber,
});

export const RecallResultDetailsSchema = Type.Object({
  v,
  hits: OptionalNumber,
  messages: OptionalNumber,
  ids: OptionalString,
});

export const DigestDetailsSchema = Type.Object({
  v,
  messages: Type.Number(),
  tokens: Type.Number(),
  calls: Type.Number(),
  assemblyMs: Type.Number(),
  totalMs: Type.Number(),
  turns: Type.Object({ detailed: Type.Number(), brief: Type.Number(), ranged: Type.Number() }),
  readFiles: Strings,
  modifiedFiles: Strings,
});
