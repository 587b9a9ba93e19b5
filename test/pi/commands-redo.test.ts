import { expect, test } from "vitest";
import { createStep, openTwoTurnSession } from "../support/example.ts";

async function runCommands(pi, ...commands) {
  let output;
  for (const command of commands) output = await pi.runCommand(`/pleat ${command}`);
  return output;
}

test("several undos are redone in order, across a restart", async () => {
  const pi = await openTwoTurnSession();
  await runCommands(pi, "collapse 2-3 Alpha is fine.", "trim 5");
  const compactedText = (await pi.sendNextPrompt()).text;
  await runCommands(pi, "undo", "undo");
  expect((await pi.sendNextPrompt()).text).toContain("alpha line 0001");
  await pi.reopen();
  expect(await runCommands(pi, "redo")).toMatch(/^Redone: .*\(1 note\)/);
  expect((await pi.sendNextPrompt()).text).toMatch(/Alpha is fine\.[^]*beta line 0001/);
  await pi.reopen();
  await runCommands(pi, "redo");
  expect((await pi.sendNextPrompt()).text.startsWith(compactedText)).toBe(true);
  expect(await runCommands(pi, "redo")).toBe("There is nothing to redo.");
  await runCommands(pi, "undo");
  expect((await pi.sendNextPrompt()).text).toContain("beta line 0001");
});

test("a new compaction clears what could be redone", async () => {
  expect(await runCommands(await openTwoTurnSession(), "trim 3", "undo", "trim 5", "redo")).toContain(
    "nothing to redo",
  );
});

test("a redo keeps what was pinned after the undo", async () => {
  const pi = await openTwoTurnSession();
  await runCommands(pi, "fold 2-7", "undo", "pin 4-5", "redo");
  expect((await pi.sendNextPrompt()).text).toMatch(/^(?![^]*alpha line 0100)[^]*beta line 0100/);
  expect(await runCommands(pi, "undo", "pin 2-7", "redo")).toContain("would not make the context smaller");
});

test("a redo is refused after Pi's summary", async () => {
  const pi = await openTwoTurnSession();
  await runCommands(pi, "trim 3", "undo");
  await pi.prompt("Third task.", createStep("large", 25_000), "Third is done.");
  await pi.session.compact();
  expect(await runCommands(pi, "redo")).toContain("came after that compaction");
});

test.each(["before", "after"])(
  "a redo never restores text that another extension removed %s the undo",
  async (order) => {
    const edits = [];
    const pi = await openTwoTurnSession({
      after: [(api) => api.on("turn_end", ({ entries }) => ({ entries: [...entries, ...edits.splice(0)] }))],
    });
    await runCommands(pi, "collapse 2-3 The key is hunter2.", ...(order === "after" ? ["undo"] : []));
    await pi.sendNextPrompt();
    edits.push(pi.invariants.createExternalEdit(pi.getMessage(3).id, "[removed]"));
    await pi.sendNextPrompt();
    pi.invariants.secrets.push("hunter2");
    expect(await runCommands(pi, "undo", "redo")).toContain("Another extension has changed");
    expect((await pi.sendNextPrompt()).text).toContain("[removed]");
  },
);

test("an edited note reaches the model and the search, and outlasts a restart, an undo and a redo", async () => {
  const pi = await openTwoTurnSession();
  await runCommands(pi, "collapse 2-3 Alpha is fine.", "search fine", "fold 4-7");
  expect(await runCommands(pi, "note 3 Alpha is broken, and must be fetched again.")).toMatch(/^Saved the note on 2-/);
  const editedPattern = /^(?![^]*Alpha is fine)[^]*Alpha is broken/;
  expect((await pi.sendNextPrompt()).text).toMatch(editedPattern);
  expect(await runCommands(pi, "search broken")).toContain("Alpha is broken");
  await pi.reopen();
  await runCommands(pi, "undo");
  expect((await pi.sendNextPrompt()).text).toMatch(editedPattern);
  await runCommands(pi, "undo", "redo", "redo");
  expect((await pi.sendNextPrompt()).text).toMatch(editedPattern);
});

test("the session note can be replaced and removed", async () => {
  const pi = await openTwoTurnSession();
  await pi.compact({ fold: ["2-7"], note: "Plan A." });
  await runCommands(pi, "note session Plan B.");
  expect((await pi.sendNextPrompt()).text).toMatch(/^(?![^]*Plan A)[^]*Plan B/);
  expect(await runCommands(pi, 'note session ""')).toMatch(/^Removed the session note/);
  expect((await pi.sendNextPrompt()).text).not.toContain("Plan B");
});

test.each([
  ["note", "Name a note"],
  ["note 6-7 Text.", "has no note"],
  ['note 2-3 ""', "cannot be blank"],
  ["note 2-11 Text.", "several notes: 2-3, 10-11"],
  ["note 2-3 Alpha.", "unchanged"],
])("/pleat %s reports %s", async (command, expected) => {
  const pi = await openTwoTurnSession();
  expect(await runCommands(pi, "collapse 2-3 Alpha.", "collapse 10-11 Delta.", command)).toContain(expected);
});
