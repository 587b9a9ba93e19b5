import { spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { commitAll, createTemporaryDirectory, runGit } from "../support/temporary-directory.ts";

function createProject(testCommand = "node --version") {
  const cwd = createTemporaryDirectory();
  const scripts = { test: testCommand, release: `node ${JSON.stringify(resolve("scripts/release.ts"))}` };
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ name: "sample", version: "0.0.0", scripts }));
  for (const file of ["cliff.toml", "CHANGELOG.md"]) copyFileSync(file, join(cwd, file));
  for (const message of ["feat: fold old messages", "test: check folds"]) commitAll(cwd, message);
  const env = { ...process.env, PATH: [resolve("node_modules/.bin"), process.env.PATH].join(delimiter) };
  return {
    cwd,
    runRelease: (...args) => spawnSync("npm", ["run", "release", ...args], { cwd, env, encoding: "utf8" }),
  };
}

test("the release script derives the version and changelog from the commits, then commits and tags", () => {
  const { cwd, runRelease } = createProject();
  runRelease();
  commitAll(cwd, "fix: keep the last reply");
  expect(runRelease("--dry-run").stdout).toContain("Dry run: v0.1.1");
  expect(runGit(cwd, "tag")).toBe("v0.1.0");
  runRelease("Minor");
  expect([runGit(cwd, "describe"), runGit(cwd, "status", "--porcelain")]).toEqual(["v0.2.0", ""]);
  expect(JSON.parse(readFileSync(join(cwd, "package.json"), "utf8")).version).toBe("0.2.0");
  expect(readFileSync(join(cwd, "CHANGELOG.md"), "utf8").replace(/\d{4}-\d\d-\d\d/g, "DATE")).toBe(
    "# Changelog\n\n## [0.2.0] - DATE\n\n### Fixed\n\n- Keep the last reply\n\n## [0.1.0] - DATE\n\n### Added\n\n- Fold old messages\n",
  );
});

test("the release script rejects failing checks, an invalid version, uncommitted changes and a branch other than main", () => {
  const { cwd, runRelease } = createProject("exit 1");
  expect(runRelease().status).toBe(1);
  expect(runRelease("soon").stderr).toContain("is not patch, minor, major or x.y.z");
  writeFileSync(join(cwd, "new.txt"), "");
  expect(runRelease().stderr).toContain("Commit or stash");
  runGit(cwd, "switch", "--create", "side");
  expect([runRelease().stderr, runGit(cwd, "tag")]).toEqual([expect.stringContaining("Release from main"), ""]);
});
