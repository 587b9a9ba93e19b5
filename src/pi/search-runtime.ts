// Gives the pure search code its clock and its share of the event loop.
import { setImmediate } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import type { YieldIfBusy } from "../search/engine/corpus.ts";
import type { TimedRunner } from "../search/engine/exact.ts";
import type { SearchRuntime } from "../search/search.ts";

const MAX_BUSY_MS = 20;

export function createYielder(signal?: AbortSignal): YieldIfBusy {
  let lastYieldTime = performance.now();
  return async () => {
    signal?.throwIfAborted();
    if (performance.now() - lastYieldTime < MAX_BUSY_MS) return;
    await setImmediate(undefined, { signal });
    lastYieldTime = performance.now();
  };
}

/** Only `node:vm` can interrupt a running regular expression. */
function startDeadline(durationMs: number): TimedRunner {
  const endTime = performance.now() + durationMs;
  const context = createContext();
  const script = new Script("work()");
  return (work, maxDurationMs) => {
    const timeout = Math.floor(Math.min(maxDurationMs, endTime - performance.now()));
    if (timeout < 1) return false;
    try {
      script.runInContext(Object.assign(context, { work }), { timeout });
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
      throw error;
    }
  };
}

export const createSearchRuntime = (signal?: AbortSignal): SearchRuntime => ({
  yieldIfBusy: createYielder(signal),
  startDeadline,
});
