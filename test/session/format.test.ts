// Compatibility with stored sessions. Never regenerate the fixtures: vN.request.json holds the non-system messages
// that the commit which wrote vN.jsonl sent on the next prompt.
import { readFileSync } from "node:fs";
import { parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import { createStep, generateLines, openSession } from "../support/example.ts";
import { getNumberedEntries } from "../support/invariants.ts";

const readFixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");
const readV1Entries = () => parseSessionEntries(readFixture("v1.jsonl")).slice(1);
const openV1Session = () => openSession({ entries: readV1Entries(), models: [{ id: "mistral" }] });
const getNextRequestText = async (pi) => (await pi.sendNextPrompt()).text;

/** Comparing serialized text also detects a change of key order. */
async function serializeNextRequest(pi) {
  const messages = (await pi.sendNextPrompt()).messages
    .filter(({ role }) => role !== "system")
    .map(({ role, content, toolCallId }) => ({ role, content, toolCallId }));
  return `${JSON.stringify(messages, null, 2)}\n`;
}

describe("session format v1", () => {
  test("decodes the v1 fixture without warnings or new edits", async () => {
    const pi = await openV1Session();
    const text = await getNextRequestText(pi);
    expect(pi.notices).toEqual([]);
    const newEntries = pi.branch.slice(readV1Entries().length);
    expect(newEntries.filter(({ type }) => type !== "message" && type !== "thinking_level_change")).toEqual([]);
    for (const expectedText of [
      "Note: Four is fine.",
      "[Trimmed: fetch five",
      "Plan: ship.",
      "Goal: tidy the loader.",
      generateLines("seven", 700),
    ])
      expect(text).toContain(expectedText);
    expect(await pi.runCommand("/pleat status")).toMatch(
      /is off[^]*after 1 compaction[^]*Pins: 19-20, "Never touch billing\."/,
    );
  });

  test("reopening the v1 fixture produces the stored request byte for byte", async () => {
    expect(await serializeNextRequest(await openV1Session())).toBe(readFixture("v1.request.json"));
  });

  test.each([
    ["has room", 16_000],
    ["is over its budget", 0],
  ])(
    "a v1 replacement keeps its text through a fold of other messages when the history %s",
    async (_condition, historyTokens) => {
      const pi = await openSession({ entries: readV1Entries(), models: [{ id: "mistral" }], pleat: { historyTokens } });
      const getAnchorContent = ({ messages }) =>
        messages.find(({ toolCallId }) => toolCallId === pi.getMessage(16).message.toolCallId).content;
      const getReplacementText = (request) => getAnchorContent(request)[0].text.split("\n\n")[0];
      const expectedText = getReplacementText(await pi.sendNextPrompt());
      expect(expectedText).toContain("Note: Four is fine.");
      const firstNumber = getNumberedEntries(pi.branch).length + 1;
      await pi.prompt("More.", createStep("alpha"), createStep("omega"));
      await pi.runCommand(`/pleat fold ${firstNumber}-${firstNumber + 2}`);
      const request = await pi.sendNextPrompt();
      expect(request.text).not.toContain("alpha line");
      expect(getReplacementText(request)).toBe(expectedText);
      const { v, pleats, aged } = pi.getStoredRecords("compaction").at(-1);
      expect([v, [...pleats, ...aged].filter(({ from, to }) => from <= 16 && to >= 15)]).toEqual([2, []]);
    },
  );

  test("/pleat undo restores the messages that a v1 compaction collapsed and trimmed", async () => {
    const pi = await openV1Session();
    expect(await getNextRequestText(pi)).not.toMatch(/four line|five line/);
    await pi.runCommand("/pleat undo");
    const text = await getNextRequestText(pi);
    for (const tag of ["four", "five"]) expect(text).toContain(generateLines(tag, 700));
    expect(text).not.toMatch(/Note: Four is fine\.|\[Trimmed: fetch five/);
  });

  test("/pleat pin restores a range that a v1 compaction collapsed, and /pleat unpin collapses it again", async () => {
    const pi = await openV1Session();
    await pi.runCommand("/pleat pin 15-16");
    expect(await getNextRequestText(pi)).toContain(generateLines("four", 700));
    await pi.runCommand("/pleat unpin 15-16");
    const text = await getNextRequestText(pi);
    expect(text).toContain("Note: Four is fine.");
    expect(text).not.toContain("four line");
  });

  test("a v1 pin protects its range from a fold until /pleat unpin removes it", async () => {
    const pi = await openV1Session();
    await pi.runCommand("/pleat fold 19-20");
    expect(await getNextRequestText(pi)).toContain(generateLines("six", 700));
    expect(await pi.runCommand("/pleat unpin 19-20")).toContain("Unpinned 19-20");
    await pi.runCommand("/pleat fold 19-20");
    expect(await getNextRequestText(pi)).not.toContain("six line");
  });

  test("recall returns summarized, collapsed and trimmed originals and finds v1 journal entries", async () => {
    const pi = await openV1Session();
    const { messages } = (await pi.recall({ ids: ["3", "16", "18"] })).structuredContent;
    expect(messages.map(({ text }) => text)).toEqual([
      generateLines("one", 900),
      generateLines("four", 700),
      generateLines("five", 700),
    ]);
    expect((await pi.recall({ query: "Did part 2", role: "note" })).text).toContain("journal entry");
  });
});

describe("session format v2", () => {
  const readV2Entries = () => parseSessionEntries(readFixture("v2.jsonl")).slice(1);
  const openV2Session = () => openSession({ entries: readV2Entries() });

  test("decodes a multi-turn note, aged replacements and a cut reply without warnings or new edits", async () => {
    const pi = await openV2Session();
    const text = await getNextRequestText(pi);
    expect(pi.notices).toEqual([]);
    const newEntries = pi.branch.slice(readV2Entries().length);
    expect(newEntries.filter(({ type }) => type !== "message" && type !== "thinking_level_change")).toEqual([]);
    expect(pi.getStoredRecords("compaction")).toMatchObject([
      { v: 2, pleats: [{ from: 16 }, { noteFrom: 16 }] },
      { v: 2, aged: expect.arrayContaining([expect.objectContaining({ reply: expect.stringContaining("[Cut: ") })]) },
    ]);
    expect(text).toMatch(
      /Part one\.[^]*\[Cut: recall\(\{ids:\["18"\]\}\)\][^]*Part two\.[^]*Note: One and two agree\./,
    );
  });

  test("decodes text references, a pointer on a user message, a retrieval and a quoted copy", async () => {
    const pi = await openV2Session();
    const text = await getNextRequestText(pi);
    expect(pi.getStoredRecords("compaction")[0].edits).toContainEqual({
      id: pi.getMessage(19).id,
      form: { text: [4] },
    });
    expect(text).toContain('Part two.\n[Trimmed: 3 images. recall({ids:["19"]})]');
    expect(pi.getStoredRecords("retrieval")).toMatchObject([{ v: 2 }]);
    expect(text).toMatch(/listen on\?\s+\[Added by pi-pleat[^]*listens on port 6543/);
    expect(text).toContain(generateLines("pinned", 100));
    await pi.runCommand("/pleat unpin 3");
    await pi.prompt("More.", createStep("alpha"), createStep("omega"));
    await pi.runCommand("/pleat fold");
    expect(await getNextRequestText(pi)).not.toContain(generateLines("pinned", 100));
  });

  test("reopening the v2 fixture produces the stored request byte for byte", async () => {
    expect(await serializeNextRequest(await openV2Session())).toBe(readFixture("v2.request.json"));
  });

  test("/pleat undo restores the text that the aged replacements had before", async () => {
    const pi = await openV2Session();
    expect(await getNextRequestText(pi)).not.toContain(generateLines("finding", 900));
    await pi.runCommand("/pleat undo");
    const text = await getNextRequestText(pi);
    for (const expectedText of [generateLines("finding", 900), "[17] fetch one → ok", "Note: One and two agree."])
      expect(text).toContain(expectedText);
    expect(text).not.toContain("one line");
  });
});
