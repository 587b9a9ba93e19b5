import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as codec from "../../../../src/session/format/codec.ts";

const readFixtureEntries = (name) =>
  readFileSync(`test/fixtures/${name}`, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const getStoredRecords = (entries) =>
  entries.filter(({ customType }) => customType === "pleat").map(({ data }) => data);
const reencodeRecord = (data) => JSON.stringify(codec.encodeEntry(codec.decodeEntry(data)));

const fixtureEntries = readFixtureEntries("v1.jsonl");
const storedRecords = getStoredRecords(fixtureEntries);

test("encodeEntry preserves every record of the v1 fixture: a change as version 2, any other byte for byte", () => {
  expect(new Set(storedRecords.map(({ kind }) => kind)).size).toBe(11);
  for (const data of storedRecords) {
    if (!data.edits) expect(reencodeRecord(data)).toBe(JSON.stringify(data));
    const reencodedData = JSON.parse(reencodeRecord(data));
    expect(reencodedData).toEqual({ ...data, ...(data.edits && { v: 2, edits: expect.any(Array) }) });
    expect(codec.decodeEntry(reencodedData)).toStrictEqual(codec.decodeEntry(data));
  }
});

test("encodeEntry reverses decodeEntry byte for byte on every record of the v2 fixture", () => {
  const records = getStoredRecords(readFixtureEntries("v2.jsonl"));
  expect(records).not.toEqual([]);
  for (const data of records) expect(reencodeRecord(data)).toBe(JSON.stringify(data));
});

test.each([
  ["pleat-nudge", codec.nudgeDetailsCodec],
  ["pleat-notice", codec.noticeDetailsCodec],
  ["compact_in_place", codec.compactResultCodec],
])("the details of %s in the v1 fixture survive a round trip", (type, detailsCodec) => {
  const storedDetails = fixtureEntries
    .filter(({ customType, message }) => (customType ?? message?.toolName) === type)
    .map((entry) => (entry.message ?? entry).details);
  expect(storedDetails).not.toEqual([]);
  for (const details of storedDetails) expect(detailsCodec.encode(detailsCodec.decode(details))).toEqual(details);
});

test("the details of a quoted copy in the v2 fixture survive a round trip", () => {
  const { details } = readFixtureEntries("v2.jsonl").find((entry) => entry.details?.copyOf);
  expect(codec.noticeDetailsCodec.encode(codec.noticeDetailsCodec.decode(details))).toEqual(details);
});

test("decodeEntry copies replacements and omits absent fields", () => {
  const data = storedRecords.find(({ kind }) => kind === "undo");
  expect(codec.decodeEntry(data).edits.map(({ edit }) => Object.keys(edit).length)).toEqual([2, 0]);
  const compaction = storedRecords.find(({ kind }) => kind === "compaction");
  expect(codec.decodeEntry(compaction).replacements[0]).not.toBe(compaction.pleats[0]);
});

test.each([[undefined], ["text"], [{ v: 99, kind: "switch", on: true }], [{ v: 1, kind: "switch" }]])(
  "decodeEntry returns undefined for %j",
  (data) => expect(codec.decodeEntry(data)).toBeUndefined(),
);
