import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatSingleLine, stripControlCharacters } from "../util/text.ts";
import type { ConfigStore } from "./config-store.ts";
import { ensureDataDirectory, isSessionSaved, OWNER_ONLY_MODE } from "./files.ts";
import { showWarning } from "./renderers.ts";

const MAX_ERROR_CHARS = 300;

export const formatError = (error: unknown): string =>
  formatSingleLine(error instanceof Error ? error.message : String(error), MAX_ERROR_CHARS);

/** After a reload or a change of session, every use of the old context throws. */
function isStaleContext(ctx: ExtensionContext): boolean {
  try {
    return !ctx.sessionManager;
  } catch {
    return true;
  }
}

/** Sends notifications to the user and writes the debug log. */
export class Notifier {
  readonly #configStore: ConfigStore;
  readonly #canWriteFiles: boolean;
  readonly #shownWarnings = new Set<string>();

  constructor(configStore: ConfigStore, sessionContext: ExtensionContext | undefined) {
    this.#canWriteFiles = !sessionContext || isSessionSaved(sessionContext);
    this.#configStore = configStore;
  }

  /** Runs `step`. If it throws, reports the error once and returns undefined, so that Pi continues without us. */
  async runGuarded<Result>(ctx: ExtensionContext, step: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!isStaleContext(ctx)) {
        this.warnOnce(ctx, `An error in pi-pleat was skipped, and the session goes on: ${formatError(error)}`);
      }
      return undefined;
    }
  }

  notifyUser(ctx: ExtensionContext, text: string, level: "normal" | "verbose" = "normal"): void {
    const { notify } = this.#configStore.settings;
    if (notify === "verbose" || notify === level) ctx.ui.notify(stripControlCharacters(text), "info");
  }

  warnOnce(ctx: ExtensionContext, text: string): void {
    if (this.#shownWarnings.has(text)) return;
    this.#shownWarnings.add(text);
    showWarning(ctx, text);
  }

  /** `fields` must not contain conversation text. */
  writeDebugLog(fields: Record<string, unknown>): void {
    if (!this.#configStore.settings.debug || !this.#canWriteFiles) return;
    const line = `${JSON.stringify({ time: new Date().toISOString(), ...fields })}\n`;
    try {
      appendFileSync(join(ensureDataDirectory(), "debug.log"), line, { mode: OWNER_ONLY_MODE });
    } catch {
      // A log that cannot be written must not stop the work that it describes.
    }
  }
}
