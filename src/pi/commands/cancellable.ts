// Runs a long command with a progress line, until it ends or the user presses Escape.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";

const WIDGET_KEY = "pleat-task";

export interface TaskControl {
  signal: AbortSignal;
  showProgress: (text: string) => void;
}

/** Returns undefined if the user cancelled `task`. */
export async function runCancellable<Result>(
  ctx: ExtensionContext,
  task: (control: TaskControl) => Promise<Result>,
): Promise<Result | undefined> {
  const controller = new AbortController();
  const { signal } = controller;
  const stopListening = ctx.ui.onTerminalInput((data) => {
    if (!matchesKey(data, "escape")) return undefined;
    controller.abort();
    return { consume: true };
  });
  const hint = ctx.mode === "tui" ? " (Escape cancels)" : "";
  try {
    return await task({ signal, showProgress: (text) => ctx.ui.setWidget(WIDGET_KEY, [`pi-pleat: ${text}${hint}`]) });
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    stopListening?.();
    ctx.ui.setWidget(WIDGET_KEY, undefined);
  }
}
