import { expect, test } from "vitest";
import { IntList } from "../../../../src/search/engine/int-list.ts";
import { computeTermMasks, limitTerms, MAX_TERMS, parseTerms } from "../../../../src/search/engine/terms.ts";
import { Vocabulary } from "../../../../src/search/engine/vocabulary.ts";

const formatTerms = (terms) => terms.map(({ text, isGeneric }) => (isGeneric ? `(${text})` : text)).join(" ");

test.each([
  ["Which port did we use for the staging database?", "port (use) staging database"],
  ["what is the port", "(what) port"],
  ["to be", "(to) (be)"],
  ["retry retries retrying", "retry"],
  ["parseConfig", "parseconfig parse config"],
  ["Nimm den Port für die Datenbank", "nimm port datenbank"],
  ["qual é a porta do banco de dados", "porta banco dados"],
  ["why does the os die on this host", "os die host"],
  ["os version", "os version"],
  ["?!", ""],
])("parseTerms of %j is %j, with generic terms in parentheses", (query, expected) => {
  expect(formatTerms(parseTerms(query))).toBe(expected);
});

test("limitTerms drops generic and short terms first, and keeps the order", () => {
  const words = Array.from({ length: MAX_TERMS }, (_, index) => "x".repeat(index + 3));
  expect(formatTerms(limitTerms(parseTerms(`remember db ${words.join(" ")}`)))).toBe(words.join(" "));
});

test.each([
  ["retry", { full: "retries Retry maxRetryCount", partial: "retryable", none: "poetry ret" }],
  ["port", { full: "ports", partial: "portal", none: "import" }],
  ["write", { full: "wrote writing", none: "wrist" }],
  ["directory", { full: "directories", partial: "folder" }],
  ["handshke", { partial: "handshake", none: "handset" }],
  ["batch", { full: "batch", none: "patch" }],
  ["404", { full: "404", none: "4041 1404" }],
  ["猫", { full: "黑猫", none: "黑狗" }],
])("computeTermMasks classifies the words for %j as %j", async (query, expected) => {
  const [vocabulary, text] = [new Vocabulary(), Object.values(expected).join(" ")];
  vocabulary.addWords(text, new IntList());
  const { byWord } = await computeTermMasks(parseTerms(query), vocabulary, async () => {});
  const classifyWord = (word) => (byWord.get(word) >>> MAX_TERMS ? "full" : byWord.has(word) ? "partial" : "none");
  const classes = Map.groupBy(text.split(" "), classifyWord);
  expect(Object.fromEntries([...classes].map(([name, words]) => [name, words.join(" ")]))).toEqual(expected);
});
