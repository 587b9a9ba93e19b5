// Runs random action sequences on real Pi, checking the invariants after each action.
// PLEAT_TEST_RUNS sets the number of sequences.
import * as fc from "fast-check";
import { test } from "vitest";
import { VirtualClock } from "../../../src/replay/clock.ts";
import { PRICED } from "../../../src/replay/provider.ts";
import { startSession } from "../../support/example.ts";
import { ACTIONS, createDefaultResponder } from "./actions.ts";

const { PLEAT_TEST_RUNS = 60, PLEAT_TEST_SEED = 1, PLEAT_TEST_PATH } = process.env;

const MODELS = [
  { id: "claude", ...PRICED },
  { id: "mistral" },
  { id: "small", contextWindow: 32_768 },
  { id: "plain", ...PRICED },
  { id: "few-images", ...PRICED, inputLimits: { images: { maxPerRequest: 8 } } },
  { id: "limited", contextWindow: 98_304 },
];
const FREQUENT_ACTIONS = [
  "prompt",
  "longPrompt",
  "longPrompt",
  "compaction",
  "compaction",
  "command",
  "undo",
  "redo",
  "question",
  "queuedQuestion",
];

const configArbitrary = fc.record({
  firstModelIndex: fc.nat(MODELS.length - 1),
  nudgeTokens: fc.constantFrom("auto", 6000, 12_000),
  autoFold: fc.constantFrom("fallback", "fallback", "always", "never"),
  journal: fc.constantFrom("off", "off", "inline", "after"),
  digest: fc.constantFrom(true, true, false),
  // The small budgets make later compactions shorten earlier replacements and cut closing replies.
  historyTokens: fc.constantFrom("auto", 200, 800),
  protectedTools: fc.constantFrom([], ["todo"]),
});
const actionArbitrary = fc.tuple(fc.constantFrom(...Object.keys(ACTIONS), ...FREQUENT_ACTIONS), fc.noShrink(fc.nat()));

class RandomGenerator {
  state = 1;
  tagCount = 0;
  nextInt = (limit) =>
    Math.floor(((this.state = (Math.imul(this.state, 747796405) + 2891336453) >>> 0) / 2 ** 32) * limit);
  pick = (choices) => choices[this.nextInt(choices.length)];
  nextTag = () => `tagName${++this.tagCount}x`;
}

async function runSequence({ firstModelIndex, ...pleat }, sequence) {
  const [clock, random, shared] = [new VirtualClock(), new RandomGenerator(), {}];
  const externalExtension = (api) => {
    shared.externalApi = api;
    api.on(
      "before_agent_start",
      ({ systemPromptOptions }) => void (systemPromptOptions.sections.other = pi.addendum ?? ""),
    );
  };
  const pi = await startSession({
    pleat: { ...pleat, idleMinutes: 5, idleMinTokens: 0, nudgeStepTokens: 4000 },
    settings: { compaction: { keepRecentTokens: 2500 }, images: { autoResize: false } },
    models: [...MODELS.slice(firstModelIndex), ...MODELS.slice(0, firstModelIndex)],
    before: [externalExtension],
    respond: createDefaultResponder(random),
  });
  Object.defineProperties(pi, { clock: { value: clock }, externalApi: { get: () => shared.externalApi } });
  try {
    for (const [name, seed] of [["longPrompt", firstModelIndex], ...sequence, ["prompt", 0]]) {
      random.state = seed;
      clock.now += 1000;
      await ACTIONS[name](pi, random);
      await pi.settle();
      await pi.verify();
    }
  } finally {
    await pi.close();
    clock.restore();
  }
}

test("the invariants hold after every action of a random sequence", { timeout: 0 }, async () => {
  const property = fc.property(
    configArbitrary,
    fc.array(actionArbitrary, { minLength: 1, maxLength: 24, size: "max" }),
    runSequence,
  );
  const replayOptions = PLEAT_TEST_PATH && { path: PLEAT_TEST_PATH, numRuns: 1, endOnFailure: true };
  await fc
    .assert(property, { seed: Number(PLEAT_TEST_SEED), numRuns: Number(PLEAT_TEST_RUNS), ...replayOptions })
    .catch((error) => {
      const [, path] = /path: "([\d:]+)"/.exec(error.message) ?? [];
      error.message += `\nReplay with: PLEAT_TEST_SEED=${PLEAT_TEST_SEED} PLEAT_TEST_PATH=${path} npx vitest run test/pi/random`;
      throw error;
    });
});
