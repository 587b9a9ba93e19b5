import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENTS, createCompactCall, findNudge } from "../../src/replay/agents.ts";
import { createPromptCache } from "../../src/replay/cache.ts";
import { createCall, createFailure, PRICED, waitForAbort } from "../../src/replay/provider.ts";
import { createSteps, openTimedSession, waitUntil } from "../support/example.ts";

const respondWithReadyCall = (request) => AGENTS.ready(findNudge(request));

/** Opens a session on a priced model and completes one turn with five outputs of `tokens` tokens each. */
async function openIdleSession({ pleat = {}, tokens = 8000, ...options } = {}) {
  const pi = await openTimedSession({
    models: [PRICED],
    pleat,
    count: createPromptCache({ seconds: 300, keepsPrefix: false }),
    ...options,
  });
  await pi.prompt("Start.", ...createSteps("a", 5, tokens), "Finished.");
  pi.requests.length = 0;
  return pi;
}

test("the idle turn runs once before the cache expires, sends one request and leaves no message in the context", async () => {
  const pi = await openIdleSession();
  pi.replies.push(respondWithReadyCall);
  await pi.waitMinutes(4);
  expect(pi.requests).toEqual([]);
  expect(await pi.runCommand("/pleat status")).toMatch(/Idle turn: in \d+ s/);
  await pi.waitMinutes(120);
  expect(pi.requests).toHaveLength(1);
  expect(pi.branch.findLast(({ message }) => message?.role === "assistant").message.usage.cacheRead).toBeGreaterThan(
    40_000,
  );
  expect(pi.results.at(-1).text).toContain("Asked for by the idle timer");
  expect((await pi.sendNextPrompt()).text).toMatch(/Finished\.\nGo on\.$/);
});

test("A8: cache warming stops after a fold replaces the context", async () => {
  const pi = await openIdleSession({ pleat: { idleMinutes: 0 }, tokens: 25_000 });
  await pi.waitMinutes(10);
  expect(pi.requests.map(({ kind }) => kind)).toEqual(["warm", "warm"]);
  await pi.runCommand("/pleat fold");
  await pi.waitMinutes(10);
  expect(pi.requests).toHaveLength(2);
});

test("A8: the idle turn precedes Pi's first cache warming request", async () => {
  const pi = await openIdleSession({ tokens: 25_000 });
  pi.replies.push(respondWithReadyCall);
  await pi.waitMinutes(30);
  expect(pi.requests.map(({ kind }) => kind)).toEqual(["turn"]);
});

test.each([
  ["a small context", { tokens: 2000 }],
  ["a free model", { models: [{}] }],
  ["idleMinutes 0", { pleat: { idleMinutes: 0 } }],
  ["print mode (A13)", { mode: "print" }],
  ["JSON mode (A13)", { mode: "json" }],
])("the idle turn does not run with %s", async (_condition, options) => {
  const pi = await openIdleSession(options);
  await pi.waitMinutes(60);
  expect(pi.getTurnRequests()).toEqual([]);
});

test("the idle turn does not run after an abort, including after a resume", async () => {
  const pi = await openIdleSession({ pleat: { idleMinutes: 2 } });
  const pendingPrompt = pi.prompt("More.", waitForAbort);
  await waitUntil(() => pi.requests.length);
  await pi.session.abort();
  await pendingPrompt;
  await pi.waitMinutes(1);
  await pi.reopen();
  await pi.waitMinutes(60);
  expect(pi.getNudges()).toEqual([]);
});

test("A13: the idle timer uses idleMinutes and restarts on a reload or a resume", async () => {
  const pi = await openIdleSession({ pleat: { idleMinutes: "10 min" } });
  await pi.waitMinutes(8);
  await pi.session.reload();
  await pi.waitMinutes(8);
  await pi.reopen();
  await pi.waitMinutes(9);
  expect(pi.getTurnRequests()).toEqual([]);
  await pi.waitMinutes(2);
  expect(pi.getTurnRequests()).toHaveLength(1);
});

test("A13: a new session cancels the previous session's idle timer", async () => {
  const pi = await openIdleSession();
  await pi.runtime.newSession();
  await pi.waitMinutes(60);
  expect(pi.getTurnRequests()).toEqual([]);
});

test.each([
  ["replies with text", () => "Here is my summary for you."],
  ["calls another tool (C9)", () => [createCall("write", { path: "idle.txt", content: "x" })]],
  ["calls a tool that does not exist", () => [createCall("no_such_tool")]],
  ["sends an invalid call", () => createCompactCall({ trim: ["soon"] })],
  ["requests the index", () => [createCall("compact_in_place", { action: "index" })]],
])("the idle turn ends after one request and folds automatically if the model %s", async (_condition, reply) => {
  const pi = await openIdleSession();
  pi.replies.push(reply);
  await pi.waitMinutes(60);
  expect(pi.getTurnRequests()).toHaveLength(1);
  expect(existsSync(join(pi.cwd, "idle.txt"))).toBe(false);
  expect(JSON.stringify(pi.branch)).not.toContain("my summary");
  expect((await pi.sendNextPrompt()).text).not.toMatch(/a0 line|while the user is away|idle\.txt/);
});

test("the idle turn keeps its request and tool limits when another extension adds a message to every run", async () => {
  const addMessage = (api) =>
    void api.on("before_agent_start", () => ({ message: { customType: "other", content: "A hint.", display: false } }));
  const pi = await openIdleSession({ before: [addMessage] });
  pi.replies.push([createCall("write", { path: "idle.txt", content: "x" })]);
  await pi.waitMinutes(60);
  expect([
    pi.getTurnRequests().length,
    !!findNudge(pi.getTurnRequests()[0]),
    existsSync(join(pi.cwd, "idle.txt")),
  ]).toEqual([1, true, false]);
});

test("the idle turn is not retried after a provider error", async () => {
  const pi = await openIdleSession({ settings: { retry: { enabled: true, baseDelayMs: 1 } } });
  pi.replies.push(createFailure("529 overloaded"));
  await pi.waitMinutes(60);
  expect(pi.getTurnRequests()).toHaveLength(1);
  expect((await pi.sendNextPrompt()).text).not.toContain("while the user is away");
});

test("the idle turn does not fold when the model skips", async () => {
  const pi = await openIdleSession();
  pi.replies.push(AGENTS.skip);
  await pi.waitMinutes(60);
  expect((await pi.sendNextPrompt()).text).toContain("a0 line");
});

test.each([
  ["a prompt", (session) => session.prompt("I am back.")],
  ["a prompt typed in the terminal", (session) => session.prompt("I am back.", { streamingBehavior: "steer" })],
  ["a steered message", (session) => session.steer("I am back.")],
  ["a follow-up", (session) => session.followUp("I am back.")],
])("A16: the idle turn is aborted and removed from the context on %s", async (_condition, send) => {
  const pi = await openIdleSession();
  pi.replies.push(waitForAbort);
  await pi.clock.advanceTime(5 * 60_000, () => waitUntil(() => pi.getTurnRequests().length));
  await send(pi.session);
  await waitUntil(() => pi.getTurnRequests().at(-1).text.includes("I am back."));
  await pi.settle();
  expect(pi.getTurnRequests().at(-1).text).not.toContain("while the user is away");
  expect([pi.session.getLastAssistantText(), pi.getStoredRecords("compaction")]).toEqual(["Done.", []]);
});
