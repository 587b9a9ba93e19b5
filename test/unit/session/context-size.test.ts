import { expect, test } from "vitest";
import { estimateContextSize } from "../../../src/session/context-size.ts";
import { BranchBuilder } from "../builder.ts";
import { createChange, createNudge } from "./records.ts";

/** The estimate for one message with this text is 100 tokens. */
const TEXT = "x".repeat(384);
const buildTurn = (totalTokens) =>
  new BranchBuilder().addUser(TEXT).addReply(TEXT, { usage: { totalTokens } }).addUser(TEXT);
const estimateSize = ({ state }) => estimateContextSize(state, state.log.groups);

test.each([
  ["calibrates on plausible usage", 400, { tokens: 600, calibrationFactor: 2 }],
  ["clamps the factor for very high usage", 2000, { tokens: 2300, calibrationFactor: 3 }],
  ["uses the default factor for implausibly low usage", 10, { tokens: 360, calibrationFactor: 1.2 }],
])("estimateContextSize %s", (_description, totalTokens, expected) => {
  expect(estimateSize(buildTurn(totalTokens))).toEqual(expected);
});

test("estimateContextSize uses the factor of the latest change when that change made the usage stale", () => {
  const builder = buildTurn(400).addRecord(createChange("compaction", { calibrationFactor: 1.5 }));
  expect(estimateSize(builder)).toEqual({ tokens: 450, calibrationFactor: 1.5 });
});

test("estimateContextSize keeps the factor of an open nudge", () => {
  expect(estimateSize(buildTurn(400).addMessage(createNudge("nudge", 1.1))).calibrationFactor).toBe(1.1);
});
