import { expect, test } from "vitest";
import { fitsContextWindow, writeCheckpoint } from "../../../src/digest/checkpoint.ts";
import { generateOutput } from "../builder.ts";

const CONTEXT_WINDOW = 2000;
const CONFIG = {
  chunkTokens: 1000,
  overlapTokens: 50,
  outputTokens: { map: 300, reduce: 300, final: 400 },
  thinkingTokens: 100,
  extraPrompts: { map: "", reduce: "", final: "Mention risks." },
};
const LONG_TEXT = generateOutput("alpha", 3000);

async function recordSteps(segments, summary, contextWindow = CONTEXT_WINDOW) {
  const steps = [];
  const input = { config: CONFIG, contextWindow, finalTokens: 200, focus: "the parser" };
  const checkpoint = await writeCheckpoint(segments, input, (step) => {
    steps.push(step);
    return Promise.resolve(step.stage === "final" ? "Checkpoint." : summary);
  });
  return { steps, checkpoint, stages: [...new Set(steps.map(({ stage }) => stage))] };
}

test("writeCheckpoint with a short transcript sends one request with the budget, extra prompt and focus", async () => {
  const { steps, checkpoint } = await recordSteps(["One.", "Two."]);
  expect(checkpoint).toBe("Checkpoint.");
  expect(steps).toMatchObject([{ stage: "final", maxTokens: 500 }]);
  expect(steps[0].prompt).toMatch(/One\.\n\nTwo\.[^]*at most 100 words[^]*Mention risks\.[^]*the parser$/);
});

test("writeCheckpoint with an oversized segment maps every line in overlapping chunks that fit", async () => {
  const { steps, stages } = await recordSteps([LONG_TEXT], "Summary.");
  expect(stages).toEqual(["map", "final"]);
  expect(steps.every(({ prompt, maxTokens }) => fitsContextWindow(CONTEXT_WINDOW, prompt, maxTokens))).toBe(true);
  const promptLines = new Set(steps.flatMap(({ prompt }) => prompt.split("\n")));
  expect(new Set(LONG_TEXT.split("\n")).difference(promptLines)).toEqual(new Set());
  expect(steps[0].prompt).not.toContain("The part before ended");
  expect(steps[1].prompt).toContain("The part before ended");
});

test("writeCheckpoint reduces map summaries that exceed the final budget", async () => {
  expect((await recordSteps([LONG_TEXT], "x".repeat(600))).stages).toEqual(["map", "reduce", "final"]);
});

test("writeCheckpoint rejects if the summaries are not shorter than their input", async () => {
  await expect(recordSteps([LONG_TEXT], LONG_TEXT)).rejects.toThrow("no shorter");
});

test("writeCheckpoint rejects if the context window cannot hold a minimal chunk", async () => {
  await expect(recordSteps([LONG_TEXT], "Summary.", 800)).rejects.toThrow("too small");
});
