import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createCompactCall } from "../../src/replay/agents.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  generateLines,
  openSession,
  openTwoTurnSession,
  waitUntil,
} from "../support/example.ts";

test("/pleat fold, trim and collapse send no request and together cause one cache rewrite", async () => {
  const pi = await openTwoTurnSession();
  const requestCount = pi.requests.length;
  for (const command of ["collapse 2-3 Alpha is fine.", " TRIM  #5 ", "fold 6 – 8"])
    expect(await pi.runCommand(`/pleat ${command}`)).toMatch(/^Compacted/);
  expect(pi.requests).toHaveLength(requestCount);
  const [first, second] = [await pi.sendNextPrompt(), await pi.sendNextPrompt()];
  expect(first.text).toMatch(/Alpha is fine\.[^]*\[Trimmed: fetch beta(?![^]*gamma line)/);
  expect(second.text.startsWith(first.text)).toBe(true);
});

test("/pleat collapse and compact_in_place both refuse a range that splits a group", async () => {
  const pi = await openTwoTurnSession();
  const message = await pi.runCommand("/pleat collapse 3-6 A note.");
  expect(message).toMatch(/^3-6 splits message group 2-3.*Nearest valid: 2-7/);
  expect((await pi.compact({ collapse: [{ range: "3-6", note: "A note." }] })).text).toMatch(
    /splits .* 2-3.*Nearest valid: 2-7/,
  );
});

test("/pleat fold is deferred until the agent finishes when issued during a run", async () => {
  const pi = await openTwoTurnSession();
  await pi.prompt(
    "Work.",
    async () => (await pi.session.prompt("/pleat fold"), `Folds so far: ${pi.getStoredRecords("compaction").length}`),
  );
  await waitUntil(() => pi.getStoredRecords("compaction").length);
  expect([pi.notices[0], pi.session.getLastAssistantText()]).toEqual([
    expect.stringContaining("when the agent has finished"),
    "Folds so far: 0",
  ]);
});

test("/pleat off persists across a resume, leaves tools and prompt unchanged and keeps recall available", async () => {
  const pi = await openTwoTurnSession({ pleat: { nudgeTokens: 15_000 } });
  await pi.runCommand("/pleat off");
  await pi.reopen();
  await pi.runTurn("More.", createSteps("a", 6));
  expect([pi.getNudges(), pi.status]).toEqual([[], "pleat off"]);
  expect((await pi.compact({ fold: ["1-8"] })).text).toContain("is off");
  expect((await pi.recall({ ids: ["3"] })).text).toContain(generateLines("alpha", 2000));
  await pi.runCommand("/pleat on");
  await pi.runTurn("More.", [], "ready");
  expect(pi.status).toMatch(/^pleat [\d.]+k · 1 compaction$/);
  expect(pi.branch.filter(({ message }) => message?.role === "system")).toHaveLength(1);
});

test("/pleat status reports context size, next nudge, idle timer, pins and a negative savings estimate", async () => {
  const pi = await openTwoTurnSession({ pleat: { nudgeTokens: "60k" } });
  expect((await pi.runCommand("/pleat status")).split("\n")).toEqual([
    "pi-pleat is on.",
    expect.stringMatching(/^Context: 1\d(\.\d)?k of 1000k tokens/),
    "Next nudge: at 60k tokens (fixed schedule).",
    "Idle turn: off.",
    "Cache: the provider has reported no use.",
    "Retrieval: nothing added yet.",
    "Pins: none.",
    expect.stringMatching(/^Saved so far \(estimate\): -[\d.]+k tokens/),
  ]);
});

test("/pleat search prints the hits with their IDs", async () => {
  expect(await (await openTwoTurnSession()).runCommand("/pleat search 0007 gamma")).toMatch(
    /hits:\n\[7\] tool fetch gamma\n {2}gamma line 0007/,
  );
});

test.each([
  ["stauts", "Did you mean status?"],
  ["undoo", "Did you mean undo?"],
  ["colapse 2-3 x", "Did you mean collapse?"],
  ["rdeo", "Did you mean redo? /pleat help"],
  ["--help", "The subcommands"],
  ["redo", "nothing to redo"],
  ["index", "Nothing is old enough"],
  ["trim", "Name a range"],
  ["undo 3", "takes no argument"],
  ["fold", "nothing to gain"],
  ["", "pi-pleat is on"],
])("/pleat %s in a new session reports %s", async (args, message) => {
  expect(await (await openSession()).runCommand(`/pleat ${args}`)).toContain(message);
});

test.each([
  ["re", ["redo", "repair", "replay"]],
  ["un", ["undo", "unpin"]],
  ["fold ", ["fold 2-8", "fold 10-11"]],
  ["settings autoF", ["settings autoFold"]],
  ["settings autoFold n", ["settings autoFold never"]],
  ["digest r", ["digest rebuild"]],
])("getArgumentCompletions returns the matching completions for the prefix %j", async (prefix, expected) => {
  const pi = await openTwoTurnSession();
  const items = await pi.session.extensionRunner.getCommand("pleat").getArgumentCompletions(prefix);
  expect(items.map(({ value }) => value)).toEqual(expected);
});

test("/pleat help lists every subcommand within 80 columns, and docs/commands.md has each", async () => {
  const pi = await openSession();
  const help = await pi.runCommand("/pleat help");
  const manual = readFileSync("docs/commands.md", "utf8");
  for (const { value } of await pi.session.extensionRunner.getCommand("pleat").getArgumentCompletions("")) {
    expect(help).toMatch(new RegExp(`^${value}\\b`, "m"));
    expect(manual).toContain(`\`/pleat ${value}`);
  }
  expect(help).not.toMatch(/.{79}/);
});

test.each([1000, 4000])(
  "/pleat index says that the old part is compacted, with keepRecentTokens %i",
  async (keepRecentTokens) => {
    const pi = await openTwoTurnSession({ pleat: { keepRecentTokens } });
    await pi.prompt("Third task.", createStep("last", 100), "Third is done.");
    await pi.runCommand("/pleat fold");
    expect(await pi.runCommand("/pleat index")).toMatch(/The old part is already compacted.*\/pleat index 1-18/);
  },
);

test("no command shows text that is written for the model", async () => {
  const pi = await openTwoTurnSession();
  const commands = [
    "trim 1",
    "trim x",
    "fold 12-14",
    "fold 99",
    "collapse x y",
    "collapse 2-3",
    "collapse 1 Note.",
    "pin 4-5",
    "collapse 2-7 Note.",
    "collapse 4-5 Note.",
    `collapse 8 ${"Long. ".repeat(50)}`,
    "index",
    "index 1-14",
    "fold",
    "fold",
    "fold 2-3",
    "trim 1",
    "index 1-14",
    "search alpha 0100",
    "show x",
    "show 99",
    "note 2-3 Text.",
  ];
  const outputs = [];
  for (const command of commands) outputs.push(await pi.runCommand(`/pleat ${command}`));
  await pi.prompt("Third task.", createStep("large", 25_000), "Third is done.");
  await pi.session.compact();
  outputs.push(await pi.runCommand("/pleat fold 2-3"));
  expect(outputs.at(-1)).toContain("/pleat show 2-3");
  const modelText =
    /recall\(|\bids\b|offset|compact_in_place|go on|the user|\brows?\b|The request|the range (in|out)|^range/i;
  expect(outputs.filter((output) => !output || modelText.test(output))).toEqual([]);
});

test.each([
  ["fold"],
  ["trim 3", "collapse 4-5 Beta is fine.", "note 4-5 Beta is fine, and needs no further check."],
  ["fold", "undo"],
  ["fold", "undo", "redo"],
  ["fold", "pin 4"],
])("after /pleat %s (%s, %s), the output, the footer and the status give the same size", async (...commands) => {
  const pi = await openTwoTurnSession();
  for (const command of commands) {
    const [, size] = /→ ([\d.]+k)/.exec(await pi.runCommand(`/pleat ${command}`));
    expect(pi.status.split(" ")[1]).toBe(size);
    expect(await pi.runCommand("/pleat status")).toContain(`Context: ${size} of`);
  }
});

test("the footer has a compaction's size while the run continues", async () => {
  const pi = await openTwoTurnSession();
  await pi.prompt("Go on.", createCompactCall({ fold: ["1-11"] }), () => pi.status);
  const [, size] = /^pleat ([\d.]+)k · 1 compaction$/.exec(pi.session.getLastAssistantText());
  // The confirmation follows the compaction.
  expect(Math.abs(size * 1000 - pi.getStoredRecords("compaction")[0].after)).toBeLessThan(150);
});

test("the footer has the size that /pleat fold reports, after a nudge that was not answered", async () => {
  const pi = await openTwoTurnSession({ pleat: { nudgeTokens: 7000, autoFold: "never" } });
  await pi.prompt("More.", [createCallWithOutput("1,2;".repeat(5000))], createStep("last"), "Done.");
  const [, size] = /→ ([\d.]+k)/.exec(await pi.runCommand("/pleat fold"));
  expect(pi.status.split(" ")[1]).toBe(size);
});
