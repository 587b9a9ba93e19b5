// Builders for integration tests: Pi sessions whose invariants are checked when the test ends.
import { Type } from "@sinclair/typebox";
import { expect, onTestFinished } from "vitest";
import { AGENTS, createCompactCall, findNudge } from "../../src/replay/agents.ts";
import { VirtualClock } from "../../src/replay/clock.ts";
import { ScriptedPi } from "../../src/replay/pi.ts";
import { createCall } from "../../src/replay/provider.ts";
import { getNumberedEntries, InvariantChecker } from "./invariants.ts";

/** Returns numbered lines that start with `tag` and total about `tokens` tokens. */
export const generateLines = (tag, tokens) =>
  Array.from(
    { length: Math.ceil((tokens * 3.4) / (tag.length + 36)) },
    (_, index) => `${tag} line ${String(index).padStart(4, "0")} of some ordinary output`,
  ).join("\n");

export const PIXEL = {
  type: "image",
  mimeType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
};

const outputs = new Map();

/** Returns a tool call whose result is `output`: a string, a result object or a function returning one. */
export function createCallWithOutput(output, name = "fetch", args = {}) {
  const call = createCall(name, args);
  outputs.set(call.id, typeof output === "string" ? { content: [{ type: "text", text: output }] } : output);
  return call;
}

/** Returns a reply with one tool call whose output has about `tokens` tokens. */
export const createStep = (tag, tokens = 2000) => [
  createCallWithOutput(generateLines(tag, tokens), "fetch", { url: tag }),
];
export const createText = (text) => ({ type: "text", text });
export const createThinking = (thinking) => ({ type: "thinking", thinking, thinkingSignature: "signed" });

const createScriptedTool = (name) => ({
  name,
  label: name,
  description: "Gives scripted output.",
  parameters: Type.Object({}),
  execute: async (id) => {
    const output = outputs.get(id);
    outputs.delete(id);
    return { details: {}, ...(typeof output === "function" ? await output() : output) };
  },
});

/** Starts Pi. `pleat` overrides the extension's settings; `keepRecentTokens` defaults to 1000. */
export async function startSession({ pleat = {}, ...options } = {}) {
  outputs.clear();
  const pi = await ScriptedPi.start({
    tools: [createScriptedTool("fetch"), createScriptedTool("todo")],
    ...options,
    pleat: pleat && { keepRecentTokens: 1000, ...pleat },
  });
  const [invariants, requests] = [new InvariantChecker(pi), []];
  pi.onRequest = (request) => {
    requests.push(request);
    invariants.checkRequest(request);
  };
  const getStoredRecords = (kind) =>
    pi.branch.flatMap(({ customType, data }) => (customType === "pleat" && data?.kind === kind ? [data] : []));
  const helpers = {
    invariants,
    requests,
    getStoredRecords,
    getTurnRequests: () => requests.filter(({ kind }) => kind === "turn"),
    getAuxiliaryRequests: () => requests.filter(({ kind }) => kind === "side"),
    getNudges: () => pi.branch.filter(({ customType }) => customType === "pleat-nudge"),
    getSummaries: () => pi.branch.filter(({ type }) => type === "compaction"),
    getMessage: (messageNumber) => getNumberedEntries(pi.branch)[messageNumber - 1],
    /** Sends a prompt and returns the last turn request. */
    sendNextPrompt: async () => (await pi.prompt("Go on."), helpers.getTurnRequests().at(-1)),
    /** Runs a turn in which the model calls `tool` with `args`, and returns the tool result. */
    callTool: async (tool, args) => (await pi.prompt("Go on.", [createCall(tool, args)]), pi.results.at(-1)),
    compact: async (args) => (await pi.prompt("Go on.", createCompactCall(args)), pi.results.at(-1)),
    /** Runs the command `text` and returns its notifications. */
    runCommand: async (text) => {
      const noticeCount = pi.notices.length;
      await pi.prompt(text);
      return pi.notices.slice(noticeCount).join("\n");
    },
    /** Runs a turn in which the model replies with `steps` and answers nudges with `AGENTS[agent]`. */
    runTurn: async (text, steps, agent = "ignore") => {
      const [queue, { respond }] = [[...steps], pi];
      pi.respond = (request) => {
        if (request.kind !== "turn") return respond(request);
        const nudge = findNudge(request);
        return (nudge && AGENTS[agent](nudge)) || (queue.shift() ?? "Done.");
      };
      await pi.prompt(text);
      pi.respond = respond;
    },
    reopen: () => pi.runtime.switchSession(pi.session.sessionFile),
    verify: async () => {
      expect(pi.errors).toEqual([]);
      expect(pi.notices.filter((notice) => notice.includes("An error in pi-pleat"))).toEqual([]);
      if (pleat !== null) await invariants.check();
    },
  };
  return Object.assign(pi, helpers);
}

export async function openSession(options) {
  const pi = await startSession(options);
  onTestFinished(() => pi.verify().finally(() => pi.close()));
  return pi;
}

/** Starts Pi with a virtual clock, which `pi.waitMinutes(minutes)` advances. */
export async function openTimedSession(options) {
  const clock = new VirtualClock();
  onTestFinished(() => clock.restore());
  const pi = await openSession(options);
  return Object.assign(pi, { clock, waitMinutes: (minutes) => clock.advanceTime(minutes * 60_000, () => pi.settle()) });
}

/** Resolves when `predicate` returns a truthy value. */
export async function waitUntil(predicate) {
  while (!predicate()) await new Promise(setImmediate);
}

export const createSteps = (tag, count, tokens) =>
  Array.from({ length: count }, (_, index) => createStep(`${tag}${index}`, tokens));

/**
 * Opens a session with two turns. Message numbers: 1 user; 2-3 alpha; 4-5 beta; 6-7 gamma; 8 reply;
 * 9 user; 10-11 delta; 12-13 omega, which starts the recent part; 14 reply.
 */
export async function openTwoTurnSession(options) {
  const pi = await openSession(options);
  await pi.prompt("First task.", createStep("alpha"), createStep("beta"), createStep("gamma"), "First is done.");
  await pi.prompt("Second task.", createStep("delta"), createStep("omega"), "Second is done.");
  return pi;
}
