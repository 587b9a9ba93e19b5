// Pi walks the whole branch for each edit, so a long branch gets a compaction's edits in batches.
import { buildSessionProjection, convertToLlm } from "@earendil-works/pi-coding-agent";
import { expect, onTestFinished, test } from "vitest";
import { ScriptedPi } from "../../src/replay/pi.ts";
import { createCall, getWireText } from "../../src/replay/provider.ts";
import { generateLines } from "../support/example.ts";
import { findWireFaults } from "../support/invariants.ts";
import { createAssistantMessage, createToolMessages, createUserMessage } from "../support/project.ts";

const STEP_COUNT = 70;
/** Entries of another extension, which lengthen the branch without adding to the context. */
const PADDING_COUNT = 20_000;

function createLongBranch() {
  const messages = [
    createUserMessage("Start."),
    ...Array.from({ length: STEP_COUNT }, (_, index) =>
      createToolMessages(createCall("fetch"), generateLines(`old${index}`, 300)),
    ).flat(),
    createAssistantMessage("Done."),
    createUserMessage("Continue."),
    ...createToolMessages(createCall("fetch"), generateLines("recent", 1500)),
    createAssistantMessage("Done."),
  ];
  return [
    ...Array(PADDING_COUNT).fill({ type: "custom", customType: "padding" }),
    ...messages.map((message) => ({ type: "message", message: { usage: { cost: {} }, ...message } })),
  ].map((entry, index) => ({
    ...entry,
    id: `e${index}`,
    parentId: index ? `e${index - 1}` : null,
    timestamp: new Date(0).toISOString(),
  }));
}

test("a compaction's edits are written over several turns, and every request is already compacted", async () => {
  const pi = await ScriptedPi.start({ entries: createLongBranch(), pleat: { keepRecentTokens: 1000 } });
  onTestFinished(() => pi.close());
  const requests = [];
  pi.onRequest = ({ messages }) => requests.push(messages);
  const getStoredMessages = () => convertToLlm(buildSessionProjection(pi.branch).messages);
  await pi.prompt("/pleat fold");
  const { edits } = pi.branch.findLast(({ data }) => data?.kind === "compaction").data;

  const writtenCounts = [];
  for (let turn = 0; turn < 6; turn++) {
    await pi.prompt("Go on.");
    writtenCounts.push(pi.branch.filter(({ type }) => type === "context_edit").length);
    expect(findWireFaults(getStoredMessages())).toEqual(["trailing assistant message"]);
  }
  expect(writtenCounts[0]).toBeGreaterThan(0);
  expect(writtenCounts[0]).toBeLessThan(edits.length);
  expect(writtenCounts.at(-1)).toBe(edits.length);

  const storedTexts = getStoredMessages().map(getWireText);
  expect(storedTexts.join()).not.toMatch(/old\d+ line 0005/);
  expect(requests).toHaveLength(6);
  for (const messages of requests) expect(messages.map(getWireText)).toEqual(storedTexts.slice(0, messages.length));
  expect(pi.errors).toEqual([]);
});
