// Quotes the instructions that a digest keeps whole, in addition to its budget.
import { summarizeCall } from "../session/calls/call-summary.ts";
import { formatCallLabel } from "../session/calls/call-text.ts";
import { selectInstructions } from "../session/instructions.ts";
import { escapeMarkers } from "../session/markers.ts";
import { estimateOriginalTokens, isSentGroup, type MessageGroup } from "../session/message-group.ts";
import { formatMessage, getMessageText } from "../session/message.ts";
import { getNoteRange } from "../session/replacement-map.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateTextTokens } from "../session/tokens.ts";
import { sumBy } from "../util/collections.ts";
import { containsRange, overlapsAnyRange } from "../util/range.ts";
import { fenceText } from "../util/text.ts";

export interface DigestInstructions {
  /** Quoted copies of skills, context files and protected output. */
  copies: string[];
  /** The turns whose user message holds the latest copy of a skill that the user invoked. */
  skillTurnNumbers: Set<number>;
  /** The estimated size of both. */
  tokens: number;
}

const INVOKED_SKILL_PATTERN = /^<skill name="([^"\n]+)"/;

/** Selects the instructions before `firstKeptNumber` that have no later copy, within `maxTokens` estimated tokens. */
export function quoteInstructions(
  { state, config }: Snapshot,
  firstKeptNumber: number,
  maxTokens: number,
): DigestInstructions {
  const { log, compaction } = state;
  // A note that replaced an instruction on its own was the model's or the user's choice.
  const isCollapsedAlone = (group: MessageGroup): boolean => {
    const replacement = compaction.replacementMap.replacements.get(group.from);
    return !!replacement?.note && containsRange(group, getNoteRange(replacement));
  };
  const groups = log.groups.filter((group) => isSentGroup(group) && !isCollapsedAlone(group));
  const copies = selectInstructions(groups, log, config.compaction.protectedTools, maxTokens)
    .filter(({ call }) => call.group.from < firstKeptNumber && !overlapsAnyRange(compaction.pins, call.group))
    .map(({ kind, call }) => {
      const summary = summarizeCall(call, log);
      const label = `[${summary.messageNumber}] Result of ${formatCallLabel(summary)} (${kind})`;
      return `${label}:\n${fenceText(escapeMarkers(formatMessage(call.result?.original)))}`;
    });

  let tokens = sumBy(copies, estimateTextTokens);
  const skillTurnNumbers = new Set<number>();
  const seenSkills = new Set<string>();
  for (const group of groups.filter(({ kind }) => kind === "user").reverse()) {
    const [, name] = INVOKED_SKILL_PATTERN.exec(getMessageText(group.nodes[0].original)) ?? [];
    if (!name || seenSkills.has(name)) continue;
    seenSkills.add(name);
    if (group.from >= firstKeptNumber || tokens + estimateOriginalTokens(group) > maxTokens) continue;
    tokens += estimateOriginalTokens(group);
    skillTurnNumbers.add(group.from);
  }
  return { copies, skillTurnNumbers, tokens };
}
