import { expect, test } from "vitest";
import { resolveFile } from "../../../../src/session/calls/paths.ts";

test.each([
  ["./a.ts", "/project/a.ts"],
  ["b/../a.ts", "/project/a.ts"],
  ["/project//a.ts", "/project/a.ts"],
  ["@a.ts", "/project/@a.ts"],
  ["~/a.ts", "/home/user/a.ts"],
  ["~a.ts", "/project/~a.ts"],
  ["file:///project/a%20b.ts", "/project/a b.ts"],
  ["file:///C:/app/a.ts", "C:/app/a.ts"],
  ["C:\\app\\a.ts", "C:/app/a.ts"],
])("resolves %s to %s", (path, resolvedPath) => {
  expect(resolveFile(path, { cwd: "/project", homeDirectory: "/home/user" })).toEqual({ path, resolvedPath });
});
