// Builds a BranchState and its Snapshot from plain messages, without starting Pi.
import { getModelLimits } from "../../src/provider/model-limits.ts";
import { BranchState } from "../../src/session/branch-state.ts";
import { decodeEntry, encodeEntry } from "../../src/session/format/codec.ts";
import { Snapshot } from "../../src/session/snapshot.ts";

export const PRICED_MODEL = {
  provider: "test",
  id: "model",
  contextWindow: 1_000_000,
  cost: { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  promptCache: { short: 300 },
};
export const PI_COMPACTION = { enabled: true, reserveTokens: 16_384, keepRecentTokens: 20_000 };

const DEFAULT_CONFIG = {
  model: getModelLimits(PRICED_MODEL, PI_COMPACTION),
  compaction: {
    keepRecentTokens: 1000,
    maxRecentTokens: Infinity,
    keepRecentBytes: Infinity,
    maxCollapseTokens: 20_000,
    workingSetTokens: 15_000,
    historyTokens: 16_000,
    instructionTokens: 20_000,
    noteMergeTokens: 3000,
    protectedTools: [],
  },
  scheduler: { sizeThreshold: 170_000, nudgeStepTokens: 50_000, autoFold: "fallback", idleMinTokens: 30_000 },
};

/** Returns about `tokenCount` estimated tokens of numbered lines that each start with `tag`. */
export const generateOutput = (tag, tokenCount) =>
  Array.from(
    { length: Math.ceil((tokenCount * 4) / (tag.length + 20)) },
    (_, index) => `${tag} output line ${1000 + index}`,
  ).join("\n");

export class BranchBuilder {
  state = new BranchState({ cwd: "/project", homeDirectory: "/home/user" });
  #entryCount = 0;

  applyEvent(event) {
    const entryId = `e${++this.#entryCount}`;
    this.state.applyEvent({ type: "entry", entryId });
    this.state.applyEvent({ entryId, ...event });
    return this;
  }

  addMessage(message) {
    return this.applyEvent({ type: "message", message: { timestamp: this.#entryCount * 1000, ...message } });
  }

  addUser(text) {
    return this.addMessage({ role: "user", content: [{ type: "text", text }] });
  }

  /** `content` is text or a list of blocks. */
  addReply(content, fields = {}) {
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    return this.addMessage({ role: "assistant", content: blocks, stopReason: "stop", ...fields });
  }

  /** Adds two messages: a reply with one call, after `text` if it is given, and the call's result. */
  addCall(name, args, output, { text, ...resultFields } = {}) {
    const id = `call${this.#entryCount}`;
    const blocks = [...(text ? [{ type: "text", text }] : []), { type: "toolCall", id, name, arguments: args }];
    const content = [{ type: "text", text: output }];
    this.addReply(blocks, { stopReason: "toolUse" });
    return this.addMessage({
      role: "toolResult",
      toolCallId: id,
      toolName: name,
      content,
      isError: false,
      ...resultFields,
    });
  }

  /** Adds a call whose output has about `tokenCount` tokens. */
  addStep(tag, tokenCount = 2000) {
    return this.addCall("fetch", { url: tag }, generateOutput(tag, tokenCount));
  }

  /** Stores `record` through the codec, as the extension does. */
  addRecord(record) {
    return this.applyEvent({ type: "record", record: decodeEntry(encodeEntry(record)) });
  }

  /** Adds a `context_edit`. An undefined `content` removes the message. */
  addContextEdit(messageNumber, content) {
    return this.applyEvent({ type: "context-edit", targetEntryId: this.getNode(messageNumber).entryId, content });
  }

  writePendingEdits() {
    for (const node of new Set(this.state.edits.pendingNodes))
      this.addContextEdit(node.messageNumber, node.expected?.content);
    return this;
  }

  getNode(messageNumber) {
    return this.state.log.nodes[messageNumber - 1];
  }

  /** `overrides` has the sections of ResolvedConfig, and `constraints`. */
  createSnapshot({ constraints, ...overrides } = {}) {
    const sections = Object.entries(DEFAULT_CONFIG).map(([name, defaults]) => [
      name,
      { ...defaults, ...overrides[name] },
    ]);
    return new Snapshot(this.state, Object.fromEntries(sections), {
      strictTurns: false,
      bindsThinking: () => false,
      ...constraints,
    });
  }
}

/** 1 user; 2-3 alpha; 4-5 beta; 6-7 gamma; 8 reply; 9 user; 10-11 delta; 12-13 omega, which is recent; 14 reply. */
export const buildTwoTurns = () =>
  new BranchBuilder()
    .addUser("First task.")
    .addStep("alpha")
    .addStep("beta")
    .addStep("gamma")
    .addReply("First is done.")
    .addUser("Second task.")
    .addStep("delta")
    .addStep("omega")
    .addReply("Second is done.");
