import { expect, test } from "vitest";
import { buildRetrievalQuery, isQuestion } from "../../../src/retrieval/query.ts";

test.each([
  "",
  "yes",
  "go on",
  "commit it",
  "Looks good, run the tests and push.",
  "What did you say earlier?",
  "database",
  "sim, pode fazer",
  "ja, mach das",
  "да, давай дальше",
  "好的，继续",
])("buildRetrievalQuery finds no topic in %j", (prompt) => {
  expect(buildRetrievalQuery(prompt)).toBeUndefined();
});

test.each(["staging port", "Fix ECONNRESET", "7c41e9d2", "parseConfig?", "数据库端口"])(
  "buildRetrievalQuery returns %j trimmed",
  (prompt) => {
    expect(buildRetrievalQuery(` ${prompt}\n`)).toBe(prompt);
  },
);

test("buildRetrievalQuery keeps the two ends of a long prompt, without splitting a character", () => {
  const query = buildRetrievalQuery(`staging ${"x😀".repeat(300)} pasted ${"😀x".repeat(300)} port`);
  expect(query).toMatch(/^staging [x😀\n]+ port$/u);
  expect(query.length).toBeLessThanOrEqual(802);
});

test.each([
  ["the port?", true],
  ["端口是多少？", true],
  ["which port was it", true],
  ["Thanks. What was the port", true],
  ["remind me of the port", true],
  ["Use the port which we picked", false],
  ["However, use the port", false],
])("isQuestion of %j is %s", (query, expected) => {
  expect(isQuestion(query)).toBe(expected);
});
