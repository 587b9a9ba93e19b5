import { expect, test } from "vitest";
import { selectWorkingSet } from "../../../src/session/working-set.ts";
import { formatRange } from "../../../src/util/range.ts";
import { BranchBuilder, generateOutput } from "../builder.ts";
import { createChange, createReplacement } from "./records.ts";

const FILE = { path: "a.ts" };
const buildRead = () => new BranchBuilder().addUser("Task.").addCall("read", FILE, generateOutput("a", 500));

/** Appends a step that fills the recent part, and returns the ranges of the working set. */
const selectRanges = (builder, compaction) =>
  [...selectWorkingSet(builder.addStep("recent").createSnapshot({ compaction }))].map(formatRange);

const buildEditedRead = () => buildRead().addCall("edit", FILE, "ok").addCall("edit", FILE, "ok");

test("selectWorkingSet includes a read only if its file was edited and not overwritten", () => {
  expect(selectRanges(buildRead())).toEqual([]);
  expect(selectRanges(buildEditedRead()).toSorted()).toEqual(["2-3", "4-5", "6-7"]);
  expect(selectRanges(buildEditedRead().addCall("write", { ...FILE, content: "new" }, "ok"))).toEqual(["8-9"]);
});

test("selectWorkingSet prefers the smaller groups when workingSetTokens is short", () => {
  expect(selectRanges(buildEditedRead(), { workingSetTokens: 100 }).toSorted()).toEqual(["4-5", "6-7"]);
});

test("selectWorkingSet excludes a file whose last change is old", () => {
  const builder = buildEditedRead();
  for (let index = 0; index < 100; index++) builder.addStep("other", 10);
  expect(selectRanges(builder)).toEqual([]);
});

test("selectWorkingSet includes a read of a file that the latest prompt names", () => {
  expect(selectRanges(buildRead().addReply("Read it.").addUser("Now change a.ts."))).toEqual(["2-3"]);
  expect(selectRanges(buildRead().addReply("Read it.").addUser("Now change b.ts."))).toEqual([]);
});

test("selectWorkingSet includes only the newest refetch of compacted content", () => {
  const builder = buildRead().addRecord(createChange("compaction", { replacements: [createReplacement(2, 3)] }));
  expect(selectRanges(builder.addCall("read", FILE, "text").addCall("read", FILE, "text"))).toEqual(["6-7"]);
});
