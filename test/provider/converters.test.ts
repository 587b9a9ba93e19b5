import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { AGENTS, createCompactCall, findNudge } from "../../src/replay/agents.ts";
import { createCall } from "../../src/replay/provider.ts";
import { createStep, createSteps, createText, generateLines } from "../support/example.ts";
import { createQueuedDelivery, DELIVERIES, embedFact, FACT, QUESTION, RETRIEVAL_MARKER } from "../support/retrieval.ts";
import { ENDPOINTS } from "./endpoints.ts";
import { openEndpointSession } from "./session.ts";

const NOTE = "The loader caches by path.";
const NUDGE = "Ready call";
const NUDGE_OPTIONS = { pleat: { nudgeTokens: 12_000, autoFold: "never" } };
const respondWithReadyCall = (request) => AGENTS.ready(findNudge(request));

/** Message numbers: 1 user; 2-3 alpha; 4-5 beta; 6-7 gamma; 8 reply. 9 user; 10-11 delta; 12-13 omega; 14 reply. */
async function runTwoTurns(pi) {
  await pi.prompt(
    "First task.",
    createStep("alpha"),
    [createText("Now beta."), ...createStep("beta")],
    createStep("gamma"),
    "First is done.",
  );
  await pi.prompt("Second task.", createStep("delta"), createStep("omega"), "Second is done.");
}

const createCompactionScenario = (args) => async (pi) => {
  await runTwoTurns(pi);
  await pi.prompt("Go on.", createCompactCall(args));
};

const createLargeCallScenario = (range) => async (pi) => {
  const createWriteCall = (path) => [createCall("write", { path, content: generateLines(path, 3000) })];
  await pi.prompt("Start.", createWriteCall("one"), createWriteCall("two"), "Written.");
  await pi.prompt("Next.", createStep("omega"));
  await pi.prompt("Go on.", createCompactCall({ collapse: [{ range, note: NOTE }] }));
};

/** Folds a file that contains `FACT`. */
async function foldFact(pi) {
  writeFileSync(join(pi.cwd, "notes.txt"), embedFact(FACT));
  await pi.prompt("Start.", [createCall("read", { path: "notes.txt" })], createStep("alpha"));
  await pi.prompt("Next.", createStep("omega"));
  await pi.runCommand("/pleat fold");
}

const createRetrievalScenario = (deliver) => ({
  async run(pi) {
    await foldFact(pi);
    await deliver(pi, QUESTION, createStep("beta"), createStep("gamma"), createCompactCall({ fold: ["1-99"] }));
    expect(pi.getLastPayloadText()).toContain(FACT);
    expect(pi.getLastPayloadText()).not.toContain("beta line");
    await pi.prompt("Go on.", createStep("delta"), createStep("kept"), createCompactCall({ fold: ["1-99"] }));
  },
  expectedTexts: [QUESTION],
  absentTexts: [FACT, RETRIEVAL_MARKER],
});

/** Registers an extension that appends a system prompt guideline for every prompt except the first. */
function registerPromptChange(api) {
  api.on("before_agent_start", ({ prompt, systemPromptOptions }) => {
    if (prompt !== "First task.") systemPromptOptions.promptGuidelines.push("Answer in French.");
  });
}

// `expectedTexts` and `absentTexts` are checked against the last payload to confirm that the scenario took effect.
const SCENARIOS = {
  "B4: a nudge after a tool result": {
    options: NUDGE_OPTIONS,
    async run(pi) {
      await pi.runTurn("Start.", createSteps("a", 8), "collapse");
      expect(pi.payloads.some((payload) => JSON.stringify(payload).includes(NUDGE))).toBe(true);
    },
    expectedTexts: ["work done."],
    absentTexts: ["a1 line"],
  },
  "B4: a nudge that follows a user prompt": {
    options: { pleat: { nudgeTokens: 17_000, autoFold: "never" } },
    async run(pi) {
      await runTwoTurns(pi);
      expect(pi.getNudges()).toEqual([]);
      await pi.prompt(
        generateLines("pasted", 6000),
        (request) => (expect(pi.getLastPayloadText()).toContain(NUDGE), respondWithReadyCall(request)),
      );
    },
    expectedTexts: ["pasted line"],
    absentTexts: ["beta line", NUDGE],
  },
  "B1, B2: a collapse": {
    run: createCompactionScenario({ collapse: [{ range: "2-8", note: NOTE }] }),
    expectedTexts: [NOTE],
    absentTexts: ["beta line"],
  },
  "B3: a fold across turns": {
    run: createCompactionScenario({ fold: ["1-11"] }),
    expectedTexts: ["First task.", "First is done.", "Second task."],
    absentTexts: ["beta line", "delta line"],
  },
  "B1, B5: a trim": {
    run: createCompactionScenario({ trim: ["2-7"] }),
    expectedTexts: ["[Trimmed: "],
    absentTexts: ["beta line"],
  },
  "B3: a range with no small call, mid-turn": {
    run: createLargeCallScenario("2-3"),
    expectedTexts: [NOTE],
    absentTexts: ["one line"],
  },
  "B3: a range with no small call, after a result": {
    run: createLargeCallScenario("4-5"),
    expectedTexts: [NOTE],
    absentTexts: ["two line"],
  },
  "B2: a range with no small call, to the end of its turn": {
    run: createLargeCallScenario("2-6"),
    expectedTexts: [NOTE],
    absentTexts: ["one line", "two line"],
  },
  "B2: a compact_in_place call in parallel with other calls": {
    async run(pi) {
      await runTwoTurns(pi);
      await pi.prompt("Go on.", [
        ...createCompactCall({ collapse: [{ range: "2-8", note: NOTE }] }),
        ...createStep("beside"),
      ]);
    },
    expectedTexts: [NOTE, "beside line"],
    absentTexts: ["beta line"],
  },
  "B1, B4: an automatic fold": {
    options: { pleat: { nudgeTokens: 12_000, autoFold: "always" } },
    run: (pi) => pi.runTurn("Start.", createSteps("a", 8)),
    expectedTexts: ["folded automatically"],
    absentTexts: ["a1 line"],
  },
  "B3, B5: /compact-in-place": {
    async run(pi) {
      await runTwoTurns(pi);
      await pi.prompt("/compact-in-place", respondWithReadyCall);
    },
    absentTexts: ["beta line", NUDGE],
  },
  "B1: /pleat fold, then /pleat undo": {
    async run(pi) {
      await runTwoTurns(pi);
      await pi.runCommand("/pleat fold");
      await pi.prompt("Go on.", createStep("between"));
      expect(pi.getLastPayloadText()).not.toContain("beta line");
      await pi.runCommand("/pleat undo");
    },
    expectedTexts: ["beta line", "between line"],
  },
  'B4: /pleat pin "rule"': {
    async run(pi) {
      await runTwoTurns(pi);
      await pi.runCommand('/pleat pin "Never push to main."');
      await pi.prompt("Go on.", createStep("between"));
      await pi.runCommand("/pleat fold");
    },
    expectedTexts: ["Never push to main."],
    absentTexts: ["beta line"],
  },
  "B3: a prompt change, then a fold across it": {
    options: { before: [registerPromptChange] },
    run: createCompactionScenario({ fold: ["1-11"] }),
    expectedTexts: ["Answer in French."],
    absentTexts: ["beta line", "delta line"],
  },
  "B3: a tool change adjacent to a nudge that is later removed": {
    async run(pi) {
      await runTwoTurns(pi);
      pi.session.setActiveToolsByName([...pi.session.getActiveToolNames(), "grep"]);
      await pi.prompt("/compact-in-place", respondWithReadyCall);
    },
    expectedTexts: ['"name":"grep"'],
    absentTexts: ["beta line", NUDGE],
  },
  "B3: a tool change and an obsolete nudge, between two replies": {
    async run(pi) {
      await runTwoTurns(pi);
      pi.session.setActiveToolsByName([...pi.session.getActiveToolNames(), "grep"]);
      await pi.prompt("/compact-in-place", "I would rather not.");
      await pi.prompt("Go on.", createCompactCall({ trim: ["2-7"] }));
    },
    expectedTexts: ['"name":"grep"'],
    absentTexts: ["beta line", NUDGE],
  },
  "B4: a switch from another provider, with a nudge in the context": {
    options: { ...NUDGE_OPTIONS, startOnOtherProvider: true },
    async run(pi) {
      await pi.runTurn("Start.", createSteps("a", 8), "skip");
      await pi.switchToEndpoint();
      await pi.prompt("Go on.", createStep("between"));
      expect(pi.getLastPayloadText()).toContain(NUDGE);
      await pi.prompt("Go on.", createCompactCall({ fold: ["2-9"] }));
    },
    absentTexts: ["a1 line", NUDGE],
  },
  "B1, B5: a Pi compaction": {
    options: { settings: { compaction: { keepRecentTokens: 3000 } } },
    async run(pi) {
      await createCompactionScenario({ collapse: [{ range: "2-5", note: NOTE }] })(pi);
      await pi.prompt("Third task.", createStep("kept"), "Third is done.");
      await pi.session.compact();
    },
    expectedTexts: [NOTE, "kept line"],
    absentTexts: ["gamma line"],
  },
  "B1, B4: a retrieval, then two compactions": createRetrievalScenario(DELIVERIES.normal),
  // Steered during a closing reply: Pi itself breaks strict turn order with a prompt after a tool result.
  "B1, B4: a retrieval for a steered prompt, then two compactions": createRetrievalScenario(
    createQueuedDelivery("steer"),
  ),
  "B1, B4: a retrieval for a follow-up prompt, then two compactions": createRetrievalScenario(DELIVERIES["follow-up"]),
  "B4: a retrieval and a nudge that follow one prompt": {
    options: { pleat: { nudgeTokens: 14_000, autoFold: "never" } },
    async run(pi) {
      await foldFact(pi);
      await pi.prompt("Go on.", createStep("beta"), createStep("gamma"), generateLines("reply", 9000));
      await pi.prompt(QUESTION, respondWithReadyCall);
    },
    expectedTexts: [FACT],
    absentTexts: ["beta line", NUDGE],
  },
  "B3, B5: an idle turn": {
    // `nudgeTokens` is high because an earlier unanswered nudge would suppress the idle turn.
    options: { pleat: { idleMinutes: 1, idleMinTokens: 0, nudgeTokens: 100_000 } },
    async run(pi) {
      await pi.prompt("Start.", ...createSteps("a", 8));
      pi.replies.push(respondWithReadyCall);
      await pi.waitMinutes(2);
      expect(pi.getLastPayloadText()).toContain("while the user is away");
    },
    absentTexts: ["a1 line", "while the user is away"],
  },
};

describe.each(Object.keys(ENDPOINTS))("the %s endpoint accepts every payload for", (name) => {
  for (const [title, { options, run, expectedTexts = [], absentTexts = [] }] of Object.entries(SCENARIOS)) {
    test(title, async () => {
      const pi = await openEndpointSession(ENDPOINTS[name], options);
      await run(pi);
      // Replies generated after the change must also be valid in later requests.
      await pi.prompt("Last task.", [createCall("read", { path: "missing.txt" })]);
      expect(pi.violations).toEqual([]);
      const payloadText = pi.getLastPayloadText();
      expect(expectedTexts.filter((text) => !payloadText.includes(text))).toEqual([]);
      expect(absentTexts.filter((text) => payloadText.includes(text))).toEqual([]);
    });
  }
});
