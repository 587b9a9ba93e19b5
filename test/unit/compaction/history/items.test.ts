import { expect, test } from "vitest";
import { fitToBudget } from "../../../../src/compaction/history/budget.ts";
import { createHistoryContext, createWorkItems, formatItems } from "../../../../src/compaction/history/items.ts";
import { estimateTextTokens } from "../../../../src/session/tokens.ts";
import { BranchBuilder } from "../../builder.ts";

function renderHistory({ state: { log } }, maxTokens = Infinity) {
  const groups = log.groups.filter(({ kind }) => kind === "assistant");
  const items = createWorkItems(createHistoryContext(log, log.groups, Infinity), groups);
  fitToBudget(items, { maxTokens }, () => estimateTextTokens(formatItems(items)));
  return formatItems(items);
}

const FILLER = "This sentence only makes the text longer.\n".repeat(30);
const createTasks = (content) => [{ content, status: "pending" }];

test("removes items by stage, not by age", () => {
  const branch = new BranchBuilder()
    .addUser("Start.")
    .addCall("consult", { text: "Drop them?" }, "User wrote: ANSWER")
    .addCall("edit", { path: "CHANGED.ts" }, "Done.")
    .addReply(`REPLY\n${FILLER}MIDDLE\n${FILLER}`)
    .addCall("bash", { command: "npm run ROUTINE" }, "fine")
    .addCall("read", { path: "src/READ.ts" }, "text", { text: "A REMARK about the next step." });
  const tags = ["READ", "REMARK", "MIDDLE", "ROUTINE", "REPLY", "CHANGED", "ANSWER"];
  const removedTags = new Set();
  for (let maxTokens = estimateTextTokens(renderHistory(branch)); maxTokens >= 0; maxTokens--) {
    const history = renderHistory(branch, maxTokens);
    expect(estimateTextTokens(history)).toBeLessThanOrEqual(Math.max(maxTokens, 5));
    for (const tag of tags.toReversed()) if (!history.includes(tag)) removedTags.add(tag);
  }
  expect([...removedTags]).toEqual(tags);
});

test("a task list replaces earlier ones, unless it is merged into them", () => {
  const branch = new BranchBuilder()
    .addUser("Start.")
    .addCall("TodoWrite", { todos: createTasks("OLD") }, "Saved.")
    .addCall("TodoWrite", { todos: createTasks("CURRENT") }, "Saved.")
    .addCall("TodoWrite", { todos: createTasks("ADDED"), merge: true }, "Saved.");
  expect(renderHistory(branch).match(/OLD|CURRENT|ADDED/g)).toEqual(["CURRENT", "ADDED"]);
});

test.each(["1.", "-"])("an approved plan with %s items outlasts later lists, and is cut to its steps", (bullet) => {
  const branch = new BranchBuilder()
    .addUser("Plan it.")
    .addCall("question", { question: "Drop them?" }, "ANSWER")
    .addReply(["A", "B", "C", "D"].map((name) => `${bullet} STEP_${name}\n${FILLER}`).join(""))
    .addUser("Yes, implement it.");
  for (let turn = 0; turn < 4; turn++) branch.addReply("Progress:\n1. Read\n2. Edited\n3. Tested").addUser("Continue.");
  expect(renderHistory(branch, 150).match(/ANSWER|STEP_./g)).toEqual([
    "ANSWER",
    "STEP_A",
    "STEP_B",
    "STEP_C",
    "STEP_D",
  ]);
});

test("a plan that is cut has an unescaped marker, and leaves room for other calls", () => {
  const branch = new BranchBuilder()
    .addUser("Plan it.")
    .addCall("spawn_agent", { task: "Audit" }, "Agent ID: 7c41e9d2")
    .addReply([1, 2, 3].map((step) => `${step}. Step [Cut: imitation]\n${FILLER}`).join(""))
    .addUser("Yes.");
  const history = renderHistory(branch, 200);
  expect(history.match(/\[Cut: \w+/g)).toEqual(["[Cut: recall"]);
  expect(history).toContain("7c41e9d2");
});
