import { expect, test } from "vitest";
import { isStrongMatch } from "../../../src/retrieval/gate.ts";
import { getRetrievalCorpus } from "../../../src/retrieval/retrieve.ts";
import { indexBranch } from "../../../src/search/branch-corpus.ts";
import { rankPassages } from "../../../src/search/engine/rank.ts";
import { BranchBuilder } from "../builder.ts";

const FACT = "The staging database listens on port 6543, and ECONNRESET means that pgbouncer has restarted.";
const QUESTION = "Which port does the staging database listen on?";
const yieldNever = async () => {};

/** Runs the gate on a branch in which `FACT` and a log have left the context, and `contextTexts` are in it. */
async function runGate(query, contextTexts) {
  const builder = new BranchBuilder().addUser("Start.").addStep("log", 3000).addCall("fetch", {}, FACT);
  builder.addCall("fetch", {}, "We commit and push when the tests pass.").addReply("Done.");
  for (const text of contextTexts) builder.addUser(text).addStep("log", 10);
  await indexBranch(builder.state, yieldNever);
  const { matches, scan } = await rankPassages(query, [getRetrievalCorpus(builder.state, [])], false, yieldNever);
  const { inside = [], outside = [] } = Object.groupBy(matches, ({ text }) =>
    contextTexts.includes(text) ? "inside" : "outside",
  );
  return isStrongMatch(query, scan, outside, inside);
}

test.each([
  ["a question", QUESTION, [], true],
  ["a statement with a strong match", "Use the port of the staging database", [], true],
  ["a name alone", "ECONNRESET again", [], true],
  ["a question with a weak match", "Did the staging port differ between Helsinki, Lisbon and Warsaw?", [], true],
  [
    "a statement with the same weak match",
    "Make the staging port differ between Helsinki, Lisbon and Warsaw",
    [],
    false,
  ],
  ["no match", "Why is the sky blue?", [], false],
  ["one ordinary word", "Is the database fast?", [], false],
  ["only routine words", "Commit and push the theme", [], false],
  ["words that many passages have", "Shorten the log output", [], false],
  ["a full match in the context", QUESTION, ["The staging database listens on port 6543."], false],
  [
    "a full match in the context, before a question",
    QUESTION,
    ["Staging database listens on port 6543. Can you connect?"],
    false,
  ],
  ["a partial match in the context", QUESTION, ["The database is slow."], true],
  ["the same question in the context", QUESTION, ["On which port does the staging database listen?"], true],
  ["the same statement in the context", "Use the staging database port", ["Use the staging database port"], true],
])("isStrongMatch for %s", async (_case, query, contextTexts, expected) => {
  expect(await runGate(query, contextTexts)).toBe(expected);
});
