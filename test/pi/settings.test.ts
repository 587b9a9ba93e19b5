import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { getFlagName, getVariableName, SETTING_KEYS, SETTINGS } from "../../src/pi/settings/table.ts";
import { createSteps, generateLines, openSession, openTwoTurnSession } from "../support/example.ts";

const getGlobalSettingsPath = (pi) => join(pi.agentDir, "settings.json");
const readSettingsFile = (path) => JSON.parse(readFileSync(path, "utf8"));
const getSettingLine = async (pi, key) => (await pi.runCommand(`/pleat settings ${key}`)).split("\n")[0];

test.each([200_000, "200k", " 200 K ", "0.2m", "200,000", "200_000", "200000", "20%"])(
  "nudgeTokens %j is parsed as 200k without a warning",
  async (value) => {
    const pi = await openSession({ pleat: { " Nudge_Tokens": value } });
    expect(await pi.runCommand("/pleat status")).toContain("at 200k tokens (fixed schedule)");
    expect(pi.notices).toHaveLength(1);
  },
);

test.each([
  [{ nudgeTokens: "soon" }, /nudgeTokens must be "auto" or a token count.*not "soon"/],
  [{ nudgeTokens: "200.000" }, /nudgeTokens must be/],
  [{ nudgeTokens: "150%" }, /nudgeTokens must be/],
  [{ nudgeTokns: 5000 }, /no setting "nudgeTokns"\. Did you mean nudgeTokens\?/],
  [{ digest: { modle: "a/b" } }, /Did you mean digest\.model\?/],
  [{ autoFold: true }, /autoFold must be one of fallback, always, never/],
])("the invalid setting %j produces a warning that names it and falls back to the default", async (pleat, warning) => {
  const pi = await openSession({ pleat });
  expect(pi.notices).toEqual([expect.stringMatching(warning)]);
  expect(await getSettingLine(pi, "nudgeTokens")).toBe("nudgeTokens = auto (default)");
});

test.each([false, { enabled: "No" }])("pleat: %j disables the extension", async (pleat) => {
  expect(await (await openSession({ pleat })).runCommand("/pleat status")).toContain("is off");
});

test.each([true, false])(
  "settings resolve in the order flag, environment variable, project (trusted: %s), global",
  async (trusted) => {
    vi.stubEnv("PLEAT_NUDGE_TOKENS", "70k").stubEnv("PLEAT_AUTO_FOLD", "never");
    onTestFinished(() => void vi.unstubAllEnvs());
    const pi = await openSession({
      pleat: { nudgeTokens: 1000, autoFold: "fallback", notify: "silent", debug: false },
      project: { trusted, settings: { pleat: { nudgeTokens: 2000, autoFold: "always", notify: "verbose" } } },
      flags: { "pleat-nudge-tokens": "80k" },
    });
    expect([
      await getSettingLine(pi, "nudgeTokens"),
      await getSettingLine(pi, "autoFold"),
      await getSettingLine(pi, "notify"),
    ]).toEqual([
      "nudgeTokens = 80000 (flag)",
      "autoFold = never (variable)",
      trusted ? "notify = verbose (project)" : "notify = silent (global)",
    ]);
    expect(await pi.runCommand("/pleat status")).toContain("at 80k");
    await pi.runCommand("/pleat settings notify normal");
    expect(readSettingsFile(join(pi.cwd, ".pi/settings.json")).pleat.notify).toBe(trusted ? "normal" : "verbose");
  },
);

describe("/pleat settings", () => {
  test("A18: applies a value immediately, preserves unrelated settings and removes values on reset", async () => {
    const pi = await openSession({ settings: { theme: "light" } });
    await pi.runCommand("/pleat settings NudgeTokens 12k");
    await pi.runCommand("/pleat settings digest.budgetTokens=5%");
    await pi.runTurn("Start.", createSteps("a", 7), "ready");
    expect(pi.getNudges()).toHaveLength(1);
    expect(readSettingsFile(getGlobalSettingsPath(pi))).toMatchObject({
      theme: "light",
      pleat: { keepRecentTokens: 1000, nudgeTokens: 12_000, digest: { budgetTokens: "5%" } },
    });
    expect(await pi.runCommand("/pleat settings reset nudgeTokens")).toBe("nudgeTokens = auto (default)");
    await pi.runCommand("/pleat settings reset");
    expect(readSettingsFile(getGlobalSettingsPath(pi))).toEqual({ theme: "light", retry: { enabled: false } });
  });

  test("leaves the settings file unchanged when it is invalid JSON or the value is invalid", async () => {
    const pi = await openSession();
    writeFileSync(getGlobalSettingsPath(pi), '{ "theme": "light", }');
    expect(await pi.runCommand("/pleat settings debug true")).toContain("nothing was saved");
    expect(await pi.runCommand("/pleat settings debug perhaps")).toContain("debug must be true or false");
    expect(readFileSync(getGlobalSettingsPath(pi), "utf8")).toBe('{ "theme": "light", }');
  });

  test("shows each value's source in the menu, saves a selection and writes nothing on Escape", async () => {
    const pi = await openSession();
    const [originalText, selectByPrefix] = [
      readFileSync(getGlobalSettingsPath(pi), "utf8"),
      (prefix) => (choices) => choices.find((choice) => choice.startsWith(prefix)),
    ];
    pi.answers.push(selectByPrefix("keepRecentTokens = 1000 (global)"), undefined, undefined);
    expect(await pi.runCommand("/pleat settings")).toContain("The recent part");
    expect(readFileSync(getGlobalSettingsPath(pi), "utf8")).toBe(originalText);
    pi.answers.push(selectByPrefix("autoFold"), "never", undefined);
    await pi.runCommand("/pleat settings");
    expect(readSettingsFile(getGlobalSettingsPath(pi)).pleat.autoFold).toBe("never");
  });
});

test.each([
  ["silent", 0],
  ["normal", 1],
  ["verbose", 3],
])("notify %s emits %i notices for an automatic fold", async (notify, expectedCount) => {
  const pi = await openSession({ pleat: { notify, nudgeTokens: 15_000 } });
  await pi.runTurn("Start.", createSteps("a", 10));
  expect([pi.notices.length, pi.getNudges()[0].display]).toEqual([expectedCount, notify !== "silent"]);
});

test("debug writes sizes and decisions to an owner-only log without conversation text", async () => {
  const pi = await openTwoTurnSession({ pleat: { debug: true } });
  await pi.compact({ collapse: [{ range: "2-8", note: generateLines("private", 50) }], reason: "private" });
  const path = join(pi.agentDir, "pleat/debug.log");
  expect(JSON.parse(readFileSync(path, "utf8"))).toMatchObject({ event: "compaction", before: expect.any(Number) });
  expect([readFileSync(path, "utf8").includes("private"), statSync(path).mode & 0o077]).toEqual([false, 0]);
});

test("docs/settings.md matches the keys, defaults and descriptions of SETTINGS", () => {
  const rows = readFileSync("docs/settings.md", "utf8")
    .match(/^\| `.*/gm)
    .map((row) =>
      row
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  expect(rows).toEqual(
    SETTING_KEYS.map((key) => [
      `\`${key}\``,
      `\`${JSON.stringify(SETTINGS[key].default)}\``,
      SETTINGS[key].description,
    ]),
  );
  expect([getFlagName("digest.budgetTokens"), getVariableName("digest.budgetTokens")]).toEqual([
    "pleat-digest-budget-tokens",
    "PLEAT_DIGEST_BUDGET_TOKENS",
  ]);
});

test("a global pleat: false stays in effect when a project sets other keys", async () => {
  const pi = await openSession({
    pleat: false,
    project: { trusted: true, settings: { pleat: { notify: "verbose" } } },
  });
  expect(await pi.runCommand("/pleat status")).toContain("is off");
});

test.each(["pi-pleat", "piPleat", "pleats", "pleat.nudgeTokens", "pleet", "pi-plaet"])(
  "settings under %j produce a warning that names the key pleat",
  async (key) => {
    const pi = await openSession({ settings: { [key]: { nudgeTokens: 5000 }, plan: {}, packages: [] } });
    expect(pi.notices).toEqual([
      expect.stringContaining(`"${key}" is ignored (settings.json). Settings go under "pleat"`),
    ]);
  },
);
