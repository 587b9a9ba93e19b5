// Checks invariants 1-8 of docs/design.md, using only the session file and the requests.
import { readFileSync } from "node:fs";
import { buildSessionProjection, convertToLlm, parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { collectLeaves, countWireTokens, getWireText, isDropped } from "../../src/replay/provider.ts";

const STORED_VERSIONS = new Set([1, 2]);

const isPleatRecord = (entry) => entry.type === "custom" && entry.customType === "pleat";
const isInternalMessage = (entry) => entry.type === "custom_message" && entry.customType.startsWith("pleat-");
const isAssistantEntry = (entry) => entry.message?.role === "assistant";
const getBlocks = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const getSentMessages = (messages) => messages.filter((message) => !isDropped(message));
const getFingerprint = (message) => `${message.role} ${message.toolCallId ?? ""} ${getWireText(message)}`;

export const getNumberedEntries = (branch) =>
  branch.filter(
    (entry) =>
      ["custom_message", "compaction", "branch_summary"].includes(entry.type) ||
      (entry.type === "message" && entry.message.role !== "system"),
  );

const relinkEntries = (entries) =>
  entries.map((entry, index) => ({ ...entry, parentId: entries[index - 1]?.id ?? null }));
const buildContext = (entries) => convertToLlm(buildSessionProjection(relinkEntries(entries)).messages);

/** Returns the faults that a provider rejects. `strictTurns` also requires alternating roles, as Mistral does. */
export function findWireFaults(messages, strictTurns = false) {
  const faults = [];
  let [pendingCallIds, previousRole] = [[], "nothing"];
  for (const message of getSentMessages(messages).filter(({ role }) => role !== "system")) {
    const { role } = message;
    if (role === "toolResult") {
      if (!pendingCallIds.includes(message.toolCallId)) faults.push("tool result without a tool call");
      pendingCallIds.splice(pendingCallIds.indexOf(message.toolCallId), 1);
    } else {
      if (pendingCallIds.length) faults.push("tool call without a tool result");
      if (pendingCallIds.length) previousRole = "toolResult";
      if (role === "assistant" && ["assistant", "nothing"].includes(previousRole))
        faults.push(`assistant message after ${previousRole}`);
      if (strictTurns && role === "user" && ["user", "toolResult"].includes(previousRole))
        faults.push("user message after a user message or tool result");
      pendingCallIds = getBlocks(message).flatMap((block) => (block.type === "toolCall" ? [block.id] : []));
    }
    if (!getWireText(message).trim() && !getBlocks(message).some(({ type }) => type === "image"))
      faults.push("blank text");
    if (!getWireText(message).isWellFormed()) faults.push("lone surrogate");
    previousRole = role;
  }
  return [
    ...faults,
    ...(pendingCallIds.length
      ? ["tool call without a tool result"]
      : previousRole === "assistant"
        ? ["trailing assistant message"]
        : []),
  ];
}

export class InvariantChecker {
  /** Strings that must not appear in later requests or recall results. */
  secrets = [];
  /** Edits by other extensions, each keyed by `targetId` plus the replacement's JSON. */
  externalEdits = new Set();
  /** True while another extension modifies requests, which can defer edits by one request. */
  requestsModifiedExternally = false;
  violations = [];
  #previousRequest;

  constructor(pi) {
    this.pi = pi;
  }

  /** Call after tree navigation or a fork, where the next request need not extend the previous one. */
  resetPreviousRequest() {
    this.#previousRequest = undefined;
  }

  createExternalEdit(targetId, text) {
    const replacement = text === null ? null : { content: [{ type: "text", text }] };
    this.externalEdits.add(targetId + JSON.stringify(replacement));
    return { type: "context_edit", targetId, replacement };
  }

  #isExternalEdit = (entry) =>
    entry.type === "context_edit" && this.externalEdits.has(entry.targetId + JSON.stringify(entry.replacement));

  /** Returns `branch` with external edits kept and pi-pleat's edits disabled. */
  #omitInternalEdits(branch) {
    return branch.map((entry) =>
      entry.type === "context_edit" && !this.#isExternalEdit(entry) ? { ...entry, type: "custom" } : entry,
    );
  }

  #checkInvariant(condition, invariantNumber, detail) {
    if (!condition) this.violations.push(`Invariant ${invariantNumber}: ${String(detail).slice(0, 300)}`);
  }

  checkRequest(request) {
    for (const secret of this.secrets)
      this.#checkInvariant(
        !request.text.includes(secret),
        8,
        `sent ${request.text.split("\n").find((line) => line.includes(secret))}`,
      );
    if (request.kind !== "turn") return;
    const { branch } = this.pi;
    const liveEntries = buildSessionProjection(relinkEntries(this.#omitInternalEdits(branch))).entries;
    this.#checkWireValidity(request, liveEntries);
    this.#checkUserTextPreserved(request, branch, liveEntries);
    if (!this.requestsModifiedExternally) this.#checkNotesSent(request, branch);
    const masked = branch
      .slice(this.pi.options.entries?.length)
      .some((entry) => isPleatRecord(entry) && entry.data?.kind === "masked");
    this.#checkInvariant(
      this.requestsModifiedExternally || !masked,
      2,
      "a masked record exists, but no extension modified the request",
    );
    this.#checkPrefixStability(request, branch);
  }

  #checkWireValidity({ messages, model }, liveEntries) {
    const strict = /mistral/.test(model.id);
    // A fault is tolerated only if the unedited context has it both with and without internal messages.
    const withoutInternal = convertToLlm(
      liveEntries.flatMap(({ sourceEntry, messages }) => (isInternalMessage(sourceEntry) ? [] : messages)),
    );
    const faultsWithInternal = findWireFaults(convertToLlm(liveEntries.flatMap(({ messages }) => messages)), strict);
    const toleratedFaults = findWireFaults(withoutInternal, strict).filter((fault) =>
      faultsWithInternal.includes(fault),
    );
    for (const fault of findWireFaults(messages, strict)) {
      this.#checkInvariant(
        toleratedFaults.includes(fault),
        1,
        `${fault} in ${getSentMessages(messages)
          .map(({ role }) => role[0])
          .join("")}`,
      );
      toleratedFaults.splice(toleratedFaults.indexOf(fault), 1);
    }
  }

  #checkUserTextPreserved({ text }, branch, liveEntries) {
    const users = getNumberedEntries(branch).flatMap((entry, index) =>
      entry.message?.role === "user" ? [{ entry, messageNumber: index + 1 }] : [],
    );
    const singleMessageReplacements = branch
      .filter(isPleatRecord)
      .flatMap(({ data }) => data?.pleats?.filter(({ from, to }) => from === to) ?? []);
    const pointers = branch.filter(isPleatRecord).flatMap(({ data }) => data?.pointers ?? []);
    for (const user of users) {
      const [message] = liveEntries.find(({ sourceEntry }) => sourceEntry.id === user.entry.id)?.messages ?? [];
      const isExempt =
        user !== users[0] &&
        user !== users.at(-1) &&
        (singleMessageReplacements.some(({ from }) => from === user.messageNumber) ||
          pointers.some((pointer) => pointer.n === user.messageNumber && text.includes(pointer.text)));
      if (message && !isExempt && !this.requestsModifiedExternally)
        this.#checkInvariant(
          text.includes(getWireText(message)),
          6,
          `message ${user.messageNumber} is missing from the request`,
        );
    }
  }

  #checkNotesSent({ text }, branch) {
    const laterEntries = branch.slice(
      branch.findLastIndex((entry) => entry.type === "compaction" || this.#isExternalEdit(entry)) + 1,
    );
    const newest = laterEntries.findLast(
      (entry) => isPleatRecord(entry) && ["compaction", "undo", "pin", "note"].includes(entry.data?.kind),
    )?.data;
    if (newest?.kind !== "compaction" || !STORED_VERSIONS.has(newest.v)) return;
    const texts = [
      newest.note,
      ...[...(newest.pleats ?? []), ...(newest.aged ?? [])].flatMap(({ note, record, reply }) => [note, record, reply]),
      ...(newest.pointers ?? []).map(({ text }) => text),
    ];
    for (const expected of texts)
      if (expected) this.#checkInvariant(text.includes(expected), 2, `missing: ${expected}`);
  }

  #checkPrefixStability({ messages, model }, branch) {
    const [previous, sent] = [this.#previousRequest, getSentMessages(messages).map(getFingerprint)];
    this.#previousRequest = { sent, model: model.id, leaf: branch.at(-1).id, session: this.pi.session.sessionId };
    const index = branch.findIndex(({ id }) => id === previous?.leaf);
    if (
      index < 0 ||
      this.requestsModifiedExternally ||
      previous.model !== model.id ||
      previous.session !== this.pi.session.sessionId
    )
      return;
    const permitsPrefixChange = (entry) =>
      entry.type === "compaction" ||
      this.#isExternalEdit(entry) ||
      (isPleatRecord(entry) && !["tidy", "retrieval"].includes(entry.data?.kind) && entry.data?.edits);
    if (branch.slice(index + 1).some(permitsPrefixChange)) return;
    const mismatchIndex = previous.sent.findIndex((message, messageIndex) => message !== sent[messageIndex]);
    // An idle turn is removed immediately. It is the request's suffix, so the cached prefix stays valid.
    const hasIdleTurn = previous.sent
      .slice(mismatchIndex)
      .some((message) => message.includes("while the user is away"));
    // With strict turns, an internal message is appended to the last sent message if that has no reply.
    const unanswered = !branch.slice(index + 1).some((entry) => isAssistantEntry(entry) && !isDropped(entry.message));
    const wasAppendedTo =
      unanswered &&
      mismatchIndex === previous.sent.length - 1 &&
      sent[mismatchIndex]?.startsWith(previous.sent[mismatchIndex]);
    this.#checkInvariant(
      mismatchIndex < 0 || wasAppendedTo || (hasIdleTurn && mismatchIndex >= previous.sent.length - 2),
      5,
      `changed: ${previous.sent[mismatchIndex]}`,
    );
  }

  #checkCompactionsShrink(branch) {
    for (const [index, entry] of branch.entries()) {
      if (!isPleatRecord(entry) || entry.data?.kind !== "compaction") continue;
      this.#checkInvariant(
        entry.data.after < entry.data.before,
        4,
        JSON.stringify([entry.data.before, entry.data.after]),
      );
      const end = branch.findIndex((later, laterIndex) => laterIndex > index && later.type !== "context_edit");
      // The size change is attributable to this compaction only if no earlier edits were pending.
      const lastEditEntry =
        branch.slice(0, index).findLast((earlier) => earlier.type === "context_edit" || earlier.data?.edits?.length) ??
        {};
      if (end <= index + 1 || isPleatRecord(lastEditEntry) || !isInternalMessage(branch[end])) continue;
      const [before, after] = [index, end + 1].map((endIndex) =>
        buildContext(branch.slice(0, endIndex)).reduce((total, message) => total + countWireTokens(message), 0),
      );
      this.#checkInvariant(after < before, 4, `context size did not decrease: ${before} tokens before, ${after} after`);
    }
  }

  /** A redo repeats the compaction that was undone last, and none can follow a new compaction. */
  #checkRedoOrder(branch) {
    const getRanges = ({ pleats = [], pointers = [] }) =>
      JSON.stringify([pleats.map(({ spans }) => spans), pointers.map(({ n }) => n)]);
    const [active, undone] = [[], []];
    for (const { data } of branch.filter(isPleatRecord)) {
      if (data?.kind === "undo") undone.push(active.pop());
      if (data?.kind !== "compaction") continue;
      if (data.redo)
        this.#checkInvariant(
          undone.length && getRanges(undone.pop()) === getRanges(data),
          5,
          `redo of ${getRanges(data)}`,
        );
      else undone.length = 0;
      active.push(data);
    }
  }

  async #checkOriginalsRecallable(branch) {
    const messages = getNumberedEntries(branch);
    if (!messages.length) return;
    const { structuredContent } = await this.pi.recall({ ids: [`1-${messages.length}`] });
    const texts = new Map(structuredContent.messages.map(({ id, text }) => [Number(id), text]));
    for (const [index, entry] of messages.entries()) {
      const edit = branch.findLast((other) => this.#isExternalEdit(other) && other.targetId === entry.id);
      const message = entry.message ?? entry;
      if (
        edit?.replacement === null ||
        message.excludeFromContext ||
        ["error", "aborted", "length"].includes(message.stopReason)
      )
        continue;
      // A later external edit may withdraw a retrieval, which holds only copies.
      if (entry.customType === "pleat-retrieval" && branch.slice(branch.indexOf(entry)).some(this.#isExternalEdit))
        continue;
      const blocks = getBlocks(edit?.replacement ?? message);
      const parts = blocks.flatMap((block) =>
        block.type === "toolCall" ? collectLeaves(block.arguments) : (block.text ?? []),
      );
      for (const part of [...parts, message.summary ?? "", message.output ?? ""]) {
        this.#checkInvariant(texts.get(index + 1)?.includes(part), 3, `message ${index + 1} lacks ${part}`);
      }
      for (const { thinking } of blocks)
        if (thinking) this.#checkInvariant(!texts.get(index + 1).includes(thinking), 3, "thinking was returned");
    }
    const recalledJson = JSON.stringify(structuredContent);
    for (const secret of this.secrets)
      this.#checkInvariant(!recalledJson.includes(secret), 8, `${secret} was recalled`);
  }

  /** After a request is answered, the session file alone must reproduce its messages. */
  #checkReopenedContext(branch) {
    const { sessionFile } = this.pi.session;
    const index = branch.findIndex(({ id }) => id === this.#previousRequest?.leaf);
    const laterEntries = branch.slice(index + 1);
    if (
      !sessionFile ||
      index < 0 ||
      this.requestsModifiedExternally ||
      !laterEntries.some(isAssistantEntry) ||
      this.#previousRequest.session !== this.pi.session.sessionId
    )
      return;
    if (
      laterEntries.some(
        (entry) =>
          entry.type === "compaction" || this.#isExternalEdit(entry) || (isPleatRecord(entry) && entry.data?.edits),
      )
    )
      return;
    const pendingEditEntry = branch
      .slice(0, index + 1)
      .findLast((entry) => isAssistantEntry(entry) || entry.data?.edits?.length);
    if (
      pendingEditEntry &&
      isPleatRecord(pendingEditEntry) &&
      !laterEntries.some(({ type }) => type === "context_edit")
    )
      return;
    const stored = new Map(parseSessionEntries(readFileSync(sessionFile, "utf8")).map((entry) => [entry.id, entry]));
    const reopened = getSentMessages(buildContext(branch.map(({ id }) => stored.get(id)))).map(getFingerprint);
    const mismatchIndex = this.#previousRequest.sent.findIndex(
      (message, messageIndex) => message !== reopened[messageIndex],
    );
    this.#checkInvariant(
      mismatchIndex < 0,
      7,
      `sent ${this.#previousRequest.sent[mismatchIndex]}, stored ${reopened[mismatchIndex]}`,
    );
  }

  async check() {
    const { branch } = this.pi;
    this.#checkCompactionsShrink(branch);
    this.#checkRedoOrder(branch);
    this.#checkReopenedContext(branch);
    await this.#checkOriginalsRecallable(branch);
    if (this.violations.length) throw new Error([...new Set(this.violations)].join("\n"));
  }
}
