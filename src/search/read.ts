import type { ImageContent } from "@earendil-works/pi-ai";
import type { BranchState } from "../session/branch-state.ts";
import { compactResultCodec } from "../session/format/codec.ts";
import { COMPACT_TOOL } from "../session/format/constants.ts";
import type { MessageNode } from "../session/message-group.ts";
import { formatMessage, getImages } from "../session/message.ts";
import { formatRange } from "../util/range.ts";
import { fenceText, findSafeOffset } from "../util/text.ts";
import type { Filter } from "./arguments.ts";
import {
  formatSourceHeader,
  getNotes,
  getSourceId,
  getToolNames,
  isNote,
  matchesMessageFilter,
  matchesNoteFilter,
  type Source,
} from "./sources.ts";

export interface ReadResult {
  readonly id: string;
  readonly header: string;
  readonly text: string;
  /** The length of `text`, which a later page needs without the text. */
  readonly length: number;
  readonly images: ImageContent[];
}

const lengthsByMessage = new WeakMap<object, number>();

/** Formats its source only on access, since a range may be far larger than a page. */
class SourceResult implements ReadResult {
  readonly #state: BranchState;
  readonly #source: Source;

  constructor(state: BranchState, source: Source) {
    this.#state = state;
    this.#source = source;
  }

  get id(): string {
    return getSourceId(this.#source);
  }

  get header(): string {
    return formatSourceHeader(this.#state, this.#source);
  }

  get text(): string {
    return isNote(this.#source) ? this.#source.text : formatMessage(this.#source.original);
  }

  get length(): number {
    const key = isNote(this.#source) ? this.#source : this.#source.original!;
    return lengthsByMessage.getOrInsertComputed(key, () => this.text.length);
  }

  get images(): ImageContent[] {
    return isNote(this.#source) ? [] : getImages(this.#source.original);
  }
}

/** Returns an error message if `ranges` or `tool` cannot match any message of the branch. */
export function findFilterProblem(state: BranchState, { ranges, tool, scope }: Filter): string | undefined {
  const { nodes } = state.log;
  if (ranges.length && ranges[0]!.from > nodes.length) {
    return `${formatRange(ranges[0]!)} is unknown: the last message is ${nodes.length}.`;
  }
  if (!tool || scope !== "branch" || nodes.findLast((node) => getToolNames(node).includes(tool))) return undefined;
  const calledTools = [...new Set(nodes.flatMap(getToolNames))].slice(0, 30).join(", ");
  return `No tool named ${JSON.stringify(tool)} has been called.${calledTools ? ` These have: ${calledTools}.` : ""}`;
}

const isOutdatedIndex = (state: BranchState, { messageNumber, group, stored }: MessageNode): boolean =>
  messageNumber <= state.edits.lastOutdatedIndexNumber &&
  (group.kind === "nudge" ||
    (stored.role === "toolResult" &&
      stored.toolName === COMPACT_TOOL &&
      compactResultCodec.decode(stored.details)?.action === "index"));

export function readOriginals(state: BranchState, filter: Filter): ReadResult[] {
  const getNodesInRanges = (): MessageNode[] =>
    filter.ranges.flatMap(({ from, to }) => state.log.nodes.slice(from - 1, to));
  const sources =
    filter.role === "note"
      ? getNotes(state, true).filter((note) => matchesNoteFilter(note, filter))
      : getNodesInRanges().filter(
          (node) =>
            matchesMessageFilter(node, { ...filter, ranges: [] }) &&
            !isOutdatedIndex(state, node) &&
            node.group.retrievalStatus !== "outdated",
        );
  return sources.map((source) => new SourceResult(state, source));
}

export interface Page {
  text: string;
  images: ImageContent[];
  /** The `offset` of the next page. */
  nextOffset?: number;
}

export interface PageSize {
  bytes: number;
  lines: number;
}

const MAX_IMAGES = 6;
/** The overhead of each result besides its header: two fences, a blank line and the continuation marker. */
const OVERHEAD_BYTES = 60;
const OVERHEAD_LINES = 4;

/** Returns the length of the longest prefix of `text` that fits the size, ending at a line break if possible. */
function computePrefixLength(text: string, { bytes, lines }: PageSize): number {
  let end = Math.min(text.length, bytes);
  const fitsBytes = (length: number): boolean => Buffer.byteLength(fenceText(text.slice(0, length))) <= bytes;
  while (end > 0 && !fitsBytes(end)) end = Math.floor(end * 0.9);
  const prefixLines = text.slice(0, findSafeOffset(text, end)).split("\n", lines + 1);
  if (end === text.length && prefixLines.length <= lines) return end;
  return prefixLines.length > 1 ? prefixLines.slice(0, -1).join("\n").length + 1 : prefixLines[0]!.length;
}

/** Builds the page of `results` that starts at `offset`, which counts their characters and one separator after each. */
export function buildPage(results: readonly ReadResult[], offset: number, size: PageSize): Page {
  const page: Page = { text: "", images: [] };
  const available = { ...size };
  let nextResultOffset = 0;
  for (const result of results) {
    const resultOffset = nextResultOffset;
    nextResultOffset += result.length + 1;
    if (nextResultOffset <= offset) continue;
    const { header, text, images } = result;
    const skippedChars = findSafeOffset(text, Math.max(0, offset - resultOffset));
    available.bytes -= Buffer.byteLength(header) + OVERHEAD_BYTES;
    available.lines -= OVERHEAD_LINES;
    const startOffset = resultOffset + skippedChars;
    const remainingText = text.slice(skippedChars);
    const length = available.bytes > 0 && available.lines > 0 ? computePrefixLength(remainingText, available) : -1;
    const overflows = length < remainingText.length || page.images.length + images.length > MAX_IMAGES;
    if (page.text && overflows) return { ...page, nextOffset: startOffset };
    const fencedText = fenceText(remainingText.slice(0, length));
    page.text += `${page.text ? "\n\n" : ""}${header}${skippedChars ? `, from offset ${startOffset}` : ""}\n${fencedText}`;
    if (!skippedChars) page.images.push(...images);
    if (length < remainingText.length) return { ...page, nextOffset: startOffset + length };
    available.bytes -= Buffer.byteLength(fencedText);
    available.lines -= remainingText.split("\n").length;
  }
  return page;
}
