import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { generateSession } from "../../bench/generate.ts";
import { hasEvidence, normalizeEvidence } from "../../bench/probes.ts";
import { writeSessionFile } from "../../bench/session-file.ts";
import { createTemporaryDirectory } from "../support/temporary-directory.ts";

const runBenchmark = (...args) => spawnSync(process.execPath, ["bench/main.ts", ...args], { encoding: "utf8" });

test("the benchmark replays a session directory without modifying it and matches the /pleat status estimate within 20%", () => {
  const directory = createTemporaryDirectory();
  const path = writeSessionFile(directory, "one", "/", generateSession(500));
  const session = readFileSync(path, "utf8");
  writeFileSync(join(directory, "other.jsonl"), "not a session");
  const { stdout, stderr } = runBenchmark(directory);
  expect(stderr).toContain("100%");
  expect(stdout).toContain("Left out other.jsonl: it is not a Pi session.");
  const [measuredSavings, estimatedSavings] = [/costs \$([\d.]+) \S+ less/, /the saving at \$([\d.]+\d)/].map(
    (pattern) => Number(pattern.exec(stdout)[1]),
  );
  expect(Math.abs(estimatedSavings / measuredSavings - 1)).toBeLessThan(0.2);
  expect(readFileSync(path, "utf8")).toBe(session);
});

test("--probes scores the dialog and the tool data separately, and rejects a malformed file", () => {
  const directory = createTemporaryDirectory();
  const entries = generateSession(260);
  entries[0].message.content[0].text = "The staging port is 4113.";
  const lines = entries[2].message.content[0].text.split("\n");
  lines[10] = "  // The zeppelin quota resets at seventeen past midnight.";
  entries[2].message.content[0].text = lines.join("\n");
  const path = writeSessionFile(directory, "one", "/", entries);
  const probes = [
    { at: 120, kind: "state", question: "Which port?", evidence: [["staging port", "4113"]] },
    { at: 120, kind: "state", question: "Which host?", evidence: [["a phrase that was never written"]] },
    { at: 120, kind: "tool-data", question: "When does the zeppelin quota reset?", evidence: [["seventeen past"]] },
  ];
  writeFileSync(join(directory, "one.json"), JSON.stringify(probes));
  const { stdout } = runBenchmark("--probes", directory, path);
  expect(stdout).toMatch(/^Plain Pi, tool data +1 +1\.00 +1\.00 +0\.00 +0\.00/m);
  expect(stdout).toMatch(/^pi-pleat, dialog +2 +0\.50 +0\.50 +0\.50 +0\.50/m);
  expect(stdout).toMatch(/^pi-pleat, tool data +1 +0\.00 +1\.00 +1\.00 +1\.00/m);

  writeFileSync(join(directory, "one.json"), '[{ "at": 1 }]');
  expect(runBenchmark("--probes", directory, path)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("one.json must be a JSON array"),
  });
});

test("evidence counts only if all phrases of one alternative are close together in one text", () => {
  const probe = { evidence: [["absent"], ["Port", "`4113`"]] };
  const matchTexts = (...texts) => hasEvidence(texts.map(normalizeEvidence), probe);
  expect(matchTexts("4113 is the **port**")).toBe(true);
  expect(matchTexts("port", "4113")).toBe(false);
  expect(matchTexts(`port ${"x".repeat(600)} 4113`)).toBe(false);
});
