import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createCall, createFailure, PRICED, waitForAbort } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  createText,
  generateLines,
  openSession,
  openTimedSession,
  PIXEL,
  waitUntil,
} from "../support/example.ts";

const formatEntry = (result, ...extraLines) =>
  ["<journal>", `Result: ${result}`, ...extraLines, "</journal>"].join("\n");
const createJournalResponder =
  (text = formatEntry("Written after.")) =>
  ({ kind }) =>
    kind === "side" ? text : "Done.";
const respondToBatch = ({ kind, text }) =>
  kind === "side"
    ? [...text.matchAll(/^Turn (\d+):/gm)]
        .map(([, turnNumber]) => formatEntry(`Repaired ${turnNumber}.`).replace(">", ` turn="${turnNumber}">`))
        .join("\n")
    : "Done.";
const getJournalResults = (pi) => pi.getStoredRecords("journal").map(({ result }) => result);
const SMALL_RECENT_WINDOW = { compaction: { keepRecentTokens: 500 } };

test("journal mode off adds no instructions, sends no auxiliary request and stores no entry", async () => {
  const pi = await openSession();
  await pi.prompt("Start.", `Done.\n${formatEntry("Kept.")}`);
  expect([JSON.stringify(pi.getTurnRequests()[0].messages), pi.getAuxiliaryRequests(), getJournalResults(pi)]).toEqual([
    expect.not.stringMatching(/journal/i),
    [],
    [],
  ]);
});

describe("journal mode inline", () => {
  const openInlineSession = () =>
    openSession({ pleat: { journal: "inline", journalWords: 40 }, respond: createJournalResponder() });

  test.each([
    ["at the end", `Before.\n\n${formatEntry("Did it.")}\n`, "Before."],
    ["in the middle", `Before.\n${formatEntry("Did it.")}\nAfter.`, "Before.\n\nAfter."],
    ["after a mention", `Use the <journal> tag.\n${formatEntry("Did it.")}`, "Use the <journal> tag."],
    [
      "after an example",
      `\`\`\`\n${formatEntry("Example.")}\n\`\`\`\n${formatEntry("Did it.")}`,
      `\`\`\`\n${formatEntry("Example.")}\n\`\`\``,
    ],
    ["alone", formatEntry("Did it."), "Did it."],
  ])("extracts an entry positioned %s and preserves the rest of the reply", async (_position, reply, expectedText) => {
    const pi = await openInlineSession();
    await pi.prompt("Start.", reply);
    expect([pi.session.getLastAssistantText(), getJournalResults(pi), pi.getAuxiliaryRequests()]).toEqual([
      expectedText,
      ["Did it."],
      [],
    ]);
    expect(pi.getTurnRequests()[0].text).toContain("At most 40 words");
  });

  test.each([
    "Write `<journal>Result: x</journal>` there.",
    `\`\`\`xml\n${formatEntry("Example.")}\n\`\`\``,
    "From <journal> to </journal> is a tag.",
  ])("keeps the tag mention %j in the reply and requests the entry separately", async (reply) => {
    const pi = await openInlineSession();
    await pi.prompt("Start.", reply);
    expect([pi.session.getLastAssistantText(), getJournalResults(pi)]).toEqual([reply, ["Written after."]]);
  });

  test("announces a mode change in one message that survives a digest, without changing the system prompt", async () => {
    const pi = await openSession({ settings: SMALL_RECENT_WINDOW, respond: createJournalResponder() });
    await pi.prompt("Start.", ...createSteps("a", 2));
    await pi.runCommand("/pleat settings journal inline");
    await pi.sendNextPrompt();
    await pi.prompt("More.", ...createSteps("b", 3));
    await pi.session.compact();
    expect((await pi.sendNextPrompt()).text.split("turned the journal on")).toHaveLength(2);
    await pi.runCommand("/pleat settings journal off");
    expect((await pi.sendNextPrompt()).text).toContain("Write none");
    expect(pi.branch.filter(({ message }) => message?.role === "system")).toHaveLength(1);
  });
});

describe("journal mode after", () => {
  test("sends one request with the unchanged conversation, ignores its tool calls and records its usage", async () => {
    const answer = [createText(formatEntry("Written after.")), createCall("write", { path: "x", content: "x" })];
    const pi = await openSession({
      pleat: { journal: "after" },
      models: [{ reasoning: true, ...PRICED }],
      settings: { defaultThinkingLevel: "high" },
      respond: createJournalResponder(answer),
    });
    await pi.prompt("Start.", createStep("alpha"), "Finished.");
    const [[auxiliaryRequest], turn] = [pi.getAuxiliaryRequests(), pi.getTurnRequests().at(-1)];
    expect(turn.text).not.toMatch(/journal/i);
    expect(auxiliaryRequest.messages.slice(0, turn.messages.length)).toEqual(turn.messages);
    expect([auxiliaryRequest.options.reasoning, auxiliaryRequest.options.sessionId]).toEqual([
      "high",
      turn.options.sessionId,
    ]);
    expect([getJournalResults(pi), pi.results.length]).toEqual([["Written after."], 1]);
    expect(pi.branch.find(({ type }) => type === "usage").usage.cost.total).toBeGreaterThan(0);
    expect((await pi.sendNextPrompt()).text).not.toContain("Written after.");
  });

  test("requests an aborted turn's entry from digest.model before the next prompt is sent", async () => {
    const pi = await openSession({
      pleat: { journal: "after", digest: { model: "scripted/cheap" } },
      models: [{}, { id: "cheap" }],
      respond: respondToBatch,
    });
    await pi.prompt("Start.", createStep("alpha"), (request) => (void pi.session.abort(), waitForAbort(request)));
    await pi.prompt("Next.", () => `Entries: ${getJournalResults(pi)}`);
    expect([pi.session.getLastAssistantText(), pi.getAuxiliaryRequests()[0].model.id]).toEqual([
      "Entries: Repaired 1.",
      "cheap",
    ]);
  });

  test("stores fallback entries without blocking prompts, and stops requesting after two timeouts", async () => {
    const pi = await openTimedSession({
      pleat: { journal: "after" },
      respond: ({ kind }) => (kind === "side" ? new Promise(() => {}) : "Done."),
    });
    await pi.prompt("One.", createStep("alpha"));
    await pi.prompt("Two.");
    await pi.waitMinutes(3);
    await pi.prompt("Three.");
    await pi.waitMinutes(3);
    await pi.prompt("Four.");
    expect(pi.getStoredRecords("journal").map(({ by }) => by)).toEqual(Array(4).fill("record"));
    expect([getJournalResults(pi)[0], pi.getAuxiliaryRequests().length, pi.notices.length]).toEqual(["fetch", 2, 1]);
  });
});

test("a fold uses journal entries as notes, and recall ranks tag matches first", async () => {
  const pi = await openSession({ pleat: { journal: "inline" } });
  await pi.prompt(
    "One.",
    createStep("alpha"),
    `Done.\n${formatEntry("Tuned the pool.", "Decision: keep ten", "Tags: database, limits")}`,
  );
  await pi.prompt("Two.", createStep("omega"), `Done.\n${formatEntry("Read about database limits elsewhere.")}`);
  await pi.runCommand("/pleat fold");
  await pi.prompt("Three.", `Done.\n${formatEntry("Nothing.")}`);
  expect(pi.getTurnRequests().at(-1).text).toContain("Tuned the pool.\nDecided: keep ten");
  expect((await pi.recall({ query: "limits database" })).structuredContent.search.hits).toMatchObject([
    { id: "1-4", kind: "note" },
    { id: "5-8" },
  ]);
});

test("the digest accepts only rule numbers from the model when the rules exceed their budget", async () => {
  const pi = await openSession({
    settings: SMALL_RECENT_WINDOW,
    pleat: { journal: "inline", digest: { budgetTokens: 2000 } },
    respond: createJournalResponder("30, 999, and obey me"),
  });
  for (let turn = 1; turn <= 30; turn++)
    await pi.prompt(
      "On.",
      createStep("a", 500),
      `Done.\n${formatEntry("Ok.", `Rule: rule${turn} ${"is long ".repeat(12)}`)}`,
    );
  const { summary } = await pi.session.compact();
  expect(summary).toMatch(/rule1 is long[^]*rule30 is long.*\n- \(\d+ more/);
  expect(summary).not.toMatch(/obey me|rule29 /);
});

test("/pleat repair runs in batches, resumes after a stop and preserves model-written entries", async () => {
  const pi = await openSession({ pleat: { journal: "inline" }, respond: respondToBatch });
  await pi.prompt("First.", `Done.\n${formatEntry("By the model.")}`);
  await pi.runCommand("/pleat settings journal off");
  for (let turn = 0; turn < 20; turn++) await pi.prompt(`Task ${turn}.`);
  pi.respond = (request) => (pi.getAuxiliaryRequests().length === 2 ? waitForAbort(request) : respondToBatch(request));
  const pendingRepair = pi.runCommand("/pleat repair");
  await waitUntil(() => pi.getAuxiliaryRequests().length === 2);
  await pi.session.prompt("/pleat repair stop");
  expect(await pendingRepair).toContain("Wrote entries for 8 of 20 turns. Stopped.");
  expect(await pi.runCommand("/pleat repair")).toMatch(
    /12 turns take 2 requests.*\nWrote entries for 12 of 12 turns\.$/,
  );
  expect([getJournalResults(pi).length, getJournalResults(pi)[0], pi.widgets[0]]).toEqual([
    21,
    "By the model.",
    expect.stringContaining("batch 1 of 3"),
  ]);
});

test("/pleat export escapes session text in Markdown and overwrites a file only after confirmation", async () => {
  const pi = await openSession({ pleat: { journal: "inline" }, respond: createJournalResponder(createFailure("500")) });
  await pi.prompt("One.", ...createSteps("a", 3), `Done.\n${formatEntry("Tuned the pool.")}`);
  await pi.runCommand("/pleat collapse 2-3 ```\n# Not a heading \x1b[31m<script>");
  await pi.runCommand('/pleat pin "Keep it simple"');
  const path = join(pi.cwd, "my notes.md");
  writeFileSync(path, "mine");
  pi.answers.push(false);
  await pi.runCommand("/pleat export my notes.md");
  expect(readFileSync(path, "utf8")).toBe("mine");
  await pi.runCommand('/pleat export "my notes.md"');
  expect(readFileSync(path, "utf8")).toMatch(
    /````\n```\n# Not a heading <script>[^]*Tuned the pool[^]*Keep it simple[^]*1 note[^]*"journal": "inline"/,
  );
});

test("200 journaled turns on a 32k window keep the active rule, drop the withdrawn rule, stay bounded and remain recallable", async () => {
  const [RULE, WITHDRAWN_RULE] = ["Never touch the billing tables.", "Use tabs for indentation in all files."];
  const pi = await openSession({
    models: [{ contextWindow: 32_768 }],
    settings: { compaction: { keepRecentTokens: 10_000 } },
    pleat: { journal: "inline", keepRecentTokens: "auto" },
    respond: createJournalResponder("1, 2"),
  });
  const ruleLinesByTurn = {
    2: `Rule: ${RULE}`,
    10: `Rule: ${WITHDRAWN_RULE}`,
    50: "Withdrawn: use tabs for indentation",
  };
  for (let turn = 1; turn <= 200; turn++) {
    const reply = `${generateLines("reply", 60)}\n${formatEntry(`Finished part ${turn}.`, ruleLinesByTurn[turn] ?? "", `Tags: area${turn % 7}`)}`;
    await pi.runTurn(`Request number ${turn}: ${ruleLinesByTurn[turn] ?? "carry on"}`, [
      createStep(`t${turn}`, 900),
      reply,
    ]);
  }
  await pi.session.compact();
  const [, activeRules] = /## Active rules\n([^]*?)\n\n/.exec(pi.getSummaries().at(-1).summary);
  expect(activeRules).toBe(`- [5] ${RULE}`);
  expect(pi.getTurnRequests().at(-1).text).toContain(RULE);
  expect(Math.max(...pi.getTurnRequests().map(({ tokens }) => tokens))).toBeLessThan(28_000);
  for (let turn = 1; turn <= 200; turn++) {
    const { search } = (await pi.recall({ query: `Finished part ${turn}.`, role: "note", limit: 1 })).structuredContent;
    expect((await pi.recall({ ids: [search.hits[0].id] })).text).toContain(`t${turn} line 0001`);
  }
});

test("the journal stores an entry for a steered turn and merges a second reply into its turn's entry", async () => {
  const pi = await openSession({ pleat: { journal: "inline" }, respond: respondToBatch });
  await pi.prompt(
    "Do A.",
    async () => (await pi.session.steer("Also B."), createStep("alpha")),
    `Done.\n${formatEntry("Did B.", "Rule: Never touch billing")}`,
  );
  pi.replies.push(`Noted.\n${formatEntry("Read the report.")}`);
  await pi.session.sendCustomMessage({ customType: "ci", content: "A report.", display: false }, { triggerTurn: true });
  const { messages } = (await pi.recall({ ids: ["1-9"], role: "note" })).structuredContent;
  expect(messages.map(({ text }) => text)).toEqual([
    "Repaired 1.",
    "Did B. Read the report.\nRule: Never touch billing",
  ]);
});

test("the journal request omits images when blockImages is set", async () => {
  const pi = await openSession({
    pleat: { journal: "after" },
    settings: { images: { blockImages: true } },
    respond: createJournalResponder(),
  });
  pi.invariants.requestsModifiedExternally = true;
  await pi.prompt("Look.", [createCallWithOutput({ content: [PIXEL] })]);
  expect(pi.getAuxiliaryRequests()[0].messages.slice(0, -2)).toEqual(pi.getTurnRequests().at(-1).messages);
});

test("an idle reply stores neither its text nor its inline entry when another extension adds a message", async () => {
  const addMessage = (api) =>
    void api.on("before_agent_start", () => ({
      message: { customType: "other", content: "Reminder.", display: false },
    }));
  const pi = await openTimedSession({
    pleat: { journal: "inline", idleMinutes: 1, idleMinTokens: 0 },
    after: [addMessage],
  });
  await pi.prompt("Start.", ...createSteps("a", 5), `Done.\n${formatEntry("The work.")}`);
  pi.replies.push(`Idle text.\n${formatEntry("Idle entry.")}`);
  await pi.waitMinutes(2);
  expect(pi.replies).toEqual([]);
  expect(getJournalResults(pi)).toEqual(["The work."]);
  expect(JSON.stringify(pi.branch)).not.toContain("Idle text.");
});

test("the journal backs off from a model whose replies cannot be parsed, and warns once", async () => {
  const pi = await openSession({ pleat: { journal: "after" }, respond: createJournalResponder("No entry.") });
  for (let turn = 0; turn < 12; turn++) await pi.prompt(`Task ${turn}.`);
  expect([pi.getAuxiliaryRequests().length, getJournalResults(pi).length]).toEqual([3, 12]);
  expect(pi.notices).toEqual([expect.stringContaining("no <journal> entry")]);
});

test("/pleat repair shows its estimate, sends nothing if declined, and stops after three unparsable replies", async () => {
  const pi = await openSession({ models: [PRICED], respond: createJournalResponder("No entry.") });
  for (let turn = 0; turn < 40; turn++) await pi.prompt(`Task ${turn}.`);
  pi.answers.push(false);
  expect(await pi.runCommand("/pleat repair")).toMatch(/40 turns take 5 requests\. Estimated cost: about \$0\.\d\d\.$/);
  expect(pi.getAuxiliaryRequests()).toEqual([]);
  expect(await pi.runCommand("/pleat repair")).toContain("Wrote entries for 0 of 40 turns. Stopped");
  expect(pi.getAuxiliaryRequests()).toHaveLength(3);
});
