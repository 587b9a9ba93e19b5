// Writes one setting to a settings file.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CONFIG_DIR_NAME, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import lockfile from "proper-lockfile";
import { normalizeName } from "../../util/text.ts";
import { findSettingKey, flattenSettings, isObject } from "./resolve.ts";
import type { SettingKey } from "./table.ts";

export type Scope = "global" | "project";

const DIGEST_PREFIX = "digest.";

/** Returns `section` with `key` set to `value`, or removed if `value` is undefined. An undefined `key` removes all. */
function updateSection(section: unknown, key: SettingKey | undefined, value: unknown): object | undefined {
  if (!key) return undefined;
  const entries = flattenSettings(section).filter(([name]) => findSettingKey(name) !== key);
  if (value !== undefined) entries.push([key, value]);
  if (!entries.length) return undefined;
  const { digestEntries = [], topLevelEntries = [] } = Object.groupBy(entries, ([name]) =>
    name.startsWith(DIGEST_PREFIX) ? "digestEntries" : "topLevelEntries",
  );
  const digest = Object.fromEntries(
    digestEntries.map(([name, digestValue]) => [name.slice(DIGEST_PREFIX.length), digestValue]),
  );
  return { ...Object.fromEntries(topLevelEntries), ...(digestEntries.length > 0 && { digest }) };
}

function readSettingsFile(path: string): Record<string, unknown> {
  try {
    // TextDecoder strips a byte order mark.
    const text = existsSync(path) ? new TextDecoder().decode(readFileSync(path)).trim() : "";
    const settings: unknown = JSON.parse(text || "{}");
    if (isObject(settings)) return settings;
    throw new Error("it is not an object");
  } catch (error) {
    throw new Error(`${path} cannot be read (${(error as Error).message}), so nothing was saved. Fix it first.`, {
      cause: error,
    });
  }
}

/** Acquires the lock that Pi uses for its own writes to `path`, and returns the function that releases it. */
function acquireLock(path: string): () => void {
  try {
    return lockfile.lockSync(path, { realpath: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
    throw new Error(`Another Pi is writing ${path}. Try again.`, { cause: error });
  }
}

/** Updates the `pleat` section of the settings file for `scope`, and preserves the file's other keys. */
export function saveSetting(ctx: ExtensionContext, scope: Scope, key: SettingKey | undefined, value: unknown): void {
  const path = join(scope === "global" ? getAgentDir() : join(ctx.cwd, CONFIG_DIR_NAME), "settings.json");
  mkdirSync(dirname(path), { recursive: true });
  const releaseLock = acquireLock(path);
  try {
    const settings = readSettingsFile(path);
    const sectionName = Object.keys(settings).find((name) => normalizeName(name) === "pleat") ?? "pleat";
    settings[sectionName] = updateSection(settings[sectionName], key, value);
    writeFileSync(path, `${JSON.stringify(settings, null, 2)}\n`);
  } finally {
    releaseLock();
  }
}
