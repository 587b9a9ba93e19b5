import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";

export const OWNER_ONLY_MODE = 0o600;

/** False under `--no-session`. Such a session must leave no file, unless a command of the user writes it. */
export const isSessionSaved = (ctx: ExtensionContext): boolean => !!ctx.sessionManager.getSessionFile();

/** Creates an owner-only directory under Pi's agent directory, never in the project, and returns its path. */
export function ensureDataDirectory(...segments: string[]): string {
  const directory = join(getAgentDir(), "pleat", ...segments);
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  return directory;
}
