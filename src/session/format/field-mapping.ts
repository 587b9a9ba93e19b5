// Builds a codec from one table of field names, so that encoding and decoding cannot disagree.
import type { Static, TSchema } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";

/** Converts one value between its domain form and its stored form. The stored form has been validated. */
export interface ValueMapper {
  decode(stored: unknown): unknown;
  encode(value: unknown): unknown;
}

/** For each domain field: its stored name, with a mapper if the value differs too. */
export type FieldTable<Domain, Schema extends TSchema> = {
  [Field in keyof Domain]-?: keyof Static<Schema> | [keyof Static<Schema>, ValueMapper];
};

export interface Codec<Domain> {
  /** Returns a copy of `data` as a domain value; undefined if `data` is damaged or from a newer version. */
  decode(data: unknown): Domain | undefined;
  encode(value: Domain): Record<string, unknown>;
}

type FieldConversions = Map<string, [name: string, convert?: (value: unknown) => unknown]>;

/** Absent fields are omitted, never set to undefined: edits are compared by their keys. */
function convertFields(source: unknown, conversions: FieldConversions): Record<string, unknown> {
  const result: Record<string, unknown> = {};
  for (const [sourceName, value] of Object.entries(source as object)) {
    const [name, convert] = conversions.get(sourceName) ?? [];
    if (name && value !== undefined) result[name] = convert ? convert(value) : value;
  }
  return result;
}

export function createObjectMapper<Domain, Schema extends TSchema>(fields: FieldTable<Domain, Schema>): ValueMapper {
  const encoders: FieldConversions = new Map();
  const decoders: FieldConversions = new Map();
  for (const [field, mapping] of Object.entries<unknown>(fields)) {
    const [storedName, mapper] = [mapping].flat() as [string, ValueMapper?];
    encoders.set(field, [storedName, mapper && ((value) => mapper.encode(value))]);
    decoders.set(storedName, [field, mapper && ((value) => mapper.decode(value))]);
  }
  return { decode: (stored) => convertFields(stored, decoders), encode: (value) => convertFields(value, encoders) };
}

export const createArrayMapper = (element: ValueMapper): ValueMapper => ({
  decode: (stored) => (stored as unknown[]).map((value) => element.decode(value)),
  encode: (values) => (values as unknown[]).map((value) => element.encode(value)),
});

/** Maps the one enum value whose stored name differs from its domain name. */
export const createEnumMapper = (domainName: string, storedName: string): ValueMapper => ({
  decode: (stored) => (stored === storedName ? domainName : stored),
  encode: (value) => (value === domainName ? storedName : value),
});

/** Returns the codec of a top-level object, which is validated against `schema` and has the version field `v`. */
export function createCodec<Domain, Schema extends TSchema & { properties: { v: { const: number } } }>(
  schema: Schema,
  fields: FieldTable<Domain, Schema>,
): Codec<Domain> {
  const mapper = createObjectMapper(fields);
  return {
    decode: (data) => (Value.Check(schema, data) ? (mapper.decode(data) as Domain) : undefined),
    encode: (value) => ({ v: schema.properties.v.const, ...(mapper.encode(value) as object) }),
  };
}
