import { expect, test } from "vitest";
import { extractJournalEntry } from "../../../src/journal/entry.ts";

const parseFields = (body) => extractJournalEntry(`<journal>${body}</journal>`, 80).fields;

test.each([
  ["\nResult: Ok.\nRule: Use pnpm\nRule withdrawn: Use tabs\n", { rules: ["Use pnpm"], withdrawnRules: ["Use tabs"] }],
  [
    "\n**Result:** Ok.\nRules given:\n1. One\n2. Two\nOpen items: (none)\n",
    { result: "Ok.", rules: ["One", "Two"], openItems: [] },
  ],
  ["Result: Ok. Rule: Use pnpm. Tags: a, b", { result: "Ok.", rules: ["Use pnpm."], tags: ["a", "b"] }],
  ["\nResult: Ok.\nRules: No new rules.\n", { rules: [] }],
])("extractJournalEntry parses the body %j as %j", (body, expectedFields) => {
  expect(parseFields(body)).toMatchObject(expectedFields);
});

test.each([
  "1. Like this:\n    ```\n    <journal>\n    Result: x\n    </journal>\n    ```",
  "Like this:\n\n    <journal>\n    Result: x\n    </journal>",
  "I close with <journal>Result: foo</journal> when asked.",
])("extractJournalEntry ignores the quoted entry in %j", (reply) => {
  expect(extractJournalEntry(reply, 80)).toBeUndefined();
});

test("extractJournalEntry finds an entry after a line that starts with inline code", () => {
  expect(extractJournalEntry("```npm test``` passes.\n<journal>\nResult: x\n</journal>", 80).remainingText).toBe(
    "```npm test``` passes.",
  );
});
