import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SelectItem } from "@earendil-works/pi-tui";
import { describeGroup } from "../../compaction/describe.ts";
import { computePinLimit, formatCopiesByGroup } from "../../compaction/pins.ts";
import { formatRuleNotice, formatRuleWithdrawal, formatSizeChange } from "../../compaction/text.ts";
import { planPinChange } from "../../compaction/undo.ts";
import { estimateOriginalTokens, isObsoleteGroup, type MessageGroup } from "../../session/message-group.ts";
import type { Snapshot } from "../../session/snapshot.ts";
import { estimateTextTokens } from "../../session/tokens.ts";
import { sumBy } from "../../util/collections.ts";
import { formatRange, mergeRanges, overlapsAnyRange, type Range } from "../../util/range.ts";
import { formatSingleLine, formatTokens } from "../../util/text.ts";
import { sendPinnedCopies } from "../digest/pins.ts";
import { createNotice } from "../internal-messages.ts";
import type { Services } from "../services.ts";
import { type Command, parseQuotedText, parseRangeArgument, selectItem } from "./command.ts";

/** The picker lists this many of the newest user groups, and as many of the newest content groups. */
const MAX_LISTED_GROUPS = 100;

/** Returns the groups in `ranges` that have an original and are not obsolete. */
const getPinnableGroups = ({ state }: Snapshot, ranges: readonly Range[]): MessageGroup[] =>
  [...new Set(mergeRanges(ranges).flatMap((range) => state.log.getGroupsInRange(range)))].filter(
    (group) => group.nodes[0].original && !isObsoleteGroup(group),
  );

/** Throws if `pins` and `rules` together exceed the model's pin limit. */
function checkPinLimit(snapshot: Snapshot, pins: readonly Range[], rules: readonly string[]): void {
  const maxTokens = computePinLimit(snapshot.config.model.usableTokens);
  const pinnedTokens =
    (sumBy(getPinnableGroups(snapshot, pins), estimateOriginalTokens) + sumBy(rules, estimateTextTokens)) *
    snapshot.calibrationFactor;
  if (pinnedTokens <= maxTokens) return;
  throw new Error(
    `Pins would take ${formatTokens(pinnedTokens)} tokens, and the limit for this model is ${formatTokens(maxTokens)}. Pin less, or /pleat unpin something.`,
  );
}

function pinRule({ pi, reader, writer }: Services, ctx: ExtensionContext, rule: string): string {
  const snapshot = reader.getSnapshot(ctx);
  const { pins, rules } = snapshot.state.compaction;
  if (!rule) throw new Error("A standing rule cannot be blank.");
  if (rules.includes(rule)) return "That rule is already pinned.";
  checkPinLimit(snapshot, pins, [...rules, rule]);
  writer.storeRecord({ kind: "rules", rules: [...rules, rule] });
  pi.sendMessage(createNotice("pin", formatRuleNotice(rule)));
  return `Pinned a standing rule: ${formatSingleLine(rule, 200)}`;
}

function pinRanges({ pi, reader, writer }: Services, ctx: ExtensionContext, ranges: Range[]): string {
  const snapshot = reader.getSnapshot(ctx);
  const { state } = snapshot;
  const requestedGroups = getPinnableGroups(snapshot, ranges);
  if (!requestedGroups.length)
    throw new Error(
      `There is nothing to pin in ${ranges.map(formatRange).join(", ")}. The last message is ${state.log.nodes.length}.`,
    );
  const groups = requestedGroups.filter((group) => !snapshot.isPinned(group));
  if (!groups.length) return "That is already pinned.";
  const pins = [...state.compaction.pins, ...groups];
  checkPinLimit(snapshot, pins, state.compaction.rules);
  const change = planPinChange(snapshot, pins, false);
  const copiesByGroup = formatCopiesByGroup(state, groups, state.log.firstLiveNumber);
  writer.storeRecord(change);
  sendPinnedCopies(pi, copiesByGroup);
  const restoredText = change.edits.length ? ` It is back in the context (${formatSizeChange(change)} tokens).` : "";
  const copiedText = copiesByGroup.size ? " Pi's summary had replaced it, so the model gets a quoted copy." : "";
  return `Pinned ${mergeRanges(requestedGroups).map(formatRange).join(", ")}.${restoredText}${copiedText}`;
}

function listPinnableItems(snapshot: Snapshot): SelectItem[] {
  const userGroups = snapshot.state.log.groups.filter((group) => group.kind === "user").slice(-MAX_LISTED_GROUPS);
  const contentGroups = snapshot.groups.filter((group) => snapshot.isContentGroup(group)).slice(-MAX_LISTED_GROUPS);
  return [...new Set([...userGroups, ...contentGroups])]
    .filter((group) => group.nodes[0].original && !snapshot.isPinned(group))
    .sort((a, b) => b.from - a.from)
    .map((group) => ({
      value: formatRange(group),
      label: formatRange(group),
      description: describeGroup(snapshot, group),
    }));
}

const listPinnedItems = ({ state }: Snapshot): SelectItem[] => [
  ...state.compaction.pins.map((range) => ({
    value: formatRange(range),
    label: formatRange(range),
    description: "pinned messages",
  })),
  ...state.compaction.rules.map((rule) => ({
    value: `"${rule}"`,
    label: "rule",
    description: formatSingleLine(rule, 200),
  })),
];

/** True for numbers with separators, and for a single word, which is too short for a rule and so is a mistyped range. */
const looksLikeRange = (text: string): boolean => /^([#\d\s,;.*–—-]|\b(to|and)\b)+$|^[\w#*.:-]+$/i.test(text);

export const pinCommand: Command = {
  usage: '[range | "rule"]',
  description: "Keep messages word for word, or add a standing rule",
  changesContext: true,
  getCompletions: (_prefix, ctx, { reader }) => listPinnableItems(reader.getSnapshot(ctx)),
  async run(argumentText, ctx, services) {
    const items = argumentText ? [] : listPinnableItems(services.reader.getSnapshot(ctx));
    if (!argumentText && !(ctx.hasUI && items.length))
      throw new Error('Name a range or a rule: /pleat pin 12-14, or /pleat pin "text".');
    const text = argumentText || (await selectItem(ctx, "Pin which message?", items));
    if (!text) return undefined;
    return looksLikeRange(text)
      ? pinRanges(services, ctx, parseRangeArgument(text, "pin <range>"))
      : pinRule(services, ctx, (parseQuotedText(text) ?? text).toWellFormed());
  },
};

/** Returns the rule that equals `text`, or else the only rule that contains it. Throws if there is neither. */
function resolveRule(rules: readonly string[], text: string): string {
  const matches = rules.filter((rule) => text && rule.toLowerCase().includes(text.toLowerCase()));
  const match = rules.find((rule) => rule === text) ?? (matches.length === 1 ? matches[0] : undefined);
  if (match) return match;
  throw new Error(
    `${matches.length ? "Several rules have" : "No rule has"} the words "${formatSingleLine(text, 80)}". /pleat status lists the pins.`,
  );
}

/** Resolves the argument of `/pleat unpin` to the ranges and rules that it selects. */
function parseUnpinArgument({ state }: Snapshot, text: string): { ranges: readonly Range[]; rules: readonly string[] } {
  const { pins, rules } = state.compaction;
  if (text.toLowerCase() === "all") return { ranges: pins, rules };
  if (/\d/.test(text) && looksLikeRange(text)) return { ranges: parseRangeArgument(text, "unpin <range>"), rules: [] };
  return { ranges: [], rules: [resolveRule(rules, parseQuotedText(text) ?? text)] };
}

function removePins({ pi, reader, writer }: Services, ctx: ExtensionContext, text: string): string {
  const snapshot = reader.getSnapshot(ctx);
  const { pins, rules } = snapshot.state.compaction;
  const selection = parseUnpinArgument(snapshot, text);
  const { removedGroups = [], keptGroups = [] } = Object.groupBy(getPinnableGroups(snapshot, pins), (group) =>
    overlapsAnyRange(selection.ranges, group) ? "removedGroups" : "keptGroups",
  );
  if (!removedGroups.length && !selection.rules.length) return `Nothing in ${text} is pinned.`;
  if (removedGroups.length) writer.storeRecord(planPinChange(snapshot, keptGroups, false));
  if (selection.rules.length) {
    writer.storeRecord({ kind: "rules", rules: rules.filter((rule) => !selection.rules.includes(rule)) });
    pi.sendMessage(createNotice("pin", selection.rules.map(formatRuleWithdrawal).join("\n")));
  }
  const labels = [
    ...mergeRanges(removedGroups).map(formatRange),
    ...selection.rules.map((rule) => `"${formatSingleLine(rule, 60)}"`),
  ];
  const hasCopy = removedGroups.some((group) => group.from < snapshot.state.log.firstLiveNumber);
  const copyText = hasCopy
    ? " A quoted copy leaves with the next compaction, or with the next summary if a summary holds it."
    : "";
  return `Unpinned ${labels.join(", ")}.${copyText}`;
}

export const unpinCommand: Command = {
  usage: '[range | "rule" | all]',
  description: "Release pins",
  changesContext: true,
  getCompletions: (_prefix, ctx, { reader }) => [...listPinnedItems(reader.getSnapshot(ctx)), { value: "all" }],
  async run(argumentText, ctx, services) {
    const items = listPinnedItems(services.reader.getSnapshot(ctx));
    if (!items.length) return "Nothing is pinned.";
    if (!argumentText && !ctx.hasUI) throw new Error('Name a range, a "rule", or all.');
    const text = argumentText || (await selectItem(ctx, "Release which pin?", items));
    return text ? removePins(services, ctx, text) : undefined;
  },
};
