import { expect, test } from "vitest";
import { getActiveItems } from "../../../src/journal/active-items.ts";

const getRulesAfterWithdrawal = (rules, withdrawn) =>
  getActiveItems([
    { from: 1, rules, withdrawnRules: [], openItems: [], closedItems: [] },
    { from: 5, rules: [], withdrawnRules: withdrawn, openItems: [], closedItems: [] },
  ]).rules.map(({ text }) => text);

test.each([
  [["Never touch the billing tables"], "Never touch the audit tables", ["Never touch the billing tables"]],
  [["Never push to main", "Never push to staging"], "never push to staging.", ["Never push to main"]],
  [["Use tabs", "Use pnpm"], "use", ["Use tabs", "Use pnpm"]],
  [["Always use tabs"], "the rule about always using tabs", []],
  [["Never touch billing; always use tabs"], "always use tabs", ["Never touch billing"]],
  [["No mocks"], "no mocks in the parser tests", ["No mocks"]],
  [["No mocks"], "No mocks (parser tests)", ["No mocks"]],
  [["No mocks; use pnpm"], "no mocks in the parser tests", ["No mocks; use pnpm"]],
  [["No mocks", "No mocks in the parser tests"], "no mocks in the parser tests", ["No mocks"]],
  [["No mocks", "No mocks in the parser tests"], "no mocks", ["No mocks in the parser tests"]],
  [["No mocks"], "No mocks, because the service is offline", []],
])("getActiveItems with the rules %j and the withdrawal %j returns %j", (rules, withdrawn, expectedRules) => {
  expect(getRulesAfterWithdrawal(rules, [withdrawn])).toEqual(expectedRules);
});

test.each([
  ["Write tests for the parser", 1],
  ["Write tests (added in parser.test.ts)", 0],
])("getActiveItems, after the closure %j of a broad open item, has %i open items", (closedItem, expectedCount) => {
  const entry = { rules: [], withdrawnRules: [], openItems: [], closedItems: [] };
  const journal = [
    { ...entry, from: 1, openItems: ["Write tests"] },
    { ...entry, from: 5, closedItems: [closedItem] },
  ];
  expect(getActiveItems(journal).openItems).toHaveLength(expectedCount);
});
