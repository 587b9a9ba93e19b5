import { existsSync, mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import lockfile from "proper-lockfile";
import { expect, test } from "vitest";
import { openSession } from "../support/example.ts";

const SAVE_COMMAND = "/pleat settings autoFold never";

async function openSessionWithPaths() {
  const pi = await openSession();
  const settingsPath = join(pi.agentDir, "settings.json");
  return { pi, settingsPath, lockPath: `${settingsPath}.lock` };
}

test("saveSetting writes nothing while another writer holds the lock, and succeeds after its release", async () => {
  const { pi, settingsPath, lockPath } = await openSessionWithPaths();
  const originalText = readFileSync(settingsPath, "utf8");
  const releaseLock = lockfile.lockSync(settingsPath, { realpath: false });
  try {
    expect(await pi.runCommand(SAVE_COMMAND)).toBe(`Another Pi is writing ${settingsPath}. Try again.`);
    expect(readFileSync(settingsPath, "utf8")).toBe(originalText);
    expect(existsSync(lockPath)).toBe(true);
  } finally {
    releaseLock();
  }
  expect(await pi.runCommand(SAVE_COMMAND)).toBe("autoFold = never (global)");
  expect(existsSync(lockPath)).toBe(false);
});

test("saveSetting saves the value when the existing lock is stale", async () => {
  const { pi, settingsPath, lockPath } = await openSessionWithPaths();
  mkdirSync(lockPath);
  utimesSync(lockPath, 0, 0);
  await pi.runCommand(SAVE_COMMAND);
  expect(JSON.parse(readFileSync(settingsPath, "utf8")).pleat.autoFold).toBe("never");
  expect(existsSync(lockPath)).toBe(false);
});

test("saveSetting releases the lock when the file is not valid JSON", async () => {
  const { pi, settingsPath, lockPath } = await openSessionWithPaths();
  writeFileSync(settingsPath, "{");
  expect(await pi.runCommand(SAVE_COMMAND)).toContain("nothing was saved");
  expect(existsSync(lockPath)).toBe(false);
});
