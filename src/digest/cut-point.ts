import { isObsoleteGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";

/** Returns the first message number to keep: `proposedNumber`, or a later one if it would exceed `maxKeptTokens`. */
export function findCutPoint(snapshot: Snapshot, proposedNumber: number, maxKeptTokens: number): number {
  const groups = snapshot.groups.filter(
    (group) => group.from >= proposedNumber && group.nodes[0] !== snapshot.state.log.summary,
  );
  let keptTokens = snapshot.sumGroupTokens(groups);
  if (keptTokens <= maxKeptTokens) return proposedNumber;
  // The last content group is always kept, because the model is replying to it.
  const lastContentGroup = groups.findLast((group) => !isObsoleteGroup(group));
  for (const group of groups) {
    if (group === lastContentGroup || (keptTokens <= maxKeptTokens && group.kind !== "other")) return group.from;
    keptTokens -= snapshot.getGroupTokens(group);
  }
  return proposedNumber;
}
