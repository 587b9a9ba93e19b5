// Caches completed checkpoint steps on disk, so that a retry requests only the remaining steps.
import { hash } from "node:crypto";
import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensureDataDirectory, OWNER_ONLY_MODE } from "../files.ts";

const MAX_CACHED_STEPS = 200;

const getCachePath = (key: unknown): string => join(ensureDataDirectory("steps"), hash("sha256", JSON.stringify(key)));

/** A cache failure only costs one more request, so it is not reported. */
function ignoreErrors<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

export const readCachedStep = (key: unknown): string | undefined =>
  ignoreErrors(() => readFileSync(getCachePath(key), "utf8")) || undefined;

export function writeCachedStep(key: unknown, text: string): void {
  ignoreErrors(() => {
    const path = getCachePath(key);
    const directory = ensureDataDirectory("steps");
    writeFileSync(`${path}.part`, text, { mode: OWNER_ONLY_MODE });
    renameSync(`${path}.part`, path);
    const files = readdirSync(directory).map((name) => ({
      file: join(directory, name),
      mtimeMs: statSync(join(directory, name)).mtimeMs,
    }));
    for (const { file } of files.sort((a, b) => b.mtimeMs - a.mtimeMs).slice(MAX_CACHED_STEPS)) rmSync(file);
  });
}
