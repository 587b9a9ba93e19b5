import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseUnits } from "../../src/replay/agents.ts";
import { createCall, createFailure } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  generateLines,
  openSession,
  openTwoTurnSession,
} from "../support/example.ts";

const recallText = async (pi, id) => (await pi.recall({ ids: [id] })).structuredContent.messages[0]?.text;
const requestIndex = async (pi, range) => (await pi.callTool("compact_in_place", { action: "index", range })).text;
const parseRanges = (text) => parseUnits(text).map(({ range }) => range);

describe("message numbers", () => {
  test("C4: a number identifies the same message after a compaction, summary, reload, resume and fork", async () => {
    const pi = await openTwoTurnSession({ settings: { compaction: { keepRecentTokens: 500 } } });
    const actions = [
      () => pi.compact({ fold: ["1-11"] }),
      () => pi.session.compact(),
      () => pi.session.reload(),
      () => pi.reopen(),
      () => pi.runtime.fork(pi.branch.at(-1).id, { position: "at" }),
    ];
    for (const action of actions) {
      await action();
      expect(await recallText(pi, "5")).toBe(generateLines("beta", 2000));
    }
  });

  test("A4: a !! command has a number but is excluded from recall, search and the index", async () => {
    const pi = await openSession();
    pi.invariants.secrets.push("hidden-value");
    await pi.prompt("Start.", createStep("alpha"), "Done.");
    await pi.session.executeBash("echo hidden-value", undefined, { excludeFromContext: true });
    await pi.prompt("Next.", createStep("beta"), createStep("omega"));
    expect(await recallText(pi, "5")).toBeUndefined();
    expect(await recallText(pi, "6")).toBe("Next.");
    expect(await requestIndex(pi, "1-9")).not.toContain("echo");
    expect((await pi.recall({ query: "hidden-value" })).structuredContent.search.total).toBe(0);
  });
});

describe("findUnits", () => {
  test("returns the segments between user messages that precede the recent part", async () => {
    expect(parseRanges(await requestIndex(await openTwoTurnSession()))).toEqual(["2-8", "10-11"]);
  });

  test("splits units at maxCollapseTokens but keeps an oversized message group whole", async () => {
    const pi = await openSession({ pleat: { maxCollapseTokens: 5000 } });
    await pi.prompt("Start.", ...createSteps("a", 3), createStep("huge", 9000), createStep("omega"));
    expect(parseRanges(await requestIndex(pi))).toEqual(["2-5", "6-7", "8-9"]);
  });

  test("excludes skills, protected tools, external messages and ! commands, which a fold then preserves", async () => {
    const pi = await openSession({ pleat: { protectedTools: ["Todo"] } });
    mkdirSync(join(pi.cwd, "deploy"));
    writeFileSync(join(pi.cwd, "deploy/SKILL.md"), generateLines("skill", 800));
    await pi.prompt(
      "Start.",
      createStep("a"),
      [createCall("read", { path: "deploy/SKILL.md" })],
      createStep("b"),
      [createCallWithOutput(generateLines("todo", 800), "todo")],
      createStep("c"),
    );
    await pi.session.sendCustomMessage({ customType: "other", content: generateLines("other", 800), display: false });
    await pi.session.executeBash("echo by-hand");
    await pi.prompt("Next.", createStep("omega"));
    expect(parseRanges(await requestIndex(pi))).toEqual(["2-3", "6-7", "10-12"]);
    await pi.compact({ fold: ["1-15"] });
    const { text } = await pi.sendNextPrompt();
    for (const kept of [
      generateLines("skill", 800),
      generateLines("todo", 800),
      generateLines("other", 800),
      "by-hand",
    ])
      expect(text).toContain(kept);
    expect(text).not.toContain("b line 0001");
  });
});

describe("context size estimation", () => {
  const createUsageOptions = (factor) => ({
    count: ({ tokens }) => ({ input: Math.round(tokens * factor), cacheRead: 0, cacheWrite: 0 }),
  });

  test.each([1, 1.7])("A7: calibrates to a provider that reports %f times the token count", async (factor) => {
    const pi = await openTwoTurnSession(createUsageOptions(factor));
    const [unit] = parseUnits(await requestIndex(pi));
    expect(unit.tokens / factor).toBeCloseTo(6050, -3);
  });

  test("A7: falls back to an estimate when the provider reports no usage", async () => {
    const pi = await openSession({ ...createUsageOptions(0), pleat: { nudgeTokens: 12_000 } });
    await pi.runTurn("Start.", createSteps("a", 7), "ready");
    expect(pi.getStoredRecords("compaction")).toHaveLength(1);
  });

  test("A7: ignores the compacting reply's stale usage and sends no second nudge", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 15_000 } });
    await pi.runTurn("Start.", createSteps("a", 9), "ready");
    expect(pi.getNudges()).toHaveLength(1);
    const [{ after }] = pi.getStoredRecords("compaction");
    const firstRequest = pi.getTurnRequests().find(({ text }) => text.includes("Your compaction is done"));
    expect(Math.abs(after - firstRequest.tokens)).toBeLessThan(500);
  });
});

describe("irregular session entries", () => {
  test("A5: assignAnchors never selects a failed reply or a failed tool call", async () => {
    const pi = await openSession();
    const failingCall = createCallWithOutput({ content: [{ type: "text", text: "Error: no" }], isError: true });
    await pi.prompt("Start.", [failingCall], createStep("alpha"), createStep("beta"), createFailure("Boom"));
    await pi.prompt("Next.", createStep("omega"));
    await pi.compact({ collapse: [{ range: "2-8", note: "The finding." }] });
    const anchor = (await pi.sendNextPrompt()).messages.find((message) =>
      JSON.stringify(message).includes("The finding."),
    );
    expect(anchor).toMatchObject({ role: "toolResult", isError: false });
  });

  test("B6: tool calls with a duplicate ID are paired with the result in their own message group", async () => {
    const pi = await openSession();
    const createCallWithSharedId = (command) => [{ ...createCall("bash", { command }), id: "call_0" }];
    await pi.prompt(
      "Start.",
      createCallWithSharedId("seq 1 900"),
      createCallWithSharedId("seq 2000 2900; exit 3"),
      createCallWithSharedId("seq 4000 4900"),
      createStep("omega"),
    );
    await pi.compact({ trim: ["2-7"] });
    const pointers = pi.getStoredRecords("compaction")[0].pointers.map(({ text }) => text);
    expect(pointers).toEqual([
      expect.stringMatching(/seq 1 900.*ok/),
      expect.stringMatching(/seq 2000.*failed/),
      expect.stringMatching(/seq 4000.*ok/),
    ]);
  });

  test("A6, A12: fold succeeds with null content, unknown roles and blocks, and unpaired calls and results", async () => {
    const createReply = (content) => ({
      role: "assistant",
      content,
      stopReason: "stop",
      api: "old",
      provider: "old",
      model: "old",
      usage: {},
    });
    const createResult = (id, text) => ({
      role: "toolResult",
      toolCallId: id,
      toolName: "fetch",
      content: text && [{ type: "text", text }],
    });
    const createFetchReply = (id) => createReply([{ ...createCall("fetch"), id }, { type: "hologram" }]);
    const messages = [
      { role: "user", content: "Start." },
      createFetchReply("a"),
      createResult("a", generateLines("alpha", 2000)),
      createFetchReply("b"),
      createResult("b", null),
      createFetchReply("unanswered"),
      { role: "user", content: "Again." },
      createResult("stray", "A stray result."),
      { role: "martian", payload: 1 },
      createFetchReply("c"),
      createResult("c", generateLines("beta", 2000)),
      createReply(null),
    ];
    const entries = messages.map((message, index) => ({
      type: "message",
      id: `e${index}`,
      parentId: index ? `e${index - 1}` : null,
      timestamp: new Date(0).toISOString(),
      message: { timestamp: index, ...message },
    }));
    const pi = await openSession({ entries });
    await pi.prompt("Next.", createStep("omega"));
    expect((await pi.compact({ fold: ["1-12"] })).isError).toBe(false);
    const { text } = await pi.sendNextPrompt();
    expect(text).toContain("A stray result.");
    expect(text).not.toMatch(/alpha line|beta line/);
  });
});
