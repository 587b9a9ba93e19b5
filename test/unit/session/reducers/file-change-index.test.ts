import { expect, test } from "vitest";
import { getCalls } from "../../../../src/session/calls/tool-calls.ts";
import { BranchBuilder } from "../../builder.ts";

test("FileChangeIndex records successful direct and nested changes by resolved path", () => {
  const nestedCalls = { calls: [{ name: "write", arguments: { path: "./a.ts" }, status: "ok" }] };
  const { fileChanges, log } = new BranchBuilder()
    .addCall("read", { path: "a.ts" }, "text")
    .addCall("edit", { path: "a.ts" }, "No match.", { isError: true })
    .addCall("edit", { path: "/project/a.ts" }, "ok")
    .addCall("script", {}, "ok", { nestedCalls }).state;
  const [readCall] = getCalls(log.groups[0], log);
  expect(fileChanges.getChangeNumbers(readCall.files[0])).toEqual([5, 7]);
  expect(fileChanges.findLaterChange(readCall)).toBe(5);
});
