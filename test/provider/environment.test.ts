import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { readProviderEnvironment } from "../../src/pi/provider-environment.ts";
import { PRICED } from "../../src/replay/provider.ts";
import { estimateMessageTokens } from "../../src/session/tokens.ts";
import {
  createStep,
  createSteps,
  createText,
  createThinking,
  openSession,
  openTimedSession,
} from "../support/example.ts";

afterEach(() => void vi.unstubAllEnvs());

const storeVariables = (pi, env) =>
  writeFileSync(join(pi.agentDir, "auth.json"), JSON.stringify({ scripted: { type: "api_key", key: "none", env } }));

test("a provider's variables in auth.json override the process environment", async () => {
  vi.stubEnv("PI_CACHE_RETENTION", "long").stubEnv("AWS_REGION", "").stubEnv("AWS_DEFAULT_REGION", "us-east-1");
  storeVariables(await openSession(), { PI_CACHE_RETENTION: "short", AWS_REGION: "us-gov-west-1" });
  expect(readProviderEnvironment("scripted")).toEqual({ cacheRetention: "short", awsRegion: "us-gov-west-1" });
  expect(readProviderEnvironment("other")).toEqual({ cacheRetention: "long", awsRegion: "us-east-1" });
});

test.each([
  ["short", 1],
  ["long", 0],
])("P2: Claude with %s retention has %i idle turns after 10 minutes", async (retention, expectedCount) => {
  const pi = await openTimedSession({
    models: [{ id: "claude-opus-5.6", cost: PRICED.cost }],
    pleat: { nudgeTokens: "500k" },
  });
  storeVariables(pi, { PI_CACHE_RETENTION: retention });
  await pi.prompt("Start.", ...createSteps("a", 12, 8000));
  await pi.waitMinutes(10);
  expect(pi.getNudges()).toHaveLength(expectedCount);
});

test.each([
  ["claude-sonnet-5", "off", true],
  ["claude-haiku-5-5", "high", true],
  ["claude-haiku-5-5", "off", false],
])("P4: a fold on %s with thinking %s keeps later thinking: %s", async (id, thinkingLevel, expected) => {
  const pi = await openSession({ models: [{ id, reasoning: true, compat: { supportsMidConvoEffort: true } }] });
  await pi.prompt("Start.", ...createSteps("a", 4), [createThinking("Late thought."), createText("Done.")]);
  pi.session.setThinkingLevel(thinkingLevel);
  await pi.runCommand("/pleat fold");
  expect((await pi.sendNextPrompt()).text.includes("Late thought.")).toBe(expected);
});

test("P7: a result that a later extension replaces is estimated at its new size", async () => {
  const shortenResults = (api) =>
    void api.on("message_end", ({ message }) =>
      message.role === "toolResult" ? { message: { ...message, content: [createText("Tiny")] } } : undefined,
    );
  const pi = await openSession({ models: [{ contextWindow: 32_768 }], after: [shortenResults] });
  await pi.prompt("Start.", createStep("alpha", 10_000));
  expect(estimateMessageTokens(pi.getMessage(3).message)).toBe(5);
});
