// Provider validation rules. Their only inputs are payloads and the replies that the provider issued.
import { isDeepStrictEqual } from "node:util";
import { createTurn } from "./endpoints.ts";

const getSortedIds = (list = []) => list.map(({ id }) => id).sort((a, b) => a.localeCompare(b));

function* findOrderViolations(turns, { systemPosition, strictTurns }) {
  const nonSystemTurns = turns.filter(({ role }) => role !== "system");
  if (nonSystemTurns[0]?.role !== "user") yield "B5: the first turn is not the user's";
  if (nonSystemTurns.at(-1)?.role === "assistant") yield "B5: the last turn is the assistant's";
  for (const [index, { role }] of nonSystemTurns.entries()) {
    const previous = nonSystemTurns[index - 1]?.role;
    if (role === "assistant" && previous === role) yield "B3: consecutive assistant turns";
    if (strictTurns && role === "user" && index && previous !== "assistant")
      yield `B4: a user turn after a ${previous} turn`;
  }
  for (const [index, { role, calls, results, texts }] of turns.entries()) {
    const [previous, next] = [turns[index - 1], turns[index + 1]];
    if (calls.length && !isDeepStrictEqual(getSortedIds(calls), getSortedIds(next?.results)))
      yield "a call without its result";
    if (results.length && !isDeepStrictEqual(getSortedIds(results), getSortedIds(previous?.calls)))
      yield "a result without its call";
    const allTexts = [...texts, ...results.map(({ text }) => text)];
    if (allTexts.some((text) => !text.trim()) || (role !== "system" && !allTexts.length && !calls.length))
      yield "B5: blank text";
    const allowed = {
      anywhere: true,
      first: index === 0,
      "before a reply": previous && previous.role !== "assistant" && next?.role !== "user",
    };
    if (role === "system" && !allowed[systemPosition]) yield "B3: a system message at an invalid position";
  }
}

/** Serializes the payload before message `index`, ignoring `cache_control` and normalizing string content to blocks. */
const serializePrefix = ({ system, tools, messages }, index) =>
  JSON.stringify([system, tools, messages.slice(0, index)], (key, value) => {
    if (key === "cache_control") return undefined;
    return key === "content" && typeof value === "string" ? [{ type: "text", text: value }] : value;
  });

const getIdentifiers = ({ thoughts, signatures, calls }) => [...thoughts, ...signatures, ...getSortedIds(calls)];

export class StrictProvider {
  #replies = [];

  constructor(endpoint) {
    this.endpoint = endpoint;
  }

  /** Records `reply` (a string or blocks) as the response to `payload` and returns its signed blocks. */
  createReply(payload, reply) {
    const blocks = typeof reply === "string" ? [{ type: "text", text: reply }] : reply;
    const replyIndex = this.#replies.length;
    const issuedTurn = createTurn("assistant", {
      thoughts: [`Thought ${replyIndex}.`],
      texts: blocks.flatMap(({ text }) => text ?? []),
      calls: blocks.flatMap(({ id, name, arguments: args }) => (name ? [{ id, name, args }] : [])),
    });
    const createSignature = (signaturePrefix) => {
      issuedTurn.signatures.push(
        signaturePrefix + Buffer.from(`${replyIndex}/${issuedTurn.signatures.length}`.padEnd(24)).toString("base64"),
      );
      return issuedTurn.signatures.at(-1);
    };
    this.#replies.push({ issuedTurn, prefix: this.endpoint.bindsThinking && serializePrefix(payload) });
    return this.endpoint.signReply(
      [{ type: "thinking", thinking: issuedTurn.thoughts[0] }, ...blocks],
      createSignature,
    );
  }

  findViolations(payload) {
    const turns = this.endpoint.parsePayload(payload);
    return [...new Set([...findOrderViolations(turns, this.endpoint), ...this.#findReplyViolations(payload, turns)])];
  }

  *#findReplyViolations(payload, turns) {
    const { bindsThinking } = this.endpoint;
    for (const [index, sentTurn] of turns.entries()) {
      const { issuedTurn, prefix } =
        this.#replies.find(({ issuedTurn }) =>
          getIdentifiers(sentTurn).some((identifier) => getIdentifiers(issuedTurn).includes(identifier)),
        ) ?? {};
      // A turn without a known identifier came from another provider or was replaced entirely.
      if (!issuedTurn) {
        if (sentTurn.thoughts.length || sentTurn.signatures.length)
          yield "B2: thinking that this provider did not issue";
      } else if (isDeepStrictEqual(sentTurn, issuedTurn)) {
        if (bindsThinking && prefix !== serializePrefix(payload, index)) yield "B1: thinking after a changed prefix";
      } else if (isDeepStrictEqual(sentTurn, { ...issuedTurn, thoughts: [], signatures: [] })) {
        if (!bindsThinking) yield "B1: thinking was stripped";
      } else yield "B2: a reply was modified";
    }
  }
}
