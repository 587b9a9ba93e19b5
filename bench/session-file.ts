import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";

export const serializeEntries = (entries: readonly object[]): string =>
  entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

/** Writes `entries` as a session of the project at `cwd`, and returns the file's path. */
export function writeSessionFile(directory: string, id: string, cwd: string, entries: readonly SessionEntry[]): string {
  const path = join(directory, `${id}.jsonl`);
  const header = { type: "session", version: 3, id, timestamp: entries[0]?.timestamp, cwd };
  mkdirSync(directory, { recursive: true });
  writeFileSync(path, serializeEntries([header, ...entries]));
  return path;
}
