// Invariants 8 and 10 outside the current branch, and the limits of the project's index.
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { Archive } from "../../src/pi/archive/archive.ts";
import { ProjectIndex } from "../../src/pi/archive/project-index.ts";
import { getSessionKey, listSessionFiles } from "../../src/pi/archive/session-files.ts";
import { createYielder } from "../../src/pi/search-runtime.ts";
import { createCall } from "../../src/replay/provider.ts";
import { BranchState } from "../../src/session/branch-state.ts";
import { createText, createThinking, generateLines, openSession, openTwoTurnSession } from "../support/example.ts";
import {
  createAssistantMessage,
  createEdit,
  createToolMessages,
  createTurn,
  createUserMessage,
  openSessionWithInput,
  searchProject,
  searchSnippets,
  writeForkFile,
  writeSessionFile,
} from "../support/project.ts";
import { FACT, QUESTION } from "../support/retrieval.ts";

/** Returns all that reads of the sessions at `paths`, and then listings and searches for `query`, reveal. */
async function collectVisibleText(pi, paths, query) {
  const requests = [
    ...paths.flatMap((path) =>
      ["1-99", "1", "2", "3", "4"].map((range) => ({ ids: [`${getSessionKey(path)}:${range}`] })),
    ),
    ...[
      { query },
      { query, regex: true },
      { path: "config.txt" },
      ...["user", "assistant", "tool", "summary", "custom"].map((role) => ({ role })),
    ].map((args) => ({ ...args, scope: "project" })),
  ];
  const results = [];
  for (const request of requests) results.push(await pi.recall(request));
  return JSON.stringify(results);
}

describe("session files", () => {
  test("stay unchanged, and a search creates no file", async () => {
    const pi = await openSession();
    const paths = [undefined, 2, 3].map((version) =>
      writeSessionFile(pi, `v${version}`, createTurn("walrus"), { version }),
    );
    appendFileSync(paths[2], '{"type":"message","id":"torn","mess');
    writeFileSync(join(dirname(paths[0]), "empty.jsonl"), "");
    const readFiles = () =>
      readdirSync(pi.home, { recursive: true })
        .map((name) => join(pi.home, name))
        .filter((path) => statSync(path).isFile())
        .map((path) => [path, statSync(path).mtimeMs, readFileSync(path, "utf8")]);
    const expectedFiles = readFiles();
    const { hits, warnings } = await searchProject(pi, { query: "walrus" });
    expect([hits.length, warnings]).toEqual([3, undefined]);
    await pi.recall({ ids: hits.map(({ id }) => id) });
    expect(readFiles()).toEqual(expectedFiles);
  });

  test("a torn last line is found once it is complete", async () => {
    const pi = await openSession();
    const path = writeSessionFile(pi, "other", createTurn("walrus one", "walrus two"));
    const text = readFileSync(path, "utf8");
    writeFileSync(path, text.slice(0, -20));
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual(["walrus one"]);
    appendFileSync(path, text.slice(-20));
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual(["walrus two", "walrus one"]);
  });

  test.each([["not JSON\n"], ["\0\0\0"], ['{"type":"message"}\n'], ["null\n[]\n"]])(
    "a file with the content %j is skipped and named",
    async (content) => {
      const pi = await openSessionWithInput();
      writeFileSync(join(dirname(writeSessionFile(pi, "intact", createTurn("walrus"))), "damaged.jsonl"), content);
      expect((await pi.recall({ query: "walrus", scope: "project" })).text).toMatch(
        /^Skipped 1 damaged session file: damaged\.jsonl .*\nHits 1-1 of 1/,
      );
      expect(await pi.runCommand("/pleat search --project walrus")).toContain("damaged.jsonl");
    },
  );

  test.each([
    ["a parent cycle", { type: "message", parentId: "e3", message: createUserMessage("cycle") }],
    ["a missing parent", { type: "message", parentId: "absent", message: createUserMessage("orphan") }],
    ["no message", { type: "message" }],
    ["no content", { role: "assistant" }],
    ["an invalid timestamp", { type: "message", timestamp: "never", message: createUserMessage("walrus undated") }],
  ])("an entry with %s does not hide the rest of its file", async (_defect, item) => {
    const pi = await openSession();
    writeSessionFile(pi, "other", [...createTurn("Start.", "walrus"), item]);
    expect(await searchSnippets(pi, { query: "walrus" })).toContain("walrus");
  });

  test("a changed session is read again, and a deleted one is gone", async () => {
    const pi = await openSession();
    writeSessionFile(pi, "other", createTurn("Start.", "walrus one"));
    const [{ id }] = (await searchProject(pi, { query: "walrus" })).hits;
    const path = writeSessionFile(pi, "other", createTurn("Start.", "walrus two"), { day: 2 });
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual(["walrus two"]);
    rmSync(path);
    expect(await searchSnippets(pi, { query: "walrus" })).toEqual([]);
    await expect(pi.recall({ ids: [id] })).rejects.toThrow("No session of this project");
  });

  test("neither a search nor an ID reaches another project's session in the same directory", async () => {
    const pi = await openSession();
    for (const [index, cwd] of [`${pi.cwd}-other`, join(pi.cwd, "package"), pi.home, undefined].entries()) {
      const path = writeSessionFile(pi, `foreign${index}`, createTurn("walrus"), { cwd });
      await expect(pi.recall({ ids: [`${getSessionKey(path)}:1`] })).rejects.toThrow("No session of this project");
    }
    expect(await searchProject(pi, { query: "walrus" })).toEqual({ total: 0, offset: 0, hits: [] });
  });

  test("an ID cannot name a file outside the session directory", async () => {
    const pi = await openSession();
    const path = writeSessionFile(pi, "outside", createTurn("walrus"), { directory: pi.home });
    for (const id of [`${getSessionKey(path)}:1`, `${path}:1`, "../outside.jsonl:1"])
      await expect(pi.recall({ ids: [id] })).rejects.toThrow(/No session of this project|ids/);
  });
});

describe("text that the model was never meant to see", () => {
  const createReadTurn = (prompt, output, path = "config.txt") => [
    createUserMessage(prompt),
    ...createToolMessages(createCall("read", { path }), output),
    createAssistantMessage("Visible reply."),
  ];
  const HIDDEN_ITEMS = {
    "a !! command": [
      { role: "bashExecution", command: "cat config.txt # walrus", output: "walrus", excludeFromContext: true },
      ...createTurn("Start.", "Visible reply."),
    ],
    thinking: createTurn("Start.", [createThinking("walrus"), createText("Visible reply.")]),
  };
  const EDITS = [
    ["a replaced output", createReadTurn("Start.", "walrus"), createEdit("e3", "[redacted]")],
    ["a removed output", createReadTurn("Start.", "walrus"), createEdit("e3", null)],
    ["a replaced first prompt", createReadTurn("Ask walrus.", "ok"), createEdit("e1", "[redacted]")],
    ["a replaced call", createReadTurn("Start.", "ok", "walrus/config.txt"), createEdit("e2", "[redacted]")],
  ];
  const createSideEntry = () => ({ type: "message", parentId: "e4", message: createUserMessage("Side branch.") });
  const EDIT_LOCATIONS = {
    "its branch": (pi, items, edit) => [writeSessionFile(pi, "a", [...items, edit])],
    "an older branch": (pi, items, edit) => [writeSessionFile(pi, "a", [...items, edit, createSideEntry()])],
    "a newer branch": (pi, items, edit) => [
      writeSessionFile(pi, "a", [...items, createSideEntry(), { ...edit, parentId: "e4" }]),
    ],
    "the current session, a fork": async (pi, items, edit) => {
      const path = writeSessionFile(pi, "a", [...items, ...createTurn("Later.", "Visible reply.")]);
      await pi.runtime.switchSession(writeSessionFile(pi, "b", [...items, edit], { parentSession: path }));
      pi.invariants.createExternalEdit(edit.targetId, edit.replacement && "[redacted]");
      return [path];
    },
    "a fork": (pi, items, edit) => {
      const path = writeSessionFile(pi, "a", items);
      return [path, writeForkFile(pi, "b", path, [edit])];
    },
  };

  async function expectHidden(pi, paths) {
    const text = await collectVisibleText(pi, paths, "walrus");
    expect(text).toContain("Visible reply.");
    expect(text.match(/.{0,80}walrus/)?.[0]).toBeUndefined();
    expect((await searchProject(pi, { query: "walrus" })).total).toBe(0);
  }

  test.each(Object.entries(HIDDEN_ITEMS))("%s is never found", async (_kind, items) => {
    const pi = await openSession();
    await expectHidden(pi, [writeSessionFile(pi, "other", items)]);
  });

  describe.each(Object.entries(EDIT_LOCATIONS))("with another extension's edit on %s", (_location, writeFiles) => {
    test.each(EDITS)("%s is never found", async (_kind, items, edit) => {
      const pi = await openSession();
      await expectHidden(pi, await writeFiles(pi, items, edit));
    });
  });

  test("an older branch's edit hides an output that pi-pleat had folded there, and the fold alone hides none", async () => {
    const pi = await openTwoTurnSession();
    const [leafId, targetId] = [pi.branch.at(-1).id, pi.getMessage(3).id];
    await pi.runCommand("/pleat fold");
    await pi.sendNextPrompt();
    pi.session.sessionManager.appendContextEdit(targetId, { content: [createText("[redacted]")] });
    await pi.session.navigateTree(leafId);
    await pi.sendNextPrompt();
    await pi.runtime.newSession();
    expect(await searchSnippets(pi, { query: "^(alpha|beta) line 0020", regex: true })).toEqual([
      "beta line 0020 of some ordinary output",
    ]);
  });
});

describe("redaction", () => {
  const SECRET = "Tr0ub4dorXyzzy";
  const ASSIGNMENT = `DB_PASSWORD=${SECRET}`;
  const writeSecretSession = (pi) =>
    writeSessionFile(pi, "other", [
      createUserMessage(ASSIGNMENT),
      ...createToolMessages(createCall("bash", { command: `${ASSIGNMENT} cat config.txt` }), `host=db\n${ASSIGNMENT}`),
      createAssistantMessage(`${FACT} ${ASSIGNMENT}`),
    ]);

  test("covers the text, snippet and header of hits, and reads with their neighbors", async () => {
    const pi = await openSession();
    const text = await collectVisibleText(pi, [writeSecretSession(pi)], "DB_PASSWORD");
    expect(text).toContain("DB_PASSWORD=[secret]");
    expect(text).not.toMatch(/Tr0ub|Xyzzy|\ufdd0/);
  });

  test.each([[{ query: SECRET }], [{ query: "Tr0ub4dor" }], [{ query: "PASSWORD=Tr0.*", regex: true }]])(
    "a search for %j does not confirm the secret",
    async (args) => {
      const pi = await openSession();
      writeSecretSession(pi);
      expect(await searchSnippets(pi, args)).toEqual([]);
    },
  );

  test("covers a value that a read or a hit repeats without its label", async () => {
    const pi = await openSession();
    const path = writeSessionFile(pi, "other", createTurn(ASSIGNMENT, `I connected with ${SECRET} just now.`));
    for (const fileNumber of [1, 2])
      expect((await pi.recall({ ids: [`${getSessionKey(path)}:${fileNumber}`] })).text).toContain("with [secret] just");
    const { text, structuredContent } = await pi.recall({ query: "connected", scope: "project" });
    expect(text).toContain("with [secret] just");
    expect(JSON.stringify(structuredContent)).not.toContain(SECRET);
  });

  test("covers automatic retrieval", async () => {
    const pi = await openSession({ pleat: { autoRecall: "project" } });
    writeSecretSession(pi);
    pi.invariants.secrets.push(SECRET);
    await pi.prompt(QUESTION);
    expect(pi.getTurnRequests().at(-1).text).toContain(`${FACT} DB_PASSWORD=[secret]`);
  });
});

describe("the project's index", () => {
  async function openIndex(maxBytes) {
    const pi = await openSession();
    const paths = [3, 2, 1].map((day) =>
      writeSessionFile(pi, `s${day}`, createTurn("Start.", generateLines("walrus", 30_000)), { day }),
    );
    const index = new ProjectIndex(pi.cwd, maxBytes);
    index.setFiles(await listSessionFiles(dirname(paths[0])));
    return { pi, paths, index };
  }
  const getIndexedKeys = ({ sessions }) => sessions.map(({ sessionKey }) => sessionKey);

  test("an aborted update keeps the finished sessions, reports no damage, and continues later", async () => {
    const { paths, index } = await openIndex();
    const controller = new AbortController();
    const update = index.update(createYielder(controller.signal), (readCount) => readCount && controller.abort());
    await expect(update).rejects.toThrow(/abort/i);
    expect([getIndexedKeys(index), index.problems]).toEqual([[getSessionKey(paths[0])], []]);
    await index.update(createYielder());
    expect(getIndexedKeys(index)).toEqual(paths.map(getSessionKey));
  });

  test("an aborted recall call rejects, and the next one finds everything", async () => {
    const { pi } = await openIndex();
    const args = { query: "Start.", scope: "project" };
    const tool = pi.session.agent.state.tools.find(({ name }) => name === "recall");
    await expect(tool.execute("direct", tool.prepareArguments(args), AbortSignal.abort())).rejects.toThrow(/abort/i);
    expect((await searchProject(pi, args)).total).toBe(3);
  });

  test("beyond maxBytes it keeps the newest sessions and lists the omitted files", async () => {
    const { paths, index } = await openIndex(50_000);
    await index.update(createYielder());
    expect(getIndexedKeys(index)).toEqual([getSessionKey(paths[0])]);
    expect(index.omittedFiles.map(({ path }) => path)).toEqual(paths.slice(1));
    index.setFiles(index.omittedFiles.slice(1));
    await index.update(createYielder());
    expect([getIndexedKeys(index), index.omittedFiles]).toEqual([[getSessionKey(paths[2])], []]);
  });

  test("a search beyond maxBytes says what it left out", async () => {
    const { pi } = await openIndex();
    const [archive, ctx] = [new Archive(undefined, pi.cwd, 50_000), pi.session.extensionRunner.createContext()];
    await (await archive.listProject(ctx)).update(createYielder());
    const state = new BranchState({ cwd: pi.cwd, homeDirectory: pi.home });
    expect(archive.getProjectCorpora(state, { scope: "project", ranges: [] }, ctx).warnings).toEqual([
      "Left out the 2 oldest session files, from 2026-03-02 back: the index is at its memory limit.",
    ]);
  });
});
