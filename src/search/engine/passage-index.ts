// A forward index: the word IDs of each passage. It is cheap to append to, and a query scans it once.
import { IntList } from "./int-list.ts";
import { findPassageEnd } from "./passages.ts";
import { MAX_WORD_CHARS, type Vocabulary } from "./vocabulary.ts";
import { CHARACTER_CLASS, findRunEnd, getCharacterClass } from "./words.ts";

export const PASSAGE_KIND = { prompt: 0, reply: 1, call: 2, output: 3, failure: 4, note: 5 } as const;
export type PassageKind = (typeof PASSAGE_KIND)[keyof typeof PASSAGE_KIND];

/** A document's text is its parts, joined with line breaks. A part without `kind` is not indexed. */
export interface DocumentPart {
  text: string;
  kind?: PassageKind;
}

/** The numbers of a document's message, and of the first messages of its group and its turn. All are 0 for a note. */
export interface DocumentPosition {
  messageNumber: number;
  groupNumber: number;
  turnNumber: number;
}

export class PassageIndex {
  readonly vocabulary: Vocabulary;
  /** By document index. */
  readonly documents = {
    messageNumbers: new IntList(),
    groupNumbers: new IntList(),
    turnNumbers: new IntList(),
    passageEnds: new IntList(),
  };
  /** By passage index. `wordEnds` are indexes into `wordIds`. */
  readonly passages = { starts: new IntList(), ends: new IntList(), kinds: new IntList(), wordEnds: new IntList() };
  readonly wordIds = new IntList();
  #lastMessageNumber = 0;

  constructor(vocabulary: Vocabulary) {
    this.vocabulary = vocabulary;
  }

  get documentCount(): number {
    return this.documents.passageEnds.length;
  }

  get lastMessageNumber(): number {
    return this.#lastMessageNumber;
  }

  get byteCount(): number {
    return this.#getLists().reduce((total, list) => total + list.values.byteLength, 0);
  }

  /** Documents are numbered from 0 in the order in which they are added, which need not be that of the messages. */
  addDocument(parts: readonly DocumentPart[], position: DocumentPosition): void {
    let partOffset = 0;
    for (const { text, kind } of parts) {
      if (kind !== undefined) this.#addPassages(text, partOffset, kind);
      partOffset += text.length + 1;
    }
    const { documents } = this;
    documents.messageNumbers.push(position.messageNumber);
    documents.groupNumbers.push(position.groupNumber);
    documents.turnNumbers.push(position.turnNumber);
    documents.passageEnds.push(this.passages.starts.length);
    this.#lastMessageNumber = Math.max(this.#lastMessageNumber, position.messageNumber);
  }

  getFirstPassage(documentIndex: number): number {
    return documentIndex ? this.documents.passageEnds.values[documentIndex - 1]! : 0;
  }

  /** Returns, for each passage, the union of the `wordMasks` of its words. */
  computePassageMasks(wordMasks: Int32Array): Int32Array {
    const masks = new Int32Array(this.passages.starts.length);
    const wordIds = this.wordIds.values;
    const wordEnds = this.passages.wordEnds.values;
    for (let passage = 0, index = 0; passage < masks.length; passage++) {
      let mask = 0;
      for (const end = wordEnds[passage]!; index < end; index++) mask |= wordMasks[wordIds[index]!]!;
      masks[passage] = mask;
    }
    return masks;
  }

  /** Returns a number that is equal for passages with the same words in the same vocabulary. */
  hashPassage(passage: number): number {
    const wordEnds = this.passages.wordEnds.values;
    return this.wordIds.values
      .subarray(wordEnds[passage - 1] ?? 0, wordEnds[passage])
      .reduce((hash, wordId) => Math.imul(hash ^ wordId, 0x01000193), 1);
  }

  /** Frees unused capacity, once no more documents will be added. */
  shrink(): void {
    for (const list of this.#getLists()) list.shrink();
  }

  #getLists(): IntList[] {
    return [...Object.values(this.documents), ...Object.values(this.passages), this.wordIds];
  }

  #addPassages(text: string, partOffset: number, kind: PassageKind): void {
    const { passages, wordIds } = this;
    for (let start = 0, end; start < text.length; start = end) {
      end = findPassageEnd(text, start);
      // A word or a bigram that the boundary splits is indexed whole with the first passage.
      const lastClass = getCharacterClass(text.charCodeAt(end - 1));
      const wordsEnd =
        lastClass === CHARACTER_CLASS.separator
          ? end
          : findRunEnd(text, end, Math.min(text.length, end + MAX_WORD_CHARS), lastClass);
      this.vocabulary.addWords(text.slice(start, wordsEnd), wordIds);
      passages.starts.push(partOffset + start);
      passages.ends.push(partOffset + end);
      passages.kinds.push(kind);
      passages.wordEnds.push(wordIds.length);
    }
  }
}
