import { expect, test } from "vitest";
import { refusesEdits } from "../../../src/provider/refusals.ts";
import { buildTwoTurns } from "../builder.ts";
import { createChange } from "../session/records.ts";

const buildRefusal = () => buildTwoTurns().addRecord(createChange("undo", { cause: "refusal", model: "test/model" }));

test("refusesEdits is true for the refusing model after a successful retry, until the user resumes", () => {
  const builder = buildRefusal().addReply("Retried.");
  expect(refusesEdits(builder.state, "test/model")).toBe(true);
  expect(refusesEdits(builder.state, "test/other")).toBe(false);
  expect(refusesEdits(builder.addRecord({ kind: "switch", enabled: true }).state, "test/model")).toBe(false);
});

test("refusesEdits is false when the retry also fails", () => {
  expect(refusesEdits(buildRefusal().addReply("", { stopReason: "error" }).state, "test/model")).toBe(false);
});
