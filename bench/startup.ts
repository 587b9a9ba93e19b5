import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PI_PROGRAM } from "../scripts/pi-program.ts";
import { generateSession } from "./generate.ts";
import { writeSessionFile } from "./session-file.ts";

const RUN_COUNT = 15;

/** Returns the median ms for `pi` to open a session and exit, without and with the extension. The runs alternate. */
export function measureStartup(messageCount: number): [number, number] {
  const directory = mkdtempSync(join(tmpdir(), "pi-pleat-"));
  // A separate directory, because Pi migrates session files that are directly in its agent directory.
  const env = { ...process.env, PI_CODING_AGENT_DIR: join(directory, "agent"), PI_OFFLINE: "1" };
  const sessionFile = writeSessionFile(directory, "session", directory, generateSession(messageCount));
  const sessionArgs = messageCount ? ["--session", sessionFile] : ["--no-session"];
  const variants = [[], ["--extension", join(import.meta.dirname, "..")]].map((args) => ({
    args,
    times: [] as number[],
  }));
  for (let run = 0; run < RUN_COUNT; run++) {
    for (const { args, times } of variants) {
      const startTime = performance.now();
      execFileSync(process.execPath, [PI_PROGRAM, "--mode", "rpc", ...sessionArgs, ...args], {
        cwd: directory,
        env,
        input: "",
        stdio: "pipe",
      });
      times.push(performance.now() - startTime);
    }
  }
  rmSync(directory, { recursive: true });
  return variants.map(({ times }) => times.sort((a, b) => a - b)[RUN_COUNT >> 1]!) as [number, number];
}
