import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { generateSession } from "../../bench/generate.ts";
import { writeSessionFile } from "../../bench/session-file.ts";
import { ScriptedPi } from "../../src/replay/pi.ts";
import { PRICED } from "../../src/replay/provider.ts";
import { createTemporaryDirectory } from "../support/temporary-directory.ts";

/** Starts Pi, and then redirects temporary files to `pi.temporaryDirectory`. */
async function startPi(options = {}) {
  const pi = await ScriptedPi.start({ models: [PRICED, { id: "free" }], ...options });
  const temporaryDirectory = createTemporaryDirectory();
  vi.stubEnv("TMPDIR", temporaryDirectory);
  onTestFinished(() => (vi.unstubAllEnvs(), pi.close()));
  const runReplay = (text = "") => pi.prompt(`/pleat replay ${text}`).then(() => pi.notices.at(-1));
  return Object.assign(pi, { temporaryDirectory, runReplay });
}

function generateRecording(messageCount, model = "model") {
  const entries = generateSession(messageCount);
  for (const { message } of entries)
    if (message.role === "assistant") Object.assign(message, { provider: "scripted", model });
  return entries;
}

const parseCompactionCount = (report) => Number(/^Your settings +\$\S+ +\S+ +(\d+)$/m.exec(report)[1]);

test("the default input is this project's sessions, and the replay runs no recorded call and leaves no file", async () => {
  const pi = await startPi();
  const directory = pi.session.sessionManager.getSessionDir();
  const markerPath = join(pi.cwd, "marker");
  const entries = generateRecording(200);
  entries[0].message.content[0].text = `/pleat export ${markerPath}`;
  entries[3].message.content.at(-1).arguments.command = `touch ${markerPath}`;
  const path = writeSessionFile(directory, "ours", pi.cwd, entries);
  // Pi's own reader would repair this torn line.
  writeFileSync(path, '{"type":"mess', { flag: "a" });
  const content = readFileSync(path, "utf8");
  writeSessionFile(directory, "theirs", join(pi.home, "other"), generateRecording(20));

  const report = await pi.runReplay();
  expect(report).toMatch(
    /^Replayed 1 session,[^]*Plain Pi +\$[^]*less\.[^]*█[^]*Prices: scripted\/model\.\nThe model is/,
  );
  expect(parseCompactionCount(report)).toBeGreaterThan(0);
  expect(Math.max(...report.split("\n").map(({ length }) => length))).toBeLessThanOrEqual(78);
  expect(pi.widgets.join("\n")).toContain("replaying session 1 of 1, 100%");
  expect(readFileSync(path, "utf8")).toBe(content);
  expect(existsSync(markerPath)).toBe(false);
  expect(readdirSync(pi.temporaryDirectory)).toEqual([]);
});

test.each([
  ["the global settings", { pleat: { nudgeTokens: "90%", idleMinutes: 0 } }],
  ["the project's settings", { project: { trusted: true, settings: { pleat: { enabled: false } } } }],
  ["flags", { flags: { "pleat-enabled": "false" } }],
  ["variables", { variables: { PLEAT_ENABLED: "off" } }],
])("a replay follows %s", async (_source, { variables = {}, ...options }) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const pi = await startPi(options);
  const report = await pi.runReplay(writeSessionFile(pi.cwd, "one", pi.cwd, generateRecording(200)));
  expect(parseCompactionCount(report)).toBe(0);
  expect(report).toContain("more: it compacted nothing");
});

test("modelOverrides apply to the recording's model, not to the session's", async () => {
  const pi = await startPi({
    models: [PRICED, { ...PRICED, id: "other" }],
    pleat: { modelOverrides: { "scripted/mod*": { enabled: false } } },
  });
  const replayModel = (model) => pi.runReplay(writeSessionFile(pi.cwd, model, pi.cwd, generateRecording(200, model)));
  expect(await replayModel("model")).toContain("Your settings turn pi-pleat off for scripted/model.");
  const report = await replayModel("other");
  expect(parseCompactionCount(report)).toBeGreaterThan(0);
  expect(report).not.toContain("turn pi-pleat off");
});

test("a directory is replayed whole, with stated default prices, and names from a file stay text", async () => {
  const pi = await startPi();
  const directory = join(pi.cwd, "old sessions");
  const path = writeSessionFile(directory, "free", "/", generateRecording(10, "free"));
  writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
  writeSessionFile(join(directory, "nested"), "unknown", "/", generateRecording(10, "a\x1b[2J\nPlain Pi $0"));
  writeSessionFile(directory, "empty", "/", []);
  const report = await pi.runReplay('@"old sessions"');
  expect(report).toContain("Replayed 3 sessions");
  expect(report).toContain("Prices: Claude Opus 5.5, because Pi has none for scripted/free.");
  expect(report).toContain("Prices: Claude Opus 5.5, because Pi does not know scripted/a Plain Pi $0.");
  expect(report).toContain("Left out empty.jsonl: it has no replies.");
});

test.each(["my files", "'./my files/'", "@my files", "my\\ files", "~/project/my files"])(
  "the path %s names the directory",
  async (text) => {
    const pi = await startPi();
    vi.stubEnv("HOME", pi.home);
    mkdirSync(join(pi.cwd, "my files"));
    expect(await pi.runReplay(text)).toBe(
      `There is no session file (.jsonl or .jsonl.gz) in ${join(pi.cwd, "my files")}.`,
    );
  },
);

test("a replay that cannot run says why", async () => {
  const pi = await startPi();
  writeFileSync(join(pi.cwd, "notes.txt"), "null\ntext");
  expect(await pi.runReplay("missing.jsonl")).toBe(`There is no file or directory ${join(pi.cwd, "missing.jsonl")}.`);
  expect(await pi.runReplay("notes.txt")).toBe(
    "No session could be replayed.\nLeft out notes.txt: it is not a Pi session.",
  );
  expect(await pi.runReplay()).toContain("This project has no saved session yet.");
  vi.stubEnv("PI_PACKAGE_DIR", pi.home);
  expect(await pi.runReplay()).toContain(`${pi.home} has no dist/index.js`);
});

test("Escape cancels a replay, and its temporary directory is removed", async () => {
  const pi = await startPi();
  const ui = pi.session.extensionRunner.getUIContext();
  let sendInput;
  ui.onTerminalInput = (listener) => ((sendInput = listener), () => {});
  const report = pi.runReplay(writeSessionFile(pi.cwd, "long", pi.cwd, generateRecording(3000)));
  await vi.waitFor(() => expect(pi.widgets.at(-1)).toContain("replaying session"), 60_000);
  expect(readdirSync(pi.temporaryDirectory)).toHaveLength(1);
  sendInput("\x1b");
  expect(await report).toBe("The replay was cancelled.");
  expect(readdirSync(pi.temporaryDirectory)).toEqual([]);
  expect(pi.widgets.at(-1)).toBe("");
});
