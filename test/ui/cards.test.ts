import { visibleWidth } from "@earendil-works/pi-tui";
import { expect, test } from "vitest";
import { createStep, generateLines, openTwoTurnSession } from "../support/example.ts";

const theme = { fg: (_colour, text) => text };
const TEXT_WITH_ESCAPES = "red \x1b[31m\x1b]52;c;Y2xpcA==\x07\x1b[2J\r\u202e text";

function renderComponent(component) {
  const lines = component.render(60);
  for (const line of lines) expect(visibleWidth(line)).toBeLessThanOrEqual(60);
  return lines.join("\n");
}

test("C10: the compaction card renders one line, and its notes without control characters when expanded", async () => {
  const pi = await openTwoTurnSession();
  await pi.compact({ collapse: [{ range: "2-5", note: TEXT_WITH_ESCAPES }], trim: ["7", "11"] });
  const entry = pi.branch.find(({ customType }) => customType === "pleat");
  const renderCard = (expanded) =>
    renderComponent(pi.session.extensionRunner.getEntryRenderer("pleat")(entry, { expanded }, theme));
  expect(renderCard(false)).toMatch(/^ Compacted [\d.]+k → [\d.]+k · 1 note, 2 pointers$/);
  expect(renderCard(true)).toMatch(/Note 2-5\n +red +text/);
  expect(renderCard(true)).toMatch(/Pointer 7: fetch gamma[^]*\/pleat\s+show\s+7/);
  expect(renderCard(true)).not.toMatch(/[^\P{Cc}\n]/u);
});

test("the renderers produce a card for a nudge, an automatic fold and a journal entry", async () => {
  const pi = await openTwoTurnSession({ pleat: { nudgeTokens: 7000, journal: "after" } });
  const { extensionRunner } = pi.session;
  const nudge = extensionRunner.getMessageRenderer("pleat-nudge")(
    { ...pi.getNudges()[0], role: "custom" },
    { expanded: false },
    theme,
  );
  const entries = pi.branch.filter(({ customType }) => customType === "pleat");
  const cards = [
    nudge,
    ...entries.map((entry) => extensionRunner.getEntryRenderer("pleat")(entry, { expanded: false }, theme)),
  ];
  expect(cards.map(renderComponent).join("\n")).toMatch(
    /Asked the model to compact · .*\n Journal · fetch ×3\n Folded automatically/,
  );
});

test("the recall card renders one line, and the recalled text when expanded", async () => {
  const pi = await openTwoTurnSession();
  const args = { ids: ["3"] };
  const result = await pi.recall(args);
  const renderCard = (expanded) =>
    renderComponent(pi.session.getToolDefinition("recall").renderResult(result, { expanded }, theme, { args }));
  expect(renderCard(false)).toBe(" Recalled 3 · 1 message");
  expect(renderCard(true)).toContain(generateLines("alpha", 2000).split("\n")[7]);
});

test.each([
  ["recall", " Recall failed"],
  ["compact_in_place", " Compaction refused · nothing was changed"],
])("the card of a failed %s call does not show the error for the model", async (tool, expected) => {
  const pi = await openTwoTurnSession();
  const result = await pi.callTool(tool, { range: "99", action: "compact" });
  const { renderResult } = pi.session.getToolDefinition(tool);
  expect(renderComponent(renderResult(result, { expanded: false }, theme, { args: {}, isError: true }))).toBe(expected);
});

test("a redo, an edited note and a cut step have their own cards", async () => {
  const pi = await openTwoTurnSession({ models: [{ contextWindow: 50_000 }] });
  for (const command of ["collapse 2-5 Old.", "note 2-5 New.", "undo", "redo"])
    await pi.runCommand(`/pleat ${command}`);
  await pi.prompt("Read it.", createStep("large", 60_000), "Done.");
  const renderCards = (expanded) =>
    pi.branch
      .filter(({ customType }) => customType === "pleat")
      .flatMap((entry) => pi.session.extensionRunner.getEntryRenderer("pleat")(entry, { expanded }, theme) ?? [])
      .map(renderComponent)
      .join("\n");
  expect(renderCards(false)).toMatch(
    /Note edited .* · New\.\n Compaction undone.*\n Compaction redone[^]*Trimmed to fit the window/,
  );
  expect(renderCards(true)).not.toMatch(/recall\(|large line/);
});
