import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Creates a directory that is removed when the test ends. */
export function createTemporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "pi-pleat-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

export const runGit = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

/** Commits all files in `directory`, initializing a repository if necessary. */
export function commitAll(directory, message) {
  runGit(directory, "init", "--initial-branch", "main");
  const config = {
    "user.name": "Test",
    "user.email": "test@example.test",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
  };
  for (const setting of Object.entries(config)) runGit(directory, "config", ...setting);
  runGit(directory, "add", "--all");
  runGit(directory, "commit", "--allow-empty", "--message", message);
}
