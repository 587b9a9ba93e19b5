import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createSteps, openSession } from "../support/example.ts";

const models = [{ id: "large" }, { id: "vendor/Small" }];
const getSettingLine = async (pi, key) => (await pi.runCommand(`/pleat settings ${key}`)).split("\n")[0];
const switchModel = (pi, id) => pi.session.setModel(pi.session.modelRuntime.getModel("scripted", id));

test("an override follows a model switch, and is shown as the source", async () => {
  const modelOverrides = { "SCRIPTED/*small": { nudgeTokens: "9k", autoFold: "always", notify: "silent" } };
  const pi = await openSession({ models, pleat: { modelOverrides } });
  await pi.runTurn("Start.", createSteps("a", 6));
  expect(pi.getStoredRecords("compaction")).toEqual([]);
  await switchModel(pi, "vendor/Small");
  await pi.sendNextPrompt();
  expect([pi.getStoredRecords("compaction").length, pi.notices]).toEqual([1, []]);
  expect(await getSettingLine(pi, "autoFold")).toBe('autoFold = always (modelOverrides "SCRIPTED/*small", global)');
  await switchModel(pi, "large");
  expect(await getSettingLine(pi, "autoFold")).toBe("autoFold = fallback (default)");
});

test("an override of enabled changes the footer before and after the first prompt", async () => {
  const pi = await openSession({ models, pleat: { modelOverrides: { "*/vendor/*": false } } });
  const footers = [pi.status];
  await switchModel(pi, "vendor/Small");
  footers.push(pi.status);
  expect((await pi.compact({ fold: ["1"] })).text).toContain("is off");
  await switchModel(pi, "large");
  expect([...footers, pi.status]).toEqual(["pleat on", "pleat off", expect.stringMatching(/^pleat \d/)]);
});

test("an override takes nested and dotted digest keys, and journal", async () => {
  const section = { digest: { budgetTokens: "2k" }, "digest.thinking": "low", journal: "after" };
  const pi = await openSession({ pleat: { modelOverrides: { "*": section } } });
  expect(await getSettingLine(pi, "digest.budgetTokens")).toContain("= 2000 (modelOverrides");
  expect(await getSettingLine(pi, "digest.thinking")).toContain("= low (modelOverrides");
  await pi.runTurn("Start.", createSteps("a", 3));
  await expect.poll(() => pi.getStoredRecords("journal").length).toBe(1);
});

test("later keys win, the project's keys come last, and variables and flags come first", async () => {
  vi.stubEnv("PLEAT_AUTO_FOLD", "never");
  onTestFinished(() => void vi.unstubAllEnvs());
  const globalOverrides = {
    "scripted/*": { nudgeTokens: "50k", journalWords: 30, autoFold: "always", idleMinTokens: 1 },
    "*": { nudgeTokens: "60k", journalWords: 40 },
  };
  const projectSection = { journalWords: 50, modelOverrides: { "scripted/*": { nudgeTokens: "70k" } } };
  const pi = await openSession({
    pleat: { modelOverrides: globalOverrides },
    project: { trusted: true, settings: { pleat: projectSection } },
    flags: { "pleat-idle-min-tokens": "2" },
  });
  expect(await pi.runCommand("/pleat status")).toContain("at 70k");
  const lines = [];
  for (const key of ["nudgeTokens", "journalWords", "autoFold", "idleMinTokens"])
    lines.push(await getSettingLine(pi, key));
  expect(lines).toEqual([
    'nudgeTokens = 70000 (modelOverrides "scripted/*", project)',
    'journalWords = 40 (modelOverrides "*", global)',
    "autoFold = never (variable)",
    "idleMinTokens = 2 (flag)",
  ]);
});

test("saving a setting preserves the overrides, and says that one of them comes first", async () => {
  const modelOverrides = { "scripted/*": { autoFold: "always", digest: { cache: false } }, "other/*": false };
  const pi = await openSession({ pleat: { modelOverrides } });
  expect(await pi.runCommand("/pleat settings autoFold never")).toContain("but the override comes first");
  expect(await pi.runCommand("/pleat settings modelOverrides {}")).toContain("in settings.json");
  expect(await pi.runCommand("/pleat settings modelOverrides")).toContain('other/* {"enabled":false}');
  expect(JSON.parse(readFileSync(join(pi.agentDir, "settings.json"), "utf8")).pleat).toEqual({
    keepRecentTokens: 1000,
    autoFold: "never",
    modelOverrides,
  });
});

test.each([
  [["ollama/*"], /modelOverrides must be an object/],
  [{ ollama: { debug: true } }, /"ollama" must be a glob on provider\/id/],
  [{ "{a,b}/*": {} }, /only \* and \? are wildcards/],
  [{ "a/*": "always" }, /"a\/\*" must hold an object of settings/],
  [
    { "a/*": { autoFlod: "always" } },
    /Did you mean autoFold\? It is ignored \(modelOverrides "a\/\*" in settings.json/,
  ],
  [{ "a/*": { autoFold: 3 } }, /autoFold must be one of/],
  [{ "a/*": { modelOverrides: {} } }, /cannot be nested/],
])("modelOverrides %j produces one warning", async (modelOverrides, warning) => {
  expect((await openSession({ pleat: { modelOverrides } })).notices).toEqual([expect.stringMatching(warning)]);
});
