import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseUnits } from "../../src/replay/agents.ts";
import { createCall } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  createText,
  createThinking,
  generateLines,
  openSession,
  openTwoTurnSession,
} from "../support/example.ts";

const createReadReply = (path) => [createCall("read", { path })];
const createEditReply = (path, oldText, newText) => [createCall("edit", { path, edits: [{ oldText, newText }] })];
const createBashReply = (command) => [createCall("bash", { command })];
const getLastReplacement = (pi) => pi.getStoredRecords("compaction").at(-1).pleats.at(-1);

describe("the record of a replacement", () => {
  test("C7: reports a failed command even when the note claims that the tests pass", async () => {
    const pi = await openSession();
    writeFileSync(join(pi.cwd, "a.ts"), generateLines("// a", 2000));
    const failingReply = createBashReply("echo '0 errors so far'; echo 'Error: expected 2, got 3'; exit 1");
    await pi.prompt(
      "Start.",
      createReadReply("a.ts"),
      [createCall("write", { path: "b.ts", content: "b" })],
      failingReply,
      createStep("omega"),
    );
    await pi.compact({ collapse: [{ range: "2-7", note: "All tests pass." }] });
    expect((await pi.sendNextPrompt()).text).toMatch(
      /\[3\] read a\.ts \(170 lines\)\n\[5\] write b\.ts\n\[7\] bash echo.* → failed:\n {2}0 errors so far\n {2}Error: expected 2, got 3\nNote: All tests pass\./,
    );
  });

  test("lists the top-level declarations of a source file and none of its other identifiers", async () => {
    const pi = await openSession();
    const locals = Array.from({ length: 1200 }, (_, index) => `      helperValue${index}(argument);`);
    writeFileSync(join(pi.cwd, "a.ts"), [...locals, "export function loadTheme() {}", "class Renderer {}"].join("\n"));
    await pi.prompt("Start.", createBashReply("true"), createReadReply("a.ts"), createStep("omega"));
    await pi.compact({ fold: ["2-5"] });
    expect(getLastReplacement(pi).record).toBe(
      "[3] bash true → ok\n[5] read a.ts (1202 lines: function loadTheme(); class Renderer)",
    );
  });

  test("distinguishes failures by working directory and detects piped and edit failures", async () => {
    const pi = await openSession();
    const checkCommand = "printf '✓ returns an error\\n'; test -f ok || (echo 'FAIL a.test'; exit 1)";
    const calls = [
      createBashReply("mkdir api web; touch web/ok"),
      createBashReply(`cd api && ${checkCommand}`),
      createBashReply(`cd web && ${checkCommand}`),
      createBashReply("echo 'Tests: 3 failed' | tail -5"),
      createEditReply("none.ts", "a", "b"),
    ];
    await pi.prompt("Start.", createStep("alpha"), ...calls, createStep("omega"));
    await pi.compact({ fold: ["2-13"] });
    expect(
      getLastReplacement(pi)
        .record.split(/\n(?=\[)/)
        .slice(2),
    ).toEqual([
      expect.stringMatching(/^\[7\] bash cd api && .* → failed:\n[^]*FAIL a\.test$/),
      expect.stringMatching(/^\[9\] bash cd web && .* → ok\b/),
      expect.stringMatching(/^\[11\] bash .* → exit 0, but printed an error: Tests: 3 failed$/),
      expect.stringMatching(/^\[13\] edit none\.ts → failed: .*ENOENT/),
    ]);
  });

  test("omits strings that match a secret pattern", async () => {
    const pi = await openSession();
    const key = `ghp_${"Ab3".repeat(12)}`;
    await pi.prompt(
      "Start.",
      createStep("alpha"),
      createBashReply(`seq 900; echo "error: bad token ${key}"; exit 1 # DB_PASSWORD=hunter2Hunter`),
      [createCallWithOutput(`const apiKey = "sk_live_${"x9Y".repeat(8)}";`)],
      createStep("omega"),
    );
    await pi.compact({ fold: ["2-3", "6-7"], trim: ["5"] });
    await pi.compact({ fold: ["4-5"] });
    expect(JSON.stringify(pi.getStoredRecords("compaction"))).not.toMatch(/Ab3Ab3|hunter2|x9Yx9Y/);
  });
});

describe("fold", () => {
  test("removes large arguments and thinking but preserves user and assistant text", async () => {
    const pi = await openSession();
    const writeReply = [
      createThinking(generateLines("musing", 1000)),
      createText("The cache was the culprit."),
      createCall("write", { path: "big.txt", content: generateLines("body", 3000) }),
    ];
    await pi.prompt("First task.", createBashReply("true"), writeReply, "Fixed the cache.");
    await pi.prompt("Second task.", createStep("beta"), "Looked at beta.");
    await pi.prompt("Third task.", createStep("omega"));
    await pi.compact({ fold: ["1-999"] });
    const { text } = await pi.sendNextPrompt();
    expect(text).not.toMatch(/musing line|body line|beta line/);
    expect(text).toMatch(
      /First task\.[^]*\nsaid: The cache was the culprit\.\n\[5\] write big\.txt\nFixed the cache\.\nSecond task\.[^]*\[9\] fetch beta → ok.*\nLooked at beta\.\nThird task\./,
    );
  });

  test("skips message groups that collapse, trim or keep lists", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact({ fold: ["1-11"], collapse: [{ range: "2-3", note: "Alpha." }], trim: ["5"], keep: ["7"] });
    const { text } = await pi.sendNextPrompt();
    expect(text).toMatch(/Note: Alpha\.[^]*\[Trimmed: fetch beta[^]*gamma line 0001/);
    expect(text).not.toContain("delta line");
  });

  test("includes earlier groups that are too small to be a unit, but not a unit outside its range", async () => {
    const pi = await openSession();
    await pi.prompt(
      "First task.",
      createStep("alpha"),
      createStep("small", 250),
      createStep("beta"),
      createStep("large"),
      createStep("gamma"),
    );
    await pi.prompt("Second task.", createStep("delta"), createStep("omega"));
    await pi.compact({ fold: ["1-12"], keep: ["4-5", "8-9"] });
    expect((await pi.sendNextPrompt()).text).toContain(generateLines("small", 250));
    const indexText = (await pi.callTool("compact_in_place", { action: "index" })).text;
    expect(parseUnits(indexText).map(({ range }) => range)).toEqual(["8-9", "14-15"]);

    await pi.compact({ fold: ["14-15"] });
    const { text } = await pi.sendNextPrompt();
    expect(text).not.toContain("small line 0003");
    expect(text).toMatch(/\[3\] fetch alpha → ok[^]*\[5\] fetch small → ok[^]*\[7\] fetch beta → ok/);
    expect(text).toContain(generateLines("large", 2000));
  });

  test("C8: merges old folds so that the context size stays bounded over many compactions", async () => {
    const pi = await openSession({ pleat: { nudgeTokens: 30_000, nudgeStepTokens: 10_000, autoFold: "always" } });
    const generateIdentifiers = (tag) => Array.from({ length: 1200 }, (_, index) => `${tag}Name${index}`).join(" ");
    await pi.runTurn(
      "Start.",
      Array.from({ length: 120 }, (_, index) => [createCallWithOutput(generateIdentifiers(`file${index}`))]),
    );
    const sizesAfterCompaction = pi.getStoredRecords("compaction").map(({ after }) => after);
    expect(sizesAfterCompaction.length).toBeGreaterThan(20);
    expect(Math.max(...sizesAfterCompaction)).toBeLessThan(16_000);
  });
});

test("a collapse spans user messages, and keeps each turn's history after its own user message", async () => {
  const pi = await openTwoTurnSession();
  expect((await pi.compact({ collapse: [{ range: "6-11", note: "One finding." }] })).isError).toBe(false);
  const { messages, text } = await pi.sendNextPrompt();
  expect(text).toMatch(
    /beta line[^]*\[7\] fetch gamma → ok.*\nFirst is done\.\nSecond task\.[^]*with a note on 6-11.*\n\[11\] fetch delta → ok.*\nNote: One finding\./,
  );
  expect(text).not.toMatch(/gamma line|delta line/);
  expect(text.match(/One finding\./g)).toHaveLength(1);
  expect(messages.filter(({ role }) => role === "user")[1].content).toEqual([createText("Second task.")]);
});

describe("note merging", () => {
  test("C8: a collapse across user messages preserves them, and the replaced notes remain searchable", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact({ collapse: [{ range: "2-8", note: generateLines("older", 300) }], fold: ["10-11"] });
    await pi.compact({ collapse: [{ range: "1-11", note: "Both tasks, merged." }] });
    const { text } = await pi.sendNextPrompt();
    expect(text).toMatch(
      /First task\.[^]*First is done\.\nSecond task\.[^]*with a note on 2-11[^]*Note: Both tasks, merged\./,
    );
    expect(text).not.toContain("older line");
    expect((await pi.recall({ query: "older line 0001" })).structuredContent.search.hits[0]).toMatchObject({
      id: "2-8",
      kind: "note",
    });
  });

  test("C8: when replacements accumulate, the oldest replies are cut first and the index proposes a valid merge", async () => {
    const pi = await openSession({
      models: [{ id: "claude", compat: { supportsMidConvoEffort: true } }],
      pleat: { historyTokens: 9000 },
    });
    for (let turn = 0; turn < 10; turn++) {
      await pi.prompt(
        `Task ${turn}.`,
        createBashReply(`touch turn${turn}`),
        ...createSteps(`t${turn}x`, 2, 4000),
        generateLines(`reply${turn}`, 1100),
      );
      const units = parseUnits((await pi.callTool("compact_in_place", { action: "index" })).text);
      await pi.compact({
        collapse: [{ range: units.at(-1).range, note: generateLines(`note${turn}`, 800) }],
        fold: ["1-999"],
      });
    }
    const { text } = await pi.sendNextPrompt();
    expect(text).toContain(generateLines("note0", 800));
    expect([0, 8].map((turn) => text.includes(generateLines(`reply${turn}`, 1100)))).toEqual([false, true]);
    expect(text).toMatch(
      /bash touch turn0 → ok[^]*reply0 line 0000[^]*\[Cut: recall\(\{ids:\["8"\]\}\)\]\nreply0 line/,
    );
    await pi.prompt("More.", ...createSteps("more", 2));
    const [, range] = /merge them with one collapse of ([\d-]+)/.exec(
      (await pi.callTool("compact_in_place", { action: "index" })).text,
    );
    expect((await pi.compact({ collapse: [{ range, note: "Ten tasks." }] })).isError).toBe(false);
  });
});

describe("C6: working set", () => {
  async function openSessionWithFiles() {
    const pi = await openSession();
    for (const name of ["hot", "cold"]) writeFileSync(join(pi.cwd, `${name}.txt`), generateLines(name, 3000));
    return pi;
  }

  test("fold preserves the latest read of an edited file until the edit is old", async () => {
    const pi = await openSessionWithFiles();
    await pi.prompt(
      "Start.",
      createReadReply("hot.txt"),
      createReadReply("cold.txt"),
      createReadReply("hot.txt"),
      createEditReply("hot.txt", "hot line 0003", "changed"),
      createStep("omega"),
    );
    expect((await pi.callTool("compact_in_place", { action: "index", range: "1-9" })).text).toMatch(
      /^ {2}6-7\* .*read hot\.txt .*\(working set\)$/m,
    );
    await pi.compact({ fold: ["1-9"] });
    const { text } = await pi.sendNextPrompt();
    expect([text.split("hot line 0009").length - 1, text.includes("cold line")]).toEqual([1, false]);
    await pi.prompt("Something else.", ...createSteps("other", 100, 20));
    await pi.compact({ fold: ["6-7"] });
    expect((await pi.sendNextPrompt()).text).not.toContain("hot line 0009");
  });

  test("fold preserves the long reply that the latest user message answers", async () => {
    const pi = await openSession();
    await pi.prompt("Review this.", createStep("alpha"), generateLines("finding", 900));
    await pi.prompt("Fix the first two.", ...createSteps("fix", 3));
    await pi.runCommand("/pleat fold");
    expect((await pi.sendNextPrompt()).text).toContain(generateLines("finding", 900));
  });

  test("fold preserves a repeated read for exactly one compaction", async () => {
    const pi = await openSessionWithFiles();
    await pi.prompt("Start.", createReadReply("cold.txt"), createStep("alpha"));
    const presentAfterFold = [];
    for (const repeatedReads of [[], [createReadReply("cold.txt")], []]) {
      await pi.prompt("More.", ...repeatedReads, ...createSteps(`s${presentAfterFold.length}`, 2));
      await pi.runCommand("/pleat fold");
      presentAfterFold.push((await pi.sendNextPrompt()).text.includes("cold line"));
    }
    expect(presentAfterFold).toEqual([false, true, false]);
  });
});
