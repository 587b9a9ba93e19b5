import { expect, test } from "vitest";
import { selectInstructions } from "../../../src/session/instructions.ts";
import { getMessageText } from "../../../src/session/message.ts";
import { BranchBuilder } from "../builder.ts";

function selectTexts(calls, maxTokens = 10_000) {
  const branch = new BranchBuilder().addUser("Start.");
  for (const [tool, args, output] of calls) branch.addCall(tool, args, output);
  const { log } = branch.state;
  return selectInstructions(log.groups, log, ["policy"], maxTokens).map(({ call }) =>
    getMessageText(call.result?.original),
  );
}

test("selects skills, context files and protected output", () => {
  const calls = [
    ["mcp__fs__read_file", { path: "src/CLAUDE.md" }, "context"],
    ["read", { path: "README.md" }, "readme"],
    ["read", { path: "~/.pi/agent/skills/release.md" }, "skill file"],
    ["load_skill", { name: "review" }, "skill tool"],
    ["policy", {}, "protected"],
  ];
  expect(selectTexts(calls)).toEqual(["context", "skill file", "skill tool", "protected"]);
});

test("a whole copy supersedes earlier copies and pages, whichever tool read it", () => {
  const calls = [
    ["read", { path: "./src/AGENTS.md" }, "old"],
    ["read", { path: "src/AGENTS.md", offset: 5 }, "old page"],
    ["bash", { command: "cd src && cat AGENTS.md" }, "new"],
    ["bash", { command: "head -3 src/AGENTS.md" }, "new page"],
  ];
  expect(selectTexts(calls)).toEqual(["new", "new page"]);
});

test("keeps the newest instructions that fit in maxTokens", () => {
  const calls = ["a", "b"].map((name) => ["read", { path: `${name}/SKILL.md` }, `${name} `.repeat(1000)]);
  expect(selectTexts(calls, 900).map((text) => text[0])).toEqual(["b"]);
});
