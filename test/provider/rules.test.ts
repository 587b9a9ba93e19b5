// Verifies that the validation rules reject invalid payloads.
import { expect, test } from "vitest";
import { createStep } from "../support/example.ts";
import { ENDPOINTS } from "./endpoints.ts";
import { openEndpointSession } from "./session.ts";

const getMessageList = (payload) => payload.messages ?? payload.input ?? payload.contents;
const findIndexByText = (list, text) => list.findIndex((item) => JSON.stringify(item).includes(text));
const createRemoval = (text) => (list) => list.toSpliced(findIndexByText(list, text), 1);
const createSubstitution = (pattern, replacement) => (list) =>
  JSON.parse(JSON.stringify(list).replace(pattern, replacement));
const createInsertion = (createItem, anchorText) => (list) =>
  list.toSpliced(findIndexByText(list, anchorText), 0, createItem(list));
const getUserTurn = (list) => list[findIndexByText(list, "First task.")];
const createSystemTurn = () => ({ role: "system", content: "Be brief.", parts: [{ text: "Be brief." }] });

/** Returns `list` without the thinking blocks and signatures of any API. */
const stripThinking = (list) =>
  JSON.parse(JSON.stringify(list), (key, value) => {
    if (["reasoning_content", "thoughtSignature"].includes(key) || (key === "id" && /^(fc|msg)_/.test(value))) return;
    if (!Array.isArray(value)) return value;
    return value.filter((block) => !block?.thought && !["thinking", "reasoning"].includes(block?.type));
  });

// [violation, mutation that causes it, predicate for the endpoints that reject it (default: all)]
const MUTATIONS = [
  ["a call without its result", createRemoval("alpha line")],
  ["a result without its call", createRemoval("alpha")],
  [
    "B1: thinking after a changed prefix",
    createSubstitution("alpha line", "other line"),
    (endpoint) => endpoint.bindsThinking,
  ],
  ["B1: thinking was stripped", stripThinking, (endpoint) => !endpoint.bindsThinking],
  ["B2: a reply was modified", createSubstitution("alpha", "other")],
  ["B2: a reply was modified", createSubstitution(/"(Eq|CiQB|gAAAA)/, "$&forged"), ({ strictTurns }) => !strictTurns],
  ["B3: consecutive assistant turns", createRemoval("Second task.")],
  [
    "B3: a system message at an invalid position",
    createInsertion(createSystemTurn, "Second task."),
    ({ systemPosition }) => systemPosition !== "anywhere",
  ],
  [
    "B4: a user turn after a user turn",
    createInsertion(getUserTurn, "Second task."),
    (endpoint) => endpoint.strictTurns,
  ],
  ["B4: a user turn after a tool turn", createInsertion(getUserTurn, "Thought 1."), (endpoint) => endpoint.strictTurns],
  ["B5: the first turn is not the user's", createRemoval("First task.")],
  ["B5: the last turn is the assistant's", createRemoval("Third task.")],
  ["B5: blank text", createSubstitution("Second task.", " ")],
];

test.each(Object.keys(ENDPOINTS))(
  "B1 to B5: findViolations reports each applicable violation in a mutated %s payload",
  async (name) => {
    const pi = await openEndpointSession(ENDPOINTS[name], { pleat: null });
    await pi.prompt("First task.", createStep("alpha"));
    await pi.prompt("Second task.");
    await pi.prompt("Third task.");
    expect(pi.violations).toEqual([]);
    for (const [violation, mutate, appliesTo = () => true] of MUTATIONS) {
      const payload = structuredClone(pi.payloads.at(-1));
      const list = getMessageList(payload);
      list.splice(0, list.length, ...mutate(list));
      expect
        .soft(pi.provider.findViolations(payload).includes(violation), violation)
        .toBe(!!appliesTo(ENDPOINTS[name]));
    }
  },
);
