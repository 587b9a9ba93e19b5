// Lists and reads the session files of a project. `SessionManager.open` can write to a file, so it is never used.
import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join, relative, resolve } from "node:path";
import {
  type ExtensionAPI,
  type ExtensionContext,
  type FileEntry,
  getAgentDir,
  migrateSessionEntries,
  parseSessionEntries,
  type SessionEntry,
  type SessionHeader,
} from "@earendil-works/pi-coding-agent";
import { SESSION_KEY_CHARS } from "../../search/archive/ids.ts";
import type { YieldIfBusy } from "../../search/engine/corpus.ts";
import { normalizeSlashes, resolveFile } from "../../session/calls/paths.ts";

export interface SessionFile {
  path: string;
  sessionKey: string;
  size: number;
  modifiedTime: number;
}

export interface SessionContent {
  header: SessionHeader;
  entries: SessionEntry[];
}

/** A file is parsed whole, which takes several times its size in memory. */
const MAX_FILE_BYTES = 256 * 2 ** 20;
const CHUNK_BYTES = 512 * 1024;

/** `pathOrId` is a session's file, or the ID of an unsaved session. The key does not depend on the directory. */
export const getSessionKey = (pathOrId: string): string =>
  `s${hash("sha256", basename(normalizeSlashes(pathOrId))).slice(0, SESSION_KEY_CHARS)}`;

/** An unsaved session has no directory, so this then finds the one that Pi would use. */
export function getSessionDirectory(pi: ExtensionAPI, { sessionManager, cwd }: ExtensionContext): string {
  const directory =
    sessionManager.getSessionDir() || process.env.PI_CODING_AGENT_SESSION_DIR || pi.getSettings().sessionDir;
  if (directory) return resolve(resolveFile(directory, { cwd, homeDirectory: homedir() }).resolvedPath);
  return join(
    getAgentDir(),
    "sessions",
    `--${resolve(cwd)
      .replace(/^[/\\]/, "")
      .replace(/[/\\:]/g, "-")}--`,
  );
}

/** Returns the files of `directory`, newest first. They may belong to any project. */
export async function listSessionFiles(directory: string): Promise<SessionFile[]> {
  const names = await readdir(directory).catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? [] : Promise.reject(error),
  );
  const files = await Promise.all(
    names
      .filter((name) => name.endsWith(".jsonl"))
      .map(async (name) => {
        const path = join(directory, name);
        // The file may have been deleted since the listing. An empty one is just being created.
        const stats = await stat(path).catch(() => undefined);
        return stats?.isFile() && stats.size
          ? [{ path, sessionKey: getSessionKey(name), size: stats.size, modifiedTime: stats.mtimeMs }]
          : [];
      }),
  );
  return files.flat().sort((a, b) => b.modifiedTime - a.modifiedTime || b.path.localeCompare(a.path));
}

const isEntry = (value: unknown): boolean => typeof (value as FileEntry | null)?.type === "string";

/** Returns undefined if the session is of another directory than `cwd`. Throws if the file is damaged. */
export async function readSessionFile(
  { path, size }: SessionFile,
  cwd: string,
  yieldIfBusy: YieldIfBusy,
): Promise<SessionContent | undefined> {
  const entries: FileEntry[] = [];
  const addLines = (text: string): boolean => {
    for (const entry of parseSessionEntries(text)) if (isEntry(entry)) entries.push(entry);
    const [header] = entries;
    if (header?.type !== "session") throw new Error("it has no session header");
    if (typeof header.cwd !== "string" || !header.cwd || relative(header.cwd, cwd)) return false;
    if (size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 2 ** 20} MB`);
    return true;
  };
  let partialLine = "";
  for await (const chunk of createReadStream(path, {
    encoding: "utf8",
    highWaterMark: CHUNK_BYTES,
  }) as AsyncIterable<string>) {
    const end = chunk.lastIndexOf("\n");
    if (end >= 0 && !addLines(partialLine + chunk.slice(0, end))) return undefined;
    partialLine = end < 0 ? partialLine + chunk : chunk.slice(end + 1);
    if (!entries.length && partialLine.length >= CHUNK_BYTES) throw new Error("it has no session header");
    await yieldIfBusy();
  }
  if (!addLines(partialLine)) return undefined;
  migrateSessionEntries(entries);
  return { header: entries[0] as SessionHeader, entries: entries.slice(1) as SessionEntry[] };
}
