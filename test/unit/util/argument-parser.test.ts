import { expect, test } from "vitest";
import { ArgumentParser, formatProblems, INPUT_LIMITS } from "../../../src/util/argument-parser.ts";
import { formatRange } from "../../../src/util/range.ts";

const createParser = (input) => new ArgumentParser(input, ["ids", "query", "maxHits", "force", "role"]);

test("ArgumentParser matches keys regardless of case, separators and plural, in a JSON string too", () => {
  const parser = createParser('{"ID": 4, "max_hits": "3", "force": "yes", "roles": "Human"}');
  expect(parser.readRange("ids")).toEqual({ from: 4, to: 4 });
  expect(parser.readCount("maxHits")).toBe(3);
  expect(parser.readBoolean("force")).toBe(true);
  expect(parser.readChoice("role", ["user"], { human: "user" })).toBe("user");
  expect(parser.problems).toEqual([]);
});

test("ArgumentParser ignores placeholder values, except in query", () => {
  const parser = createParser({ ids: "[]", role: null, query: "null" });
  expect(["ids", "role", "query"].filter((key) => parser.hasField(key))).toEqual(["query"]);
});

test.each([[["2-3", "7"]], ["2-3, #7"], ['["2-3", 7]'], [[[2, 3], 7]], [[{ from: 2, to: 3 }, { range: "7" }]]])(
  "readRanges parses %j as two ranges",
  (ids) => {
    expect(createParser({ ids }).readRanges("ids").map(formatRange)).toEqual(["2-3", "7"]);
  },
);

test("ArgumentParser reports every problem when several fields are invalid", () => {
  const parser = createParser({ color: 1, ids: "9-5", id: 1, maxHits: -1, query: "long" });
  parser.readRanges("ids");
  parser.readCount("maxHits");
  parser.readText("query", 3);
  expect(parser.problems).toEqual([
    'Unknown field "color". The fields are ids, query, maxHits, force, role.',
    'ids is given twice, once as "id".',
    'ids "9-5" is not a range. Did you mean "5-9"?',
    'maxHits must be a whole number; got "-1".',
    "query has 4 characters; the limit is 3.",
  ]);
});

test("readRanges rejects a list above LIMITS.ranges", () => {
  const parser = createParser({ ids: "1,".repeat(INPUT_LIMITS.ranges + 1) });
  expect(parser.readRanges("ids")).toEqual([]);
  expect(parser.problems).toEqual(["ids is too long; the limit is 2000 ranges."]);
});

test("formatProblems lists 40 problems and counts the remainder", () => {
  expect(formatProblems(Array(42).fill("x"))).toBe(`${"- x\n".repeat(40)}- and 2 more`);
});
