import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { describe, expect, test } from "vitest";
import { createCompactCall } from "../../src/replay/agents.ts";
import { createCall, getWireText } from "../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createStep,
  createSteps,
  createText,
  createThinking,
  generateLines,
  openSession,
  openTwoTurnSession,
  PIXEL,
} from "../support/example.ts";

const countOccurrences = (text, part) => text.split(part).length - 1;
const getRoleInitials = ({ messages }) => messages.map(({ role }) => role[0]).join("");
const NOTE = "The loader caches by path.";

describe("collapse", () => {
  test("replaces a range with an original tool call, the note as its result, and the final reply", async () => {
    const pi = await openTwoTurnSession();
    const result = await pi.compact({ collapse: [{ range: "2-8", note: NOTE }], reason: "a new task" });
    expect(result.text).toMatch(
      /^Compacted [\d.]+k → [\d.]+k tokens, saving [\d.]+k \(1 note\)\. Asked for by the agent: a new task$/,
    );
    const request = await pi.sendNextPrompt();
    expect(getRoleInitials(request)).toMatch(/^suatau/);
    expect(getWireText(request.messages[3])).toMatch(/^\[Not this call's output\.\].*recall\(\{ids:\["2-8"\]\}\)/);
    expect(request.text).toContain("First is done.");
    expect(request.text).not.toMatch(/alpha line|beta line|gamma line/);
    expect(countOccurrences(request.text, NOTE)).toBe(1);
  });

  test("stores one versioned record followed by edits that apply without the extension", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact({ collapse: [{ range: "2-8", note: NOTE }] });
    const entries = parseSessionEntries(readFileSync(pi.session.sessionFile, "utf8")).slice(1);
    const index = entries.findIndex(({ customType }) => customType === "pleat");
    expect(entries[index].data).toMatchObject({ v: 2, kind: "compaction" });
    expect(entries[index + 1].type).toBe("context_edit");
    const { text } = await (await openSession({ pleat: null, entries })).sendNextPrompt();
    expect(text).toContain(NOTE);
    expect(text).not.toContain("beta line");
  });

  test("B2: keeps a reply with parallel tool calls intact until a later compaction removes it", async () => {
    const pi = await openTwoTurnSession();
    const reply = [
      createThinking("Both at once."),
      ...createCompactCall({ collapse: [{ range: "2-8", note: NOTE }] }),
      ...createStep("beside"),
    ];
    await pi.prompt("Go on.", reply);
    expect(
      pi
        .getTurnRequests()
        .at(-1)
        .messages.map(({ content }) => content),
    ).toContainEqual(reply);
    expect(pi.getTurnRequests().at(-1).text).not.toContain("beta line");
    await pi.prompt("More.", ...createSteps("later", 2));
    await pi.compact({ fold: ["9-20"] });
    expect(countOccurrences((await pi.sendNextPrompt()).text, NOTE)).toBe(1);
  });

  test("rejects a second compact call in the same reply", async () => {
    const pi = await openTwoTurnSession();
    await pi.prompt("Go on.", [...createCompactCall({ trim: ["2-3"] }), ...createCompactCall({ trim: ["4-5"] })]);
    expect(pi.results.slice(-2).map(({ isError }) => isError)).toEqual([false, true]);
  });

  test("preserves assistant text that accompanies a compact_in_place call", async () => {
    const pi = await openTwoTurnSession();
    const replyText = `The cause is the stale lock. ${"It matters. ".repeat(15)}`.trim();
    await pi.prompt("Go on.", [createText(replyText), ...createCompactCall({ trim: ["2-5"], note: "Plan." })]);
    expect(pi.getTurnRequests().at(-1).text).toContain(replyText);
    await pi.prompt("And?", [createText(`Also: ${replyText}`), createCall("compact_in_place", { action: "skip" })]);
    await pi.compact({ trim: ["7"] });
    expect(pi.getTurnRequests().at(-1).text).toContain(`Also: ${replyText}`);
  });

  test("removes a user message when the range contains only that message", async () => {
    const pi = await openSession();
    await pi.prompt("First.");
    await pi.prompt(generateLines("pasted", 3000));
    await pi.prompt("Third.", createStep("omega"));
    await pi.compact({ collapse: [{ range: "3", note: "The user pasted a log." }] });
    expect((await pi.sendNextPrompt()).text).not.toContain("pasted line");
  });

  test.each([
    ["mid-turn", "2-3"],
    ["at the end of its turn", "2-6"],
    ["after a result", "4-5"],
  ])("C5: selects another anchor for a range without a small tool call, %s", async (_position, range) => {
    const pi = await openSession();
    const createWriteReply = (path) => [createCall("write", { path, content: generateLines(path, 3000) })];
    await pi.prompt("Start.", createWriteReply("one"), createWriteReply("two"), "Written.");
    await pi.prompt("Next.", createStep("omega"));
    expect((await pi.compact({ collapse: [{ range, note: NOTE }] })).isError).toBe(false);
    const { messages, text } = await pi.sendNextPrompt();
    expect(text).not.toContain(range === "4-5" ? "two line" : "one line");
    const calls = messages.flatMap(({ content }) => content).filter(({ name }) => name === "write");
    for (const { arguments: args } of calls) expect(args.content).toBe(generateLines(args.path, 3000));
  });

  test("keeps only the latest session note when several compactions set one", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact({ trim: ["2-3"], note: "Plan A." });
    await pi.compact({ fold: ["4-5"], note: "Plan B." });
    await pi.compact({ fold: ["10-11"] });
    const { text } = await pi.sendNextPrompt();
    expect([countOccurrences(text, "Plan A."), countOccurrences(text, "Plan B.")]).toEqual([0, 1]);
  });
});

describe("trim", () => {
  test("C1, C6: replaces an output with a pointer containing the recall call, except in groups listed in keep", async () => {
    const pi = await openSession();
    const failingCall = createCall("bash", { command: "seq 1 900; echo 'Error: 3 tests failed'; exit 1" });
    await pi.prompt("Start.", [failingCall], createStep("beta"), createStep("omega"));
    await pi.compact({ trim: ["1-99"], keep: ["5"] });
    const { text } = await pi.sendNextPrompt();
    expect(text).toMatch(
      /\[Trimmed: bash seq 1 900.*, [\d.]+k tokens, failed: Error: 3 tests failed\. recall\(\{ids:\["3"\]\}\)\]/,
    );
    expect(text).toContain(generateLines("beta", 2000));
    expect(text).toContain(generateLines("omega", 2000));
  });

  test("B9: removes an image from the request, and recall returns it as an image", async () => {
    const pi = await openSession();
    await pi.prompt("Start.", [createCallWithOutput({ content: [PIXEL] })], createStep("omega"));
    await pi.compact({ trim: ["3"] });
    expect(JSON.stringify((await pi.sendNextPrompt()).messages)).not.toContain(PIXEL.data);
    expect((await pi.recall({ ids: ["3"] })).content).toContainEqual(PIXEL);
  });

  test("C5: blocks writing a pointer to a file but allows text that only resembles one", async () => {
    const pi = await openTwoTurnSession();
    await pi.compact({ trim: ["3"] });
    const [{ text }] = pi.getStoredRecords("compaction")[0].pointers;
    const blocked = await pi.callTool("write", { path: "copy.txt", content: `a\n${text}\nb` });
    expect(blocked.text).toContain('recall({ids:["3"]})');
    expect(existsSync(join(pi.cwd, "copy.txt"))).toBe(false);
    expect((await pi.callTool("write", { path: "doc.md", content: 'Call recall({ids:["3"]}).' })).isError).toBe(false);
    expect((await pi.callTool("edit", { path: "doc.md", edits: [{ oldText: "Call", newText: text }] })).isError).toBe(
      true,
    );
  });
});

test("cleanup removes obsolete nudges and completed compact_in_place calls only at the next compaction", async () => {
  const pi = await openSession({ pleat: { nudgeTokens: 12_000, autoFold: "never" } });
  await pi.runTurn("Start.", createSteps("a", 8), "skip");
  await pi.callTool("compact_in_place", { action: "index" });
  expect(countOccurrences((await pi.sendNextPrompt()).text, "Ready call")).toBe(2);
  await pi.compact({ trim: ["2-5"] });
  const { messages, text } = await pi.sendNextPrompt();
  expect(text).not.toContain("Ready call");
  expect(messages.filter(({ toolName }) => toolName === "compact_in_place")).toEqual([]);
});

test("the tool definitions add at most 3,000 characters to a request and declare their annotations", async () => {
  const [withoutExtension, withExtension] = [await openSession({ pleat: null }), await openSession()];
  const measureSystemMessage = async (pi) => JSON.stringify((await pi.sendNextPrompt()).messages[0]).length;
  expect(
    (await measureSystemMessage(withExtension)) - (await measureSystemMessage(withoutExtension)),
  ).toBeLessThanOrEqual(3000);
  const annotations = Object.fromEntries(
    withExtension.session.getAllTools().map((tool) => [tool.name, tool.annotations]),
  );
  expect(annotations.recall).toMatchObject({ readOnlyHint: true, openWorldHint: false });
  expect(annotations.compact_in_place).toMatchObject({ readOnlyHint: false, destructiveHint: false });
});
