import { expect, test } from "vitest";
import { getRetrievalCorpus, retrievePassages } from "../../../src/retrieval/retrieve.ts";
import { indexBranch } from "../../../src/search/branch-corpus.ts";
import { BranchBuilder } from "../builder.ts";

const FACT = "The staging database listens on port 6543.";
const yieldNever = async () => {};
const createBuilder = () => new BranchBuilder().addUser("Start.").addStep("log");

async function retrieveFact({ state }, maxTokens = 1500) {
  await indexBranch(state, yieldNever);
  return retrievePassages("staging database port?", [getRetrievalCorpus(state, [])], [], maxTokens, yieldNever);
}

test.each([
  ["a reply", (builder) => builder.addReply(FACT), true],
  ["an aborted reply", (builder) => builder.addReply(FACT, { stopReason: "aborted" }), false],
  ["a result of recall", (builder) => builder.addCall("recall", { ids: ["3"] }, FACT), false],
  [
    "a masked message",
    (builder) => builder.addReply(FACT).addRecord({ kind: "masked", entryIds: [builder.getNode(4).entryId] }),
    false,
  ],
  ["a message that another extension removed", (builder) => builder.addReply(FACT).addContextEdit(4), false],
])("retrievePassages quotes only what the model once saw: %s", async (_source, addSource, isQuoted) => {
  expect((await retrieveFact(addSource(createBuilder()))) !== undefined).toBe(isQuoted);
});

test.each([
  ["markers", "[cut:".repeat(50)],
  ["backticks", "`".repeat(250)],
  ["CJK text", "語".repeat(250)],
])("retrievePassages keeps every budget when the passages contain %s", async (_content, padding) => {
  const builder = createBuilder();
  for (const host of ["alpha", "beta", "gamma"]) builder.addReply(`${host}: ${FACT} ${padding}`);
  expect(await retrieveFact(builder)).toMatch(/gamma/);
  for (let maxTokens = 0; maxTokens < 1000; maxTokens += 50)
    expect(Buffer.byteLength((await retrieveFact(builder, maxTokens)) ?? "") / 3.4).toBeLessThanOrEqual(maxTokens);
});
