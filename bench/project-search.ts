// Times a search of a generated session directory against Pi's own listing of it.
import { statSync } from "node:fs";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { ScriptedPi } from "../src/replay/pi.ts";
import { generateSession } from "./generate.ts";
import {
  extractLongWords,
  HoldMonitor,
  measureDuration,
  measureHeapMb,
  measureMedian,
  selectQueryLines,
} from "./measure.ts";
import { writeSessionFile } from "./session-file.ts";

/** About 1.25 MB. */
const MESSAGES_PER_SESSION = 775;

export async function measureProjectSearch(sessionCount: number): Promise<Record<string, number>> {
  const pi = await ScriptedPi.start();
  try {
    const directory = pi.session.sessionManager.getSessionDir();
    const queries: string[] = [];
    let byteCount = 0;
    for (let index = 0; index < sessionCount; index++) {
      const entries = generateSession(MESSAGES_PER_SESSION, index + 1);
      byteCount += statSync(writeSessionFile(directory, `generated-${index}`, pi.cwd, entries)).size;
      // `join` copies the words, so that the queries do not keep the generated text in memory.
      queries.push(...selectQueryLines(entries).map((line) => extractLongWords(line).slice(0, 3).join(" ")));
    }
    // The first search of a process also loads the code.
    await pi.recall({ query: "load" });
    const listMs = await measureMedian(3, () => SessionManager.list(pi.cwd, directory));
    const initialHeapMb = measureHeapMb();
    const monitor = new HoldMonitor();
    async function searchProject(run: number): Promise<void> {
      const query = queries[Math.floor((run * queries.length) / 10)]!;
      const { structuredContent } = await pi.recall({ query, scope: "project" });
      monitor.recordTick();
      if (!(structuredContent as { search: { total: number } }).search.total) throw new Error(`No hit for "${query}".`);
    }
    return {
      "directory size (MB)": byteCount / 1e6,
      "SessionManager.list (ms)": listMs,
      "first search (ms)": await measureDuration(() => searchProject(0)),
      "later search (ms)": await measureMedian(9, (run) => searchProject(run + 1)),
      "longest event-loop hold (ms)": monitor.stopMonitoring(),
      "memory kept (MB)": measureHeapMb() - initialHeapMb,
    };
  } finally {
    await pi.close();
  }
}
