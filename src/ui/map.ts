// The context map: tokens by category, request sizes over time, and a list of units and replacements.
import type { KeybindingsManager, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Focusable,
  Input,
  type Keybinding,
  matchesKey,
  truncateToWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import type { Snapshot } from "../session/snapshot.ts";
import { clamp } from "../util/collections.ts";
import { formatRange } from "../util/range.ts";
import { formatCount, formatSingleLine, formatTokens } from "../util/text.ts";
import { buildHitLines, buildMapData, type MapData, type MapLine, type MapSearch } from "./map-data.ts";
import { buildOriginalsContent, buildTurnContent, MapDetail } from "./map-detail.ts";
import { renderCategoryBar, renderSizeChart, wrapItems } from "./map-figures.ts";

/** The `/pleat` command or the search that the user asked for, and the message number to select afterwards. */
export type MapChoice = (({ command: string } | { query: string }) & { selectedNumber: number }) | undefined;

export interface MapInput {
  snapshot: Snapshot;
  /** The message number to select. */
  selectedNumber: number;
  /** The output of the previous command. */
  statusText: string;
  /** If set, the map opens on these hits. */
  search?: MapSearch;
  theme: Theme;
  keybindings: KeybindingsManager;
  getTerminalRows: () => number;
  onDone: (choice: MapChoice) => void;
}

const KIND_COLORS: Record<MapLine["kind"], ThemeColor> = {
  unit: "warning",
  note: "success",
  fold: "success",
  pointer: "success",
  summary: "success",
  user: "accent",
  pin: "mdLink",
  "working set": "mdLink",
  retrieval: "mdLink",
  recent: "muted",
  hit: "accent",
};
/** Terminal rows left for Pi's footer and the end of the conversation. */
const RESERVED_ROWS = 4;
const MIN_HEIGHT = 12;
const MAX_HEIGHT = 34;
/** Below this height, the size chart uses its compact layout. */
const FULL_LAYOUT_HEIGHT = 26;
const MAX_STATUS_ROWS = 2;

/** Returns the `/pleat` command of `key`; undefined if it has none, or if that does not apply to `line`. */
function findCommand(key: string, line: MapLine | undefined): string | undefined {
  const range = line?.from ? formatRange(line) : undefined;
  const commandsByKey = {
    f: range && `fold ${range}`,
    t: range && `trim ${range}`,
    p: range && `${line?.kind === "pin" ? "unpin" : "pin"} ${range}`,
    e: line?.noteTarget && `note ${line.noteTarget}`,
    u: "undo",
    r: "redo",
  };
  return Object.entries(commandsByKey).find(([name]) => matchesKey(key, name as keyof typeof commandsByKey))?.[1];
}

export class ContextMap implements Component, Focusable {
  readonly capturesViewportInput = true;
  focused = false;
  readonly #input: MapInput;
  readonly #data: MapData;
  #search?: MapSearch;
  #statusText: string;
  #lines: MapLine[];
  #selectedIndex = 0;
  #pageSize = 1;
  #detail?: MapDetail;
  #queryInput?: Input;
  #figureCache = { key: "", lines: [] as string[] };

  constructor(input: MapInput) {
    this.#input = input;
    this.#data = buildMapData(input.snapshot);
    this.#search = input.search;
    this.#statusText = input.statusText;
    this.#lines = input.search ? buildHitLines(input.search) : this.#data.lines;
    if (!input.search) this.#selectMessage(input.selectedNumber);
  }

  invalidate(): void {
    this.#figureCache.key = "";
  }

  handleInput(key: string): void {
    if (this.#queryInput) return this.#queryInput.handleInput(key);
    const { keybindings, snapshot, theme, onDone } = this.#input;
    const line = this.#lines[this.#selectedIndex];
    const deltaByKey = { up: -1, down: 1, pageUp: -this.#pageSize, pageDown: this.#pageSize };
    const delta = Object.entries(deltaByKey).find(([name]) =>
      keybindings.matches(key, `tui.select.${name}` as Keybinding),
    )?.[1];
    const command = findCommand(key, line);
    if (delta && this.#detail) this.#detail.scroll(delta);
    else if (delta) this.#selectedIndex = clamp(this.#selectedIndex + delta, 0, this.#lines.length - 1);
    else if (keybindings.matches(key, "tui.select.confirm"))
      this.#detail = this.#detail || !line ? undefined : new MapDetail(buildOriginalsContent(snapshot, line), theme);
    else if (keybindings.matches(key, "tui.select.cancel")) this.#closeView();
    else if (matchesKey(key, "v") && line?.from) this.#detail = new MapDetail(buildTurnContent(snapshot, line), theme);
    else if (matchesKey(key, "/")) this.#openQueryInput();
    else if (command) onDone({ command, selectedNumber: line?.from ?? Infinity });
    else if (matchesKey(key, "e"))
      this.#statusText = "This line has no note. /pleat collapse <range> <note> writes one.";
  }

  render(width: number): string[] {
    const { theme, getTerminalRows } = this.#input;
    const innerWidth = Math.max(10, width - 2);
    const height = clamp(getTerminalRows() - RESERVED_ROWS, MIN_HEIGHT, MAX_HEIGHT);
    const header = this.#detail ? [] : this.#renderHeader(innerWidth, height);
    const statusLines =
      this.#statusText && !this.#detail ? wrapTextWithAnsi(formatSingleLine(this.#statusText, 300), innerWidth) : [];
    if (this.#queryInput) this.#queryInput.focused = this.focused;
    const footer = [
      ...(this.#queryInput?.render(innerWidth) ??
        statusLines.slice(0, MAX_STATUS_ROWS).map((line) => theme.fg("muted", line))),
      ...this.#renderKeyHints(innerWidth),
    ];
    this.#pageSize = Math.max(1, height - header.length - footer.length - 2);
    const body = this.#detail?.render(innerWidth, this.#pageSize) ?? this.#renderList(this.#pageSize);
    const border = theme.fg("border", "─".repeat(width));
    return [border, ...[...header, ...body, ...footer].map((line) => truncateToWidth(` ${line}`, width, "…")), border];
  }

  #selectMessage(messageNumber: number): void {
    this.#selectedIndex = Math.max(
      0,
      this.#lines.findLastIndex(({ from }) => from <= messageNumber),
    );
  }

  /** Leaves the detail view, else the hits, else the map. Leaving the hits selects the line of the selected hit. */
  #closeView(): void {
    if (this.#detail) this.#detail = undefined;
    else if (this.#search) {
      const hitNumber = this.#lines[this.#selectedIndex]?.from ?? Infinity;
      this.#search = undefined;
      this.#lines = this.#data.lines;
      this.#selectMessage(hitNumber);
    } else this.#input.onDone(undefined);
  }

  #openQueryInput(): void {
    const input = new Input({ prompt: "Search: " });
    const selectedNumber = this.#lines[this.#selectedIndex]?.from ?? Infinity;
    input.onEscape = () => (this.#queryInput = undefined);
    input.onSubmit = (query) => {
      this.#queryInput = undefined;
      if (query.trim()) this.#input.onDone({ query, selectedNumber });
    };
    this.#queryInput = input;
  }

  #renderHeader(width: number, height: number): string[] {
    const { snapshot, theme } = this.#input;
    if (this.#search) {
      const { query, total, hits } = this.#search;
      const countText = `${total > hits.length ? `the first ${hits.length} of ` : ""}${formatCount(total, "hit")}`;
      return [`${theme.bold("Search")}  "${formatSingleLine(query, 40)}"${theme.fg("muted", ` · ${countText}`)}`];
    }
    const key = `${width} ${height}`;
    if (this.#figureCache.key !== key) {
      const { tokens, config, state } = snapshot;
      const { contextWindow } = config.model;
      const usage = `${formatTokens(tokens)} of ${formatTokens(contextWindow)} tokens (${Math.round((100 * tokens) / contextWindow)}%)`;
      const countText = formatCount(state.compaction.compactions.length, "compaction");
      const isCompact = height < FULL_LAYOUT_HEIGHT;
      const lines = [
        `${theme.bold("Context")}  ${usage}${theme.fg("muted", ` · ${countText} `)}${theme.fg("success", "▲")}`,
        ...renderCategoryBar(this.#data, width, theme),
        ...(isCompact ? [] : [""]),
        ...renderSizeChart(this.#data, width, isCompact ? 3 : 6, theme),
      ];
      this.#figureCache = { key, lines };
    }
    return this.#figureCache.lines;
  }

  #renderList(rowCount: number): string[] {
    const lines = this.#lines;
    const { theme, snapshot } = this.#input;
    if (!lines.length) return [theme.fg("muted", "No messages yet.")];
    const firstIndex = clamp(this.#selectedIndex - Math.floor(rowCount / 2), 0, Math.max(0, lines.length - rowCount));
    const rangeWidth = Math.max("session".length, 2 * String(snapshot.state.log.nodes.length).length + 1);
    const kindWidth = lines.reduce((max, { kind }) => Math.max(max, kind.length), 0);
    return lines.slice(firstIndex, firstIndex + rowCount).map((line, row) => {
      const isSelected = firstIndex + row === this.#selectedIndex;
      const rangeText = (line.from ? formatRange(line) : "session").padEnd(rangeWidth);
      const sizeText = line.tokens === undefined ? "" : ` ${formatTokens(line.tokens).padStart(5)}`;
      const label = isSelected ? theme.bold(line.label()) : theme.fg("muted", line.label());
      return `${isSelected ? theme.fg("accent", "→") : " "} ${rangeText}${sizeText}  ${theme.fg(KIND_COLORS[line.kind], line.kind.padEnd(kindWidth))} ${label}`;
    });
  }

  #renderKeyHints(width: number): string[] {
    const { keybindings, theme } = this.#input;
    const [confirmKey = "", cancelKey = ""] = (["tui.select.confirm", "tui.select.cancel"] as const).map(
      (name) => keybindings.getKeys(name)[0],
    );
    const line = this.#lines[this.#selectedIndex];
    const hints = this.#queryInput
      ? [
          [confirmKey, "search"],
          [cancelKey, "cancel"],
        ]
      : [
          ["↑↓", this.#detail ? "scroll" : "move"],
          ...(this.#detail ? [] : [[confirmKey, "originals"]]),
          ["v", "model's view"],
          ["/", "search"],
          ["e", "edit note"],
          ["f", "fold"],
          ["t", "trim"],
          ["p", line?.kind === "pin" ? "unpin" : "pin"],
          ["u", "undo"],
          ["r", "redo"],
          [cancelKey, this.#detail || this.#search ? "back" : "close"],
        ];
    return wrapItems(
      hints.map(([key, action]) => `${theme.fg("dim", key!)} ${theme.fg("muted", action!)}`),
      width,
    );
  }
}
