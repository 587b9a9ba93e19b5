import { expect, test } from "vitest";
import { decideCompaction } from "../../../src/scheduler/decide.ts";
import { addChange, addNudge, buildTurn } from "./fixtures.ts";

const FIXED_SCHEDULE = { scheduler: { nudgeTokens: 10_000 } };
const UNDER_PRESSURE = { model: { pressureTokens: 10_000 } };

function decide(builder, overrides, trigger) {
  const { action, reason } = decideCompaction(builder.createSnapshot(overrides), { turnStart: false, ...trigger });
  return `${action}/${reason}`;
}

test.each([
  ["nothing compactable", "wait/small", 1, FIXED_SCHEDULE],
  ["a low retention cost", "wait/price", 6],
  ["a high retention cost", "nudge/price", 40],
  ["a free model below the size threshold", "wait/size", 40, { model: { prices: undefined } }],
  ["a context above the size threshold", "nudge/size", 6, { scheduler: { sizeThreshold: 10_000 } }],
  ["a context above nudgeTokens", "nudge/size", 6, FIXED_SCHEDULE],
  ["a context below nudgeTokens", "wait/size", 40, { scheduler: { nudgeTokens: 500_000 } }],
  ["incoming tokens above the size threshold", "nudge/size", 6, {}, { incomingTokens: 170_000 }],
  ["a window under pressure", "nudge/pressure", 6, UNDER_PRESSURE],
  ["autoFold always", "fold/size", 6, { scheduler: { nudgeTokens: 10_000, autoFold: "always" } }],
  [
    "autoFold always and an expired cache",
    "fold/cold",
    6,
    { scheduler: { autoFold: "always" } },
    { cacheExpired: true },
  ],
])("decideCompaction with %s returns %s", (_condition, expected, stepCount, overrides, trigger) => {
  expect(decide(buildTurn(stepCount), overrides, trigger)).toBe(expected);
});

test("decideCompaction folds when a nudge reaches its reply limit, unless autoFold is never", () => {
  const builder = addNudge(buildTurn(6)).addStep("first");
  expect(decide(builder, FIXED_SCHEDULE)).toBe("wait/asked");
  expect(decide(builder, FIXED_SCHEDULE, { turnStart: true })).toBe("fold/asked");
  builder.addStep("second");
  expect(decide(builder, FIXED_SCHEDULE)).toBe("fold/asked");
  expect(decide(builder, { scheduler: { nudgeTokens: 10_000, autoFold: "never" } })).toBe("wait/held");
});

test("decideCompaction after an undo waits until nudgeStepTokens have arrived", () => {
  const builder = addChange(buildTurn(6), { kind: "undo" });
  expect(decide(builder, FIXED_SCHEDULE)).toBe("wait/held");
  expect(decide(builder, UNDER_PRESSURE)).toBe("wait/held");
  expect(decide(builder.addStep("large", 50_000), FIXED_SCHEDULE)).toBe("nudge/size");
});
