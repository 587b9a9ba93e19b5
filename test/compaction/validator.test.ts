import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseCompactArguments } from "../../src/compaction/arguments.ts";
import { parseRecallArguments } from "../../src/search/arguments.ts";
import { generateLines, openTwoTurnSession } from "../support/example.ts";

const createCollapseArguments = (...ranges) => ({ collapse: ranges.map((range) => ({ range, note: "A note." })) });

test.each([
  [
    "splits a message group",
    createCollapseArguments("3-6"),
    /splits message group 2-3.*splits message group 6-7.*Nearest valid: 2-7\./,
  ],
  ["has overlapping ranges", createCollapseArguments("2-5", "4-7"), /4-7 overlaps collapse 2-5\. Nearest valid: 6-7\./],
  [
    "overlaps the recent part",
    createCollapseArguments("10-13"),
    /enters the recent part, which starts at 12\. Nearest valid: 10-11\./,
  ],
  ["collapses the first user message", createCollapseArguments("1"), /first message, which always stays/],
  [
    "has an unknown range",
    createCollapseArguments("90-95"),
    /is unknown: the last message is 16.*Nearest valid: 10-11/,
  ],
  [
    "collapses a message group listed in keep",
    { ...createCollapseArguments("2-7"), keep: ["5"] },
    /holds 5, which keep names\. Nearest valid: 2-3, 6-7/,
  ],
  ["has a blank note (B5)", { collapse: [{ range: "2-3", note: " \n" }] }, /blank note/],
  [
    "has a note longer than its range",
    { collapse: [{ range: "2-3", note: generateLines("note", 2500) }] },
    /no shorter/,
  ],
  ["trims the recent part", { trim: ["12-13"] }, /trim 12-13 is in the recent part.*The old part is 1-11/],
  ["has no ranges", { note: "Only a note." }, /would change nothing/],
  ["lists all of its ranges in keep", { trim: ["2-3"], keep: ["3"] }, /would change nothing/],
  ["would grow the context", { trim: ["2-3"], note: generateLines("note", 2500) }, /would not get smaller/],
  ["misspells a key (A11)", { trim: ["2-3"], kep: ["3"] }, /Unknown field "kep"/],
  ["reverses a range", { trim: ["7-2"] }, /Did you mean "2-7"/],
  ["spans 999,999,999 messages", createCollapseArguments("1-999999999"), /runs past the last message/],
  ["has too many ranges", { trim: Array(2001).fill("3") }, /limit is 2000 ranges/],
])("compact rejects a request that %s and applies no edits", async (_condition, args, message) => {
  const pi = await openTwoTurnSession();
  expect(await pi.compact(args)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(pi.branch.filter(({ type }) => type === "context_edit")).toEqual([]);
});

test("compact rejects a collapse that contains a protected message group and applies no edits", async () => {
  const pi = await openTwoTurnSession();
  await pi.runCommand("/pleat pin 4-5");
  expect(await pi.compact(createCollapseArguments("2-8"))).toMatchObject({
    isError: true,
    text: expect.stringMatching(/protected message groups inside: 4-5 \(pin\)\. Nearest valid: 2-3, 6-8\./),
  });
  expect(pi.branch.filter(({ type }) => type === "context_edit")).toEqual([]);
});

test("planCompaction rejects a collapse over maxCollapseTokens and suggests ranges within the limit", async () => {
  const pi = await openTwoTurnSession({ pleat: { maxCollapseTokens: 5000 } });
  expect((await pi.compact(createCollapseArguments("2-8"))).text).toMatch(
    /over the limit of 5k.*Nearest valid: 2-5, 6-8\./,
  );
});

test("C3: compact reports all problems in one result and applies none of the valid ranges", async () => {
  const pi = await openTwoTurnSession();
  const { text } = await pi.compact({
    ...createCollapseArguments("3-5", "10-11"),
    trim: ["99", "soon"],
    colour: "red",
  });
  expect(text.match(/^- /gm)).toHaveLength(4);
  expect(pi.getStoredRecords("compaction")).toEqual([]);
});

test("C4: planCompaction rejects a replaced range and names its replacement", async () => {
  const pi = await openTwoTurnSession({ settings: { compaction: { keepRecentTokens: 500 } } });
  await pi.compact(createCollapseArguments("2-8"));
  expect((await pi.compact(createCollapseArguments("4-5"))).text).toMatch(/already gone: it became note 2-8.*name 2-8/);
  expect((await pi.compact({ trim: ["4-5"] })).text).toContain("already gone: it became note 2-8");
  await pi.session.compact();
  expect((await pi.compact(createCollapseArguments("4-5"))).text).toMatch(/already gone: Pi's summary \d+ replaced it/);
});

test("A3: planCompaction rejects a collapse of a ! command as not editable", async () => {
  const pi = await openTwoTurnSession();
  await pi.session.executeBash("seq 1 2000");
  await pi.prompt(generateLines("later", 1500));
  expect((await pi.compact(createCollapseArguments("15"))).text).toContain("shell command that cannot be edited");
});

test("parseCompactArguments reports the length limit for a 10 MB note without echoing it", () => {
  const { problems } = parseCompactArguments({
    action: "compact",
    collapse: [{ range: "2-3", note: "x".repeat(1e7) }],
  });
  expect(problems).toEqual(["note has 10000000 characters; the limit is 100000."]);
});

describe("C3, A11: lenient argument parsing", () => {
  test.each([
    { trim: '["3","5"]' },
    { trim: "3, 5" },
    { trim: [3, 5] },
    { trim: [[2, 5]] },
    { trim: ["#2–3", " 4 - 5 "] },
    { trim: "[3, 5]", action: " Compact " },
    { Trim: ["3 5"], action: undefined },
    { trim: ["3", "5"], collapse: [], fold: "", keep: null, note: "", range: "", reason: null },
    { trim: ["3", "5"], collapse: [{ range: "", note: "" }] },
  ])("compact trims messages 3 and 5 when given %j", async (args) => {
    const pi = await openTwoTurnSession();
    await pi.compact(args);
    expect(pi.getStoredRecords("compaction")[0].pointers.map(({ n }) => n)).toEqual([3, 5]);
  });

  test.each([{ range: "2-5", note: "N." }, '[{"range":"2-5","note":"N."}]', ['{"Range":"2..5","note":"N."}']])(
    "compact collapses range 2-5 when collapse is %j",
    async (collapse) => {
      const pi = await openTwoTurnSession();
      await pi.compact({ collapse });
      expect(pi.getStoredRecords("compaction")[0].pleats).toMatchObject([{ from: 2, to: 5, note: "N." }]);
    },
  );

  test("parseCompactArguments and parseRecallArguments never throw on arbitrary JSON and keep problems short", async () => {
    const keys = fc.constantFrom(
      "action",
      "collapse",
      "fold",
      "trim",
      "keep",
      "note",
      "range",
      "ids",
      "query",
      "limit",
      "role",
      "regex",
      "__proto__",
    );
    const value = fc.oneof(fc.jsonValue(), fc.json(), fc.array(fc.dictionary(keys, fc.jsonValue())));
    await fc.assert(
      fc.property(fc.oneof(fc.jsonValue(), fc.dictionary(keys, value)), (input) => {
        for (const { problems } of [parseCompactArguments(input), parseRecallArguments(input)]) {
          for (const problem of problems) expect(problem.length).toBeLessThan(250);
        }
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});
