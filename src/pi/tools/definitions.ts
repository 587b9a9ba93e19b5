// The definitions of the two tools. Every request includes this text, so keep it short.
import { StringEnum } from "@earendil-works/pi-ai";
import { Type } from "@sinclair/typebox";
import { COMPACT_TOOL, RECALL_TOOL } from "../../session/format/constants.ts";

const createStringSchema = (description?: string) => Type.String({ description });
const createRangesSchema = (description: string) => Type.Optional(Type.Array(Type.String(), { description }));
// Without `Type.Unsafe`, `Type.Optional` adds an enumerable "~optional" key, which the model would receive.
const createEnumSchema = (values: string[], description?: string) =>
  Type.Optional(Type.Unsafe<string>(StringEnum(values, { description })));

export const compactDefinition = {
  name: COMPACT_TOOL,
  label: "Compact",
  description:
    "Shorten your own context; recall keeps every original. pi-pleat, an extension that the user installed, sends a " +
    'routine message with an index when this pays: answer it with one "compact" call, then go on with the task. ' +
    '"skip" means not now. "index" lists old messages. A range is "42" or "50-57".',
  parameters: Type.Object({
    action: StringEnum(["index", "compact", "skip"]),
    collapse: Type.Optional(
      Type.Array(Type.Object({ range: createStringSchema(), note: createStringSchema() }), {
        description: "Fold a unit, with your note",
      }),
    ),
    fold: createRangesSchema("Replace with history; what is protected or in other lists stays"),
    trim: createRangesSchema("Drop tool outputs, keep the calls"),
    keep: createRangesSchema("Ranges that fold and trim leave alone"),
    note: Type.Optional(createStringSchema("Preferences, checks to run, the current plan; replaces the last one")),
    range: Type.Optional(createStringSchema("With index: list its message groups")),
    reason: Type.Optional(createStringSchema("Why, if nothing asked you to")),
  }),
  exposure: "model-only" as const,
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false },
};

const HitSchema = Type.Object({
  id: createStringSchema(),
  kind: StringEnum(["message", "note"]),
  header: createStringSchema(),
  matches: Type.Number(),
  exact: Type.Boolean(),
  snippet: createStringSchema(),
  text: createStringSchema(),
  timestamp: createStringSchema(),
  range: Type.Optional(createStringSchema()),
  offset: Type.Optional(Type.Number()),
});

export const recallDefinition = {
  name: RECALL_TOOL,
  label: "Recall",
  description:
    "Read (ids) or search (query) original messages, compacted ones too. Use it for exact text that left your context, " +
    "and before claiming that an earlier check passed. If the user refers to work that this conversation lacks, such as " +
    'an earlier session, search with scope "project". For a file\'s current content, read the file again.',
  parameters: Type.Object({
    ids: createRangesSchema('Such as "42" or "50-57"'),
    query: Type.Optional(createStringSchema("A question, keywords or exact text")),
    scope: createEnumSchema(
      ["branch", "session", "project"],
      "session adds abandoned branches; project, other sessions",
    ),
    path: Type.Optional(createStringSchema("A file, for its reads and changes")),
    regex: Type.Optional(Type.Boolean()),
    caseSensitive: Type.Optional(Type.Boolean()),
    oldestFirst: Type.Optional(Type.Boolean()),
    role: createEnumSchema(["user", "assistant", "tool", "summary", "custom", "note"]),
    tool: Type.Optional(createStringSchema()),
    range: Type.Optional(createStringSchema()),
    limit: Type.Optional(Type.Number()),
    offset: Type.Optional(Type.Number()),
  }),
  outputSchema: Type.Object({
    messages: Type.Optional(
      Type.Array(Type.Object({ id: createStringSchema(), header: createStringSchema(), text: createStringSchema() })),
    ),
    search: Type.Optional(
      Type.Object({
        total: Type.Number(),
        offset: Type.Number(),
        hits: Type.Array(HitSchema),
        cutShort: Type.Optional(createStringSchema()),
        warnings: Type.Optional(Type.Array(Type.String())),
      }),
    ),
  }),
  annotations: { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false },
};
