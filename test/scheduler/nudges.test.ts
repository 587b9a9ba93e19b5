import { describe, expect, test } from "vitest";
import { createCompactCall, findNudge, parseUnits } from "../../src/replay/agents.ts";
import { createPromptCache } from "../../src/replay/cache.ts";
import { PRICED } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  generateLines,
  openSession,
  openTimedSession,
  openTwoTurnSession,
  PIXEL,
} from "../support/example.ts";

const getNudgeKilotokens = (pi) => pi.getNudges().map(({ details }) => Math.round(details.tokens / 1000));
const getMaxRequestTokens = (pi) => Math.max(...pi.getTurnRequests().map(({ tokens }) => tokens));
const AUTO_RECENT_TOKENS = { keepRecentTokens: "auto" };
const createPricedOptions = (model = {}, pleat = {}) => ({
  models: [{ ...PRICED, ...model }],
  pleat: { ...AUTO_RECENT_TOKENS, ...pleat },
  count: createPromptCache({ seconds: 300, keepsPrefix: false }),
});

describe("the fixed schedule", () => {
  test("nudges at nudgeTokens and at each nudgeStepTokens increment without an extra request", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: "20k", nudgeStepTokens: 10_000, autoFold: "never" } });
    await pi.runTurn("Start.", createSteps("a", 45, 1000));
    expect(getNudgeKilotokens(pi).map((size) => Math.floor(size / 10))).toEqual([2, 3, 4]);
    expect(pi.getTurnRequests()).toHaveLength(46);
  });

  test("C9: sends a nudge with the context size, the index, a ready call and the note requirements", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 12_000 } });
    await pi.runTurn("Start.", createSteps("a", 7), "ready");
    const [{ content }] = pi.getNudges();
    expect(content).toMatch(/^\[pi-pleat\] Routine housekeeping: call compact_in_place/);
    expect(content).toMatch(/Context is [\d.]+k tokens/);
    expect(content).toMatch(/^Ready call, saves [\d.]+k: \{"action":"compact","fold":\["1-9"\]\}$/m);
    expect(content).toMatch(
      /A fold keeps .* It removes .* For a finding .*"collapse".*"keep".*"note" for the current plan/,
    );
    expect(parseUnits(content)).toHaveLength(1);
    expect(pi.results.find(({ tool }) => tool === "compact_in_place").text).toContain("Asked for by a nudge");
    expect(pi.results.filter(({ tool }) => tool === "fetch")).toHaveLength(7);
  });

  test("defers the nudge to the next user message when the final reply crosses the threshold", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 12_000 } });
    await pi.prompt("Start.", ...createSteps("a", 3), generateLines("reply", 6000));
    expect(pi.getNudges()).toEqual([]);
    const { messages } = await pi.sendNextPrompt();
    expect(JSON.stringify(messages.slice(-2))).toMatch(/Go on\..*Routine housekeeping/);
  });

  test("A9: defers the nudge while an extension's message is queued", async () => {
    let api;
    const pi = await openSession({
      pleat: { nudgeTokens: 12_000 },
      before: [(extensionApi) => void (api = extensionApi)],
    });
    const queueMessage = () => (
      api.sendMessage({ customType: "other", content: "Queued.", display: false }),
      { content: [{ type: "text", text: generateLines("big", 6000) }] }
    );
    await pi.prompt("Start.", ...createSteps("a", 3), [createCallWithOutput(queueMessage)], createStep("after"));
    const nudgeRequestIndex = pi.getTurnRequests().findIndex(findNudge);
    expect(pi.getTurnRequests()[nudgeRequestIndex - 1].text).toMatch(/Queued\.$/);
  });

  test("repeats no nudge after a resume, and nudges again after navigating to an earlier entry", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 12_000, autoFold: "never" } });
    await pi.runTurn("Start.", createSteps("a", 4));
    const earlierLeafId = pi.branch.at(-1).id;
    await pi.runTurn("More.", createSteps("b", 3));
    await pi.reopen();
    await pi.runTurn("More.", createSteps("c", 2));
    expect(pi.getNudges()).toHaveLength(1);
    await pi.session.navigateTree(earlierLeafId);
    expect(pi.getNudges()).toHaveLength(0);
    await pi.runTurn("Again.", createSteps("d", 3));
    expect(pi.getNudges()).toHaveLength(1);
  });
});

describe("the context size threshold", () => {
  test.each([32_768, 65_536, 200_000])(
    "A15: triggers a nudge before Pi's compaction on a %i-token window when nudgeTokens exceeds it",
    async (contextWindow) => {
      const pi = await openSession({
        models: [{ contextWindow }],
        pleat: { ...AUTO_RECENT_TOKENS, nudgeTokens: "500k" },
      });
      await pi.runTurn("Start.", createSteps("a", 50, contextWindow / 25), "ready");
      expect(pi.notices.filter((notice) => notice.includes("comes too late"))).toHaveLength(1);
      expect(pi.getSummaries()).toEqual([]);
      expect(pi.getNudges().length).toBeGreaterThan(1);
      expect(pi.getNudges().length).toBeLessThan(8);
    },
  );

  test("triggers a nudge before Pi's compaction when one step exceeds Pi's threshold", async () => {
    const pi = await openSession({ models: [{ contextWindow: 100_000 }], pleat: AUTO_RECENT_TOKENS });
    await pi.runTurn("Start.", [...createSteps("a", 7, 10_000), createStep("jump", 15_000)], "ready");
    expect([pi.getStoredRecords("compaction").length, pi.getSummaries().length]).toEqual([1, 0]);
  });

  test("triggers an earlier nudge after a switch to a smaller model", async () => {
    const pi = await openSession({ models: [{}, { id: "small", contextWindow: 65_536 }], pleat: AUTO_RECENT_TOKENS });
    await pi.runTurn("Start.", createSteps("a", 10, 5000));
    await pi.session.setModel(pi.session.modelRuntime.getModel("scripted", "small"));
    await pi.runTurn("More.", [], "ready");
    expect([pi.getStoredRecords("compaction").length, pi.getSummaries().length]).toEqual([1, 0]);
  });

  test("triggers the first nudge between 150k and 200k tokens for a free model with a 1M window", async () => {
    const pi = await openSession({ pleat: AUTO_RECENT_TOKENS });
    await pi.runTurn("Start.", createSteps("a", 20, 10_000), "ready");
    expect(getNudgeKilotokens(pi)).toEqual([expect.toSatisfy((size) => size > 150 && size < 200)]);
  });

  test("B9: triggers a nudge when images approach maxRequestBytes at a low token count", async () => {
    const pi = await openSession({
      models: [{ inputLimits: { maxRequestBytes: PIXEL.data.length * 20 } }],
      pleat: AUTO_RECENT_TOKENS,
    });
    await pi.runTurn(
      "Start.",
      Array.from({ length: 30 }, () => [createCallWithOutput({ content: [PIXEL] })]),
    );
    const imageCounts = pi
      .getTurnRequests()
      .map(({ messages }) => JSON.stringify(messages).split(PIXEL.data).length - 1);
    expect(Math.max(...imageCounts)).toBeLessThan(20);
  });
});

describe("the priced schedule", () => {
  test("nudges earlier when the cacheRead price is higher", async () => {
    const getFirstNudgeKilotokens = async (cacheRead) => {
      const pi = await openSession(createPricedOptions({ cost: { ...PRICED.cost, cacheRead } }));
      await pi.runTurn("Start.", createSteps("a", 70, 1500), "ready");
      return getNudgeKilotokens(pi)[0];
    };
    expect(await getFirstNudgeKilotokens(0.8)).toBeLessThan((await getFirstNudgeKilotokens(0.2)) - 10);
  });

  test("places nudges directly after a user message when turns are short", async () => {
    const pi = await openSession(createPricedOptions());
    for (let turn = 0; turn < 30; turn++) await pi.runTurn(`Task ${turn}.`, createSteps(`t${turn}x`, 2, 1500), "ready");
    expect(pi.getNudges().length).toBeGreaterThan(2);
    const precedingRoles = pi.getNudges().map((nudge) => pi.branch[pi.branch.indexOf(nudge) - 1].message.role);
    expect(new Set(precedingRoles)).toEqual(new Set(["user"]));
  });

  test("keeps requests below the threshold of a more expensive price tier", async () => {
    const tiers = [{ ...PRICED.cost, input: 8, inputTokensAbove: 60_000 }];
    const pi = await openSession(createPricedOptions({ cost: { ...PRICED.cost, cacheRead: 0.001, tiers } }));
    await pi.runTurn("Start.", createSteps("a", 30, 3000), "ready");
    expect(getMaxRequestTokens(pi)).toBeLessThan(60_000);
  });

  test("C2: sends no nudge when few tokens are compactable", async () => {
    const pi = await openSession(createPricedOptions({}, { nudgeTokens: 10_000 }));
    for (let turn = 0; turn < 8; turn++) await pi.prompt(generateLines(`paste${turn}`, 8000), createStep("small", 300));
    expect(pi.getNudges()).toEqual([]);
    expect((await pi.callTool("compact_in_place", { action: "index" })).text).not.toContain("Routine");
  });

  test("C2: causes no failed call when the model only trims and nothing is left to trim", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 12_000, nudgeStepTokens: 1000, autoFold: "never" } });
    await pi.runTurn(
      "Start.",
      [
        ...createSteps("a", 10),
        ...Array.from({ length: 12 }, (_, index) => [
          createCallWithOutput("ok", "fetch", { body: generateLines(`b${index}`, 2000) }),
        ]),
      ],
      "trim",
    );
    expect(pi.results.filter(({ isError }) => isError)).toEqual([]);
  });
});

describe("automatic folding", () => {
  test("C1: folds after an ignored nudge and notifies both the user and the model", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 15_000 } });
    await pi.runTurn("Start.", createSteps("a", 10));
    expect(pi.getNudges()).toHaveLength(1);
    expect(pi.getStoredRecords("compaction")).toMatchObject([{ cause: "auto" }]);
    expect(pi.notices).toEqual([expect.stringContaining("folded old messages")]);
    expect(pi.getTurnRequests().at(-1).text).toContain("Old messages were folded automatically");
  });

  test("C2: folds without another nudge when the model's calls fail repeatedly", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 12_000 } });
    await pi.prompt(
      "Start.",
      ...createSteps("a", 6),
      ...Array.from({ length: 5 }, () => createCompactCall({ trim: ["999"] })),
    );
    expect([pi.getNudges().length, pi.getStoredRecords("compaction").length]).toEqual([1, 1]);
  });

  test("does not fold after a skip until the context window is under pressure", async () => {
    const pi = await openSession({ models: [{ contextWindow: 100_000 }], pleat: { nudgeTokens: 40_000 } });
    await pi.runTurn("Start.", createSteps("a", 18, 4000), "skip");
    expect([pi.getNudges().length, pi.getStoredRecords("compaction").length]).toEqual([1, 0]);
    await pi.runTurn("More.", createSteps("b", 4, 4000), "skip");
    expect([pi.getNudges().length, pi.getStoredRecords("compaction").length, pi.getSummaries().length]).toEqual([
      2, 1, 0,
    ]);
  });

  test("sends no nudge and folds on an expired cache when autoFold is always", async () => {
    const pi = await openTimedSession(createPricedOptions({}, { autoFold: "always", keepRecentTokens: 10_000 }));
    await pi.runTurn("Start.", createSteps("a", 6, 5000));
    await pi.sendNextPrompt();
    expect(pi.getStoredRecords("compaction")).toEqual([]);
    await pi.waitMinutes(10);
    expect((await pi.sendNextPrompt()).text).not.toContain("a0 line");
    expect(pi.getNudges()).toEqual([]);
  });

  test("leaves compaction to Pi when autoFold is never", async () => {
    const pi = await openSession({ models: [{ contextWindow: 65_536 }], pleat: { autoFold: "never" } });
    await pi.runTurn("Start.", createSteps("a", 14, 4000));
    expect([pi.getNudges().length, pi.getStoredRecords("compaction").length, pi.getSummaries().length]).toEqual([
      1, 0, 1,
    ]);
  });
});

describe("/compact-in-place", () => {
  test("sends one immediate request that includes the user instructions", async () => {
    const pi = await openTwoTurnSession();
    const requestCount = pi.getTurnRequests().length;
    await pi.prompt("/compact-in-place the beta findings", createCompactCall({ fold: ["1-11"] }));
    expect(pi.getTurnRequests()).toHaveLength(requestCount + 1);
    expect(pi.getTurnRequests().at(-1).text).toContain("What the user wants kept: the beta findings");
    expect(pi.results.at(-1).text).toContain("Asked for by the user's command");
    expect((await pi.sendNextPrompt()).text).not.toMatch(/alpha line|Ready call/);
  });

  test("reports that there is nothing to gain and sends no request in a short session", async () => {
    const pi = await openSession();
    await pi.prompt("Hello.");
    expect(await pi.runCommand("/compact-in-place")).toContain("nothing to gain");
    expect(pi.getTurnRequests()).toHaveLength(1);
  });

  test("B3: replaces a nudge between two replies with a stub so that roles alternate", async () => {
    const pi = await openTwoTurnSession();
    await pi.prompt("/compact-in-place", "I would rather not.");
    await pi.compact({ trim: ["2-7"] });
    expect((await pi.sendNextPrompt()).text).toMatch(
      /Second is done\.\n\[pi-pleat: housekeeping, now done\.\]\nI would rather not\./,
    );
  });
});
