import { canAppendUserTurn } from "../../compaction/normalization.ts";
import { NO_SAVINGS_MESSAGE } from "../../compaction/nudge.ts";
import { refusesEdits } from "../../provider/refusals.ts";
import { createNudge } from "../nudges.ts";
import type { Command } from "./command.ts";

/** Sends a nudge on demand, with the optional `userInstructions`. */
export const requestCompaction: Command["run"] = async (userInstructions, ctx, services) => {
  const { pi, reader, idleTurn } = services;
  if (!reader.isEnabled(ctx)) return "pi-pleat is off in this session. /pleat on turns it on.";
  if (refusesEdits(reader.getState(ctx), reader.getConfig(ctx).model.name))
    return "This provider refused the last compaction. /pleat on tries again.";
  await idleTurn.abortIdleTurn(ctx);
  const snapshot = reader.getSnapshot(ctx);
  if (!canAppendUserTurn(snapshot))
    return "This model takes no second user turn in a row. Send a message first, or use /pleat fold.";
  const nudge = createNudge(
    services,
    snapshot,
    { cause: "command", underPressure: false, startedRun: ctx.isIdle() },
    userInstructions,
  );
  if (!nudge) return NO_SAVINGS_MESSAGE;
  pi.sendMessage(nudge, { triggerTurn: true, deliverAs: "steer" });
  // Without a UI, Pi exits as soon as the command returns.
  if (!ctx.hasUI) await ctx.waitForIdle();
  return undefined;
};
