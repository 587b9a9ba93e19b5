// Numbers the distinct words of a corpus. Words are stored as written, and analysed only when a query needs them.
import type { IntList } from "./int-list.ts";
import { CHARACTER_CLASS, classesByCode, findRunEnd, foldText, getCharacterClass, splitDenseRun } from "./words.ts";

/** Stands for every word above `MAX_WORD_CHARS`, such as encoded data. */
export const OVERLONG_WORD_ID = 0;
export const MAX_WORD_CHARS = 80;
const CHUNK_WORDS = 4096;
/** A slot holds two hashes, which identify the word, then its ID and the last call that listed it. */
const SLOT_SIZE = 4;
const HASH_SEED = 0x2545f491;
const HASH_FACTOR_1 = 0x01000193;
const HASH_FACTOR_2 = 0x3779b185;

// Pi's loader resolves an import on each use, which is too slow for a loop over every character.
const classes = classesByCode;
const { unknown: UNKNOWN, separator: SEPARATOR, word: WORD, dense: DENSE } = CHARACTER_CLASS;

/** A typed array is read faster than a string, whose representation varies. Passages are far shorter than this. */
const codes = new Uint16Array(4096);
const codeBytes = Buffer.from(codes.buffer);

/** Consecutive words, joined with line breaks so that one `indexOf` scans them all. */
interface Chunk {
  text: string;
  foldedText: string;
  offsets: Int32Array;
  foldedOffsets: Int32Array;
}

function getLineOffsets(text: string, lineCount: number): Int32Array {
  const offsets = new Int32Array(lineCount + 1);
  for (let line = 1; line <= lineCount; line++) offsets[line] = text.indexOf("\n", offsets[line - 1]) + 1;
  return offsets;
}

function createChunk(words: readonly string[]): Chunk {
  const text = `${words.join("\n")}\n`;
  const foldedText = foldText(text);
  return {
    text,
    foldedText,
    offsets: getLineOffsets(text, words.length),
    foldedOffsets: getLineOffsets(foldedText, words.length),
  };
}

export class Vocabulary {
  // A `Map` would need a string for each occurrence of a word, which takes several times as long.
  #slots = new Int32Array(4096 * SLOT_SIZE);
  readonly #fullChunks: Chunk[] = [];
  #newWords = [""];
  #lastChunk?: Chunk;
  #callCount = 0;
  #charCount = 0;

  get size(): number {
    return this.#fullChunks.length * CHUNK_WORDS + this.#newWords.length;
  }

  /** An estimate of the memory in use. */
  get byteCount(): number {
    return this.#slots.byteLength + this.#charCount * 3 + this.size * 8;
  }

  /** Appends to `wordIds` the ID of each distinct word in `passage`. */
  addWords(passage: string, wordIds: IntList): void {
    this.#callCount++;
    const length = codeBytes.write(passage, "utf16le") / 2;
    for (let offset = 0; offset < length;) {
      const characterClass = classes[codes[offset]!];
      if (characterClass === SEPARATOR) offset++;
      else if (characterClass === WORD) {
        const start = offset;
        let hash1 = HASH_SEED;
        let hash2 = 0;
        for (let code = codes[offset]!; offset < length && classes[code] === WORD; code = codes[++offset]!) {
          hash1 = Math.imul(hash1 ^ code, HASH_FACTOR_1);
          hash2 = (Math.imul(hash2, HASH_FACTOR_2) + code) | 0;
        }
        // The word may go on with a character that has no class yet.
        if (offset < length && classes[codes[offset]!] === UNKNOWN && getCharacterClass(codes[offset]!) === WORD)
          offset = start;
        else if (offset - start > MAX_WORD_CHARS) wordIds.push(OVERLONG_WORD_ID);
        else if (this.#addHashes(hash1, hash2, wordIds)) this.#storeWord(passage.slice(start, offset));
      } else if (characterClass === UNKNOWN) getCharacterClass(codes[offset]!);
      else offset = this.#addDenseRun(passage, offset, wordIds);
    }
  }

  /** Calls `visit` for each word whose folded form contains `substring`, with the offset of its first occurrence. */
  findWords(substring: string, visit: (wordId: number, word: string, matchOffset: number) => void): void {
    this.#lastChunk ??= createChunk(this.#newWords);
    for (const [chunkIndex, chunk] of [...this.#fullChunks, this.#lastChunk].entries()) {
      const { text, foldedText, offsets, foldedOffsets } = chunk;
      let index = 0;
      for (
        let match = foldedText.indexOf(substring);
        match >= 0;
        match = foldedText.indexOf(substring, foldedOffsets[index + 1])
      ) {
        while (foldedOffsets[index + 1]! <= match) index++;
        visit(
          chunkIndex * CHUNK_WORDS + index,
          text.slice(offsets[index], offsets[index + 1]! - 1),
          match - foldedOffsets[index]!,
        );
      }
    }
  }

  /** Adds the bigrams of the run at `start`, and returns its end. A bigram's two codes identify it exactly. */
  #addDenseRun(passage: string, start: number, wordIds: IntList): number {
    const end = findRunEnd(passage, start, passage.length, DENSE);
    for (const bigram of splitDenseRun(passage.slice(start, end))) {
      const codePair = (bigram.charCodeAt(0) << 16) | bigram.charCodeAt(1);
      if (this.#addHashes(Math.imul(codePair, HASH_FACTOR_2), codePair, wordIds)) this.#storeWord(bigram);
    }
    return end;
  }

  /** Appends the word's ID, unless this call of `addWords` already has. Returns true if the word must be stored. */
  #addHashes(hash1: number, hash2: number, wordIds: IntList): boolean {
    const slots = this.#slots;
    const slot = findSlot(slots, hash1, hash2);
    if (slots[slot + 3] === this.#callCount) return false;
    slots[slot + 3] = this.#callCount;
    const isNew = !slots[slot + 2];
    if (isNew) {
      slots[slot] = hash1;
      slots[slot + 1] = hash2;
      slots[slot + 2] = this.size;
    }
    wordIds.push(slots[slot + 2]!);
    return isNew;
  }

  #storeWord(word: string): void {
    this.#newWords.push(word);
    this.#charCount += word.length + 1;
    this.#lastChunk = undefined;
    if (this.#newWords.length === CHUNK_WORDS) {
      this.#fullChunks.push(createChunk(this.#newWords));
      this.#newWords = [];
    }
    if (this.size * SLOT_SIZE > this.#slots.length * 0.7) this.#slots = growSlots(this.#slots);
  }
}

/** Returns the index of the slot that holds the word, or of the empty slot in which it belongs. */
function findSlot(slots: Int32Array, hash1: number, hash2: number): number {
  const mask = slots.length - 1;
  let slot = ((hash1 ^ (hash1 >>> 15)) * SLOT_SIZE) & mask;
  while (slots[slot + 2] && (slots[slot] !== hash1 || slots[slot + 1] !== hash2)) slot = (slot + SLOT_SIZE) & mask;
  return slot;
}

function growSlots(oldSlots: Int32Array): Int32Array<ArrayBuffer> {
  const slots = new Int32Array(oldSlots.length * 2);
  for (let oldSlot = 0; oldSlot < oldSlots.length; oldSlot += SLOT_SIZE) {
    if (!oldSlots[oldSlot + 2]) continue;
    const slot = findSlot(slots, oldSlots[oldSlot]!, oldSlots[oldSlot + 1]!);
    for (let field = 0; field < SLOT_SIZE; field++) slots[slot + field] = oldSlots[oldSlot + field]!;
  }
  return slots;
}
