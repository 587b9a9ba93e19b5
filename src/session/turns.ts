// Splits the original messages of a branch into turns.
import { splitIntoRuns } from "../util/collections.ts";
import { getSpan, type Range } from "../util/range.ts";
import type { BranchState } from "./branch-state.ts";
import { isInternalGroup, isObsoleteGroup, type MessageGroup } from "./message-group.ts";
import { isSent } from "./message.ts";
import type { JournalEntry, Replacement } from "./types.ts";

/** A user message and all messages up to the next user message. */
export interface Turn extends Range {
  groups: MessageGroup[];
  userGroup?: MessageGroup;
  /** The collapses that start in this turn. */
  notes: Replacement[];
  journalEntry?: JournalEntry;
}

/** False for unsent groups, and for Pi's summaries and our internal messages, which only repeat the originals. */
const isOriginalGroup = (group: MessageGroup): boolean =>
  isSent(group.nodes[0].original) &&
  !isInternalGroup(group) &&
  group.nodes[0].stored.role !== "compactionSummary" &&
  !isObsoleteGroup(group);

/** Returns the turns of the groups that start before `endNumber`. */
export function getTurnsBefore(state: BranchState, endNumber: number): Turn[] {
  const groups = state.log.groups.filter((group) => group.from < endNumber && isOriginalGroup(group));
  const seenCollapses = new Set<Replacement>();
  return splitIntoRuns(groups, (_previous, next) => next.kind !== "user").map((turnGroups) => {
    const notes: Replacement[] = [];
    for (const group of turnGroups) {
      const replacement = state.compaction.replacementMap.replacements.get(group.from);
      if (!replacement?.note || seenCollapses.has(replacement)) continue;
      seenCollapses.add(replacement);
      notes.push(replacement);
    }
    const firstGroup = turnGroups[0]!;
    return {
      ...getSpan(turnGroups),
      groups: turnGroups,
      userGroup: firstGroup.kind === "user" ? firstGroup : undefined,
      notes,
      journalEntry: state.journal.entries.get(firstGroup.from),
    };
  });
}

/** Returns the latest turn that starts with a user message. Its `notes` are always empty. */
export function getLatestTurn(state: BranchState): Turn | undefined {
  const userGroup = state.log.groups.findLast((group) => group.kind === "user" && group.nodes[0].original);
  if (!userGroup) return undefined;
  const groups = state.log.getGroupsInRange({ from: userGroup.from, to: Infinity }).filter(isOriginalGroup);
  return { ...getSpan(groups), groups, userGroup, notes: [], journalEntry: state.journal.entries.get(userGroup.from) };
}
