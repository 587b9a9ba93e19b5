import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSteps, openSession } from "../support/example.ts";

test("an unsaved session writes neither checkpoint steps nor a debug log", async () => {
  const pi = await openSession({
    entries: [],
    settings: { compaction: { keepRecentTokens: 500 } },
    pleat: { debug: true, digest: { chunkTokens: 4000 } },
  });
  await pi.prompt("Start.", ...createSteps("a", 8));
  await pi.session.compact("focus");
  expect(pi.getAuxiliaryRequests().length).toBeGreaterThan(1);
  expect(existsSync(join(pi.agentDir, "pleat"))).toBe(false);
});
