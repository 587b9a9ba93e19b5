// Growth that no fold removes: pasted images and text, one huge step, and a server with a lower limit than declared.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createPromptCache } from "../../src/replay/cache.ts";
import { createFailure, PRICED } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  generateLines,
  openSession,
  PIXEL,
} from "../support/example.ts";

const AUTO_RECENT = { keepRecentTokens: "auto" };
const getImages = ({ messages }) =>
  messages.flatMap(({ content }) => (Array.isArray(content) ? content.filter(({ type }) => type === "image") : []));
const getMaxTokens = (pi) => Math.max(...pi.getTurnRequests().map(({ tokens }) => tokens));
const getLastReply = (pi) => pi.branch.findLast(({ message }) => message?.role === "assistant").message;

describe("pasted images", () => {
  const MAX_IMAGES = 30;

  async function runScreenshotTurns(pleat) {
    const pi = await openSession({
      models: [{ ...PRICED, contextWindow: 200_000, inputLimits: { images: { maxPerRequest: MAX_IMAGES } } }],
      count: createPromptCache({ seconds: 300, keepsPrefix: false }),
      pleat,
    });
    for (let turn = 1; turn <= 44; turn++) {
      await pi.session.prompt(`Screenshot ${turn}.`, { images: [PIXEL] });
      await pi.settle();
    }
    return pi;
  }

  test("old images become pointers that recall reads, at no more than plain Pi's cost", async () => {
    const pi = await runScreenshotTurns(AUTO_RECENT);
    const { text, messages } = pi.getTurnRequests().at(-1);
    expect(Math.max(...pi.getTurnRequests().map((request) => getImages(request).length))).toBeLessThan(MAX_IMAGES);
    expect(text).toContain('Screenshot 2.\n[Trimmed: 1 image. recall({ids:["3"]})]');
    const userMessages = messages.filter(({ role }) => role === "user");
    expect(getImages({ messages: [userMessages[0], userMessages.at(-1)] })).toHaveLength(2);
    expect((await pi.recall({ ids: ["3"] })).content.at(-1)).toMatchObject({ type: "image" });
    expect(pi.getNudges()).toEqual([]);
    const { cost } = pi.session.getSessionStats();
    expect(cost).toBeLessThanOrEqual((await runScreenshotTurns(null)).session.getSessionStats().cost);
  });

  test("no request exceeds the model's maxRequestBytes", async () => {
    const maxRequestBytes = 1_000_000;
    const screenshot = {
      ...PIXEL,
      data: Buffer.concat([Buffer.from(PIXEL.data, "base64")], 60_000).toString("base64"),
    };
    const pi = await openSession({
      models: [{ contextWindow: 200_000, inputLimits: { maxRequestBytes } }],
      settings: { images: { autoResize: false } },
      pleat: AUTO_RECENT,
    });
    for (let turn = 1; turn <= 30; turn++) {
      await pi.session.prompt(`Screenshot ${turn}.`, { images: [screenshot] });
      await pi.settle();
    }
    const requests = pi.getTurnRequests();
    expect(Math.max(...requests.map(({ messages }) => JSON.stringify(messages).length))).toBeLessThan(maxRequestBytes);
    for (const request of requests) expect(getImages(request).at(-1)).toEqual(screenshot);
    expect(requests.at(-1).text).toContain('Screenshot 2.\n[Trimmed: 1 image. recall({ids:["3"]})]');
    expect((await pi.recall({ ids: ["3"] })).content.at(-1)).toEqual(screenshot);
  });
});

describe("pasted text", () => {
  const formatPrompt = (turn) =>
    `Why does run ${turn} fail?\n${generateLines(`log${turn}`, 1700)}\nAnswer briefly for run ${turn}.`;

  test("old pastes keep their start, their end and a pointer, and the context stays bounded", async () => {
    const pi = await openSession({ pleat: AUTO_RECENT });
    for (let turn = 1; turn <= 130; turn++) await pi.runTurn(formatPrompt(turn), []);
    const { text } = pi.getTurnRequests().at(-1);
    expect(getMaxTokens(pi)).toBeLessThan(200_000);
    expect(text).toMatch(
      /Why does run 2 fail\?\n(log2 .*\n)+\[Cut: recall\(\{ids:\["3"\]\}\)\]\n(log2 .*\n)+Answer briefly for run 2\./,
    );
    for (const turn of [1, 130]) expect(text).toContain(formatPrompt(turn));
  });

  test("pastes within their limit stay whole through a fold, and a pinned paste stays whole beyond it", async () => {
    const pi = await openSession({ models: [{ contextWindow: 65_536 }], pleat: AUTO_RECENT });
    for (let turn = 1; turn <= 4; turn++) await pi.runTurn(formatPrompt(turn), [createStep(`s${turn}`)]);
    await pi.runCommand("/pleat fold");
    expect((await pi.sendNextPrompt()).text).toContain(formatPrompt(3));
    await pi.runCommand("/pleat pin 5");
    for (let turn = 5; turn <= 30; turn++) await pi.runTurn(formatPrompt(turn), []);
    const { text } = pi.getTurnRequests().at(-1);
    expect([text.includes(formatPrompt(2)), text.includes(formatPrompt(3))]).toEqual([true, false]);
  });
});

describe("a step that is larger than the window", () => {
  const createParallelReads = () =>
    ["a", "b", "c", "d"].map((name) => createCallWithOutput(generateLines(name, 14_700)));

  test.each([0, 8])("is cut to fit after %i earlier steps, and each pointer reads the rest", async (stepCount) => {
    const pi = await openSession({ models: [{ contextWindow: 32_768 }], pleat: AUTO_RECENT });
    await pi.runTurn("Read all four.", [
      ...createSteps("early", stepCount),
      createParallelReads(),
      createStep("next"),
      "All read.",
    ]);
    expect(getLastReply(pi).content).toEqual([{ type: "text", text: "All read." }]);
    expect(getMaxTokens(pi)).toBeLessThan(32_768);
    const { text } = pi.getTurnRequests().find((request) => request.text.includes("d line 0000"));
    const pointers = [...text.matchAll(/(\w) line (\d+) .*\n\[Cut: .* recall\(\{ids:\["(\d+)"\],offset:(\d+)\}\)\]/g)];
    expect(pointers.map(([, name]) => name)).toEqual(["a", "b", "c", "d"]);
    for (const [, name, lineNumber, id, offset] of pointers) {
      const nextLine = `${name} line ${String(Number(lineNumber) + 1).padStart(4, "0")}`;
      expect((await pi.recall({ ids: [id], offset: Number(offset) })).text).toContain(`\`\`\`\n\n${nextLine}`);
    }
  });

  test("stays whole on a window that has room for it", async () => {
    const pi = await openSession({ models: [{ contextWindow: 200_000 }], pleat: AUTO_RECENT });
    await pi.runTurn("Read all four.", [createParallelReads()]);
    expect(pi.getTurnRequests().at(-1).text).toContain(generateLines("d", 14_700));
  });
});

describe("a server whose limit is below the declared window", () => {
  const SERVER_LIMIT = 24_576;

  /** Runs a turn of `steps` against a server that refuses large requests with `formatError`. Returns the refusal count. */
  async function runLimitedTurn(pi, steps, formatError) {
    let refusalCount = 0;
    pi.respond = ({ kind, tokens }) => {
      if (tokens > SERVER_LIMIT) return (refusalCount++, createFailure(formatError(tokens)));
      return kind === "turn" ? (steps.shift() ?? "Finished.") : "A summary.";
    };
    await pi.prompt("Work through it.");
    expect(getLastReply(pi).content).toEqual([{ type: "text", text: "Finished." }]);
    return refusalCount;
  }
  const formatLlamaError = (tokens) =>
    `400 request (${tokens} tokens) exceeds the available context size (${SERVER_LIMIT} tokens)`;
  const getWarnings = (pi) => pi.notices.filter((notice) => notice.includes("its server refuses"));

  test.each([
    ["states its limit", formatLlamaError, {}],
    ["states no limit", () => "400 the request exceeds the available context size, try increasing it", {}],
    ["refuses while Pi's compaction is off", formatLlamaError, { compaction: { enabled: false } }],
  ])("the turn goes on, with one warning, when the server %s", async (_condition, formatError, settings) => {
    const pi = await openSession({ models: [{ contextWindow: 98_304 }], pleat: AUTO_RECENT, settings });
    expect(await runLimitedTurn(pi, createSteps("a", 40), formatError)).toBe(1);
    expect(getWarnings(pi)).toHaveLength(1);
  });

  test("a step that alone exceeds the limit is cut after the refusal", async () => {
    const pi = await openSession({ models: [{ contextWindow: 98_304 }], pleat: AUTO_RECENT });
    expect(await runLimitedTurn(pi, [[...createStep("a", 14_000), ...createStep("b", 14_000)]], formatLlamaError)).toBe(
      1,
    );
  });

  test("a later session knows the limit", async () => {
    const pi = await openSession({ models: [{ contextWindow: 98_304 }], pleat: AUTO_RECENT });
    await runLimitedTurn(pi, createSteps("a", 20), formatLlamaError);
    await pi.runtime.newSession();
    expect(await runLimitedTurn(pi, createSteps("b", 20), formatLlamaError)).toBe(0);
    expect(getWarnings(pi)).toHaveLength(1);
  });

  test("an unsaved session does not store the limit", async () => {
    const pi = await openSession({ models: [{ contextWindow: 98_304 }], pleat: AUTO_RECENT, entries: [] });
    await runLimitedTurn(pi, createSteps("a", 20), formatLlamaError);
    expect(existsSync(join(process.env.PI_CODING_AGENT_DIR, "pleat"))).toBe(false);
  });
});
