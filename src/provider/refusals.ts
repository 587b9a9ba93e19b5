// Derives the refusal state of a model from the undos and repairs on the branch.
import type { BranchState } from "../session/branch-state.ts";
import { isSent } from "../session/message.ts";

export type RepairKind = "thinking" | "turns";

/** The number of messages after an undo that are searched for the reply to the retry. */
const RETRY_LOOKAHEAD_MESSAGES = 20;

export const needsRepair = (state: BranchState, modelName: string, repairKind: RepairKind): boolean =>
  state.compaction.changes.some(
    (change) => change.kind === "repair" && change.model === modelName && change.reason === repairKind,
  );

/** True if `modelName` refused a compacted request, and the retry after the undo has not failed. */
export function refusesEdits({ compaction, log, scheduler }: BranchState, modelName: string): boolean {
  return compaction.changes.slice(scheduler.changeCountAtResume).some((change) => {
    if (change.kind !== "undo" || change.model !== modelName) return false;
    const retryReply = log.nodes
      .slice(change.lastMessageNumber, change.lastMessageNumber + RETRY_LOOKAHEAD_MESSAGES)
      .find(({ stored }) => stored.role === "assistant");
    return !retryReply || isSent(retryReply.stored);
  });
}
