import { sumBy } from "../util/collections.ts";
import { overlapsAnyRange } from "../util/range.ts";
import type { BranchState } from "./branch-state.ts";
import type { ProviderConstraints, ResolvedConfig } from "./config.ts";
import { estimateContextSize } from "./context-size.ts";
import { formatReplacement } from "./format/text-v1.ts";
import { type Instruction, selectInstructions } from "./instructions.ts";
import {
  estimateExpectedTokens,
  isEditableGroup,
  isObsoleteGroup,
  isSentGroup,
  type MessageGroup,
} from "./message-group.ts";
import { isSent } from "./message.ts";
import { countImageBytes, estimateTextTokens } from "./tokens.ts";
import type { Replacement } from "./types.ts";
import { selectWorkingSet } from "./working-set.ts";

export type Protection =
  "user message" | "note" | "summary" | "pin" | Instruction["kind"] | "shell command" | "extension message";

const PROTECTIONS_BY_GROUP_KIND: Partial<Record<MessageGroup["kind"], Protection>> = {
  user: "user message",
  summary: "summary",
  shell: "shell command",
};

/**
 * The current context: its groups, their sizes, and which of them are compactable. It refers to mutable
 * state, so it is valid only until the next entry is applied to `state`.
 */
export class Snapshot {
  readonly state: BranchState;
  readonly config: ResolvedConfig;
  readonly constraints: ProviderConstraints;
  /** The groups in the next request, ordered by message number. */
  readonly groups: MessageGroup[];
  readonly tokens: number;
  readonly calibrationFactor: number;
  /** The last message number before the recent part. */
  readonly lastOldNumber: number;
  #instructionKinds?: Map<MessageGroup, Instruction["kind"]>;
  #workingSet?: Set<MessageGroup>;

  constructor(state: BranchState, config: ResolvedConfig, constraints: ProviderConstraints) {
    this.state = state;
    this.config = config;
    this.constraints = constraints;
    this.groups = state.log.getLiveGroups().filter(({ nodes }) => nodes[0].expected && isSent(nodes[0].expected));
    const { tokens, calibrationFactor } = estimateContextSize(state, this.groups);
    this.tokens = tokens;
    this.calibrationFactor = calibrationFactor;
    this.lastOldNumber = this.#findLastOldNumber();
  }

  getGroupTokens(group: MessageGroup): number {
    return estimateExpectedTokens(group) * this.calibrationFactor;
  }

  sumGroupTokens(groups: Iterable<MessageGroup>): number {
    return sumBy(groups, (group) => this.getGroupTokens(group));
  }

  /** Sums `groups` and the text of their replacements, wherever it is anchored, minus text appended for others. */
  sumOwnTokens(groups: readonly MessageGroup[]): number {
    const edits = groups.flatMap((group) => group.nodes.map(({ edit }) => edit));
    const editedText = edits.flatMap(({ text }) => text ?? []).join("\n");
    const replacements = new Set(groups.flatMap((group) => this.getReplacement(group) ?? []));
    const replacementTokens = sumBy(replacements, (replacement) =>
      editedText.includes(replacement.heading) ? 0 : estimateTextTokens(formatReplacement(replacement)),
    );
    const appendedTokens = sumBy(edits, ({ appendedText = "" }) => estimateTextTokens(appendedText));
    return this.sumGroupTokens(groups) + (replacementTokens - appendedTokens) * this.calibrationFactor;
  }

  isOld(group: MessageGroup): boolean {
    return group.to <= this.lastOldNumber;
  }

  isInWorkingSet(group: MessageGroup): boolean {
    this.#workingSet ??= selectWorkingSet(this);
    return this.#workingSet.has(group);
  }

  isPinned(group: MessageGroup): boolean {
    const { pins } = this.state.compaction;
    return pins.length > 0 && overlapsAnyRange(pins, group);
  }

  /** Returns the collapse or fold that replaces `group`, unless `group` is pinned. */
  getReplacement(group: MessageGroup): Replacement | undefined {
    return this.isPinned(group) ? undefined : this.state.compaction.replacementMap.replacements.get(group.from);
  }

  /** True if `group` is live, would be sent without our edits, and is not obsolete. */
  isContentGroup(group: MessageGroup): boolean {
    return group.from >= this.state.log.firstLiveNumber && isSentGroup(group) && !isObsoleteGroup(group);
  }

  getProtection(group: MessageGroup): Protection | undefined {
    if (this.isPinned(group)) return "pin";
    if (group.kind !== "assistant" || !isEditableGroup(group))
      return PROTECTIONS_BY_GROUP_KIND[group.kind] ?? "extension message";
    const replacement = this.getReplacement(group);
    if (replacement) return replacement.note ? "note" : undefined;
    this.#instructionKinds ??= this.#findInstructions();
    return this.#instructionKinds.get(group);
  }

  /** True if `group` is an old content group that is not replaced, protected or in the working set. */
  isCompactable(group: MessageGroup): boolean {
    return (
      this.isOld(group) &&
      group.kind === "assistant" &&
      !this.getReplacement(group) &&
      this.isContentGroup(group) &&
      !this.getProtection(group) &&
      !this.isInWorkingSet(group)
    );
  }

  #findInstructions(): Map<MessageGroup, Instruction["kind"]> {
    const { protectedTools, instructionTokens } = this.config.compaction;
    const groups = this.groups.filter((group) => !this.getReplacement(group));
    const instructions = selectInstructions(
      groups,
      this.state.log,
      protectedTools,
      instructionTokens / this.calibrationFactor,
    );
    return new Map(instructions.map(({ call, kind }) => [call.group, kind]));
  }

  #findLastOldNumber(): number {
    const { maxRecentTokens, keepRecentTokens, keepRecentBytes } = this.config.compaction;
    let recentTokens = 0;
    let recentImageBytes = 0;
    let firstRecentNumber = this.state.log.nodes.length + 1;
    for (const group of this.groups.toReversed()) {
      if (isObsoleteGroup(group) || group.nodes[0] === this.state.log.summary) continue;
      const groupTokens = this.getGroupTokens(group);
      if (recentTokens && recentTokens + groupTokens > maxRecentTokens) break;
      firstRecentNumber = group.from;
      recentTokens += groupTokens;
      recentImageBytes += sumBy(group.nodes, (node) => countImageBytes(node.expected));
      if (recentTokens >= keepRecentTokens || recentImageBytes >= keepRecentBytes) break;
    }
    return firstRecentNumber - 1;
  }
}
