// What `scope` and `path` find. project-safety.test.ts has what they must not find or change.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCodemodeExtension } from "@earendil-works/pi-coding-agent";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createCall, getWireText } from "../../src/replay/provider.ts";
import { createCallWithOutput, openSession, openTwoTurnSession, waitUntil } from "../support/example.ts";
import {
  createAssistantMessage,
  createToolMessages,
  createTurn,
  createUserMessage,
  openSessionWithInput,
  searchProject,
  searchSnippets,
  writeForkFile,
  writeSessionFile,
} from "../support/project.ts";
import { FACT, getRetrievals, QUESTION } from "../support/retrieval.ts";

/** Opens a session with "walrus" on its branch, on an abandoned branch and in another session. */
async function openBranchedSession() {
  const pi = await openSessionWithInput();
  await pi.prompt("Start.", "walrus on the branch");
  const leafId = pi.branch.at(-1).id;
  await pi.prompt("Try it.", "walrus abandoned");
  await pi.session.navigateTree(leafId);
  writeSessionFile(pi, "other", createTurn("Earlier work.", "walrus elsewhere"));
  return pi;
}

describe("scope", () => {
  test.each([
    [undefined, ["walrus on the branch"]],
    ["session", ["walrus abandoned", "walrus on the branch"]],
    ["project", ["walrus abandoned", "walrus on the branch", "walrus elsewhere"]],
  ])("%s finds %j", async (scope, expectedSnippets) => {
    expect(await searchSnippets(await openBranchedSession(), { query: "walrus", scope })).toEqual(expectedSnippets);
  });

  test("an abandoned branch's ID reads its message, and a navigation updates the other branches", async () => {
    const pi = await openBranchedSession();
    const [hit] = (await searchProject(pi, { query: "abandoned", scope: "session" })).hits;
    expect(hit.header).toContain("on another branch");
    expect((await pi.recall({ ids: [hit.id] })).text).toMatch(/walrus abandoned[^]*Try it\./);
    const leafId = pi.branch.at(-1).id;
    await pi.prompt("Try again.", "narwhal");
    await pi.session.navigateTree(leafId);
    expect(await searchSnippets(pi, { query: "narwhal", scope: "session" })).toEqual(["narwhal"]);
  });

  test("finds another session's abandoned branch", async () => {
    const pi = await openSession();
    const retryEntry = { type: "message", parentId: "e1", message: createAssistantMessage("walrus two") };
    writeSessionFile(pi, "other", [...createTurn("Start.", "walrus one"), retryEntry]);
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual(["walrus two", "walrus one"]);
  });

  test("finds the originals of a session that pi-pleat compacted", async () => {
    const pi = await openTwoTurnSession();
    await pi.runCommand("/pleat fold");
    expect((await pi.sendNextPrompt()).text).not.toContain("alpha line 0020");
    await pi.runtime.newSession();
    const { hits } = await searchProject(pi, { query: "alpha line 0020", caseSensitive: true });
    expect(hits).toMatchObject([{ snippet: "alpha line 0020 of some ordinary output" }]);
  });

  test.each([undefined, 2, 3])("finds and reads a plain Pi session with header version %s", async (version) => {
    const pi = await openSession();
    const hookMessage = { role: version === 3 ? "custom" : "hookMessage", customType: "hint", content: "walrus hint" };
    writeSessionFile(pi, "old", [...createTurn("Start.", "walrus reply"), hookMessage], { version });
    const { hits } = await searchProject(pi, { query: "walrus" });
    const { messages } = (await pi.recall({ ids: hits.map(({ id }) => id) })).structuredContent;
    expect(messages.map(({ text }) => text)).toEqual(["walrus reply", "walrus hint"]);
  });

  test("a search without hits names its scope and the wider ones", async () => {
    const pi = await openBranchedSession();
    const getText = async (scope) => (await pi.recall({ query: "narwhal", scope })).text;
    expect(await getText(undefined)).toMatch(/^No hits\..*scope "branch"\. "session" .* "project" /);
    expect(await getText("session")).toMatch(/scope "session"\. "project" /);
    expect(await getText("project")).toContain('scope "project", the widest');
  });

  test("pi-pleat adds under 3,000 characters to each request, and tells the model about scope", async () => {
    const getSystemText = async (pleat) => {
      const { messages } = await (await openSession({ pleat })).sendNextPrompt();
      return messages
        .filter(({ role }) => role === "system")
        .map(getWireText)
        .join("");
    };
    const [text, plainText] = [await getSystemText({}), await getSystemText(null)];
    expect(text).toMatch(/an earlier session, search with scope/);
    expect(text.length - plainText.length).toBeLessThan(3000);
  });
});

describe("an unsaved session", () => {
  const getDefaultDirectory = ({ agentDir, cwd }) =>
    join(agentDir, "sessions", `--${cwd.slice(1).replaceAll("/", "-")}--`);

  test.each([
    ["Pi's default directory", {}, getDefaultDirectory],
    ["the sessionDir setting", { sessionDir: "custom" }, ({ cwd }) => join(cwd, "custom")],
    [
      "PI_CODING_AGENT_SESSION_DIR",
      { sessionDir: "custom" },
      ({ home }) => (vi.stubEnv("PI_CODING_AGENT_SESSION_DIR", home), home),
    ],
  ])("searches the sessions in %s", async (_source, settings, prepareDirectory) => {
    onTestFinished(() => vi.unstubAllEnvs());
    const pi = await openSession({ entries: [], settings });
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual([]);
    writeSessionFile(pi, "other", createTurn("Start.", "walrus"), { directory: prepareDirectory(pi) });
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual(["walrus"]);
  });

  test("reads its own abandoned branch", async () => {
    const pi = await openSession({ entries: [] });
    await pi.prompt("Start.");
    const leafId = pi.branch.at(-1).id;
    await pi.prompt("Try it.", "walrus abandoned");
    await pi.session.navigateTree(leafId);
    const [{ id }] = (await searchProject(pi, { query: "walrus" })).hits;
    expect((await pi.recall({ ids: [id] })).text).toContain("walrus abandoned");
  });
});

describe("a hit in another session", () => {
  test("shows its date and the session's name or first prompt", async () => {
    const pi = await openSession();
    writeSessionFile(pi, "a", createTurn("Fix the loader.", "walrus one"), { day: 3 });
    const nameEntry = { type: "session_info", name: "Billing" };
    writeSessionFile(pi, "b", [...createTurn("Start.", "walrus two"), nameEntry], { day: 4 });
    expect((await searchProject(pi, { query: "walrus" })).hits).toMatchObject([
      { header: expect.stringContaining('2026-03-04 in "Billing"'), timestamp: "2026-03-04T12:00:01.000Z" },
      { header: expect.stringContaining('2026-03-03 in "Fix the loader."') },
    ]);
  });

  test("has an ID that reads the message and its neighbors after a restart", async () => {
    const pi = await openSession();
    await pi.prompt("Start.");
    const reply = `walrus ${"and more words ".repeat(300)}end`;
    writeSessionFile(pi, "other", [...createTurn("Before.", reply), ...createTurn("After.", "Last.")]);
    const [{ id }] = (await searchProject(pi, { query: "walrus" })).hits;
    await pi.reopen();
    const { text } = await pi.recall({ ids: [id] });
    for (const expectedText of [reply, "\nBefore.\n", "\nAfter.\n"]) expect(text).toContain(expectedText);
    const [, rangeId] = /A range such as "(.+?)"/.exec(text);
    const { messages } = (await pi.recall({ ids: [rangeId] })).structuredContent;
    expect(messages.map((message) => message.text)).toEqual(["Before.", reply, "After.", "Last."]);
  });

  test.each(["staging port", "port of staging"])("ranks the newer of equal matches first for %j", async (query) => {
    const pi = await openSession();
    for (const day of [2, 3, 1])
      writeSessionFile(pi, `s${day}`, createTurn("Start.", `staging port 654${day}`), { day });
    expect(await searchSnippets(pi, { query })).toEqual([3, 2, 1].map((day) => `staging port 654${day}`));
  });
});

describe("forks", () => {
  test("a copied message is one hit, in the fork itself and from an unrelated session", async () => {
    const pi = await openSession();
    await pi.prompt("Start.", "walrus shared");
    const leafId = pi.branch.at(-1).id;
    await pi.prompt("More.", "walrus parent");
    await pi.runtime.fork(leafId, { position: "at" });
    await pi.prompt("Other.", "walrus fork");
    const expectedSnippets = ["walrus fork", "walrus parent", "walrus shared"];
    expect((await searchSnippets(pi, { query: "walrus" })).toSorted()).toEqual(expectedSnippets);
    await pi.runtime.newSession();
    expect((await searchSnippets(pi, { query: "walrus" })).toSorted()).toEqual(expectedSnippets);
  });

  test("unrelated sessions with equal entry IDs keep their own hits", async () => {
    const pi = await openSession();
    writeForkFile(pi, "fork", writeSessionFile(pi, "a", createTurn("Start.", "walrus one")), []);
    writeSessionFile(pi, "b", createTurn("Start.", "walrus two"));
    expect((await searchSnippets(pi, { query: "walrus" })).toSorted()).toEqual(["walrus one", "walrus two"]);
  });
});

describe("path", () => {
  async function openFileSession() {
    const pi = await openSession();
    writeFileSync(join(pi.cwd, "loader.ts"), "const retries = 2;");
    await pi.prompt(
      "Inspect it.",
      [createCall("read", { path: "loader.ts" })],
      [createCallWithOutput("loader.ts retries")],
    );
    const leafId = pi.branch.at(-1).id;
    await pi.prompt("Raise it.", [createCall("write", { path: "loader.ts", content: "const retries = 3;" })]);
    await pi.session.navigateTree(leafId);
    writeSessionFile(pi, "other", [
      createUserMessage("Create it."),
      ...createToolMessages(
        createCall("write", { path: join(pi.cwd, "loader.ts"), content: "const retries = 1;" }),
        "ok",
      ),
      ...createToolMessages(createCall("read", { path: "preloader.ts" }), "const retries = 9;"),
    ]);
    return pi;
  }
  const summarizeHits = ({ hits }) =>
    hits.map(({ header, text }) => `${/for the prompt "(.*)"/.exec(header)?.[1]} ${/retries = (\d)/.exec(text)?.[1]}`);

  test.each([
    ["branch", ["Inspect it. 2"]],
    ["session", ["Inspect it. 2", "Raise it. 3"]],
    ["project", ["Create it. 1", "Inspect it. 2", "Raise it. 3"]],
  ])("lists and searches a file's reads and changes in scope %s, with their prompts", async (scope, expectedHits) => {
    const pi = await openFileSession();
    expect(summarizeHits(await searchProject(pi, { path: "loader.ts", scope }))).toEqual(expectedHits);
    expect(summarizeHits(await searchProject(pi, { path: "project/loader.ts", query: "retries", scope }))).toEqual(
      expectedHits.toReversed(),
    );
  });
});

describe("/pleat search", () => {
  test.each([
    ["walrus", "1 hit:"],
    ["--session walrus", "2 hits:"],
    ["walrus --project", "3 hits:"],
    ["—project walrus", "3 hits:"],
    ["narwhal", "No hits on this branch. --session"],
    ["--session narwhal", "No hits in this session. --project"],
    ["--project", "Say what to look for"],
  ])("%s reports %j", async (text, expectedText) => {
    expect(await (await openBranchedSession()).runCommand(`/pleat search ${text}`)).toContain(expectedText);
  });

  test("shows progress only for the files that it has to read, and then clears it", async () => {
    const pi = await openSessionWithInput();
    for (const day of [1, 2]) writeSessionFile(pi, `s${day}`, createTurn("walrus"), { day });
    const collectProgress = async () => {
      await pi.runCommand("/pleat search --project walrus");
      expect(pi.widgets.at(-1)).toBe("");
      return pi.widgets.splice(0).flatMap((text) => /reading session (.*)/.exec(text)?.[1] ?? []);
    };
    expect(await collectProgress()).toEqual(["1 of 2", "2 of 2"]);
    expect(await collectProgress()).toEqual([]);
    writeSessionFile(pi, "s1", createTurn("walrus again"));
    expect(await collectProgress()).toEqual(["2 of 2"]);
  });

  test("stops on Escape", async () => {
    const pi = await openBranchedSession();
    const commandOutput = pi.runCommand("/pleat search --project walrus");
    await waitUntil(() => pi.widgets.some((text) => text.includes("reading session")));
    pi.pressKey("\x1b");
    expect(await commandOutput).toBe("The search was cancelled.");
  });
});

test("a codemode script searches the project, filters by path and reads the hits", async () => {
  const pi = await openSession({ before: [createCodemodeExtension()], settings: { defaultTools: ["+codemode"] } });
  writeSessionFile(pi, "other", [
    createUserMessage("Start."),
    ...createToolMessages(createCall("read", { path: "loader.ts" }), "walrus"),
  ]);
  const code = `const { search } = await tools.recall({ path: "loader.ts", scope: "project" });
    const { messages } = await tools.recall({ ids: search.hits.map((hit) => hit.id) });
    return search.hits[0].timestamp + " " + messages[0].text;`;
  expect((await pi.callTool("codemode", { code })).text).toContain("2026-03-01T12:00:02.000Z walrus");
});

describe("autoRecall", () => {
  test('"project" adds a passage of another session once, with an ID that recall reads', async () => {
    const pi = await openSession({ pleat: { autoRecall: "project" } });
    writeSessionFile(pi, "other", createTurn("Set it up.", FACT));
    await pi.prompt(QUESTION);
    expect(pi.getTurnRequests().at(-1).text).toContain(FACT);
    const [, id] = /\[(s\w+:\d+)\]/.exec(getRetrievals(pi)[0]);
    expect((await pi.recall({ ids: [id] })).text).toContain(FACT);
    await pi.prompt(QUESTION);
    expect(getRetrievals(pi)).toHaveLength(1);
  });

  test("the default neither reads nor sends another session, even after a project search", async () => {
    const pi = await openSessionWithInput(openTwoTurnSession);
    writeSessionFile(pi, "other", createTurn("Set it up.", FACT));
    pi.invariants.secrets.push(FACT);
    await pi.runCommand("/pleat fold");
    await pi.prompt(QUESTION);
    expect(await pi.runCommand("/pleat search --project pgbouncer")).toContain("1 hit:");
    expect(pi.widgets).toContain("pi-pleat: reading session 1 of 1");
    await pi.prompt(QUESTION);
    expect(getRetrievals(pi)).toEqual([]);
  });
});
