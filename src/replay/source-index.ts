// Models the cost of refetching: a recorded tool call may depend on text that is no longer in the replay's context.
import type { ToolCall } from "@earendil-works/pi-ai";
import { sliceText } from "../util/text.ts";
import { collectLeaves, type Content } from "./provider.ts";

const MIN_LINE_CHARS = 24;
const FETCHED_CHARS = 8000;
const IDENTIFIER = /[A-Za-z_]\w{7,63}/g;
const COMPOUND_IDENTIFIER = /[a-z][A-Z]|[A-Za-z][_\d]/;

const extractLines = (text: string): string[] =>
  text.split("\n").flatMap((line) => (line.trim().length >= MIN_LINE_CHARS ? [line.trim()] : []));
const extractIdentifiers = (text: string): string[] =>
  (text.match(IDENTIFIER) ?? []).filter((name) => COMPOUND_IDENTIFIER.test(name));

/** Returns the lines that an edit replaces, and the identifiers in the arguments of any call. */
function extractDependencies({ arguments: args }: ToolCall): string[] {
  const edits = [args, args.edits].flat() as ({ oldText?: unknown } | undefined)[];
  return [
    ...edits.flatMap((edit) => extractLines(String(edit?.oldText ?? ""))),
    ...extractIdentifiers(collectLeaves(args).join("\n")),
  ];
}

/** Maps each line and identifier that the recorded agent received to the latest text that contained it. */
export class SourceIndex {
  readonly #sources = new Map<string, string>();

  addText(text: string): void {
    for (const fragment of [...extractLines(text), ...extractIdentifiers(text)]) this.#sources.set(fragment, text);
  }

  /** Returns the text that `reply` depends on and `context` lacks, or undefined if nothing is missing. */
  findMissingText(reply: Content, context: string): string | undefined {
    const dependencies = reply.flatMap((block) => (block.type === "toolCall" ? extractDependencies(block) : []));
    const missing = dependencies.filter((dependency) => this.#sources.has(dependency) && !context.includes(dependency));
    if (!missing.length) return undefined;
    const source = this.#sources.get(missing[0]!)!;
    const offset = Math.max(0, source.indexOf(missing[0]!) - FETCHED_CHARS / 2);
    return [sliceText(source, offset, offset + FETCHED_CHARS), ...missing].join("\n");
  }
}
