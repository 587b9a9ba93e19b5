// The measurements that the timings share. Durations are in ms.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { getMessageText } from "../src/session/message.ts";

export async function measureDuration(operation: () => unknown): Promise<number> {
  const startTime = performance.now();
  await operation();
  return performance.now() - startTime;
}

export async function measureMedian(runCount: number, operation: (run: number) => unknown): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runCount; run++) times.push(await measureDuration(() => operation(run)));
  return times.sort((a, b) => a - b)[runCount >> 1]!;
}

export function measureHeapMb(): number {
  globalThis.gc?.();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

/** Measures the longest time for which the event loop is blocked. */
export class HoldMonitor {
  readonly #timer = setInterval(() => this.recordTick(), 1).unref();
  #lastTickTime = performance.now();
  #maxHoldMs = 0;

  /** Call this where a real session would wait for I/O, and the scripted one does not. */
  recordTick(): void {
    const time = performance.now();
    this.#maxHoldMs = Math.max(this.#maxHoldMs, time - this.#lastTickTime);
    this.#lastTickTime = time;
  }

  stopMonitoring(): number {
    this.recordTick();
    clearInterval(this.#timer);
    return this.#maxHoldMs;
  }
}

export const extractLongWords = (text: string): string[] => text.match(/[a-z]{6,}/gi) ?? [];

/** Returns lines of a generated session that are distinctive enough to search for, oldest first. */
export const selectQueryLines = (entries: readonly SessionEntry[]): string[] =>
  entries
    .flatMap((entry, index) =>
      index % 97 === 2 && entry.type === "message" ? getMessageText(entry.message).split("\n").slice(2, 3) : [],
    )
    .filter((text) => extractLongWords(text).length > 1)
    .map((text) => text.trim());
