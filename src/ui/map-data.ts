// The data of the context map, independent of its rendering.
import { describeGroup, describeWork } from "../compaction/describe.ts";
import { findUnits } from "../compaction/units.ts";
import { findRuns, getContentGroups } from "../compaction/validation.ts";
import type { Hit } from "../search/hits.ts";
import type { MessageGroup } from "../session/message-group.ts";
import { type Block, getBlocks, getMessageText } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateBlockTokens, estimateMessageTokens, estimateTextTokens, getPromptTokens } from "../session/tokens.ts";
import type { Replacement } from "../session/types.ts";
import { sumBy } from "../util/collections.ts";
import { getSpan, overlapsAnyRange, parseRange, type Range } from "../util/range.ts";
import { formatSingleLine } from "../util/text.ts";
import { listRetrievedIds } from "./cards.ts";
import { replaceRecallCalls } from "./user-text.ts";

export const CONTEXT_CATEGORIES = [
  "system",
  "user",
  "assistant",
  "thinking",
  "calls",
  "outputs",
  "retrieval",
  "history",
  "recent",
] as const;
export type ContextCategory = (typeof CONTEXT_CATEGORIES)[number];

/** The line of the session note has the range 0. */
export interface MapLine extends Range {
  kind:
    "unit" | "note" | "fold" | "user" | "pin" | "working set" | "summary" | "pointer" | "retrieval" | "recent" | "hit";
  /** Undefined for a search hit. */
  tokens?: number;
  /** Computed lazily, for visible lines only. */
  label(): string;
  /** The text to show beside the originals. */
  aside?: { title: string; text: string };
  /** The argument of `/pleat note` that edits the line's note. */
  noteTarget?: string;
}

export interface MapSearch {
  query: string;
  total: number;
  hits: readonly Hit[];
}

export interface MapData {
  tokensByCategory: Record<ContextCategory, number>;
  /** The prompt tokens of each request, followed by the current context size. */
  requestSizes: number[];
  /** The index in `requestSizes` of the first request after each compaction. */
  compactionIndexes: number[];
  lines: MapLine[];
}

function categorizeBlock(snapshot: Snapshot, group: MessageGroup, role: string, block: Block): ContextCategory {
  if (group.kind === "summary" || snapshot.getReplacement(group)) return "history";
  if (group.kind === "retrieval") return "retrieval";
  if (!snapshot.isOld(group)) return "recent";
  if (role !== "assistant") return role === "toolResult" ? "outputs" : "user";
  return block.type === "thinking" ? "thinking" : block.type === "toolCall" ? "calls" : "assistant";
}

function countTokensByCategory(snapshot: Snapshot): MapData["tokensByCategory"] {
  const tokensByCategory = Object.fromEntries(
    CONTEXT_CATEGORIES.map((category) => [category, 0]),
  ) as MapData["tokensByCategory"];
  tokensByCategory.system = sumBy(snapshot.state.log.systemMessages, estimateMessageTokens);
  for (const group of snapshot.groups) {
    for (const { expected, stored } of group.nodes) {
      const blocks = getBlocks(expected);
      // Each block takes a share of the message's overhead, so that the categories agree with the lines.
      const scale = estimateMessageTokens(expected) / (estimateBlockTokens(blocks) || 1);
      for (const block of blocks)
        tokensByCategory[categorizeBlock(snapshot, group, stored.role, block)] += estimateBlockTokens([block]) * scale;
    }
  }
  const totalTokens = sumBy(CONTEXT_CATEGORIES, (category) => tokensByCategory[category]) || 1;
  for (const category of CONTEXT_CATEGORIES) tokensByCategory[category] *= snapshot.tokens / totalTokens;
  return tokensByCategory;
}

function collectRequestSizes({ state, tokens }: Snapshot): Pick<MapData, "requestSizes" | "compactionIndexes"> {
  const requestSizes: number[] = [];
  const compactionIndexes: number[] = [];
  const compactionNumbers = new Set(state.compaction.compactions.map(({ lastMessageNumber }) => lastMessageNumber));
  for (const { stored, messageNumber } of state.log.nodes) {
    if (getPromptTokens(stored)) requestSizes.push(getPromptTokens(stored));
    if (compactionNumbers.has(messageNumber) || stored.role === "compactionSummary")
      compactionIndexes.push(requestSizes.length);
  }
  return { requestSizes: [...requestSizes, tokens], compactionIndexes };
}

function buildReplacementLine(snapshot: Snapshot, replacement: Replacement, groups: MessageGroup[]): MapLine {
  const { from, to, note, record } = replacement;
  const text = replaceRecallCalls([note, record].filter(Boolean).join("\n\n")) || "Only the closing reply stays.";
  return {
    from,
    to,
    kind: note ? "note" : "fold",
    tokens: snapshot.sumOwnTokens(groups),
    label: () => formatSingleLine(note ?? text.replaceAll("\n", "; "), 200),
    aside: { title: note ? "Note" : "Fold", text },
    noteTarget: note && String(to),
  };
}

const getPointers = ({ state }: Snapshot, { nodes }: MessageGroup): string[] =>
  nodes.flatMap(({ messageNumber }) => state.compaction.replacementMap.pointers.get(messageNumber) ?? []);

function getLineKind(snapshot: Snapshot, group: MessageGroup): MapLine["kind"] | undefined {
  if (snapshot.isPinned(group)) return "pin";
  if (getPointers(snapshot, group).length) return "pointer";
  if (group.kind === "user" || group.kind === "summary") return group.kind;
  return snapshot.isOld(group) && snapshot.isInWorkingSet(group) ? "working set" : undefined;
}

function buildGroupLine(snapshot: Snapshot, group: MessageGroup, kind: MapLine["kind"]): MapLine {
  const isPointer = kind === "pointer";
  return {
    from: group.from,
    to: group.to,
    kind,
    tokens: snapshot.sumOwnTokens([group]),
    label: () => describeGroup(snapshot, group, 200).slice(kind === group.kind ? `${kind}: `.length : 0),
    aside: isPointer
      ? { title: "Pointer", text: replaceRecallCalls(getPointers(snapshot, group).join("\n\n")) }
      : undefined,
  };
}

/** Returns the lines of `groups`, which are not replaced. Adjacent recent groups share a line. */
function buildGroupLines(snapshot: Snapshot, groups: readonly MessageGroup[], units: readonly Range[]): MapLine[] {
  const isPlainRecent = (group: MessageGroup): boolean =>
    group.kind === "assistant" && !snapshot.isOld(group) && !getLineKind(snapshot, group);
  const recentLines = findRuns(groups, isPlainRecent).map((run): MapLine => ({
    ...getSpan(run),
    kind: "recent",
    tokens: snapshot.sumOwnTokens(run),
    label: () => describeWork(snapshot, run, 200),
  }));
  const singleLines = groups.flatMap((group) => {
    const kind = getLineKind(snapshot, group);
    return kind && !overlapsAnyRange(units, group) ? [buildGroupLine(snapshot, group, kind)] : [];
  });
  return [...recentLines, ...singleLines];
}

const buildRetrievalLine = (snapshot: Snapshot, group: MessageGroup): MapLine => ({
  from: group.from,
  to: group.to,
  kind: "retrieval",
  tokens: snapshot.getGroupTokens(group),
  label: () => `passages from ${listRetrievedIds(getMessageText(group.nodes[0].original)).join(", ")}`,
});

function buildSessionNoteLines({ state, calibrationFactor }: Snapshot): MapLine[] {
  const { sessionNote } = state.compaction.replacementMap;
  if (!state.compaction.compactions.length) return [];
  const text = sessionNote || "(none)";
  return [
    {
      from: 0,
      to: 0,
      kind: "note",
      tokens: estimateTextTokens(sessionNote ?? "") * calibrationFactor,
      label: () => formatSingleLine(text, 200),
      aside: { title: "Session note", text },
      noteTarget: "session",
    },
  ];
}

function buildMapLines(snapshot: Snapshot): MapLine[] {
  const units = findUnits(snapshot);
  const lines: MapLine[] = units.map((unit) => ({
    ...unit,
    kind: "unit",
    label: () => describeWork(snapshot, unit.groups, 200),
  }));
  const liveGroups = getContentGroups(snapshot, { from: snapshot.state.log.firstLiveNumber, to: Infinity });
  for (const [replacement, groups] of Map.groupBy(liveGroups, (group) => snapshot.getReplacement(group))) {
    if (replacement) lines.push(buildReplacementLine(snapshot, replacement, groups));
    else lines.push(...buildGroupLines(snapshot, groups, units));
  }
  for (const group of snapshot.groups) if (group.kind === "retrieval") lines.push(buildRetrievalLine(snapshot, group));
  return [...buildSessionNoteLines(snapshot), ...lines.sort((a, b) => a.from - b.from)];
}

/** Returns one line for each hit, best first. */
export const buildHitLines = ({ hits }: MapSearch): MapLine[] =>
  hits.map(({ id, kind, header, snippet, text }) => {
    const isSessionNote = kind === "note" && header.endsWith("] session note");
    const { from, to } = isSessionNote ? { from: 0, to: 0 } : parseRange(id)!;
    const isEditable = kind === "note" && header.endsWith("note");
    return {
      from,
      to,
      kind: kind === "note" ? "note" : "hit",
      label: () => formatSingleLine(snippet, 200),
      aside: { title: formatSingleLine(header, 200), text },
      noteTarget: isEditable ? (isSessionNote ? "session" : id) : undefined,
    };
  });

export const buildMapData = (snapshot: Snapshot): MapData => ({
  tokensByCategory: countTokensByCategory(snapshot),
  ...collectRequestSizes(snapshot),
  lines: buildMapLines(snapshot),
});
