import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createCodemodeExtension } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createCall } from "../../src/replay/provider.ts";
import { createCallWithOutput, generateLines, openSession, openTwoTurnSession } from "../support/example.ts";
import { embedFact, FACT, QUESTION } from "../support/retrieval.ts";

/** Opens a session in which `outputs` are the tool results numbered 3, 5, 7 and so on. */
async function openSessionWithOutputs(...outputs) {
  const pi = await openSession();
  await pi.prompt("Start.", ...outputs.map((output) => [createCallWithOutput(output)]));
  return pi;
}
const searchHits = async (pi, args) => (await pi.recall(args)).structuredContent.search.hits;
const searchIds = async (pi, args) => (await searchHits(pi, args)).map(({ id }) => id);

test("search ranks exact matches before term matches, newest first unless oldestFirst is set", async () => {
  const pi = await openSessionWithOutputs("one Socket Closed", "closed the socket", "two socket closed", "nothing");
  expect((await searchHits(pi, { query: "socket closed" })).map(({ id, exact }) => [id, exact])).toEqual([
    ["7", true],
    ["3", true],
    ["5", false],
  ]);
  expect(await searchIds(pi, { query: "socket closed", oldestFirst: true })).toEqual(["3", "7", "5"]);
  expect(await searchIds(pi, { query: "Socket Closed", caseSensitive: true })).toEqual(["3"]);
  expect((await pi.recall({ query: "socket closed" })).text).toMatch(
    /\[7\] tool fetch \(exact\)\n```\ntwo socket closed[^]*\[5\] tool fetch\n/,
  );
});

test.each([
  ["reordered terms", "refused handshake upstream"],
  ["camelCase parts", "retry budget exceeded"],
  ["snake_case parts", "maxIdleConns"],
  ["parts of a path", "gateway pool.go"],
  ["prefixes", "handsh upstr"],
  ["a typo", "handshke"],
  ["a typo in a name", "retryBudgtExceeded"],
  ["stop words", "what was that thing earlier about the upstream handshake?"],
  ["Chinese", "连接 超时"],
  ["Chinese out of order", "超时数据库"],
  ["Japanese", "設定 ファイル"],
  ["Korean", "서버 인증서"],
  ["composed accents", "re\u0301sume\u0301"],
  ["decomposed accents", "caf\u00e9"],
  ["decomposed Korean", "만료".normalize("NFD")],
])("C11: search ranks the target first for a query with %s", async (_variant, query) => {
  const target = [
    "upstream refused the handshake: retryBudgetExceeded, max_idle_conns in internal/gateway/pool.go",
    "数据库连接已经超时 ファイルの設定を読む 인증서가 서버에서 만료되었습니다 r\u00e9sum\u00e9 cafe\u0301",
  ].join("\n");
  const pi = await openSessionWithOutputs(
    generateLines("before", 500),
    `${generateLines("head", 700)}\n${target}\n${generateLines("tail", 700)}`,
    "what was that about the weather",
  );
  expect((await searchIds(pi, { query }))[0]).toBe("5");
});

test("search finds text that differs in accents, inflection or width, and CJK substrings", async () => {
  const queriesByOutput = {
    "A validação da transação": ["validacao transacao"],
    "Lỗi kết nối": ["loi ket noi"],
    "Błąd połączenia": ["blad polaczenia"],
    "We normalize every currency": ["currencies", "normalizing"],
    "One retry is enough": ["retries"],
    "Тестовая база данных": ["тестовой базы"],
    "ＧＡＴＥＷＡＹ５０２ ｻｰﾊﾞｰ": ["gateway502", "サーバー"],
    "proxy407 データベース": ["ＰＲＯＸＹ４０７", "ﾃﾞｰﾀﾍﾞｰｽ"],
    数据库连接已经超时: ["库连接", "超"],
    設定ファイルを読み込めません: ["読み込め"],
    "인증서가 만료되었습니다": ["만료", "증서"],
  };
  const pi = await openSessionWithOutputs(...Object.keys(queriesByOutput));
  for (const [output, queries] of Object.entries(queriesByOutput))
    for (const query of queries) expect.soft((await searchHits(pi, { query }))[0]?.text, query).toBe(output);
});

test("search answers a question with a whole passage, its number, role, tool and ISO timestamp", async () => {
  const pi = await openSessionWithOutputs(
    "The staging site is down.",
    embedFact(FACT),
    "Which port is free? The database does not say.",
  );
  const { text, structuredContent } = await pi.recall({ query: QUESTION });
  const [hit] = structuredContent.search.hits;
  expect(hit).toMatchObject({ id: "5", kind: "message", header: "[5] tool fetch", exact: false });
  expect(hit.timestamp).toBe(new Date(pi.getMessage(5).message.timestamp).toISOString());
  expect(hit.text).toContain(FACT);
  expect(hit.text.length).toBeLessThan(1300);
  expect(`\n${embedFact(FACT)}\n`).toContain(`\n${hit.text.replace(/\n…$/, "")}\n`);
  expect(text).toContain(`[5] tool fetch (offset ${hit.offset})\n\`\`\`\n${hit.text}\n\`\`\``);
});

test("search merges adjacent passages of a message, and marks the gap before a distant one", async () => {
  const [first, second, distant] = ["alpha", "beta", "gamma"].map((tag) => `walrus ledger\n${generateLines(tag, 90)}`);
  const pi = await openSessionWithOutputs([first, second, generateLines("gap", 1000), distant].join("\n\n"));
  const hits = await searchHits(pi, { query: "ledger walrus" });
  expect(hits).toHaveLength(1);
  expect(hits[0].text.split("\n…\n")).toEqual([`${first}\n\n${second}`, expect.stringContaining(distant)]);
});

test.each([
  ['"budget is exceeded"', "The budget is exceeded."],
  ["budget is exceeded", "The budget is exceeded."],
  ["retry_budget", "retry_budget = 3"],
  ['which log said "budget is exceeded"?', "The budget is exceeded."],
])("search ranks the exact text of %s above newer word matches", async (query, output) => {
  const pi = await openSessionWithOutputs(
    output,
    "Exceeded: the budget for a retry. A budget exceeded means no retry.",
  );
  expect(await searchIds(pi, { query, role: "tool" })).toEqual(["3", "5"]);
});

test("search warns in the header when a file has changed since it was read", async () => {
  const pi = await openSession();
  writeFileSync(join(pi.cwd, "a.txt"), FACT);
  await pi.prompt(
    "Start.",
    [createCall("read", { path: "a.txt" })],
    [createCall("write", { path: "a.txt", content: "new" })],
  );
  expect((await pi.recall({ query: QUESTION })).text).toContain(
    "[3] tool read a.txt (old copy: the file was changed at 4)",
  );
});

test.each([QUESTION, "staging database port"])(
  "the current question is no hit for %j, and a later search finds it",
  async (query) => {
    const pi = await openSessionWithOutputs(FACT);
    await pi.prompt(QUESTION, [createCall("recall", { query })]);
    expect(pi.results.at(-1).text).toContain(FACT);
    expect(pi.results.at(-1).text).not.toContain(QUESTION);
    expect((await pi.callTool("recall", { query })).text).toContain("[5] user");
  },
);

test("oldestFirst orders word matches", async () => {
  const pi = await openSessionWithOutputs("closed the socket", "closed a socket", "only a socket", "closed one socket");
  expect(await searchIds(pi, { query: "socket closed", oldestFirst: true })).toEqual(["3", "5", "9", "7"]);
  expect((await searchIds(pi, { query: "socket closed" }))[0]).toBe("9");
});

test("a filter without a query lists the matching messages", async () => {
  const pi = await openTwoTurnSession();
  expect(await searchHits(pi, { role: "user" })).toMatchObject([
    { id: "9", text: "Second task." },
    { id: "1", text: "First task." },
  ]);
  expect(await searchIds(pi, { role: "tool", oldestFirst: true, limit: 3 })).toEqual(["3", "5", "7"]);
  expect(await searchHits(pi, { role: "assistant", tool: "fetch", limit: 1 })).toMatchObject([
    { id: "12", text: "[call: fetch]\nurl: omega" },
  ]);
});

test.each([{ query: "walrus" }, { query: "ledger walrus" }, { query: "wal+rus", regex: true }, { role: "tool" }])(
  "a page for %j has about 2,000 tokens, and the calls for more visit every hit once",
  async (firstArgs) => {
    const outputs = Array.from({ length: 45 }, (_, index) => {
      const tag = `host${String.fromCharCode(97 + (index % 26), 97 + index / 26)}`;
      return Array.from(
        { length: 1 + (index % 3) },
        (_, part) => `walrus and ledger of ${tag}${part}\n${generateLines(tag + part, 100)}`,
      ).join("\n\n");
    });
    const pi = await openSessionWithOutputs(...outputs);
    const [ids, pageTokens] = [[], []];
    for (let args = firstArgs; args;) {
      const { text } = await pi.recall(args);
      ids.push(...text.match(/(?<=^\[)\d+(?=\] tool)/gm).map(Number));
      pageTokens.push(Buffer.byteLength(text) / 3.4);
      args = JSON.parse(/\[More hits: recall\((.*)\)\]$/.exec(text)?.[1] ?? "null");
    }
    expect(ids.toSorted((a, b) => a - b)).toEqual(outputs.map((_, index) => 2 * index + 3));
    expect(Math.max(...pageTokens)).toBeLessThan(2100);
    expect(pageTokens[0]).toBeGreaterThan(1600);
    expect(await searchHits(pi, firstArgs)).toHaveLength(20);
    expect(await searchHits(pi, { ...firstArgs, limit: 100 })).toHaveLength(45);
  },
);

test.each(["null", "[]", "0"])("search treats the query %s as literal text", async (query) => {
  expect(await searchIds(await openSessionWithOutputs(`it gave ${query}`), { query, role: "tool" })).toEqual(["3"]);
});

test.each(["db io", "猫 狗"])("search matches the short terms %s", async (query) => {
  expect(
    await searchIds(await openSessionWithOutputs("io wait on the db; 狗追着猫", "ratio of adb"), { query }),
  ).toEqual(["3"]);
});

test("search keeps a term match in the top hits when many lines differ only in their numbers", async () => {
  const retries = Array.from({ length: 130 }, (_, index) => `10:${index} connection retry after database timeout`);
  const pi = await openSessionWithOutputs("the timeout on the database connection is a setting", ...retries);
  expect(await searchIds(pi, { query: "database connection timeout", limit: 3 })).toContain("3");
});

test("search ranks a message higher when the query terms are closer together", async () => {
  const pi = await openSessionWithOutputs("walrus then ledger", `ledger ${"and more ".repeat(60)} walrus`);
  expect(await searchIds(pi, { query: "ledger walrus" })).toEqual(["3", "5"]);
});

test("exact search returns the same messages as a linear scan for random substrings", async () => {
  const text = fc.string({
    unit: fc.constantFrom(..."abAB .(\n", "é", "語", "😀", "Σ"),
    minLength: 1,
    maxLength: 3000,
    size: "max",
  });
  const outputs = (await fc.sample(text, { seed: 1, numRuns: 25 })).map((output) => `x${output}`);
  const pi = await openSessionWithOutputs(...outputs);
  const property = fc.property(
    fc.constantFrom(...outputs),
    fc.nat(),
    fc.integer({ min: 1, max: 200 }),
    async (output, offset, length) => {
      const query = [...output]
        .slice(offset % output.length)
        .slice(0, length)
        .join("")
        .trim();
      fc.pre(query.length > 0);
      const expected = outputs.flatMap((candidate, index) =>
        candidate.toUpperCase().includes(query.toUpperCase()) ? [`${2 * index + 3}`] : [],
      );
      const exactHits = (await searchHits(pi, { query, role: "tool", limit: 100 })).filter(({ exact }) => exact);
      expect(exactHits.map(({ id }) => id).sort()).toEqual(expected.sort());
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("search ranks a distinct line above duplicates, and pagination counts every hit", async () => {
  const pi = await openSessionWithOutputs("the first timeout", ...Array(30).fill("timeout again"));
  expect(await searchIds(pi, { query: "timeout", limit: 2 })).toEqual(["63", "3"]);
  const { structuredContent, text } = await pi.recall({ query: "timeout", offset: 20, limit: 5 });
  expect(structuredContent.search).toMatchObject({ total: 31, offset: 20 });
  expect(text).toContain('[More hits: recall({"query":"timeout","limit":5,"offset":25})]');
});

test("C11: search returns a short snippet and a read offset for a hit in a very long line", async () => {
  const pi = await openSessionWithOutputs(`${"QUJD".repeat(100_000)}needle${"QUJD".repeat(100_000)}`);
  const [{ snippet, offset }] = await searchHits(pi, { query: "needle" });
  expect(snippet.length).toBeLessThan(200);
  expect((await pi.recall({ ids: ["3"], offset })).text).toContain("```\nneedle");
});

test("search filters by role, tool and range, includes overlapping notes and rejects invalid arguments", async () => {
  const pi = await openTwoTurnSession();
  await pi.compact({ collapse: [{ range: "2-8", note: "Found that beta is slow." }] });
  expect(await searchIds(pi, { query: "beta" })).toEqual(["2-8", "5", "4"]);
  expect(await searchHits(pi, { query: "beta", role: "note" })).toMatchObject([{ kind: "note", range: "2-8" }]);
  expect(await searchIds(pi, { query: "beta", role: "Assistant" })).toEqual(["4"]);
  expect(await searchIds(pi, { query: "beta", tool: "Fetch" })).toEqual(["5", "4"]);
  expect(await searchIds(pi, { query: "beta", range: "5-6" })).toEqual(["2-8", "5"]);
  expect((await pi.recall({ query: "beta", role: "user" })).text).toMatch(/^No hits\. Try again without role\./);
  await expect(pi.recall({ query: "a", role: "user", tool: "fetch" })).rejects.toThrow("cannot match");
  await expect(pi.recall({ query: "a", tool: "bosh" })).rejects.toThrow("These have: fetch");
  await expect(pi.recall({ query: "a".repeat(2001) })).rejects.toThrow("the limit is 2000");
});

test("C11: search excludes its own call, earlier searches and nudges", async () => {
  const pi = await openTwoTurnSession({ pleat: { nudgeTokens: 8000, autoFold: "never" } });
  expect(pi.getNudges()).toHaveLength(1);
  for (const query of ["zanzibar", "zanzibar", "Routine housekeeping"])
    expect((await pi.callTool("recall", { query })).text).toMatch(/^No hits\. Try/);
});

test("search includes customType in the header of a custom message hit", async () => {
  const pi = await openTwoTurnSession();
  await pi.session.sendCustomMessage({ customType: "ci-report", content: "build 77 is red", display: false });
  expect(await searchHits(pi, { query: "is red", role: "custom" })).toMatchObject([
    { header: "[15] custom ci-report" },
  ]);
});

describe("C12: regex search", () => {
  test.each(["(?<=foo)bar", "error.*(TS\\d+)?", "^error \\p{Lu}+", "foo\\-?bar"])(
    "matches the valid pattern %s",
    async (query) => {
      expect(
        await searchIds(await openSessionWithOutputs("foobar\nerror TS2345"), { query, regex: true, role: "tool" }),
      ).toEqual(["3"]);
    },
  );

  test("returns older matches when a newer message has a very long line", async () => {
    expect(
      await searchIds(await openSessionWithOutputs("error TS2345", "QUJD".repeat(100_000)), {
        query: ".*TS2345",
        regex: true,
      }),
    ).toEqual(["3"]);
  });

  test("rejects an invalid pattern with the syntax error", async () => {
    await expect((await openSessionWithOutputs("a")).recall({ query: "a(", regex: true })).rejects.toThrow(
      "Unterminated group",
    );
  });

  test.each([
    ["(a|a)*b", "Simplify it"],
    ["(a+)+b", "Repetition inside repetition"],
  ])("times out on the backtracking pattern %s and returns partial results", async (query, advice) => {
    const pi = await openSessionWithOutputs("a".repeat(60), "ab");
    const { text, structuredContent } = await pi.recall({ query, regex: true });
    expect(text).toMatch(new RegExp(`^Search cut short.*${advice}`));
    expect(structuredContent.search.hits).toMatchObject([{ id: "5" }]);
  });
});

describe("codemode scripts", () => {
  const CODEMODE_OPTIONS = { before: [createCodemodeExtension()], settings: { defaultTools: ["+codemode"] } };

  test("receive untruncated messages from recall and are excluded from search results", async () => {
    const pi = await openSession(CODEMODE_OPTIONS);
    await pi.prompt("Start.", [createCallWithOutput(`${"x".repeat(200_000)} walrus`)]);
    const code = `const { search } = await tools.recall({ query: "walrus" });
      const { messages } = await tools.recall({ ids: search.hits.map((hit) => hit.id) });
      return "walrus " + search.total + " " + messages[0].text.length;`;
    for (let run = 0; run < 2; run++)
      expect((await pi.callTool("codemode", { code })).text).toContain("walrus 1 200007");
  });

  test("count the error codes when running the example in docs/tools.md", async () => {
    const pi = await openSession(CODEMODE_OPTIONS);
    await pi.prompt("Start.", [
      createCallWithOutput("a.ts: error TS2345: no\nb.ts: error TS2345: no\nc.ts: error TS1005: no"),
    ]);
    const [, code] = /```js\n([^]*?)```/.exec(readFileSync("docs/tools.md", "utf8"));
    expect((await pi.callTool("codemode", { code })).text).toMatch(/"TS2345": ?2/);
  });

  test("receive an explanatory error when calling compact_in_place", async () => {
    const pi = await openTwoTurnSession(CODEMODE_OPTIONS);
    const { text } = await pi.callTool("codemode", {
      code: 'await tools.compact_in_place({ action: "compact", fold: ["1-8"] })',
    });
    expect(text).toContain("A script cannot call compact_in_place");
    expect(pi.getStoredRecords("compaction")).toEqual([]);
  });
});
