import { expect, test } from "vitest";
import { buildTwoTurns } from "../../builder.ts";
import { createJournalEntry } from "../records.ts";

test.each([
  ["merges into", "model", { to: 8, result: "First. Second.", rules: ["a", "b"] }],
  ["overwrites", "record", { to: 8, result: "Second.", rules: ["b"] }],
])("JournalState %s an earlier entry of the same turn whose author is %s", (_action, author, expected) => {
  const { journal } = buildTwoTurns()
    .addRecord(createJournalEntry(1, 5, { author, result: "First.", rules: ["a", "b"] }))
    .addRecord(createJournalEntry(1, 8, { result: "Second.", rules: ["b"] })).state;
  expect(journal.entries.get(1)).toMatchObject(expected);
});
