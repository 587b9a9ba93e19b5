// The current branch as a corpus. Its index lives as long as the branch's state, and grows with it.
import type { BranchState } from "../session/branch-state.ts";
import { isOwnTool } from "../session/format/constants.ts";
import { isInternalGroup, type MessageNode } from "../session/message-group.ts";
import { getMessageParts, getMessageText } from "../session/message.ts";
import { sumBy } from "../util/collections.ts";
import { formatRange } from "../util/range.ts";
import type { Filter } from "./arguments.ts";
import type { YieldIfBusy } from "./engine/corpus.ts";
import { type DocumentPart, PASSAGE_KIND, PassageIndex, type PassageKind } from "./engine/passage-index.ts";
import { Vocabulary } from "./engine/vocabulary.ts";
import { createPathMatcher, formatPromptSuffix, getFileCalls } from "./file-history.ts";
import type { HitCorpus } from "./hits.ts";
import {
  describeSource,
  getNotes,
  getSearchableText,
  isNote,
  isOwnResult,
  matchesMessageFilter,
  matchesNoteFilter,
  type Note,
  NUMBER_ORDER_WEIGHT,
  type Source,
} from "./sources.ts";

const indexesByState = new WeakMap<BranchState, BranchIndex>();
const CHARS_PER_SLICE = 200_000;
const DOCUMENT_OVERHEAD_CHARS = 300;

export interface BranchCorpus extends HitCorpus {
  getSource(documentIndex: number): Source;
}

function getTextKind({ stored }: MessageNode): PassageKind {
  if (stored.role === "user") return PASSAGE_KIND.prompt;
  if (stored.role === "assistant") return PASSAGE_KIND.reply;
  return stored.role === "toolResult" && stored.isError ? PASSAGE_KIND.failure : PASSAGE_KIND.output;
}

/** Returns the parts of `node` for the index; none for pi-pleat's own messages, which would match their own queries. */
export function getDocumentParts(node: MessageNode): DocumentPart[] {
  if (!node.original || isInternalGroup(node.group) || isOwnResult(node)) return [];
  const textKind = getTextKind(node);
  return getMessageParts(node.original).map(({ text, call }) => ({
    text,
    kind: !call ? textKind : isOwnTool(call.name) ? undefined : PASSAGE_KIND.call,
  }));
}

class BranchIndex {
  readonly index = new PassageIndex(new Vocabulary());
  readonly sources: Source[] = [];
  /** The version of each source that was indexed. An external edit replaces it. */
  readonly originals: unknown[] = [];
  readonly #state: BranchState;
  readonly #turnNumbers = [0];
  readonly #noteIndexesByKey = new Map<string, number>();
  /** Stacks, so that the newest messages are indexed first. */
  readonly #pendingDialog: MessageNode[] = [];
  readonly #pendingOther: MessageNode[] = [];
  #arrivalCount = 0;

  constructor(state: BranchState) {
    this.#state = state;
  }

  /** Indexes a bounded amount of text, the conversation before the tools' output. Returns true if none is left. */
  indexSlice(): boolean {
    this.#queueArrivals();
    for (let charCount = 0; charCount < CHARS_PER_SLICE; charCount += DOCUMENT_OVERHEAD_CHARS) {
      const node = this.#pendingDialog.pop() ?? this.#pendingOther.pop();
      if (!node) return true;
      const parts = getDocumentParts(node);
      if (!parts.length) continue;
      this.#addDocument(node, parts, node.messageNumber, node.group.from);
      charCount += sumBy(parts, ({ text }) => text.length);
    }
    return false;
  }

  /** Returns the document index of `note`, and indexes it if it is new. */
  indexNote(note: Note): number {
    return this.#noteIndexesByKey.getOrInsertComputed(`${formatRange(note)} ${note.label} ${note.text}`, () => {
      this.#addDocument(note, [{ text: note.text, kind: PASSAGE_KIND.note }], 0, 0);
      return this.sources.length - 1;
    });
  }

  #queueArrivals(): void {
    const { arrivals, nodes } = this.#state.log;
    for (const { messageNumber, group } of nodes.slice(this.#turnNumbers.length - 1))
      this.#turnNumbers.push(group.kind === "user" ? messageNumber : this.#turnNumbers.at(-1)!);
    for (const node of new Set(arrivals.slice(this.#arrivalCount)))
      (node.group.nodes.length === 1 ? this.#pendingDialog : this.#pendingOther).push(node);
    this.#arrivalCount = arrivals.length;
  }

  #addDocument(source: Source, parts: DocumentPart[], messageNumber: number, groupNumber: number): void {
    this.index.addDocument(parts, { messageNumber, groupNumber, turnNumber: this.#turnNumbers[messageNumber]! });
    this.sources.push(source);
    this.originals.push(isNote(source) ? undefined : source.original);
  }
}

const getBranchIndex = (state: BranchState): BranchIndex =>
  indexesByState.getOrInsertComputed(state, () => new BranchIndex(state));

/** Indexes the messages that are new since the last call. Returns false if `shouldStop` ended that early. */
export async function indexBranch(
  state: BranchState,
  yieldIfBusy: YieldIfBusy,
  shouldStop?: () => boolean,
): Promise<boolean> {
  while (!getBranchIndex(state).indexSlice()) {
    if (shouldStop?.()) return false;
    await yieldIfBusy();
  }
  return true;
}

/** Returns the messages indexed so far and the notes, as far as `filter` admits them. */
export function getBranchCorpus(
  state: BranchState,
  filter: Filter,
  isExcluded?: (source: Source) => boolean,
): BranchCorpus {
  const branchIndex = getBranchIndex(state);
  const { index, sources, originals } = branchIndex;
  const noteIndexes = new Set(
    getNotes(state)
      .filter((note) => matchesNoteFilter(note, filter))
      .map((note) => branchIndex.indexNote(note)),
  );
  const matchesPath = createPathMatcher(filter, state.log);
  const getSource = (documentIndex: number): Source => sources[documentIndex]!;
  return {
    index,
    getSource,
    isIncluded(documentIndex) {
      const source = getSource(documentIndex);
      if (isExcluded?.(source)) return false;
      return isNote(source)
        ? noteIndexes.has(documentIndex)
        : source.original === originals[documentIndex] &&
            matchesMessageFilter(source, filter) &&
            (!filter.path || matchesPath(getFileCalls(source, state.log)));
    },
    getText(documentIndex) {
      const source = getSource(documentIndex);
      return isNote(source) ? source.text : getSearchableText(state, source, filter);
    },
    describeDocument(documentIndex) {
      const description = describeSource(state, getSource(documentIndex));
      const prompt = filter.path && state.log.nodes[index.documents.turnNumbers.values[documentIndex]! - 1];
      return prompt
        ? { ...description, header: description.header + formatPromptSuffix(getMessageText(prompt.original)) }
        : description;
    },
    getOrder(documentIndex) {
      const source = getSource(documentIndex);
      const number = isNote(source) ? source.to + 0.5 : source.messageNumber;
      if (filter.scope === "branch") return number;
      return (state.log.nodes[Math.floor(number) - 1]?.stored.timestamp || 0) + number * NUMBER_ORDER_WEIGHT;
    },
  };
}
