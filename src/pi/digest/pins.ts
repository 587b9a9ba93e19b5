import type { ExtensionAPI, ExtensionContext, SessionCompactEvent } from "@earendil-works/pi-coding-agent";
import { computePinLimit, formatCopiesByGroup, isOmittedCopy } from "../../compaction/pins.ts";
import { formatPinCopyNotice, formatRuleNotice } from "../../compaction/text.ts";
import { isDigestDetails } from "../../session/format/codec.ts";
import { createNotice } from "../internal-messages.ts";
import { showWarning } from "../renderers.ts";
import type { Services } from "../services.ts";

/** The calibration factor drifts between pinning and summarizing; this margin keeps accepted pins. */
const CALIBRATION_TOLERANCE = 1.25;

/** Formats the pinned messages before `firstKeptNumber`, up to the model's pin limit. */
function formatCopiesWithinLimit(
  services: Services,
  ctx: ExtensionContext,
  firstKeptNumber: number,
): Map<number, string[]> {
  const { state, calibrationFactor } = services.reader.getSnapshot(ctx);
  const { usableTokens } = services.reader.getConfig(ctx).model;
  const maxTokens = (computePinLimit(usableTokens) * CALIBRATION_TOLERANCE) / calibrationFactor;
  const copiesByGroup = formatCopiesByGroup(state, state.compaction.pins, firstKeptNumber, maxTokens);
  if (copiesByGroup.values().some((copies) => copies.some(isOmittedCopy)))
    showWarning(ctx, "Some pinned messages do not fit this model's window. It is told how to recall them.");
  return copiesByGroup;
}

export const formatPinsBefore = (services: Services, ctx: ExtensionContext, firstKeptNumber: number): string[] =>
  [...formatCopiesWithinLimit(services, ctx, firstKeptNumber).values()].flat();

/** Sends one notice per group, so that a compaction can remove an unpinned copy and keep the others. */
export function sendPinnedCopies(pi: ExtensionAPI, copiesByGroup: ReadonlyMap<number, string[]>): void {
  for (const [messageNumber, copies] of copiesByGroup)
    pi.sendMessage(createNotice("pin", formatPinCopyNotice(copies), messageNumber), { triggerTurn: false });
}

/** Only a digest includes pins and rules, so this resends them as notices after any other summary. */
export function restorePins(services: Services, { compactionEntry }: SessionCompactEvent, ctx: ExtensionContext): void {
  const { compaction, log } = services.reader.getState(ctx);
  if (isDigestDetails(compactionEntry.details)) return;
  const ruleText = compaction.rules.map(formatRuleNotice).join("\n");
  const copiesByGroup = formatCopiesWithinLimit(services, ctx, log.firstLiveNumber);
  if (ruleText) services.pi.sendMessage(createNotice("pin", ruleText), { triggerTurn: false });
  sendPinnedCopies(services.pi, copiesByGroup);
}
