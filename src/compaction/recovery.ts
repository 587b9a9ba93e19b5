// Plans the change that may make a provider accept a request that it refused.
import { needsRepair, type RepairKind } from "../provider/refusals.ts";
import type { BranchState } from "../session/branch-state.ts";
import type { ProviderConstraints } from "../session/config.ts";
import { isInternalGroup, type MessageNode } from "../session/message-group.ts";
import { isSent } from "../session/message.ts";
import { Snapshot } from "../session/snapshot.ts";
import type { AppliedChange, Change } from "../session/types.ts";
import { ContextDraft } from "./context-draft.ts";
import { buildChange } from "./layout.ts";
import { buildUndoDraft, findUndoableCompaction } from "./undo.ts";

const ERROR_PATTERNS: Record<RepairKind, RegExp> = { thinking: /thinking|signature/i, turns: /\brole|alternat/i };
const STRICTER_CONSTRAINTS: Record<RepairKind, Partial<ProviderConstraints>> = {
  thinking: { bindsThinking: () => true },
  turns: { strictTurns: true },
};

/** Returns the changes that the provider has not yet accepted in any request. */
function getUnconfirmedChanges({ log, compaction }: BranchState): AppliedChange[] {
  const lastReply = log.nodes.findLast(({ stored }) => stored.role === "assistant" && isSent(stored));
  return compaction.changes.filter(({ lastMessageNumber }) => lastMessageNumber >= (lastReply?.messageNumber ?? 0));
}

function planRepair(
  snapshot: Snapshot,
  refusal: MessageNode,
  errorMessage: string,
  kind: RepairKind,
): Change | undefined {
  const { state, config, constraints } = snapshot;
  const model = config.model.name;
  const mayBeOurFault =
    kind === "thinking" ? getUnconfirmedChanges(state).length > 0 : snapshot.groups.some(isInternalGroup);
  if (!mayBeOurFault || !ERROR_PATTERNS[kind].test(errorMessage) || needsRepair(state, model, kind)) return undefined;
  const stricterSnapshot = new Snapshot(state, config, { ...constraints, ...STRICTER_CONSTRAINTS[kind] });
  const draft = new ContextDraft(state);
  draft.removeGroup(refusal.group);
  const change = buildChange(
    stricterSnapshot,
    draft,
    { kind: "repair", cause: "refusal", reason: kind, model },
    kind === "thinking",
  );
  // One edit only removes the refusal itself.
  return change.edits.length > 1 ? change : undefined;
}

export function planRefusalRemoval(snapshot: Snapshot, refusal: MessageNode): Change {
  const draft = new ContextDraft(snapshot.state);
  draft.removeGroup(refusal.group);
  return buildChange(snapshot, draft, { kind: "cleanup", cause: "refusal" });
}

/** Returns the undo of the newest compaction, if it may have caused `refusal` and no undo has been tried yet. */
export function planRecoveryUndo(snapshot: Snapshot, refusal: MessageNode): Change | undefined {
  const unconfirmedChanges = getUnconfirmedChanges(snapshot.state);
  const newest = findUndoableCompaction(snapshot);
  const wasTried = unconfirmedChanges.some(
    ({ kind, cause, lastMessageNumber }) =>
      kind === "undo" && cause === "refusal" && lastMessageNumber < refusal.messageNumber,
  );
  if (typeof newest === "string" || !unconfirmedChanges.includes(newest) || wasTried) return undefined;
  const draft = buildUndoDraft(snapshot, true);
  draft.removeGroup(refusal.group);
  return buildChange(snapshot, draft, { kind: "undo", cause: "refusal", model: snapshot.config.model.name });
}

/** `refusal` is the failed reply at the end of the branch. Returns undefined if none of our changes can be its cause. */
export const planRecovery = (snapshot: Snapshot, refusal: MessageNode, errorMessage: string): Change | undefined =>
  planRepair(snapshot, refusal, errorMessage, "thinking") ??
  planRepair(snapshot, refusal, errorMessage, "turns") ??
  planRecoveryUndo(snapshot, refusal);
