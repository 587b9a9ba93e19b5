import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import { createCompactCall } from "../../src/replay/agents.ts";
import { createCall, createFailure, getWireText } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  createText,
  createThinking,
  generateLines,
  openSession,
  openTwoTurnSession,
} from "../support/example.ts";

const NOTE = "The finding.";
const REQUEST = { collapse: [{ range: "2-8", note: NOTE }], trim: ["11"] };
const getCompactionFlags = ({ text }) => [
  text.includes(`Note: ${NOTE}`),
  text.includes("[Trimmed"),
  !text.includes("beta line"),
  !text.includes("delta line"),
];
const readSessionEntries = (pi) => parseSessionEntries(readFileSync(pi.session.sessionFile, "utf8"));
const getContextEdits = (pi) => pi.branch.filter(({ type }) => type === "context_edit");

describe("a partially written compaction", () => {
  test.each(["cut", "jump", "fork"])(
    "is applied completely or not at all after a %s at any entry",
    async (operation) => {
      const pi = await openTwoTurnSession();
      const startIndex = pi.branch.length;
      await pi.compact(REQUEST);
      const [allEntries, ids, file] = [
        readSessionEntries(pi),
        pi.branch.slice(startIndex).map(({ id }) => id),
        pi.session.sessionFile,
      ];
      const recordIndex = ids.findIndex(
        (id) => allEntries.find((candidate) => candidate.id === id).customType === "pleat",
      );
      for (const [index, id] of ids.entries()) {
        const keptEntries =
          operation === "cut"
            ? allEntries.slice(0, allEntries.findIndex((candidate) => candidate.id === id) + 1)
            : allEntries;
        writeFileSync(file, keptEntries.map((candidate) => `${JSON.stringify(candidate)}\n`).join(""));
        await pi.runtime.switchSession(file);
        if (operation === "jump") await pi.session.navigateTree(id);
        if (operation === "fork") await pi.runtime.fork(id, { position: "at" });
        const [first, second] = [await pi.sendNextPrompt(), await pi.sendNextPrompt()];
        expect(getCompactionFlags(first)).toEqual(Array(4).fill(index >= recordIndex));
        expect(second.text.startsWith(first.text)).toBe(true);
        await pi.verify();
      }
    },
  );

  test("leaves no tool result without its call when loaded without the extension", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact(REQUEST);
    const allEntries = readSessionEntries(pi).slice(1);
    for (const [index, entry] of allEntries.entries()) {
      if (entry.type !== "context_edit") continue;
      const { messages } = await (
        await openSession({ pleat: null, entries: allEntries.slice(0, index + 1) })
      ).sendNextPrompt();
      const calls = messages.flatMap(({ content }) => content).map(({ id }) => id);
      for (const { toolCallId } of messages.filter(({ role }) => role === "toolResult"))
        expect(calls).toContain(toolCallId);
    }
  });
});

describe("/pleat undo", () => {
  test("reports the cost before confirmation, reverts one compaction per call and keeps later messages", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact({ trim: ["3"] });
    await pi.compact(REQUEST);
    await pi.prompt("Later work.", createStep("later"));
    pi.answers.push(false);
    expect(await pi.runCommand("/pleat undo")).toMatch(/grows by [\d.]+k tokens[^]*Nothing was undone/);
    const requestCount = pi.requests.length;
    await pi.runCommand("/pleat undo");
    expect(pi.requests).toHaveLength(requestCount);
    const afterFirstUndo = await pi.sendNextPrompt();
    for (const restoredText of [
      generateLines("beta", 2000),
      generateLines("delta", 2000),
      generateLines("later", 2000),
      "[Trimmed: fetch alpha",
    ])
      expect(afterFirstUndo.text).toContain(restoredText);
    expect(afterFirstUndo.text).not.toContain(NOTE);
    await pi.runCommand("/pleat undo");
    expect((await pi.sendNextPrompt()).text).toContain(generateLines("alpha", 2000));
    expect(await pi.runCommand("/pleat undo")).toBe("There is no compaction to undo.");
  });

  test("prevents an immediate repeat of the nudge and the compaction", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 15_000 } });
    await pi.runTurn("Start.", createSteps("a", 10));
    await pi.runCommand("/pleat undo");
    await pi.runTurn("More.", createSteps("b", 5));
    expect([pi.getNudges().length, pi.getStoredRecords("compaction").length]).toEqual([1, 1]);
  });

  test("A17: reports the reason when the compaction precedes Pi's summary", async () => {
    const pi = await openTwoTurnSession({ settings: { compaction: { keepRecentTokens: 500 } } });
    await pi.compact(REQUEST);
    await pi.session.compact();
    expect(await pi.runCommand("/pleat undo")).toContain("no edit reaches behind a summary");
  });
});

describe("recovery from a provider refusal", () => {
  const createRefusingResponder = (shouldRefuse, message) => (request) =>
    shouldRefuse(request) ? createFailure(message) : "Accepted.";

  test("undoes the compaction, retries once, notifies the user and blocks compaction until /pleat on", async () => {
    const pi = await openTwoTurnSession({
      respond: createRefusingResponder(({ text }) => text.includes("History, compacted"), "400 invalid request"),
    });
    await pi.compact(REQUEST);
    expect(pi.session.getLastAssistantText()).toBe("Accepted.");
    expect(pi.getTurnRequests().at(-1).text).toContain(generateLines("beta", 2000));
    expect(pi.notices).toEqual([expect.stringMatching(/refused the request \(400 invalid request\).*undid/)]);
    await pi.reopen();
    expect((await pi.compact(REQUEST)).text).toContain("refused the last compaction");
    await pi.runCommand("/pleat on");
    expect((await pi.compact({ trim: ["3"] })).isError).toBe(false);
  });

  test.each(["400 messages.512: unbalanced block", "400 Provider returned error"])(
    "undoes every compaction not yet sent to the provider on the error %s",
    async (message) => {
      const pi = await openTwoTurnSession({
        respond: createRefusingResponder(({ text }) => text.includes("History, compacted"), message),
      });
      for (const command of ["trim 3", "undo", "fold 2-5", "trim 11"]) await pi.runCommand(`/pleat ${command}`);
      await pi.sendNextPrompt();
      expect([pi.session.getLastAssistantText(), pi.getStoredRecords("undo").length]).toEqual(["Accepted.", 3]);
    },
  );

  test("keeps compaction enabled when the retry after an undo also fails", async () => {
    const pi = await openTwoTurnSession();
    const requestCount = pi.getTurnRequests().length;
    await pi.prompt("Go on.", createCompactCall(REQUEST), createFailure("400 bad"), createFailure("400 bad"));
    expect(pi.getTurnRequests()).toHaveLength(requestCount + 3);
    expect((await pi.compact(REQUEST)).isError).toBe(false);
  });

  test("B1: strips stale thinking after a signature error, and again at each later compaction", async () => {
    const pi = await openTwoTurnSession();
    await pi.prompt("Think.", [createThinking("first musing"), createText("Thought.")]);
    await pi.prompt("Go on.", createCompactCall(REQUEST), createFailure("400 Invalid signature in thinking block"));
    expect(pi.getTurnRequests().at(-1).text).toContain(NOTE);
    expect(pi.getTurnRequests().at(-1).text).not.toContain("first musing");
    await pi.prompt("Think.", createStep("more"), [createThinking("second musing"), createText("Thought.")]);
    await pi.compact({ fold: ["12-13"] });
    expect(pi.getTurnRequests().at(-1).text).not.toContain("second musing");
  });

  test("B4: appends the nudge to the preceding tool result after a role alternation error", async () => {
    const isOutOfTurn = ({ messages }) => messages.at(-1).role === "user" && messages.at(-2).role === "toolResult";
    const pi = await openSession({
      pleat: { nudgeTokens: 9000 },
      respond: createRefusingResponder(isOutOfTurn, "400 roles must alternate"),
    });
    pi.invariants.requestsModifiedExternally = true;
    await pi.prompt("Start.", ...createSteps("a", 4));
    expect(pi.session.getLastAssistantText()).toBe("Accepted.");
    expect(getWireText(pi.getTurnRequests().at(-1).messages.at(-1))).toMatch(/^a3 line[^]*Routine housekeeping/);
  });

  test.each([
    "429 rate limit exceeded",
    "401 invalid x-api-key",
    "529 overloaded",
    "prompt is too long: 9 tokens > 8 maximum",
  ])("stores no undo or repair record on the unrelated error %s", async (message) => {
    const pi = await openTwoTurnSession();
    await pi.prompt("Go on.", createCompactCall(REQUEST), createFailure(message));
    expect([...pi.getStoredRecords("undo"), ...pi.getStoredRecords("repair")]).toEqual([]);
  });
});

describe("compaction with other extensions loaded", () => {
  const createTurnEndExtension = (createDrafts) => (api) =>
    void api.on("turn_end", ({ entries, toolResults }) =>
      toolResults[0]?.toolName === "compact_in_place" ? { entries: [...entries, ...createDrafts()] } : undefined,
    );

  test("A1: preserves external drafts at turn_end", async () => {
    const pi = await openTwoTurnSession({
      before: [createTurnEndExtension(() => [{ type: "custom", customType: "theirs" }])],
    });
    await pi.compact(REQUEST);
    expect(pi.branch.filter(({ customType }) => customType === "theirs")).toHaveLength(1);
  });

  test("A1: applies the reported compaction when an invalid external draft discards the boundary entries", async () => {
    const pi = await openTwoTurnSession({
      after: [createTurnEndExtension(() => [{ type: "context_edit", targetId: "nowhere", replacement: null }])],
    });
    await pi.compact(REQUEST);
    expect(pi.errors.splice(0)).toEqual([expect.stringContaining("Invalid boundary entries")]);
    expect(getCompactionFlags(pi.getTurnRequests().at(-1))).toEqual([true, true, true, true]);
    expect(getContextEdits(pi).length).toBeGreaterThan(0);
  });

  test.each(["before", "after"])(
    "keeps content hidden when an external edit removes it %s pi-pleat's edits at the same boundary",
    async (order) => {
      const pi = await openSession({
        [order]: [
          createTurnEndExtension(
            () => (
              pi.invariants.secrets.push("privateWordHere"),
              [pi.invariants.createExternalEdit(pi.getMessage(5).id, "[redacted]")]
            ),
          ),
        ],
      });
      await pi.prompt(
        "Start.",
        createStep("alpha"),
        createStep("privateWordHere").map((call) => ({ ...call, arguments: {} })),
        createStep("omega"),
      );
      await pi.compact({ fold: ["2-5"] });
      await pi.runCommand("/pleat undo");
      expect((await pi.sendNextPrompt()).text).toContain("[redacted]");
      expect((await pi.recall({ query: "privateWordHere" })).structuredContent.search.total).toBe(0);
    },
  );

  test("keeps an external removal after an undo when it equals a pending edit", async () => {
    const pi = await openTwoTurnSession({
      before: [
        createTurnEndExtension(() =>
          [4, 5].map((messageNumber) => pi.invariants.createExternalEdit(pi.getMessage(messageNumber).id, null)),
        ),
      ],
    });
    await pi.compact(REQUEST);
    pi.invariants.secrets.push("beta line");
    await pi.runCommand("/pleat undo");
    expect((await pi.sendNextPrompt()).text).toContain("gamma line");
  });

  const SECRET = /privateWordHere|open sesame/g;
  const registerRedactor = (api) =>
    void api.on("context", ({ messages }) => ({
      messages: JSON.parse(JSON.stringify(messages).replaceAll(SECRET, "[redacted]")),
    }));

  async function openRedactedSession() {
    const pi = await openSession({ before: [registerRedactor] });
    pi.invariants.requestsModifiedExternally = true;
    return pi;
  }

  const countLeakingRequests = (pi) => pi.requests.filter(({ text }) => text.match(SECRET)).length;

  test("does not expose a message that is redacted per request when patching that request", async () => {
    const pi = await openRedactedSession();
    await pi.prompt("Start.", createStep("alpha"), createStep("privateWordHere"), createStep("omega"));
    await pi.runCommand("/pleat fold");
    const [first, second] = [await pi.sendNextPrompt(), await pi.sendNextPrompt()];
    expect(first.text + second.text).not.toContain("privateWordHere");
    expect(second.text).not.toContain("alpha line");
  });

  test.each([
    ["fold", "undo", "open sesame"],
    ["fold", "pin 5", "open sesame"],
    ["trim", "undo", "open sesame"],
  ])("preserves per-request redaction after a %s, a resume and /pleat %s", async (edit, command, line) => {
    const pi = await openRedactedSession();
    const secret = [createCallWithOutput(`${generateLines("beta", 2000)}\n${line}`)];
    await pi.prompt("Start.", createStep("alpha"), secret, createStep("omega"));
    await pi.compact({ [edit]: ["2-5"] });
    await pi.reopen();
    await pi.runCommand(`/pleat ${command}`);
    await pi.sendNextPrompt();
    expect((await pi.sendNextPrompt()).text).toContain("[redacted]");
    expect(countLeakingRequests(pi)).toBe(0);
  });

  // The trim hides the output from the other extension, and the record then quotes a part of that output.
  test.each([
    ["an outline", createCall("read", { path: "a.ts" }), "function [redacted]()"],
    ["an output excerpt", createCall("bash", { command: "sh fail.sh" }), "Error: [redacted]"],
  ])(
    "preserves per-request redaction in %s after a trim, a resume and /pleat fold",
    async (_part, call, expectedText) => {
      const pi = await openRedactedSession();
      writeFileSync(join(pi.cwd, "a.ts"), `${generateLines("// beta", 2000)}\nexport function privateWordHere() {}`);
      writeFileSync(join(pi.cwd, "fail.sh"), "seq 2000; echo 'Error: open sesame'; exit 1");
      // Without the thinking, the trimmed groups would be smaller than their history, and the fold would skip them.
      const reply = [createThinking(generateLines("musing", 1000)), call];
      await pi.prompt("Start.", createStep("alpha"), reply, createStep("omega"));
      await pi.compact({ trim: ["2-5"] });
      await pi.reopen();
      await pi.runCommand("/pleat fold 2-5");
      await pi.sendNextPrompt();
      const { text } = await pi.sendNextPrompt();
      expect(text).not.toContain("[Trimmed:");
      expect(text).toContain(expectedText);
      expect(countLeakingRequests(pi)).toBe(0);
    },
  );

  test("does not expose call arguments that are redacted per request in a trim pointer", async () => {
    const pi = await openRedactedSession();
    await pi.prompt(
      "Start.",
      [createCallWithOutput(generateLines("beta", 2000), "fetch", { url: "privateWordHere" })],
      createStep("omega"),
    );
    await pi.runCommand("/pleat trim 3");
    await pi.sendNextPrompt();
    expect((await pi.sendNextPrompt()).text).toContain("[Trimmed: fetch [redacted]");
    expect(countLeakingRequests(pi)).toBe(0);
  });

  test("masks only redacted groups, and restores other groups immediately when pinned", async () => {
    const pi = await openRedactedSession();
    await pi.prompt(
      "Start.",
      [createCallWithOutput(generateLines("privateWordHere", 2000))],
      createStep("beta"),
      createStep("omega"),
    );
    await pi.compact({ trim: ["3"] });
    await pi.compact({ trim: ["5"] });
    expect(pi.getStoredRecords("masked")).toMatchObject([{ ids: [pi.getMessage(3).id] }]);
    expect(pi.getTurnRequests().at(-1).text).not.toContain("beta line");
    await pi.runCommand("/pleat pin 5");
    expect((await pi.sendNextPrompt()).text).toContain("beta line");
  });
});

test("A2: boundary and context handlers are registered only while edits are pending, and no edit is written twice", async () => {
  const pi = await openTwoTurnSession();
  const subscribed = [];
  const recordSubscription = () => (
    subscribed.push(
      ["turn_end", "context", "agent_before_settle"].some((name) => pi.session.extensionRunner.hasHandlers(name)),
    ),
    createStep("x", 50)
  );
  await pi.prompt("Go on.", recordSubscription, createCompactCall(REQUEST), recordSubscription);
  expect(subscribed).toEqual([false, false]);
  const initialEditCount = getContextEdits(pi).length;
  await pi.prompt("More.", createStep("y"));
  expect((await pi.compact({ trim: ["13"] })).isError).toBe(false);
  const newTargetIds = getContextEdits(pi)
    .slice(initialEditCount)
    .map(({ targetId }) => targetId);
  expect(
    getContextEdits(pi)
      .slice(0, initialEditCount)
      .filter(({ targetId }) => newTargetIds.includes(targetId)),
  ).toEqual([]);
});

describe("internal error handling", () => {
  test("notifies once, applies no edit and completes the turn when a write fails", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 9000, autoFold: "always" } });
    const { sessionManager } = pi.session;
    sessionManager.appendCustomEntry = () => {
      throw new Error("disk full");
    };
    await pi.prompt("Start.", ...createSteps("a", 7), "Finished.");
    expect(pi.notices.splice(0)).toEqual([expect.stringMatching(/An error in pi-pleat.*disk full/)]);
    expect(pi.session.getLastAssistantText()).toBe("Finished.");
    expect(getContextEdits(pi)).toEqual([]);
  });

  test.each([
    ["from a newer version", (data) => ({ ...data, v: 99 })],
    ["damaged", (data) => ({ ...data, edits: "gone" })],
    ["empty", () => undefined],
  ])(
    "skips a stored entry that is %s with a notice, and keeps its original messages readable",
    async (_condition, corruptData) => {
      const first = await openTwoTurnSession();
      await first.compact(REQUEST);
      const entries = readSessionEntries(first)
        .slice(1)
        .map((entry) => (entry.customType === "pleat" ? { ...entry, data: corruptData(entry.data) } : entry));
      const pi = await openSession({ entries });
      await pi.prompt("More.", createStep("later"), createStep("last"));
      expect(pi.notices).toEqual([expect.stringContaining("could not be read")]);
      await pi.compact({ fold: ["1-22"] });
      expect(getCompactionFlags(await pi.sendNextPrompt())).toEqual([true, true, true, true]);
      expect((await pi.recall({ ids: ["5"] })).text).toContain(generateLines("beta", 2000));
    },
  );
});
