// What the model still sees of old turns, with default settings, after a fold and after /compact.
import { Type } from "@sinclair/typebox";
import { describe, expect, test } from "vitest";
import { createCall } from "../../src/replay/provider.ts";
import { createText, openSession } from "../support/example.ts";

const TOOL_NAMES = ["read", "bash", "edit", "todo_write", "question", "spawn_agent", "send_message", "apply_patch"];
const resultsByCallId = new Map();

function createToolCall(name, args, text, isError = false) {
  const call = createCall(name, args);
  resultsByCallId.set(call.id, { content: [createText(text)], details: {}, isError });
  return call;
}

const openDefaultSession = (contextWindow = 1_000_000, pleat = {}, settings = {}) =>
  openSession({
    pleat: { keepRecentTokens: "auto", ...pleat },
    settings,
    models: [{ contextWindow, maxTokens: 4096 }],
    tools: TOOL_NAMES.map((name) => ({
      name,
      label: name,
      description: "Returns scripted output.",
      parameters: Type.Object({}),
      execute: async (id) => resultsByCallId.get(id),
    })),
  });

const generateList = (length, format) => Array.from({ length }, (_, index) => format(index));

/** Returns a source file of 1,000 to 3,000 tokens. */
const generateSource = (fileIndex) =>
  generateList(
    20 + ((fileIndex * 7) % 36),
    (index) =>
      `export function computeRate${fileIndex}x${index}(order: Order, region: string): number {\n` +
      `  const subtotal = order.lines.reduce((sum, line) => sum + line.price, ${index});\n` +
      `  return subtotal * lookUpRate(region);\n}\n`,
  ).join("\n");

function createOrdinaryStep(index) {
  const path = `src/module${index}.ts`;
  const testLines = generateList(25, (testIndex) => ` ✓ module${index} > handles case ${testIndex} (3ms)`);
  const call =
    index % 3 === 2
      ? createToolCall(
          "bash",
          { command: `npx vitest run test/module${index}.test.ts` },
          `${testLines.join("\n")}\n25 passed`,
        )
      : createToolCall("read", { path }, generateSource(index));
  return index % 2
    ? [call]
    : [createText(`Next I check how ${path} rounds its rates, since the totals depend on it.`), call];
}

const createOrdinarySteps = (count = 60) => generateList(count, createOrdinaryStep);

const TASKS = ["Migrate the invoices table", "Backfill the currency column", "Delete the rollout flag"];
const ANSWER = "No, keep them until the audit.";
const RULES = ["Always sign the release tag.", "Never round before summing."];
const STEPS = generateList(8, (index) => `${index + 1}. Convert ledger partition P${index}.`);
const PLAN = STEPS.map(
  (step) => `${step}\n${"   This keeps both readers working during the rollout.\n".repeat(20)}`,
).join("\n");
const FINDINGS = generateList(5, (index) => `- Finding F${index}: handler ${index} leaks its connection.`);
const REVIEW = FINDINGS.map((finding) => `${finding}\n${"  The pool is exhausted under load.\n".repeat(12)}`).join(
  "\n",
);
const DECISIONS = [...TASKS, ANSWER, ...STEPS, ...RULES];

async function runDecisionTurns(pi) {
  await pi.runTurn("Plan the ledger migration.", [
    [createToolCall("read", { path: "skills/release/SKILL.md" }, `# Release\n${RULES[0]}`)],
    [createToolCall("read", { path: "src/billing/AGENTS.md" }, `# Billing\n${RULES[1]}`)],
    [createToolCall("todo_write", { todos: TASKS.map((content) => ({ content, status: "pending" })) }, "Saved.")],
    [createToolCall("question", { question: "May I drop the legacy columns?" }, `User wrote: ${ANSWER}`)],
    PLAN,
  ]);
  await pi.runTurn("Yes, implement it.", [...createOrdinarySteps(6), "The first partition is converted."]);
}

/** Returns the request after a fold of the whole old part, and the request after /compact. */
async function compactBothWays(pi) {
  await pi.runCommand("/pleat fold");
  expect(pi.getStoredRecords("compaction")).not.toEqual([]);
  const afterFold = (await pi.sendNextPrompt()).text;
  // Pi compacts only a context that exceeds its own recent part.
  await pi.runTurn("Continue.", createOrdinarySteps(18));
  await pi.session.compact();
  expect(pi.getSummaries().at(-1).summary).toContain("pi-pleat's digest");
  return { afterFold, afterDigest: (await pi.sendNextPrompt()).text };
}

function expectInBoth(requests, expectedParts) {
  for (const [name, text] of Object.entries<string>(requests)) {
    const missingParts = expectedParts.filter(
      (part) => !(part instanceof RegExp ? part.test(text) : text.includes(part)),
    );
    expect.soft(missingParts, name).toEqual([]);
  }
}

describe("on a large window", () => {
  test("keeps the plan, a review, the task list, the user's answer and instructions", async () => {
    const pi = await openDefaultSession();
    await runDecisionTurns(pi);
    await pi.runTurn("Review the handlers.", [REVIEW]);
    await pi.runTurn("Which Node.js version do we use?", ["Version 26."]);
    await pi.runTurn("And which test runner?", ["Vitest."]);
    await pi.runTurn("Continue.", createOrdinarySteps());
    expectInBoth(await compactBothWays(pi), [...DECISIONS, PLAN.trim(), REVIEW.trim()]);
  });

  test("keeps what each call did, and no file content", async () => {
    const pi = await openDefaultSession();
    const changeDirectory = 'cd "C:/Users/Ada Lovelace/Documents/Projects/customer-portal/packages/billing-service" &&';
    const patch =
      "*** Begin Patch\n*** Update File: src/tax.ts\n+PATCH_BODY\n*** Update File: src/vat.ts\n+b\n*** End Patch";
    const noMatch = "(no output)\n\nCommand exited with code 1";
    await pi.runTurn("Prepare the release.", [
      [createToolCall("spawn_agent", { task: "Audit the logs" }, "Agent ID: 7c41e9d2")],
      [createToolCall("bash", { command: "nohup npm run dev & echo $!" }, "48213")],
      [
        createText("I still need to notify the operators"),
        createToolCall("send_message", { text: "The release starts at noon.", to: "#operators" }, "Message delivered."),
      ],
      [createToolCall("bash", { command: "npm run e2e" }, "starting\n\nCommand timed out after 120 seconds", true)],
      [createToolCall("apply_patch", { input: patch }, "Done.")],
      [createToolCall("bash", { command: "rg -n oldName src" }, noMatch, true)],
      [createToolCall("bash", { command: 'rg -n "first|second" src' }, noMatch, true)],
      [createToolCall("bash", { command: `${changeDirectory} npm run lint` }, "No problems.")],
      [createToolCall("bash", { command: `${changeDirectory} npm run build` }, "Built.")],
      ...createOrdinarySteps(),
    ]);
    const requests = await compactBothWays(pi);
    expectInBoth(requests, [
      /spawn_agent .*7c41e9d2/,
      /nohup npm run dev .*48213/,
      /notify the operators\n.*send_message .*#operators.*Message delivered/,
      "npm run e2e → timed out",
      "src/tax.ts, src/vat.ts → changed",
      "rg -n oldName src → no match",
      'rg -n "first|second" src → no match',
      "npm run lint → ok",
      "npm run build → ok",
    ]);
    for (const text of Object.values(requests)) expect(text).not.toContain("PATCH_BODY");
  });

  test("keeps each edited path between its own prompt and the next", async () => {
    const pi = await openDefaultSession();
    for (let index = 0; index < 24; index++) {
      const args = { path: `src/page${index}.ts`, edits: [{ oldText: "a", newText: generateSource(0) }] };
      await pi.runTurn(`Change screen ${index}.`, [[createToolCall("edit", args, "Edited.")], "Changed."]);
    }
    await pi.runTurn("Change screen 24.", createOrdinarySteps());
    expectInBoth(
      await compactBothWays(pi),
      generateList(
        24,
        (index) =>
          new RegExp(
            `screen ${index}\\.(?:(?!screen )[^])*edit src/page${index}\\.ts(?:(?!screen )[^])*screen ${index + 1}\\.`,
          ),
      ),
    );
  });

  test("keeps only the latest copy of an instruction", async () => {
    const pi = await openDefaultSession();
    await pi.runTurn("Start.", [
      [createToolCall("read", { path: "./AGENTS.md" }, "Indent with tabs.\n".repeat(50))],
      ...createOrdinarySteps(3),
      [createToolCall("bash", { command: "cat AGENTS.md" }, "Indent with spaces.")],
      ...createOrdinarySteps(20),
    ]);
    for (const text of Object.values(await compactBothWays(pi)))
      expect(text.match(/Indent with \w+/g)).toEqual(["Indent with spaces"]);
  });

  test("under a small historyTokens, removes reads and remarks before changes, failures and answers", async () => {
    const pi = await openDefaultSession(1_000_000, { historyTokens: 500 });
    await pi.runTurn("Start.", [
      [createToolCall("question", { question: "May I drop the legacy columns?" }, ANSWER)],
      [createToolCall("edit", { path: "src/tax.ts" }, "Edited.")],
      [createToolCall("bash", { command: "npm run e2e" }, "TypeError: rate is undefined", true)],
      ...createOrdinarySteps(),
    ]);
    await pi.runCommand("/pleat fold");
    const { text } = await pi.sendNextPrompt();
    expectInBoth({ text }, [ANSWER, "edit src/tax.ts", "npm run e2e → failed: TypeError: rate is undefined"]);
    expect(text).not.toMatch(/read src\/module\d+\.ts|said: Next I check how src\/module10\.ts/);
  });
});

describe("on a small window", () => {
  // Folds keep the context below Pi's default recent part, where /compact would refuse to run.
  const openSmallSession = (contextWindow) =>
    openDefaultSession(contextWindow, {}, { compaction: { keepRecentTokens: 2000 } });

  test.each([32_000, 64_000])("keeps the decisions and instructions in %i tokens", async (contextWindow) => {
    const pi = await openSmallSession(contextWindow);
    await runDecisionTurns(pi);
    await pi.runTurn("Continue.", createOrdinarySteps());
    for (const { text } of pi.getTurnRequests().slice(-60))
      expect(DECISIONS.filter((part) => !text.includes(part))).toEqual([]);
    await pi.session.compact();
    expectInBoth({ afterDigest: (await pi.sendNextPrompt()).text }, DECISIONS);
  });

  test("keeps the whole task through 400 steps, although it is not the first message", async () => {
    const pi = await openSmallSession(32_000);
    const task = generateList(
      10,
      (index) => `Requirement ${index}: the export must keep column ${index} as it is.`,
    ).join("\n");
    await pi.runTurn("Hi", ["Hello."]);
    await pi.runTurn(task, createOrdinarySteps(400));
    await pi.session.compact();
    await pi.sendNextPrompt();
    expect(
      pi
        .getTurnRequests()
        .slice(1)
        .filter(({ text }) => !text.includes(task)).length,
    ).toBe(0);
  }, 120_000);
});
