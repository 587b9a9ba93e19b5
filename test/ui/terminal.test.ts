// Runs the demo session in the `pi` executable under tmux.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createTemporaryDirectory } from "../support/temporary-directory.ts";

const hasTmux = spawnSync("tmux", ["-V"]).status === 0;

test.skipIf(!hasTmux && !process.env.CI).each([
  [80, "dark"],
  [140, "light"],
])(
  "the terminal UI supports browsing, search, note edits, fold, undo, redo, pin and settings at %i columns in the %s theme",
  async (columns, theme) => {
    const socket = join(createTemporaryDirectory(), "tmux");
    const runTmux = (...args) => spawnSync("tmux", ["-u", "-S", socket, ...args], { encoding: "utf8" }).stdout;
    const waitForScreen = (pattern) =>
      expect.poll(() => runTmux("capture-pane", "-p"), { timeout: 60_000 }).toMatch(pattern);
    const sendKeysAndWait = async (keys, pattern) => (runTmux("send-keys", ...keys), await waitForScreen(pattern));
    runTmux(
      "new-session",
      "-d",
      "-x",
      `${columns}`,
      "-y",
      "40",
      process.execPath,
      "scripts/demo.ts",
      "--tui",
      "--theme",
      theme,
    );
    onTestFinished(() => void runTmux("kill-server"));

    await waitForScreen(
      /Added passages[^]*Searched for "billing migration lock" · \d+ hits[^]*pleat [\d.]+k · \d+ compaction/,
    );
    await sendKeysAndWait(
      ["/pleat", "Enter"],
      /Context {2}([\d.]+k) of 200k tokens[^]*─▲─[^]* retrieval +passages from[^]*pleat \1/,
    );
    await sendKeysAndWait([...Array(5).fill("PPage"), "e"], /Edit the session note[^]*Plan: check/);
    await sendKeysAndWait([" Then stop.", "Enter"], /Saved the session note/);
    await sendKeysAndWait(["Down", "Down", "Enter"], /Note +│ Originals 2-8[^]*The log is healthy.*│/);
    await sendKeysAndWait(["e"], /Edit the note on 2-8/);
    await sendKeysAndWait(["C-u", "Auth is fine.", "Enter"], /→ 2-8 +\d+ {2}note +Auth is fine\./);
    await sendKeysAndWait(["v"], /Turn 1-8 as the model now sees it[^]*Note: Auth is fine\./);
    await sendKeysAndWait(
      ["/", "billing lock 4113", "Enter"],
      /Search {2}"billing lock 4113"[^]* 11 +hit .*billing took/,
    );
    await sendKeysAndWait(["/", "users start.log 4243", "Enter"], /→ \d+ +hit .*users took/);
    await sendKeysAndWait(["Escape"], /→ [\d-]+ +[\d.]+k {2}unit .*users/);
    await sendKeysAndWait(["f"], /→ [\d-]+ +\d+ {2}fold[^]*Compacted [\d.]+k → [\d.]+k/);
    await sendKeysAndWait(["u"], /The context grows by/);
    await sendKeysAndWait(["Enter"], /→ [\d-]+ +[\d.]+k {2}unit/);
    await sendKeysAndWait(["r"], /→ [\d-]+ +\d+ {2}fold[^]*Redone/);
    await sendKeysAndWait(["p"], /Pinned \d+-\d+/);
    await sendKeysAndWait(["Escape"], /Compaction redone.*\n(?![^]*escape close)/);
    await sendKeysAndWait(["/pleat settings", "Enter"], /enabled = true \(default\)/);
    await sendKeysAndWait(["Down", "Enter"], /Enter "auto" or a token count/);
    await sendKeysAndWait(["90k", "Enter"], /→ nudgeTokens = 90000 \(global\)/);
    await sendKeysAndWait(["Escape"], /^(?![^]*escape close)/);
    await sendKeysAndWait(["/exit", "C-u", "C-d"], /^$/);
  },
);
