import { existsSync, readdirSync, statSync } from "node:fs";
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
  waitUntil,
} from "../support/example.ts";

const MODELS = [{}, { id: "tiny", contextWindow: 8000, reasoning: true, ...PRICED }];
const getStage = ({ text }) => (/Write a checkpoint/.test(text) ? "final" : /Join them/.test(text) ? "reduce" : "map");

async function openPopulatedSession(digest = {}, { stepCount = 3, ...options } = {}) {
  const respond = ({ kind }) => (kind === "side" ? "The checkpoint." : "Done.");
  const pi = await openSession({
    models: MODELS,
    settings: { compaction: { keepRecentTokens: 500 } },
    pleat: { digest },
    respond,
    ...options,
  });
  await pi.prompt("Start.", ...createSteps("a", stepCount, 1000), "Finished.");
  await pi.prompt("More.", createStep("omega"));
  return pi;
}

test("a compaction with a focus sends one checkpoint request containing the focus and digest.prompt", async () => {
  const pi = await openPopulatedSession({ prompt: "Write in Dutch." });
  expect((await pi.session.compact("the a1 results")).summary).toMatch(
    /## Checkpoint of 1-11\nWritten by a model: The checkpoint\./,
  );
  expect(pi.getAuxiliaryRequests()).toHaveLength(1);
  expect(pi.getAuxiliaryRequests()[0].text).toMatch(
    /a1 line 0001[^]*Goal, Constraints, Decisions, Progress, Failures, Next steps[^]*Write in Dutch\.[^]*the a1 results/,
  );
});

test("a checkpoint is written when user text exceeds the budget and reused until a rebuild", async () => {
  const pi = await openPopulatedSession({ budgetTokens: 1000 });
  for (let turn = 0; turn < 4; turn++) await pi.prompt(generateLines(`ask${turn}`, 400), createStep(`b${turn}`));
  const compactAgain = async () => (
    await pi.prompt("On.", ...createSteps("c", 2)),
    await pi.session.compact(),
    pi.getAuxiliaryRequests().length
  );
  expect([await compactAgain(), await compactAgain()]).toEqual([1, 1]);
  await pi.runCommand("/pleat digest rebuild");
  expect(await compactAgain()).toBe(2);
  expect(pi.getAuxiliaryRequests().at(-1).text).not.toContain("Checkpoint of messages");
});

test("writeCheckpoint runs map, reduce and final in order within a small context window, reporting usage and progress", async () => {
  const events = [];
  const respond = ({ kind }) => (kind === "side" ? generateLines("summary", 400) : "Done.");
  const listener = (api) => void api.events.on("pleat:progress", (event) => events.push(event.stage));
  const pi = await openPopulatedSession(
    { model: "Scripted/tiny", thinking: "low", mapOutputTokens: 600, overlapTokens: 50 },
    { stepCount: 30, respond, before: [listener] },
  );
  await pi.prompt(
    generateLines("huge", 12_000),
    [
      createCallWithOutput({
        content: [createText(`Error: it broke\n${generateLines("trace", 2000)}`)],
        isError: true,
      }),
    ],
    createStep("last"),
  );
  await pi.session.compact("everything");

  const auxiliaryRequests = pi.getAuxiliaryRequests();
  expect(auxiliaryRequests.map(getStage).join(" ")).toMatch(/^(map )+(reduce )+final$/);
  for (const { model, tokens, options } of auxiliaryRequests)
    expect([model.id, options.reasoning, tokens + options.maxTokens < 8000]).toEqual(["tiny", "low", true]);
  const mapPrompts = auxiliaryRequests.filter((request) => getStage(request) === "map").map(({ text }) => text);
  const chunkIndexes = Array.from({ length: 30 }, (_, index) =>
    mapPrompts.findIndex(
      (text) => text.includes(`url: a${index}\n`) && text.includes(generateLines(`a${index}`, 1000)),
    ),
  );
  expect([chunkIndexes[0], chunkIndexes]).toEqual([0, chunkIndexes.toSorted((a, b) => a - b)]);
  for (const line of generateLines("huge", 12_000).split("\n"))
    expect(mapPrompts.some((text) => text.includes(line))).toBe(true);
  expect(mapPrompts[1]).toContain("The part before ended");
  expect(mapPrompts.at(-1)).toMatch(/failed: Error: it broke\n(?![^]*trace line)/);
  expect(pi.session.getSessionStats().cost).toBeGreaterThan(0.1);
  expect([...new Set(events)]).toEqual(["map", "reduce", "final", "done"]);
  expect([pi.widgets[0], pi.widgets.at(-1)]).toEqual([expect.stringContaining("map 1 of"), ""]);
});

test.each([true, false])(
  "a retry after a restart reuses completed steps only if digest.cache is true (cache: %s)",
  async (cache) => {
    const pi = await openPopulatedSession({ model: "scripted/tiny", onFailure: "cancel", cache }, { stepCount: 14 });
    pi.respond = () => (pi.getAuxiliaryRequests().length === 3 ? createFailure("500 broke") : "A summary.");
    await expect(pi.session.compact("focus")).rejects.toThrow("cancelled");
    await pi.reopen();
    await pi.session.compact("focus");
    expect(pi.getAuxiliaryRequests()[3].text).toBe(pi.getAuxiliaryRequests()[cache ? 2 : 0].text);
    const cacheDirectory = join(pi.agentDir, "pleat/steps");
    expect(existsSync(cacheDirectory)).toBe(cache);
    if (cache) expect(statSync(join(cacheDirectory, readdirSync(cacheDirectory)[0])).mode & 0o077).toBe(0);
    expect(readdirSync(pi.cwd, { recursive: true })).toEqual([".pi"]);
  },
);

describe("checkpoint failure", () => {
  test.each([
    ["empty", " "],
    ["truncated", { content: [createText("Half a check")], stopReason: "length" }],
    ["aborted", { content: [createText("Half a check")], stopReason: "aborted" }],
    ["an error", createFailure("500 broke")],
    ["a tool call", [createText("Half a check"), createCall("read")]],
  ])("discards a reply that is %s and builds the digest without a checkpoint", async (_condition, reply) => {
    const pi = await openPopulatedSession();
    pi.respond = () => reply;
    expect((await pi.session.compact("focus")).summary).not.toMatch(/Checkpoint|Half a check/);
    expect([pi.getStoredRecords("checkpoint"), pi.notices]).toEqual([
      [],
      [expect.stringContaining("could not write a checkpoint")],
    ]);
  });

  test('falls back to the session model when digest.model is unknown and onFailure is "session-model"', async () => {
    const pi = await openPopulatedSession({ model: "nowhere/none", onFailure: "session-model" });
    expect((await pi.session.compact("focus")).summary).toContain("The checkpoint.");
    expect(pi.notices).toEqual([expect.stringContaining('"nowhere/none" is not among')]);
  });

  test("leaves no summary, notification or widget when the compaction is aborted", async () => {
    const pi = await openPopulatedSession();
    pi.respond = waitForAbort;
    const compactionPromise = pi.session.compact("focus");
    await waitUntil(() => pi.getAuxiliaryRequests().length);
    pi.session.abortCompaction();
    await expect(compactionPromise).rejects.toThrow("cancelled");
    expect([pi.getSummaries(), pi.notices, pi.widgets.at(-1)]).toEqual([[], [], ""]);
  });
});
