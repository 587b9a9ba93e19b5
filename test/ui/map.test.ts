import { getKeybindings, visibleWidth } from "@earendil-works/pi-tui";
import { expect, test } from "vitest";
import { createStep, generateLines, openSession, openTwoTurnSession } from "../support/example.ts";

const theme = { fg: (_colour, text) => text, bold: (text) => text };

/** Opens the map, and returns the screen after each of `keys`. The map reopens after a key that runs a command. */
async function pressMapKeys(pi, keys) {
  const screens = [];
  const pendingKeys = [...keys];
  const { extensionRunner } = pi.session;
  const ui = Object.create(extensionRunner.createCommandContext().ui);
  const custom = async (createComponent) => {
    let choice;
    const map = createComponent({ terminal: { rows: 40 } }, theme, getKeybindings(), (result) => (choice = result));
    while (!choice) {
      const lines = map.render(80);
      expect(Math.max(...lines.map(visibleWidth))).toBeLessThanOrEqual(80);
      screens.push(lines.join("\n"));
      if (!pendingKeys.length) break;
      map.handleInput(pendingKeys.shift());
    }
    return choice;
  };
  Object.defineProperties(ui, { custom: { value: custom }, theme: { value: theme }, onTerminalInput: { value() {} } });
  const ctx = Object.create(extensionRunner.createCommandContext(), { ui: { value: ui }, mode: { value: "tui" } });
  await extensionRunner.getCommand("pleat").handler("", ctx);
  return screens;
}

const [UP, ENTER] = ["\x1b[A", "\r"];

test("the map shows a cut step as a pointer, and as the model sees it", async () => {
  const pi = await openSession({ models: [{ contextWindow: 50_000 }], pleat: { autoFold: "never" } });
  await pi.prompt("Read it.", createStep("large", 60_000), "Done.");
  const screens = await pressMapKeys(pi, [UP, ENTER, "v"]);
  expect(screens[1]).toMatch(/→ 2-3 +[\d.]+k {2}pointer fetch large/);
  expect(screens[2]).toMatch(/Pointer +│ Originals 2-3/);
  expect(screens[3]).toMatch(/Turn 1-\d+ as the model now sees it[^]*large line 0000/);
});

test("the map shows the pointer on a long user message", async () => {
  const pi = await openSession({ models: [{ contextWindow: 60_000 }], pleat: { autoFold: "never" } });
  for (const tag of ["a", "b", "c", "d"])
    await pi.prompt(generateLines(tag, 5000), createStep(`${tag}-step`, 500), "Done.");
  await pi.runCommand("/pleat fold");
  expect((await pressMapKeys(pi, []))[0]).toMatch(/ 5 +\d+ {2}pointer +user: b line 0000/);
});

test("the map's search finds a note, and says when it finds nothing", async () => {
  const pi = await openTwoTurnSession();
  await pi.runCommand("/pleat collapse 2-3 The quokka is fine.");
  expect((await pressMapKeys(pi, ["/", "quokka", ENTER])).at(-1)).toMatch(/1 hit\n → 2-3 +note The quokka/);
  expect((await pressMapKeys(pi, ["/", "xylophone", ENTER])).at(-1)).toContain('No hits for "xylophone"');
});

test("every key is safe in an empty session", async () => {
  const screens = await pressMapKeys(await openSession(), [UP, ENTER, "v", "e", "f", "t", "p", "u", "r"]);
  expect(screens.at(-1)).toMatch(/No messages yet\.\n There is nothing to redo\./);
});
