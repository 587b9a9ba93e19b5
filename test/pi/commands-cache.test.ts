import { expect, test } from "vitest";
import { createPromptCache } from "../../src/replay/cache.ts";
import { PRICED } from "../../src/replay/provider.ts";
import { createSteps, openTimedSession } from "../support/example.ts";

test.each([
  ["none", () => {}],
  ["caused by pi-pleat (a compaction)", (pi) => pi.runCommand("/pleat trim 3")],
  ["caused by the cache's expiry", (pi) => pi.waitMinutes(6)],
  ["caused by the cache's expiry", async (pi) => (await pi.waitMinutes(6), pi.runCommand("/pleat trim 3"))],
  [
    "caused by a model switch",
    (pi, clearCache) => (clearCache(), pi.session.setModel(pi.session.modelRuntime.getModel("scripted", "second"))),
  ],
  ["caused by something else", (_pi, clearCache) => clearCache()],
])("/pleat status gives the cache hit rate, and the last rewrite as: %s", async (expected, act) => {
  let countTokens;
  const clearCache = () => (countTokens = createPromptCache({ seconds: 300, keepsPrefix: true }));
  clearCache();
  const pi = await openTimedSession({
    models: ["first", "second"].map((id) => ({ ...PRICED, id })),
    count: (request) => countTokens(request),
    settings: { cacheWarming: "off" },
    pleat: { nudgeTokens: "500k" },
  });
  await pi.runTurn("Start.", createSteps("a", 4));
  await act(pi, clearCache);
  await pi.sendNextPrompt();
  await pi.sendNextPrompt();
  const status = await pi.runCommand("/pleat status");
  const { input, cacheRead, cacheWrite } = pi.session.getSessionStats().tokens;
  expect(status).toContain(`Cache hit rate: ${Math.round((100 * cacheRead) / (input + cacheRead + cacheWrite))}% `);
  expect(/^Last cache rewrite: .*/m.exec(status)[0]).toContain(expected);
});
