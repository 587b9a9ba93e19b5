import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCall } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createText,
  createThinking,
  generateLines,
  openSession,
  openTwoTurnSession,
} from "../support/example.ts";

test("recall returns a range with headers, clamps it to the last message and rejects an unknown ID", async () => {
  const pi = await openTwoTurnSession();
  const { structuredContent, text } = await pi.recall({ ids: ["12-999999999"] });
  expect(structuredContent).toEqual({
    messages: [
      { id: "12", header: "[12] assistant, calls fetch omega", text: "[call: fetch]\nurl: omega" },
      { id: "13", header: "[13] tool fetch omega", text: generateLines("omega", 2000) },
      { id: "14", header: "[14] assistant", text: "Second is done." },
    ],
  });
  expect(text).toContain(generateLines("omega", 2000));
  await expect(pi.recall({ ids: ["15"] })).rejects.toThrow("15 is unknown: the last message is 14");
});

test("B8: recall returns call arguments verbatim and excludes thinking", async () => {
  const pi = await openSession();
  const content = 'say("a\\n")\n\tline two';
  await pi.prompt("Start.", [
    createThinking("private musing"),
    createText("Writing."),
    createCall("write", { path: "a.js", content }),
  ]);
  const { text } = await pi.recall({ ids: [2] });
  expect(text).toContain(content);
  expect(text).not.toContain("musing");
  expect((await pi.recall({ query: "private musing" })).structuredContent.search.total).toBe(0);
});

test.each([
  ["one huge line of emoji", "a😀語".repeat(30_000)],
  ["many short lines", "x\n".repeat(7000)],
  ["backticks", `${"`".repeat(40_000)}\nend`],
])(
  "B7: recall splits %s into pages within Pi's limits that concatenate to the original",
  async (_description, output) => {
    const pi = await openSession();
    await pi.prompt("Start.", [createCallWithOutput(output)]);
    let [joinedText, offset, pageCount] = ["", "0", 0];
    for (; offset; pageCount++) {
      const { text, structuredContent } = await pi.recall({ ids: ["3"], offset });
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(50 * 1024);
      expect(text.split("\n").length).toBeLessThanOrEqual(2000);
      expect(structuredContent.messages[0].text).toBe(output);
      joinedText += /^.*\n(`+)\n([^]*)\n\1(\n\n\[More.*)?$/.exec(text)[2];
      offset = /offset:(\d+)\}\)\]$/.exec(text)?.[1];
    }
    expect(joinedText).toBe(output);
    expect(pageCount).toBeGreaterThan(1);
  },
);

test("recall returns each message once when a range spans several pages", async () => {
  const pi = await openSession();
  await pi.prompt(
    "Start.",
    ...Array.from({ length: 12 }, (_, index) => [createCallWithOutput(generateLines(`m${index}`, 4000))]),
  );
  const headers = [];
  for (let offset = "0"; offset;) {
    const { text } = await pi.recall({ ids: "1-26", offset });
    headers.push(...text.match(/^\[\d+\]/gm));
    offset = /offset:(\d+)\}\)\]$/.exec(text)?.[1];
  }
  expect(headers).toEqual(Array.from({ length: 26 }, (_, index) => `[${index + 1}]`));
});

test("range: [10, 13] means 10-13 in a read and in a search, and ids: [10, 13] means two messages", async () => {
  const pi = await openTwoTurnSession();
  const recallIds = async (args) => {
    const { messages, search } = (await pi.recall(args)).structuredContent;
    return (messages ?? search.hits).map(({ id }) => Number(id));
  };
  expect(await recallIds({ range: [10, 13] })).toEqual([10, 11, 12, 13]);
  expect(await recallIds({ range: [10, 50] })).toEqual([10, 11, 12, 13, 14]);
  expect(await recallIds({ range: [10, 50], query: "ordinary output" })).toEqual([13, 11]);
  expect(await recallIds({ ids: [10, 13] })).toEqual([10, 13]);
});

test("recall of a note's ID returns the original messages, or the note when role is note", async () => {
  const pi = await openTwoTurnSession();
  await pi.compact({ collapse: [{ range: "2-8", note: "The finding." }] });
  expect((await pi.recall({ ids: ["2-8"] })).structuredContent.messages).toHaveLength(7);
  expect((await pi.recall({ ids: ["2-8"], role: "note" })).structuredContent.messages).toEqual([
    { id: "2-8", header: "[2-8] note", text: "The finding." },
  ]);
});

test("recall marks a file read as outdated when the file was written later", async () => {
  const pi = await openSession();
  writeFileSync(join(pi.cwd, "a.txt"), "old");
  await pi.prompt(
    "Start.",
    [createCall("read", { path: "a.txt" })],
    [createCall("write", { path: join(pi.cwd, "a.txt"), content: "new" })],
  );
  expect((await pi.recall({ ids: ["3"] })).text).toContain("old copy: the file was changed at 4");
});

test.each([
  { ids: '["3"]' },
  { ids: 3 },
  { id: "#3" },
  { range: "3" },
  { ids: ["3"], query: "", role: null, limit: 0, regex: false },
])("C3: recall normalizes the arguments %j and returns message 3", async (args) => {
  const pi = await openTwoTurnSession();
  expect((await pi.callTool("recall", args)).text).toContain(generateLines("alpha", 2000));
});
