import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getTurnsBefore } from "../../session/turns.ts";
import { sumBy } from "../../util/collections.ts";
import { formatCount } from "../../util/text.ts";
import { runWithTimeout } from "../model-client.ts";
import { formatError } from "../notifier.ts";
import { showProgress } from "../progress.ts";
import type { Services } from "../services.ts";
import { type BatchRequest, createBatchRequests } from "./batch.ts";
import { REQUEST_TIMEOUT_MS } from "./journal.ts";

const MAX_FAILED_BATCHES = 3;

export interface RepairPlan {
  turnCount: number;
  batches: BatchRequest[];
}

/** Plans the requests for the turns without a model-written entry. Returns undefined if there are no such turns. */
export function planRepair(services: Services, ctx: ExtensionContext): RepairPlan | undefined {
  const turns = getTurnsBefore(services.reader.getState(ctx), Infinity).filter((turn) => turn.userGroup);
  const missingTurns = (ctx.isIdle() ? turns : turns.slice(0, -1)).filter(
    ({ journalEntry }) => journalEntry?.author !== "model",
  );
  if (!missingTurns.length) return undefined;
  return { turnCount: missingTurns.length, batches: createBatchRequests(services, ctx, missingTurns) };
}

export function formatRepairEstimate({ turnCount, batches }: RepairPlan): string {
  const costUsd = sumBy(batches, ({ estimatedCostUsd }) => estimatedCostUsd);
  const costText =
    costUsd >= 0.01 ? `about $${costUsd.toFixed(2)}` : costUsd > 0 ? "under $0.01" : "none (the model lists no price)";
  const countText = `${formatCount(turnCount, "turn")} take ${formatCount(batches.length, "request")}`;
  return `Entries for ${countText}. Estimated cost: ${costText}.`;
}

/** Sends the requests of a plan. Each batch is stored at once, so a later run can resume. */
export async function repairJournal(
  services: Services,
  ctx: ExtensionContext,
  { turnCount, batches }: RepairPlan,
  stopSignal: AbortSignal,
  branchSignal: AbortSignal,
): Promise<string | undefined> {
  const { reader, writer } = services;
  const signal = AbortSignal.any([stopSignal, branchSignal]);
  let writtenCount = 0;
  let failureCount = 0;
  let statusText = "";
  try {
    for (const [index, { send }] of batches.entries()) {
      showProgress(services, ctx, { task: "repair", stage: "batch", step: index + 1, steps: batches.length });
      // A failed batch is skipped; `MAX_FAILED_BATCHES` consecutive failures end the repair.
      const entries = await runWithTimeout(REQUEST_TIMEOUT_MS, signal, send).catch((error: unknown) => {
        if (signal.aborted || ++failureCount >= MAX_FAILED_BATCHES) throw error;
        statusText = ` A batch failed: ${formatError(error)}.`;
        return [];
      });
      if (entries.length) failureCount = 0;
      signal.throwIfAborted();
      const newEntries = entries.filter(
        ({ from }) => reader.getState(ctx).journal.entries.get(from)?.author !== "model",
      );
      for (const entry of newEntries) {
        writer.storeRecord(entry);
        writtenCount++;
      }
    }
  } catch (error) {
    statusText = signal.aborted ? " Stopped." : ` Stopped: ${formatError(error)}.`;
  }
  // `ctx` may be stale after the session or branch has changed.
  if (branchSignal.aborted) return undefined;
  showProgress(services, ctx, { task: "repair", stage: "done" });
  const resumeHint = writtenCount < turnCount ? " /pleat repair goes on with the rest." : "";
  return `Wrote entries for ${writtenCount} of ${formatCount(turnCount, "turn")}.${statusText}${resumeHint}`;
}
