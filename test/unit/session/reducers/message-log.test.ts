import { expect, test } from "vitest";
import { formatRange } from "../../../../src/util/range.ts";
import { BranchBuilder, buildTwoTurns } from "../../builder.ts";
import { createSummaryEvent } from "../records.ts";

test("getGroupsInRange returns whole groups when the range splits a call from its result", () => {
  const { log } = buildTwoTurns().state;
  expect(log.getGroupsInRange({ from: 3, to: 8 }).map(formatRange)).toEqual(["2-3", "4-5", "6-7", "8"]);
});

test("MessageLog locks a caller when another message precedes its result", () => {
  const { log } = new BranchBuilder()
    .addReply([{ type: "toolCall", id: "a", name: "read", arguments: {} }])
    .addUser("Wait.")
    .addMessage({ role: "toolResult", toolCallId: "a", toolName: "read", content: [] }).state;
  expect(log.groups.map(({ kind, locked }) => [kind, locked])).toEqual([
    ["assistant", true],
    ["user", false],
    ["other", false],
  ]);
});

test("MessageLog numbers an excluded shell command but gives it no original", () => {
  const builder = new BranchBuilder().addMessage({ role: "bashExecution", command: "env", excludeFromContext: true });
  expect(builder.getNode(1)).toMatchObject({ messageNumber: 1, original: undefined, expected: undefined });
});

test("getLiveGroups starts at the first kept entry after a summary", () => {
  const builder = buildTwoTurns();
  const { log } = builder.applyEvent(createSummaryEvent(builder, 12)).state;
  expect(log.getLiveGroups().map(formatRange)).toEqual(["12-13", "14", "15"]);
});
