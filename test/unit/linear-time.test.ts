// A pattern that takes quadratic time on these inputs exceeds the test timeout.
import { expect, test } from "vitest";
import { findSteps } from "../../src/compaction/history/cut.ts";
import { extractJournalEntry } from "../../src/journal/entry.ts";
import { getWordForms } from "../../src/search/engine/words.ts";
import { summarizeGroups } from "../../src/session/calls/call-summary.ts";
import { parseShellCommand } from "../../src/session/calls/shell-command.ts";
import { findPatchedPaths } from "../../src/session/calls/tool-kind.ts";
import { escapeMarkers, escapeSummaryTag } from "../../src/session/markers.ts";
import { stripControlCharacters } from "../../src/util/text.ts";
import { BranchBuilder } from "./builder.ts";

const repeatToMegabyte = (unit) => unit.repeat(1_000_000 / unit.length);

test.each(["[", "[ ", " ", "#", "[1]", "\u200b", "［", "<", "the ", "# files "])(
  "escapeMarkers on 1 MB of %j",
  (unit) => {
    const text = `[<${repeatToMegabyte(unit)}x`;
    expect(escapeSummaryTag(escapeMarkers(`${text} [Cut: x]`)) === `${text} (quoted: Cut: x]`).toBe(true);
  },
);

test.each([" ", "echo ", '"', '\\"', "<<a", "a", "@'\n", "print(", "xargs ", "\n"])(
  "parseShellCommand on 1 MB of %j",
  (unit) => expect(parseShellCommand(`touch a >out; echo ${repeatToMegabyte(unit)}`).changedPaths).toEqual(["out"]),
);

test.each(["a", "--- ", "\u2028--- "])("findPatchedPaths on 1 MB of %j", (unit) => {
  expect(findPatchedPaths(`--- ${repeatToMegabyte(unit)}\n\n*** Add File: a.ts`)).toEqual(["a.ts"]);
});

test.each(["eyJ-", " ", "\n", "a ", "/*", '"', "'a", "a<", "at ", "/a"])("a call summary of 1 MB of %j", (unit) => {
  const text = repeatToMegabyte(unit);
  const { log } = new BranchBuilder()
    .addUser("Start.")
    .addCall("read", { path: "a.ts" }, `class Pool {}\n${text}`)
    .addCall("send", { text }, `Error: refused\n${text}`, { isError: true }).state;
  const [read, send] = summarizeGroups(log.groups, log);
  expect([read!.outline[0], send!.errorLine]).toEqual(["class Pool", "Error: refused"]);
});

test.each([" ", "`", "a`", ";", "*", "<journal>", "`a` <journal></journal>", "\n"])(
  "extractJournalEntry on 1 MB of %j",
  (unit) => {
    const text = `<journal>Result: a ${repeatToMegabyte(unit)}a</journal>\n\n<journal>Result: Done.</journal>`;
    expect(extractJournalEntry(text, 50)?.fields.result).toBe("Done.");
  },
);

test.each(["é", "1", "a1"])("getWordForms on 1 MB of %j", (unit) => {
  expect(getWordForms(`${repeatToMegabyte(unit)}a1a`)).toHaveLength(1);
});

test.each(["\x1b]", "\x1b[", "\x1b]a", ";", "1;"])("stripControlCharacters on 1 MB of %j", (unit) => {
  expect(stripControlCharacters(`\x1b[${repeatToMegabyte(unit)}\n\nend\0`).slice(-4)).toBe("\nend");
});

test.each([" ", "\n", "#", "a"])("findSteps on 1 MB of %j", (unit) => {
  expect(findSteps(`${repeatToMegabyte(unit)}\n1. a\n2. b\n3. c`)).toHaveLength(3);
});
