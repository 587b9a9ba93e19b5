import { expect, test } from "vitest";
import { parseUnits } from "../../src/replay/agents.ts";
import { createSteps, generateLines, openSession, openTwoTurnSession } from "../support/example.ts";

const SMALL_RECENT_WINDOW = { settings: { compaction: { keepRecentTokens: 500 } } };
const BETA = generateLines("beta", 2000);
const RULE = "Never touch the billing tables.";

test("/pleat pin keeps groups verbatim through a trim, a fold, a resume and a digest", async () => {
  const pi = await openTwoTurnSession(SMALL_RECENT_WINDOW);
  expect(await pi.runCommand("/pleat pin 5")).toBe("Pinned 4-5.");
  expect(parseUnits(await pi.runCommand("/pleat index")).map(({ range }) => range)).toEqual(["2-3", "6-8", "10-11"]);
  expect(await pi.runCommand("/pleat index 1-8")).toMatch(/^ {2}4-5\* .*\(pin\)$/m);
  expect((await pi.compact({ collapse: [{ range: "4-5", note: "Beta." }] })).text).toContain("is pinned");
  for (const runOperation of [
    () => pi.compact({ trim: ["1-8"] }),
    () => pi.compact({ fold: ["1-11"] }),
    pi.reopen,
    () => pi.session.compact(),
  ]) {
    await runOperation();
    expect((await pi.sendNextPrompt()).text).toContain(BETA);
  }
});

test("/pleat pin restores compacted groups, and /pleat unpin removes them again", async () => {
  const pi = await openTwoTurnSession();
  await pi.compact({ collapse: [{ range: "2-8", note: "The finding." }] });
  await pi.runCommand("/pleat pin 4-5");
  expect((await pi.sendNextPrompt()).text).toMatch(/beta line[^]*The finding\.|The finding\.[^]*beta line/);
  await pi.runCommand("/pleat unpin 4");
  expect((await pi.sendNextPrompt()).text).not.toContain("beta line");
});

test("A17: /pleat pin adds a quoted copy when the group precedes Pi's summary", async () => {
  const pi = await openTwoTurnSession(SMALL_RECENT_WINDOW);
  await pi.session.compact();
  expect(await pi.runCommand("/pleat pin 5")).toContain("quoted copy");
  expect((await pi.sendNextPrompt()).text).toContain(BETA);
});

test("C7: a pinned rule is sent to the model and included in every digest until it is unpinned", async () => {
  const pi = await openTwoTurnSession(SMALL_RECENT_WINDOW);
  await pi.runCommand(`/pleat pin “${RULE}”`);
  await pi.prompt("More.", ...createSteps("a", 2));
  await pi.runCommand("/pleat fold");
  expect((await pi.sendNextPrompt()).text).toContain(RULE);
  const createDigest = async () => (
    await pi.prompt("More.", ...createSteps("b", 2)),
    (await pi.session.compact()).summary
  );
  for (let cycle = 0; cycle < 3; cycle++) expect(await createDigest()).toContain(RULE);
  expect(await pi.runCommand("/pleat status")).toContain(`Pins: "${RULE}"`);
  await pi.runCommand("/pleat unpin billing");
  expect(await createDigest()).not.toContain(RULE);
});

test("/pleat pin without an argument opens a selector, and the pin applies only to its branch", async () => {
  const pi = await openTwoTurnSession();
  const leafIdBeforePin = pi.branch.at(-1).id;
  pi.answers.push((choices) => choices.find((choice) => choice.includes("fetch gamma")));
  expect(await pi.runCommand("/pleat pin")).toContain("Pinned 6-7.");
  await pi.session.navigateTree(leafIdBeforePin);
  expect(await pi.runCommand("/pleat status")).toContain("Pins: none");
});

test("/pleat pin stores nothing for an invalid range or one above the limit, and reports the sizes", async () => {
  const pi = await openTwoTurnSession({ models: [{ contextWindow: 32_768 }] });
  expect(await pi.runCommand("/pleat pin 1-999999999")).toMatch(
    /Pins would take [\d.]+k tokens, and the limit for this model is 4\.9k/,
  );
  expect(await pi.runCommand("/pleat pin 5-")).toContain("is not a range");
  expect([...pi.getStoredRecords("pin"), ...pi.getStoredRecords("rules")]).toEqual([]);
});

test("pinned groups and rules survive Pi's own summary when the digest is disabled", async () => {
  const pi = await openTwoTurnSession({ ...SMALL_RECENT_WINDOW, pleat: { digest: false } });
  for (const target of ["5", `"${RULE}"`]) await pi.runCommand(`/pleat pin ${target}`);
  await pi.prompt("More.", ...createSteps("a", 2));
  await pi.session.compact();
  const { text } = await pi.sendNextPrompt();
  for (const pinnedText of [BETA, RULE]) expect(text).toContain(pinnedText);
});

test("a pin becomes a pointer and the turn completes when it exceeds a smaller model's context window", async () => {
  const pi = await openSession({ models: [{}, { id: "small", contextWindow: 32_000 }] });
  await pi.prompt("Start.", ...createSteps("big", 1, 19_000), ...createSteps("a", 10));
  await pi.runCommand("/pleat pin 3");
  await pi.session.setModel(pi.session.modelRuntime.getModel("scripted", "small"));
  expect((await pi.sendNextPrompt()).text).toContain('too large for this model\'s window: recall({ids:["3"]})');
  expect([pi.session.getLastAssistantText(), pi.notices.at(-1)]).toEqual([
    "Done.",
    expect.stringContaining("do not fit"),
  ]);
});

test.each([
  ["2 and 6", "Pinned 2-3, 6-7."],
  ["2 To 5", "Pinned 2-5."],
  ["last", "is not a range"],
  ['"a" is never renamed to "b"', 'rule: "a" is never renamed to "b"'],
])("/pleat pin %s reports %s", async (args, expected) => {
  expect(await (await openTwoTurnSession()).runCommand(`/pleat pin ${args}`)).toContain(expected);
});

const countCopies = (text, tag) => text.split(generateLines(tag, 2000)).length - 1;

test.each([
  ["/pleat pin", {}],
  ["/pleat pin with strict turns", { models: [{ id: "devstral" }] }],
  ["Pi's own summary", { pleat: { digest: false } }],
])(
  "the next fold removes an unpinned copy from %s, and keeps the other copy and the rule",
  async (_source, options) => {
    const pi = await openTwoTurnSession({ ...SMALL_RECENT_WINDOW, ...options });
    if (!options.pleat) await pi.session.compact();
    for (const target of ["4-7", `"${RULE}"`]) await pi.runCommand(`/pleat pin ${target}`);
    if (options.pleat) await pi.session.compact();
    await pi.prompt("More.", ...createSteps("a", 3));
    await pi.runCommand("/pleat unpin 5");
    expect(countCopies((await pi.sendNextPrompt()).text, "beta")).toBe(1);
    await pi.runCommand("/pleat fold");
    for (const runOperation of [() => pi.settle(), pi.reopen]) {
      await runOperation();
      const { text } = await pi.sendNextPrompt();
      expect([countCopies(text, "beta"), countCopies(text, "gamma"), text.includes(RULE)]).toEqual([0, 1, true]);
    }
    await pi.runCommand("/pleat pin 5");
    expect(countCopies((await pi.sendNextPrompt()).text, "beta")).toBe(1);
  },
);

test("the next digest removes an unpinned copy from the previous digest and from the part that it keeps", async () => {
  const pi = await openTwoTurnSession(SMALL_RECENT_WINDOW);
  await pi.runCommand("/pleat pin 2-5");
  expect((await pi.session.compact()).summary).toContain(BETA);
  await pi.prompt("More.", ...createSteps("a", 4));
  await pi.runCommand("/pleat pin 7");
  await pi.runCommand("/pleat unpin 4-7");
  await pi.session.compact();
  const { text } = await pi.sendNextPrompt();
  expect(["alpha", "beta", "gamma"].map((tag) => countCopies(text, tag))).toEqual([1, 0, 0]);
});
