import { expect, test } from "vitest";
import { computeIdleDelay, shouldRunIdleTurn } from "../../../src/scheduler/idle.ts";
import { addChange, addNudge, buildTurn } from "./fixtures.ts";

const EXPENSIVE_OUTPUT = { prices: { read: 1, write: 2, output: 1000 } };

test.each([
  ["a cache lifetime of 300 s", 264_000, {}],
  ["a fixed delay", 5000, { scheduler: { idleMs: 5000 } }],
  ["idleMs 0", undefined, { scheduler: { idleMs: 0 } }],
  ["a free model", undefined, { model: { prices: undefined } }],
  ["autoFold always", undefined, { scheduler: { autoFold: "always" } }],
])("computeIdleDelay with %s returns %s", (_condition, expected, overrides) => {
  expect(computeIdleDelay(buildTurn(0).createSnapshot(overrides).config)).toBe(expected);
});

test.each([
  ["a positive expected gain", true, buildTurn(20)],
  ["a negative expected gain", false, buildTurn(20), { model: EXPENSIVE_OUTPUT }],
  ["a negative gain and a fixed delay", true, buildTurn(20), { model: EXPENSIVE_OUTPUT, scheduler: { idleMs: 5000 } }],
  ["a context below idleMinTokens", false, buildTurn(6)],
  ["an unanswered nudge", false, addNudge(buildTurn(20)).addReply("Ignored.")],
  ["a recent undo", false, addChange(buildTurn(20), { kind: "undo" })],
])("shouldRunIdleTurn with %s returns %s", (_condition, expected, builder, overrides) => {
  expect(shouldRunIdleTurn(builder.createSnapshot(overrides))).toBe(expected);
});
