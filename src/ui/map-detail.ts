// The two views of one map line: its originals, and its turn as the model now sees it.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { formatSourceHeader, getRole } from "../search/sources.ts";
import type { MessageNode } from "../session/message-group.ts";
import { formatMessage } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { formatRange, overlapsRange } from "../util/range.ts";
import { formatTokens, stripControlCharacters, truncateText } from "../util/text.ts";
import type { MapLine } from "./map-data.ts";

const MAX_MESSAGE_CHARS = 20_000;
const GUTTER = " │ ";

interface DetailContent {
  /** The left column, if there is one. */
  aside?: MapLine["aside"];
  title: string;
  nodes: readonly MessageNode[];
  formatNode(node: MessageNode): { header: string; text: string };
}

export const buildOriginalsContent = ({ state }: Snapshot, line: MapLine): DetailContent => ({
  aside: line.aside,
  title: line.from ? `Originals ${formatRange(line)}` : "",
  nodes: state.log.nodes.slice(Math.max(0, line.from - 1), line.to).filter(({ original }) => original),
  formatNode: (node) => ({ header: formatSourceHeader(state, node), text: formatMessage(node.original) }),
});

export function buildTurnContent(snapshot: Snapshot, line: MapLine): DetailContent {
  const { groups: allGroups, nodes, summary } = snapshot.state.log;
  const from = allGroups.findLast((group) => group.kind === "user" && group.from <= line.from)?.from ?? 1;
  const to = (allGroups.find((group) => group.kind === "user" && group.from > line.from)?.from ?? nodes.length + 1) - 1;
  const turnGroups = snapshot.groups.filter((group) => overlapsRange(group, { from, to }));
  const groups = turnGroups.length || !summary ? turnGroups : [summary.group];
  return {
    title: `Turn ${formatRange({ from, to })} as the model now sees it (${formatTokens(snapshot.sumGroupTokens(groups))} tokens)`,
    nodes: groups.flatMap((group) => group.nodes).filter(({ expected }) => expected),
    formatNode: (node) => ({ header: `[${node.messageNumber}] ${getRole(node)}`, text: formatMessage(node.expected) }),
  };
}

/** Shows messages, which are wrapped lazily, up to the scroll position. */
export class MapDetail {
  readonly #content: DetailContent;
  readonly #theme: Theme;
  #scrollOffset = 0;
  #wrapCache = { width: 0, nodeCount: 0, lines: [] as string[] };

  constructor(content: DetailContent, theme: Theme) {
    this.#content = content;
    this.#theme = theme;
  }

  scroll(lineCount: number): void {
    this.#scrollOffset = Math.max(0, this.#scrollOffset + lineCount);
  }

  render(width: number, height: number): string[] {
    const theme = this.#theme;
    const { aside, title, nodes } = this.#content;
    const asideWidth = aside ? Math.max(1, Math.floor(width * (nodes.length ? 0.4 : 1))) : 0;
    const asideLines = aside ? wrapTextWithAnsi(stripControlCharacters(aside.text), asideWidth) : [];
    const messageLines = this.#wrapMessages(
      Math.max(1, aside ? width - asideWidth - GUTTER.length : width),
      this.#scrollOffset + height,
    );
    const maxScrollOffset = Math.max(0, Math.max(asideLines.length, messageLines.length) - height + 1);
    this.#scrollOffset = Math.min(this.#scrollOffset, maxScrollOffset);
    const asideOffset = Math.min(this.#scrollOffset, Math.max(0, asideLines.length - height + 1));
    const formatRow = (leftText = "", rightText = ""): string => {
      if (!aside) return rightText;
      return nodes.length
        ? truncateToWidth(leftText, asideWidth, "…", true) + theme.fg("dim", GUTTER) + rightText
        : leftText;
    };
    const rows = Array.from({ length: height - 1 }, (_, row) =>
      formatRow(asideLines[asideOffset + row], messageLines[this.#scrollOffset + row]),
    );
    return [formatRow(theme.bold(aside?.title ?? ""), theme.bold(title)), ...rows];
  }

  #wrapMessages(width: number, minLineCount: number): string[] {
    if (this.#wrapCache.width !== width) this.#wrapCache = { width, nodeCount: 0, lines: [] };
    const cache = this.#wrapCache;
    const { nodes } = this.#content;
    while (cache.lines.length < minLineCount && cache.nodeCount < nodes.length) {
      const node = nodes[cache.nodeCount++]!;
      const { header, text } = this.#content.formatNode(node);
      const hint =
        text.length > MAX_MESSAGE_CHARS ? `\n/pleat show ${node.messageNumber} prints the whole original.` : "";
      cache.lines.push(
        this.#theme.fg("accent", truncateToWidth(stripControlCharacters(header), width, "…")),
        ...wrapTextWithAnsi(stripControlCharacters(truncateText(text, MAX_MESSAGE_CHARS)) + hint, width),
      );
    }
    return cache.lines;
  }
}
