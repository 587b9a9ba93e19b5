// The two actions of the schedule: nudging the model, and folding by code.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { estimateFoldSaving, formatNudge } from "../compaction/nudge.ts";
import { createFoldAllRequest, planCompaction } from "../compaction/planner.ts";
import { formatConfirmation, formatSizeChange } from "../compaction/text.ts";
import { nudgeDetailsCodec } from "../session/format/codec.ts";
import { NUDGE_TYPE } from "../session/format/constants.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { NudgeDetails } from "../session/types.ts";
import { createNotice, type InternalMessage } from "./internal-messages.ts";
import type { Services } from "./services.ts";

/** A nudge must save at least twice the tokens that it takes to read. */
const MIN_SAVED_TOKENS = 800;

/** Returns undefined if the planner finds too little to gain. */
export function createNudge(
  { configStore, notifier }: Services,
  snapshot: Snapshot,
  trigger: Pick<NudgeDetails, "cause" | "underPressure" | "startedRun">,
  userInstructions?: string,
): InternalMessage | undefined {
  const savedTokens = estimateFoldSaving(snapshot);
  if (savedTokens < MIN_SAVED_TOKENS) return undefined;
  const details = { ...trigger, tokens: snapshot.tokens, savedTokens, calibrationFactor: snapshot.calibrationFactor };
  const storedDetails = nudgeDetailsCodec.encode(details);
  notifier.writeDebugLog({ event: "nudge", ...storedDetails });
  return {
    customType: NUDGE_TYPE,
    content: formatNudge(snapshot, details, userInstructions),
    display: configStore.settings.notify !== "silent",
    details: storedDetails,
  };
}

/** Folds the whole old part, and returns the confirmation for the model. `replyNext` is as in `planCompaction`. */
export function foldOldMessages(
  { reader, writer, notifier }: Services,
  ctx: ExtensionContext,
  replyNext: boolean,
): InternalMessage | undefined {
  const snapshot = reader.getSnapshot(ctx);
  const plan = planCompaction(snapshot, createFoldAllRequest(snapshot), { cause: "auto" }, replyNext);
  if (!plan.ok) return undefined;
  writer.storeRecord(plan.change);
  // In the terminal, the entry's card reports it.
  if (ctx.mode !== "tui")
    notifier.notifyUser(ctx, `pi-pleat folded old messages: ${formatSizeChange(plan.change)} tokens.`);
  return createNotice("confirmation", formatConfirmation(plan.change));
}
