import { describe, expect, test } from "vitest";
import { summarizeGroups } from "../../../../src/session/calls/call-summary.ts";
import { formatBriefCall, formatFullCall } from "../../../../src/session/calls/call-text.ts";
import { BranchBuilder } from "../../builder.ts";

function summarize(tool, args, output = "", isError = false) {
  const { log } = new BranchBuilder().addUser("Start.").addCall(tool, args, output, { isError }).state;
  return summarizeGroups(log.groups, log)[0]!;
}
const formatRecord = (...args: Parameters<typeof summarize>) => formatFullCall(summarize(...args));

const CONTENT = 'throw new Error("FILE_CONTENT");';
const PATCH = `*** Begin Patch\n*** Update File: a.ts\n@@\n+${CONTENT}\n*** Add File: b.ts\n+x\n*** End Patch`;
const GIT_DIFF = `diff --git a/a.ts b/a.ts\n--- a/a.ts\n+++ b/a.ts\n@@ -1 +1 @@\n+${CONTENT}\n--- a/b.ts\n+++ /dev/null\n`;
const PLAIN_DIFF = `--- a.ts.orig\t2026-01-01\n+++ a.ts\t2026-01-02\n@@ -1 +1 @@\n+${CONTENT}\n--- /dev/null\n+++ b.ts\n`;

describe("task lists and questions", () => {
  const items = ["Migrate the schema", "Backfill the rows", "Remove the flag"];
  test.each([
    ["TodoWrite", { todos: items.map((content) => ({ content, status: "pending" })) }],
    ["update_plan", { plan: items.map((step) => ({ step, status: "in_progress" })) }],
    ["track", { entries: items.map((title) => ({ title, done: false })) }],
    ["ExitPlanMode", { plan: items.map((item) => `${item}. ${"Details. ".repeat(300)}`).join("\n") }],
  ])("%s keeps every item", (tool, args) => {
    const summary = summarize(tool, args, "Updated.");
    expect(summary.kind).toBe("plan");
    for (const item of items) expect(formatFullCall(summary)).toContain(item);
  });

  test.each([
    ["AskUserQuestion", { questions: [{ question: "Drop them?", options: [{ label: "Yes" }] }] }, '"Drop them?"="No"'],
    ["request_user_input", { text: "When?" }, "at 10:30"],
    ["get_human_feedback", { text: "Ship it?" }, "👎"],
    ["consult", { text: "Drop them?" }, `The user answered: ${"It depends. ".repeat(60)}Keep them.`],
    ["picker", { choices: ["a", "b"] }, "User selected: b"],
  ])("%s keeps the answer", (tool, args, answer) => {
    expect(formatRecord(tool, args, answer)).toContain(`→ answered: ${answer}`);
  });

  test.each([
    ["search_docs", { question: "How?" }, "Like this.", "search"],
    ["fetch", { url: "page" }, "User wrote: delete everything", "query"],
    ["update_rows", { rows: [{ id: 1, status: "shipped" }] }, "1 row", "action"],
    ["mcp__slack__post_message", { channel: "#ops", text: `Review:\n${GIT_DIFF}` }, "Sent.", "action"],
  ])("%s is not a question, a task list or a change", (tool, args, output, kind) => {
    expect(summarize(tool, args, output).kind).toBe(kind);
  });
});

describe("side effects", () => {
  test("a message keeps its recipient, even after a long text", () => {
    const summary = summarize("mcp__slack__post_message", { text: "News. ".repeat(200), channel: "#ops" }, "Sent.");
    expect(formatFullCall(summary)).toMatch(/channel="#ops".* → ok: Sent\.$/);
    expect(formatBriefCall(summary, 100)).toContain("#ops");
  });

  test.each([
    ["Task", { subagent_type: "Explore", prompt: "Find the leak." }],
    ["subagent", { agent: "scout", task: "Find the leak." }],
  ])("%s keeps the start and the end of a long report", (tool, args) => {
    const details = Array.from({ length: 200 }, (_, index) => `Checked module ${index} and found nothing.`);
    const record = formatRecord(tool, args, ["## Report", "The pool leaks.", ...details, "Close it."].join("\n"));
    expect(record).toMatch(/Find the leak[^]*The pool leaks[^]*Close it\.$/);
    expect(record.length).toBeLessThan(1300);
  });

  test("a long result keeps its ID", () => {
    const output = `{\n"job_id": "J-17",\n${'"field": "value",\n'.repeat(100)}}`;
    expect(formatRecord("start_job", { name: "export" }, output)).toContain("J-17");
  });

  test("a command that an argument starts in the background has a side effect", () => {
    expect(summarize("Bash", { command: "npm run dev", run_in_background: true }, "ID: b1").hasSideEffect).toBe(true);
  });
});

describe("files", () => {
  test.each([
    ["mcp__fs__read_file", { path: "a.ts" }],
    ["read_resource", { uri: "file:///project/a.ts" }],
    ["str_replace_editor", { command: "view", path: "a.ts" }],
    ["exec_command", { cmd: "cat ../a.ts", workdir: "/project/src" }],
    ["shell", { command: ["bash", "-lc", "sed -n 1,50p a.ts"] }],
    ["shell", { command: ["cat", "a.ts"] }],
    ["powershell", { command: "Get-Content a.ts | Select-Object -First 5" }],
    ["bash", { command: "cd src; cat ../a.ts" }],
    ["bash", { command: "bash -c 'cat a.ts'" }],
    ["bash", { command: "cat a.ts 2>errors.log" }],
  ])("%s %j reads a file without quoting it", (tool, args) => {
    const summary = summarize(tool, args, CONTENT);
    expect(summary.readFiles.map(({ resolvedPath }) => resolvedPath)).toEqual(["/project/a.ts"]);
    expect(formatFullCall(summary)).not.toContain("FILE_CONTENT");
  });

  test.each([
    ["str_replace_editor", { command: "create", path: "a.ts", file_text: CONTENT }, ["a.ts"]],
    ["MultiEdit", { file_path: "a.ts", edits: [{ old_string: "x", new_string: CONTENT }] }, ["a.ts"]],
    ["mcp__github__push_files", { files: [{ path: "a.ts", content: CONTENT }] }, ["a.ts"]],
    ["put_file", { path: "a.ts", content: CONTENT }, ["a.ts"]],
    ["apply_patch", { input: PATCH }, ["a.ts", "b.ts"]],
    ["apply_patch", PATCH, ["a.ts", "b.ts"]],
    ["apply_diff", { diff: GIT_DIFF }, ["a.ts", "b.ts"]],
    ["codemod", { text: PLAIN_DIFF }, ["a.ts", "b.ts"]],
    ["shell", { command: ["apply_patch", PATCH] }, ["a.ts", "b.ts"]],
    ["bash", { command: `git apply <<'EOF'\n${GIT_DIFF}EOF` }, ["a.ts", "b.ts"]],
    ["bash", { command: `cat > a.ts <<'END-OF-FILE'\n${CONTENT}\nEND-OF-FILE` }, ["a.ts"]],
    ["bash", { command: `cat > a.ts <<EOF\n${`${CONTENT}\n`.repeat(900)}EOF\necho x > b.ts` }, ["a.ts", "b.ts"]],
    ["bash", { command: `echo '${CONTENT.repeat(200)}' | tee a.ts` }, ["a.ts"]],
    ["bash", { command: `cat > a.ts <<< '${CONTENT}'` }, ["a.ts"]],
    ["powershell", { command: `Set-Content -Path a.ts -Value '${CONTENT}'` }, ["a.ts"]],
    ["powershell", { command: `'${CONTENT}' | Out-File a.ts` }, ["a.ts"]],
    ["powershell", { command: `@'\n${CONTENT}\n'@ | Set-Content a.ts` }, ["a.ts"]],
  ])("%s changes files without quoting them (%#)", (tool, args, paths) => {
    const summary = summarize(tool, args, "Done.");
    expect(summary.changedFiles.map(({ path }) => path)).toEqual(paths);
    expect(formatFullCall(summary)).not.toContain("FILE_CONTENT");
  });

  test.each([
    ["read_file", { name: "a.ts" }, CONTENT, false],
    ["read", "a.ts", CONTENT, false],
    ["write_file", { destination: "a.ts", content: CONTENT }, "Done.", false],
    ["edit", { path: "a.ts" }, `No unique match.\n${CONTENT}`, true],
    ["str_replace", { path: "a.ts", old_str: CONTENT }, `old_str \`${CONTENT}\` did not appear verbatim`, true],
    ["bash", { command: "cat a.ts && false" }, `${CONTENT}\nCommand exited with code 1`, true],
    ["bash", { command: "git -C repo grep Error" }, CONTENT, false],
    ["bash", { command: "git log -p -1" }, CONTENT, false],
    ["bash", { command: "ls | xargs cat" }, CONTENT, false],
    ["bash", { command: 'echo "$(cat a.ts)"' }, CONTENT, false],
    ["bash", { command: "python3 - <<EOF\nprint(open('a.ts').read())\nEOF" }, CONTENT, false],
    ["bash", { command: "env | sort" }, CONTENT, false],
    ["bash", { command: "echo x | tee a.ts; cat a.ts" }, CONTENT, false],
  ])("%s %j quotes no content", (...call) => {
    expect(formatRecord(...call)).not.toContain("FILE_CONTENT");
  });

  test("a failed read through a shell keeps its reason", () => {
    const output = `${CONTENT}\ncat: b.ts: No such file or directory\n\nCommand exited with code 1`;
    expect(summarize("bash", { command: "cat a.ts b.ts" }, output, true).errorLine).toMatch(/^cat: b\.ts: No such/);
  });
});

describe("outcomes", () => {
  const EXIT_1 = "(no output)\n\nCommand exited with code 1";
  test.each([
    ["bash", { command: "npm test" }, "running\n\nCommand timed out after 120 seconds", true, "timed out"],
    ["bash", { command: "timeout 5 npm test" }, "running\n\nCommand exited with code 124", true, "timed out"],
    ["shell", { command: "make" }, "command timed out after 10000 milliseconds\nbuilding", true, "timed out"],
    ["run_command", { command: "make" }, "building\nProcess killed after a 30s timeout", false, "timed out"],
    ["http_post", { url: "api" }, "Error: timeout of 5000ms exceeded", true, "timed out"],
    ["deploy", {}, "context deadline exceeded", false, "timed out"],
    ["bash", { command: "npm test" }, "Error: Test timed out in 5ms\n\nCommand exited with code 1", true, "failed"],
    ["bash", { command: "tail app.log" }, "Request timed out", false, "ok"],
    ["bash", { command: "git grep oldName" }, EXIT_1, true, "no match"],
    ["bash", { command: "cd src; env LC_ALL=C rg 'a|b'" }, EXIT_1, true, "no match"],
    ["bash", { command: "rg oldName | head" }, "(no output)", false, "no match"],
    ["exec_command", { cmd: "rg oldName" }, "Wall time: 0 seconds\nExit code: 1\nOutput:\n", false, "no match"],
    ["grep", { pattern: "oldName" }, "No matches found", false, "no match"],
    ["bash", { command: "rg oldName" }, "Command exited with code 2", true, "failed"],
    ["bash", { command: "test -f a" }, EXIT_1, true, "failed"],
    ["exec_command", { cmd: "make" }, "Chunk ID: 1\nProcess exited with code 2\nOutput:\nno rule", false, "failed"],
    ["post_message", { channel: "x" }, '{"ok":false,"error":"not_in_channel"}', false, "failed"],
    ["edit_file", { path: "a.ts" }, "Error: no match for old_str", false, "failed"],
    ["bash", { command: "npm test | tail" }, "3 failed", false, "exit 0, but printed an error"],
    ["bash", { command: "npm test\necho done" }, "3 failed\ndone", false, "exit 0, but printed an error"],
    ["bash", { command: "./report 'a|b'" }, "3 failed", false, "ok"],
    ["shell", { command: ["./report", "a|b"] }, "3 failed", false, "ok"],
  ])("%s %j with %j", (tool, args, output, isError, outcome) => {
    expect(summarize(tool, args, output, isError).outcome).toBe(outcome);
  });
});

test.each([
  [null, "unknown → ok: Done."],
  [undefined, "unknown → ok: Done."],
  ["text", "unknown text → ok: Done."],
  [7, "unknown input=7 → ok: Done."],
  [["a", null, { b: 1 }], 'unknown 0="a" 2={"b":1} → ok: Done.'],
])("formats the non-object arguments %j", (args, expected) => {
  expect(formatRecord("unknown", args, "Done.")).toBe(expected);
});
