// The index of the messages that one session file has outside the current branch. It never changes once it is built.
import type { BaseDirectories } from "../../session/calls/paths.ts";
import { findSecretSpans, findSecretValues, redactSpans } from "../../util/secrets.ts";
import { createValueFinder } from "../../util/secrets/known-values.ts";
import type { SecretSpan } from "../../util/secrets/spans.ts";
import type { Filter, Role } from "../arguments.ts";
import { getDocumentParts } from "../branch-corpus.ts";
import type { YieldIfBusy } from "../engine/corpus.ts";
import { PassageIndex } from "../engine/passage-index.ts";
import { labelMaskedSpans, maskSpans } from "../engine/redaction.ts";
import type { Vocabulary } from "../engine/vocabulary.ts";
import { createPathMatcher, type FileCall, formatPromptSuffix, getFileCalls } from "../file-history.ts";
import type { HitCorpus, HitDescription } from "../hits.ts";
import { formatTimestamp, getRole, getToolNames, NUMBER_ORDER_WEIGHT } from "../sources.ts";
import { formatArchiveId } from "./ids.ts";
import {
  describeTreeMessage,
  formatArchiveHeader,
  isArchived,
  redactLabel,
  type SessionLabel,
  type TreeMessage,
} from "./messages.ts";

interface ArchivedDocument {
  fileNumber: number;
  time: number;
  copyKey: number;
  role: Role;
  toolNames: readonly string[];
  fileCalls: readonly FileCall[];
  /** The document of the turn's prompt; -1 if it has none. */
  promptIndex: number;
  description: string;
  text: string;
  secretSpans?: readonly SecretSpan[];
  secretValues?: readonly string[];
}

/** What the other sessions of a search imply for a message, by its copy key. */
export interface CopyFilter {
  /** Another session stands for the message. */
  isCopy: (copyKey: number) => boolean;
  /** Another extension has edited the message in a fork, so not even a header may quote it. */
  isHidden: (copyKey: number) => boolean;
}

/** The estimated heap size of one `ArchivedDocument`. */
const DOCUMENT_BYTES = 350;
/** This much text before a hit is scanned for secrets that the hit repeats without their label. */
const SECRET_LOOKBACK_CHARS = 100_000;
const DOCUMENTS_PER_YIELD = 50;
const NONE: readonly never[] = [];

/** V8 stores a string in one byte per character only if all of them are in Latin-1. */
const estimateStringBytes = (text: string): number => text.length * (/[^\0-\xff]/.test(text) ? 2 : 1);

export class SessionArchive {
  readonly label: SessionLabel;
  readonly #index: PassageIndex;
  #textBytes = 0;
  readonly #documents: ArchivedDocument[] = [];

  constructor(label: SessionLabel, vocabulary: Vocabulary) {
    this.label = label;
    this.#index = new PassageIndex(vocabulary);
  }

  get byteCount(): number {
    return this.#index.byteCount + this.#textBytes + this.#documents.length * DOCUMENT_BYTES;
  }

  getCopyKeys(): Iterable<number> {
    return this.#documents.values().map(({ copyKey }) => copyKey);
  }

  /** `messages` are in the order of their branches. */
  async addMessages(messages: readonly TreeMessage[], yieldIfBusy: YieldIfBusy): Promise<void> {
    const toolNamesByKey = new Map<string, string[]>();
    let [groupNumber, promptIndex] = [0, -1];
    for (const [index, message] of messages.entries()) {
      if (index % DOCUMENTS_PER_YIELD === 0) await yieldIfBusy();
      const { node, state, fileNumber, time, copyKey } = message;
      if (state !== messages[index - 1]?.state) [groupNumber, promptIndex] = [fileNumber, -1];
      if (node === node.group.nodes[0]) groupNumber = fileNumber;
      const parts = isArchived(message) ? getDocumentParts(node) : [];
      if (node.group.kind === "user") promptIndex = parts.length ? this.#documents.length : -1;
      if (!parts.length) continue;
      const description = describeTreeMessage(message);
      const text = parts.map((part) => (part.kind === undefined ? " ".repeat(part.text.length) : part.text)).join("\n");
      const toolNames = getToolNames(node);
      const fileCalls = getFileCalls(node, state.log);
      this.#documents.push({
        fileNumber,
        time,
        copyKey,
        role: getRole(node),
        toolNames: toolNamesByKey.getOrInsert(toolNames.join(), toolNames),
        fileCalls: fileCalls.length ? fileCalls : NONE,
        promptIndex,
        description,
        text,
      });
      this.#textBytes += estimateStringBytes(text) + description.length;
      this.#index.addDocument(parts, {
        messageNumber: fileNumber,
        groupNumber,
        turnNumber: this.#documents[promptIndex]?.fileNumber ?? 0,
      });
    }
    this.#index.shrink();
  }

  getCorpus(filter: Filter, directories: BaseDirectories, copyFilter?: CopyFilter): HitCorpus {
    const documents = this.#documents;
    const matchesPath = createPathMatcher(filter, directories);
    return {
      index: this.#index,
      isIncluded(documentIndex) {
        const { role, toolNames, fileCalls, copyKey } = documents[documentIndex]!;
        return (
          (!filter.role || filter.role === role) &&
          (!filter.tool || toolNames.includes(filter.tool)) &&
          matchesPath(fileCalls) &&
          !copyFilter?.isCopy(copyKey)
        );
      },
      getText: (documentIndex) => this.#getRedactedText(documentIndex),
      getUnredactedText: (documentIndex) => this.#documents[documentIndex]!.text,
      getOrder: (documentIndex) =>
        documents[documentIndex]!.time + documents[documentIndex]!.fileNumber * NUMBER_ORDER_WEIGHT,
      redactExcerpt: (documentIndex, text) => this.#redactRepeatedSecrets(documentIndex, text),
      describeDocument: (documentIndex) => this.#describeDocument(documentIndex, filter, copyFilter),
    };
  }

  #getRedactedText(documentIndex: number): string {
    const text = this.#documents[documentIndex]!.text;
    // The current session's other branches have gone to the same providers as the branch itself.
    if (this.label.title === undefined) return text;
    return maskSpans(text, (this.#documents[documentIndex]!.secretSpans ??= findSecretSpans(text)));
  }

  #redactRepeatedSecrets(documentIndex: number, excerpt: string): string {
    if (this.label.title === undefined) return excerpt;
    const values = new Set<string>();
    for (let index = documentIndex, charCount = 0; index >= 0 && charCount < SECRET_LOOKBACK_CHARS; index--) {
      const document = this.#documents[index]!;
      for (const value of (document.secretValues ??= findSecretValues(document.text))) values.add(value);
      charCount += document.text.length;
    }
    return redactSpans(excerpt, createValueFinder(values)(excerpt));
  }

  #describeDocument(documentIndex: number, { path }: Filter, copyFilter?: CopyFilter): HitDescription {
    const { fileNumber, time, description, promptIndex } = this.#documents[documentIndex]!;
    const label = copyFilter ? redactLabel(this.label, copyFilter.isHidden) : this.label;
    const header = formatArchiveHeader(label, fileNumber, time, description);
    const showsPrompt = path && promptIndex >= 0 && !copyFilter?.isHidden(this.#documents[promptIndex]!.copyKey);
    const prompt = showsPrompt ? labelMaskedSpans(this.#getRedactedText(promptIndex)) : "";
    return {
      id: formatArchiveId({ sessionKey: this.label.sessionKey, from: fileNumber, to: fileNumber }),
      kind: "message",
      header: this.#redactRepeatedSecrets(documentIndex, header + formatPromptSuffix(prompt)),
      timestamp: formatTimestamp(time),
    };
  }
}
