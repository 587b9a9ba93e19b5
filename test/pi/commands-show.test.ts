import { expect, test } from "vitest";
import { createSteps, generateLines, openSession, openTwoTurnSession } from "../support/example.ts";

test.each(["3", "#3", "[3]", '"3"', "2 – 3", "1, 3"])("/pleat show %s prints a folded original", async (ids) => {
  const pi = await openTwoTurnSession();
  await pi.runCommand("/pleat fold");
  expect(await pi.runCommand(`/pleat show ${ids}`)).toContain(`[3] tool fetch alpha\n${generateLines("alpha", 2000)}`);
});

test("/pleat show ends a long range with the command for the rest", async () => {
  const pi = await openSession();
  await pi.runTurn("Start.", createSteps("a", 3, 8000));
  expect(await pi.runCommand("/pleat show 1-8")).toMatch(/\n\nMore: \/pleat show 5-8$/);
});

test.each([
  ["--project", (pi) => pi.runtime.newSession()],
  ["--session", (pi) => pi.session.navigateTree(pi.getMessage(8).id)],
])("/pleat show reads the ID of a hit of /pleat search %s", async (flag, leaveBranch) => {
  const pi = await openTwoTurnSession();
  await leaveBranch(pi);
  pi.invariants.resetPreviousRequest();
  const [, id] = /\[(s\w+:\d+)\] .*tool fetch delta/.exec(await pi.runCommand(`/pleat search ${flag} delta line 0007`));
  const output = await pi.runCommand(`/pleat show ${id}`);
  expect(output).toContain(generateLines("delta", 2000));
  expect(output).not.toMatch(/recall|reads them whole/);
});

test.each([
  ["", "Name a message number"],
  ["alpha", "Name a message number"],
  ["99", "the last message is 14"],
  ["s0000000:1", "No session of this project"],
])("/pleat show %s reports %s", async (ids, expected) => {
  expect(await (await openTwoTurnSession()).runCommand(`/pleat show ${ids}`)).toContain(expected);
});
