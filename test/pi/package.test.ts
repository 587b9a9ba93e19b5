// Tests the published package, installed by the `pi` executable outside this checkout.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { generateSession } from "../../bench/generate.ts";
import { writeSessionFile } from "../../bench/session-file.ts";
import { formatTask, QUESTION } from "../../scripts/demo/model.ts";
import { SERVICES, writeProject } from "../../scripts/demo/project.ts";
import { PI_PROGRAM } from "../../scripts/pi-program.ts";
import { commitAll, createTemporaryDirectory } from "../support/temporary-directory.ts";

function createUserEnvironment(env = {}) {
  const home = createTemporaryDirectory();
  const cwd = join(home, "project");
  mkdirSync(cwd);
  const options = {
    cwd,
    encoding: "utf8",
    input: "",
    maxBuffer: 2 ** 28,
    env: { ...process.env, PI_CODING_AGENT_DIR: join(home, "agent"), PI_OFFLINE: "", ...env },
  };
  const runPi = (...args) => spawnSync(process.execPath, [PI_PROGRAM, ...args], options);
  return {
    cwd,
    runPi,
    runDemoModel: (...args) =>
      runPi("--offline", "--extension", resolve("scripts/demo/model.ts"), "--model", "scripted/demo", ...args),
  };
}

function publishTarball() {
  const outputDirectory = createTemporaryDirectory();
  const [{ filename }] = JSON.parse(
    execFileSync("npm", ["pack", "--json", "--pack-destination", outputDirectory], { encoding: "utf8", stdio: "pipe" }),
  );
  return { source: `npm:pi-pleat@file:${join(outputDirectory, filename)}` };
}

function publishGitRepository() {
  const repository = createTemporaryDirectory();
  for (const path of ["package.json", "package-lock.json", "extensions", "src"])
    cpSync(path, join(repository, path), { recursive: true });
  commitAll(repository, "feat: everything");
  const env = {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.${pathToFileURL(repository)}.insteadOf`,
    GIT_CONFIG_VALUE_0: "https://git.test/x/pi-pleat",
  };
  return { source: "git:git.test/x/pi-pleat", env };
}

test.each([
  ["npm pack's tarball", publishTarball],
  ["a git URL", publishGitRepository],
])("A19: the package compacts, recalls and replays when installed from %s", (_source, publish) => {
  const { source, env } = publish();
  const { cwd, runPi, runDemoModel } = createUserEnvironment(env);
  expect(runPi("install", source)).toMatchObject({ status: 0 });
  writeProject(cwd);
  const { stdout, stderr } = runDemoModel(
    "--print",
    ...SERVICES.map(formatTask),
    "/pleat status",
    "/pleat search lock 4113",
    QUESTION,
  );
  expect(stderr).toBe("");
  expect(stdout).toMatch(
    /after [1-9] compaction[^]*took migration lock 4113 and holds it[^]*Billing took migration lock 4113\.\n$/,
  );

  writeSessionFile(cwd, "my session", cwd, generateSession(200));
  const replay = runPi("--offline", "--print", "/pleat replay my session.jsonl");
  expect(replay.status).toBe(0);
  expect(replay.stdout).toMatch(/^Plain Pi +\$[\d.]+ +[\d.]+k +0\nYour settings +\$[\d.]+ +[\d.]+k +[1-9]/m);
});

test("the pi executable applies commands, flags and environment variables, and emits only JSON in JSON mode", () => {
  const { runDemoModel } = createUserEnvironment({ PLEAT_AUTO_FOLD: "Never" });
  const extensionArgs = ["--extension", resolve("."), "--pleat-nudge-tokens", "90k"];
  expect(runDemoModel(...extensionArgs, "--print", "/pleat settings").stdout).toMatch(
    /nudgeTokens = 90000 \(flag\)[^]*autoFold = never \(variable\)/,
  );
  const { stdout, stderr } = runDemoModel(...extensionArgs, "--mode", "json", "/pleat status");
  expect(stderr).toContain("pi-pleat is on.");
  for (const line of stdout.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("type");
});

test("A14: the installed typebox version equals the version that Pi provides", () => {
  const readManifest = (path) => JSON.parse(readFileSync(join(path, "package.json"), "utf8"));
  const piVersion = readManifest("node_modules/@earendil-works/pi-coding-agent").dependencies.typebox;
  expect(readManifest("node_modules/@sinclair/typebox")).toMatchObject({ name: "typebox", version: piVersion });
  expect(readManifest(".").peerDependencies["@sinclair/typebox"]).toBe("*");
});
