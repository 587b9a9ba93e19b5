// Handles Pi's compaction: returns a digest, cancels it, or falls back to Pi's summary.
import type {
  CompactionEntryDraft,
  ExtensionContext,
  SessionBeforeCompactEvent,
  SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { buildDigest, CHECKPOINT_RATIO, type Digest, type DigestInput } from "../../digest/digest.ts";
import { encodeDigestDetails } from "../../session/format/codec.ts";
import { estimateTextTokens } from "../../session/tokens.ts";
import { findAuxiliaryModel } from "../model-client.ts";
import { formatError } from "../notifier.ts";
import { showWarning } from "../renderers.ts";
import type { Services } from "../services.ts";
import { CheckpointWriter } from "./checkpoint.ts";
import { buildDigestInput } from "./input.ts";
import { addNotesToSummaryInput, isCompactionUnnecessary } from "./threshold.ts";

type DigestRequest = Pick<SessionBeforeCompactEvent, "reason" | "customInstructions" | "signal"> & {
  preparation: { firstKeptEntryId: string; tokensBefore: number };
};

/** The approximate size of the text in which Pi wraps a summary. */
const WRAPPER_TOKENS = 40;

/** Adds a checkpoint and a ranking of journal items to `input`, as needed. Returns undefined to cancel. */
async function addModelOutput(
  services: Services,
  ctx: ExtensionContext,
  { customInstructions = "", signal }: DigestRequest,
  input: DigestInput,
  draft: Digest,
): Promise<{ input: DigestInput; requestCount: number } | undefined> {
  const focus = customInstructions.trim();
  const sessionModel = services.reader.getModel(ctx);
  const { modelName, onFailure } = services.reader.getConfig(ctx).digest;
  let requestCount = 0;
  for (const name of modelName && onFailure === "session-model" ? [modelName, ""] : [modelName]) {
    let checkpointWriter: CheckpointWriter | undefined;
    try {
      checkpointWriter = new CheckpointWriter(services, ctx, findAuxiliaryModel(ctx, name, sessionModel), signal);
      const needsCheckpoint = focus || draft.overflows;
      const checkpoint = needsCheckpoint
        ? await checkpointWriter.updateCheckpoint(input, focus, input.fullBudget * CHECKPOINT_RATIO)
        : input.checkpoint;
      const rankedItems =
        draft.overflowingItems && (await checkpointWriter.rankItems(draft.overflowingItems).catch(() => undefined));
      return signal.aborted
        ? undefined
        : {
            input: { ...input, checkpoint, rankedItems },
            requestCount: requestCount + checkpointWriter.requestCount,
          };
    } catch (error) {
      if (signal.aborted) return undefined;
      requestCount += checkpointWriter?.requestCount ?? 0;
      const willRetry = name && onFailure === "session-model";
      const consequence = willRetry
        ? "Trying the session's model."
        : onFailure === "cancel"
          ? "The compaction is cancelled."
          : "The digest goes without it.";
      showWarning(ctx, `pi-pleat could not write a checkpoint: ${formatError(error)}. ${consequence}`);
    }
  }
  return onFailure === "cancel" ? undefined : { input, requestCount };
}

async function buildCompactionResult(
  services: Services,
  ctx: ExtensionContext,
  event: DigestRequest,
): Promise<SessionBeforeCompactResult> {
  const startTime = performance.now();
  const { reader, writer, notifier } = services;
  const { preparation, customInstructions } = event;
  const snapshot = reader.getSnapshot(ctx);
  const { log } = snapshot.state;
  const proposedCut = log.getNumberAtEntry(preparation.firstKeptEntryId);
  if (proposedCut === undefined) throw new Error("the cut is not on this branch");
  const { replacedTokens, ...input } = buildDigestInput(services, ctx, snapshot, proposedCut);
  const unsupportedGroup = snapshot.groups.find(
    (group) =>
      group.from < input.firstKeptNumber && group.kind === "other" && group.nodes[0].stored.role !== "toolResult",
  );
  if (unsupportedGroup) throw new Error(`message ${unsupportedGroup.from} is of a kind that it cannot read`);

  const savesTokens = ({ text }: Digest): boolean =>
    (estimateTextTokens(text) + WRAPPER_TOKENS) * snapshot.calibrationFactor < replacedTokens;
  let digest = buildDigest(input);
  if (!savesTokens(digest)) {
    if (event.reason === "threshold" && reader.getConfig(ctx).model.isSmallWindow) return { cancel: true };
    throw new Error("a digest would save nothing");
  }
  const assemblyMs = Math.round(performance.now() - startTime);
  const needsModel = customInstructions?.trim() || digest.overflows || digest.overflowingItems;
  const refined = needsModel ? await addModelOutput(services, ctx, event, input, digest) : { input, requestCount: 0 };
  if (!refined) return { cancel: true };
  const { checkpoint } = refined.input;
  if (refined.input !== input) digest = buildDigest(refined.input);
  if (!savesTokens(digest)) throw new Error("a digest would save nothing");
  if (checkpoint && checkpoint !== input.checkpoint) writer.storeRecord(checkpoint);

  const { text, turnCounts, readFiles, modifiedFiles } = digest;
  const counts = {
    messages: input.firstKeptNumber - 1,
    tokens: Math.round(estimateTextTokens(text) * snapshot.calibrationFactor),
    calls: refined.requestCount,
    assemblyMs,
  };
  notifier.writeDebugLog({ event: "digest", reason: event.reason, ...counts });
  return {
    compaction: {
      summary: text,
      firstKeptEntryId:
        input.firstKeptNumber === proposedCut
          ? preparation.firstKeptEntryId
          : log.nodes[input.firstKeptNumber - 1]!.entryId,
      tokensBefore: preparation.tokensBefore,
      details: encodeDigestDetails({
        messageCount: counts.messages,
        tokens: counts.tokens,
        requestCount: counts.calls,
        assemblyMs,
        totalMs: Math.round(performance.now() - startTime),
        turnCounts,
        readFiles,
        modifiedFiles,
      }),
    },
  };
}

export async function handleBeforeCompact(
  services: Services,
  event: SessionBeforeCompactEvent,
  ctx: ExtensionContext,
): Promise<SessionBeforeCompactResult | undefined> {
  const { reader } = services;
  if (reader.isEnabled(ctx)) {
    try {
      if (event.reason === "threshold" && isCompactionUnnecessary(services, ctx, reader.getSnapshot(ctx)))
        return { cancel: true };
      if (reader.getConfig(ctx).digest.enabled) return await buildCompactionResult(services, ctx, event);
    } catch (error) {
      showWarning(ctx, `pi-pleat made no digest, so Pi writes its own summary: ${formatError(error)}.`);
    }
  }
  addNotesToSummaryInput(reader.getState(ctx), event);
  return undefined;
}

/** Builds a digest outside Pi's compaction. The cut point advances from `firstKeptEntryId` until the context fits. */
export async function buildUnrequestedDigest(
  services: Services,
  ctx: ExtensionContext,
  firstKeptEntryId: string,
): Promise<CompactionEntryDraft | undefined> {
  const snapshot = services.reader.getSnapshot(ctx);
  if (isCompactionUnnecessary(services, ctx, snapshot)) return undefined;
  const preparation = { firstKeptEntryId, tokensBefore: snapshot.tokens };
  const signal = ctx.signal ?? new AbortController().signal;
  const { compaction } = await buildCompactionResult(services, ctx, { reason: "threshold", preparation, signal });
  return compaction && { type: "compaction", ...compaction };
}
