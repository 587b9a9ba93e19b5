// Splits the groups of a compaction into segments: one for each run of adjacent assistant groups within a turn.
import type { BranchState } from "../../session/branch-state.ts";
import { hasToolCalls, isObsoleteGroup, type MessageGroup } from "../../session/message-group.ts";
import { splitIntoRuns } from "../../util/collections.ts";
import { ContextDraft } from "../context-draft.ts";

/** Groups that become one replacement. */
export interface ReplacementDraft {
  groups: MessageGroup[];
  note?: string;
  /** The first message number that `note` covers, if that is before `groups`. */
  noteFrom?: number;
}

/** The content groups of a context in request order, which decides what is adjacent and what ends a turn. */
export class GroupSequence {
  readonly groups: MessageGroup[];
  readonly #indexes: Map<MessageGroup, number>;

  constructor(state: BranchState) {
    this.groups = new ContextDraft(state).groups.filter((group) => !isObsoleteGroup(group));
    this.#indexes = new Map(this.groups.map((group, index) => [group, index]));
  }

  getNext(group: MessageGroup): MessageGroup | undefined {
    return this.groups[this.#indexes.get(group)! + 1];
  }

  /** Returns the last of `groups` if it is a reply without calls that ends its turn. It stays an assistant message. */
  findClosingReply(groups: readonly MessageGroup[]): MessageGroup | undefined {
    const lastGroup = groups.at(-1)!;
    return lastGroup.kind === "assistant" && !hasToolCalls(lastGroup) && this.getNext(lastGroup)?.kind !== "assistant"
      ? lastGroup
      : undefined;
  }

  /** Returns one draft for each segment of `draft`. The last one has the note. */
  splitDraft({ groups, note, noteFrom = groups[0]!.from }: ReplacementDraft): ReplacementDraft[] {
    const segments = splitIntoRuns(groups, (previous, next) => this.getNext(previous) === next);
    return segments.map((segment, index) =>
      note && index === segments.length - 1
        ? { groups: segment, note, noteFrom: noteFrom < segment[0]!.from ? noteFrom : undefined }
        : { groups: segment },
    );
  }

  /** Joins adjacent assistant drafts without a note. `drafts` are in order. */
  mergeDrafts(drafts: readonly ReplacementDraft[]): ReplacementDraft[] {
    const canMerge = (previous: ReplacementDraft, next: ReplacementDraft): boolean =>
      !previous.note && !next.note && this.getNext(previous.groups.at(-1)!) === next.groups[0];
    return splitIntoRuns(drafts, canMerge).map((run) => ({ ...run[0], groups: run.flatMap(({ groups }) => groups) }));
  }
}
