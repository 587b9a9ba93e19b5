import { expect, test } from "vitest";
import { PRICED } from "../../src/replay/provider.ts";
import { createSteps, openSession } from "../support/example.ts";

test("a resumed session of plain Pi has no saving, and its next request is charged our tool definitions", async () => {
  const plainPi = await openSession({ pleat: null, models: [PRICED] });
  await plainPi.prompt("Start.", ...createSteps("a", 10, 200));
  const pi = await openSession({ entries: plainPi.branch, models: [PRICED] });
  expect(await pi.runCommand("/pleat status")).toContain("(estimate): 0 tokens not sent, $0.00");
  await pi.sendNextPrompt();
  expect(await pi.runCommand("/pleat status")).toMatch(/\(estimate\): -\d{3} tokens not sent/);
});
