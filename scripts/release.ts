// npm run release [patch|minor|major|x.y.z] [--dry-run]: checks, then commits and tags. It neither pushes nor publishes.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";

const VERSION_PATTERN = /^v?(\d+\.\d+\.\d+)$/;
const runCommand = (command: string, ...args: string[]): string =>
  execFileSync(command, args, { encoding: "utf8", stdio: "pipe" }).trim();

/** Returns the `requested` version, or if it is empty, the version derived from the commits since the last tag. */
function resolveVersion(requested: string, current: string): string {
  const [major = 0, minor = 0, patch = 0] = current.split(".").map(Number);
  const bumps = new Map([
    ["major", `${major + 1}.0.0`],
    ["minor", `${major}.${minor + 1}.0`],
    ["patch", `${major}.${minor}.${patch + 1}`],
  ]);
  const version = VERSION_PATTERN.exec(
    requested ? (bumps.get(requested) ?? requested) : runCommand("git-cliff", "--bumped-version"),
  )?.[1];
  if (!version) throw new Error(`"${requested}" is not patch, minor, major or x.y.z.`);
  if (version.localeCompare(current, "en", { numeric: true }) > 0) return version;
  throw new Error(
    requested ? `${version} does not come after ${current}.` : `Nothing for users has changed since ${current}.`,
  );
}

function createRelease(): void {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { "dry-run": { type: "boolean" } } });
  // Without "--", npm consumes the flag and exports it in this variable.
  const dryRun = values["dry-run"] || process.env.npm_config_dry_run === "true";
  if (runCommand("git", "branch", "--show-current") !== "main") throw new Error("Release from main.");
  if (runCommand("git", "status", "--porcelain")) throw new Error("Commit or stash your changes first.");
  const { version: current } = JSON.parse(readFileSync("package.json", "utf8")) as { version: string };
  const version = resolveVersion(positionals.join(" ").trim().toLowerCase(), current);
  const tag = `v${version}`;
  if (runCommand("git", "tag", "--list", tag)) throw new Error(`The tag ${tag} exists already.`);
  execFileSync("npm", ["test"], { stdio: "inherit", env: { ...process.env, npm_config_dry_run: "false" } });

  if (dryRun) {
    console.log(
      `${runCommand("git-cliff", "--unreleased", "--tag", tag, "--strip", "header")}\n\nDry run: ${tag} was not released.`,
    );
    return;
  }
  writeFileSync("CHANGELOG.md", `${runCommand("git-cliff", "--tag", tag)}\n`);
  runCommand("npm", "version", version, "--no-git-tag-version");
  runCommand(
    "git",
    "commit",
    "--all",
    "--message",
    `chore: release ${tag}`,
    "--message",
    "Pi shows users the changelog of each version that they skip or reach.",
  );
  runCommand("git", "tag", "--annotate", tag, "--message", tag);
  console.log(`Committed and tagged ${tag}. To publish: git push --follow-tags && npm publish`);
}

try {
  createRelease();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
