import { DEFAULT_COMPACTION_SETTINGS } from "@earendil-works/pi-coding-agent";
import { findCutPoint } from "../../digest/cut-point.ts";
import { buildDigest } from "../../digest/digest.ts";
import { estimateTextTokens } from "../../session/tokens.ts";
import { formatTokens } from "../../util/text.ts";
import { buildDigestInput } from "../digest/input.ts";
import type { Command } from "./command.ts";

export const digestCommand: Command = {
  usage: "[rebuild]",
  description: "Preview the digest, or drop its stored checkpoint",
  getCompletions: () => [{ value: "rebuild", description: "Delete the stored checkpoint" }],
  run(text, ctx, services) {
    const { pi, reader, writer } = services;
    const snapshot = reader.getSnapshot(ctx);
    const { state, calibrationFactor } = snapshot;
    if (text.toLowerCase() === "rebuild") {
      if (!state.compaction.checkpoint) return "There is no stored checkpoint.";
      writer.storeRecord({ kind: "checkpoint", lastMessageNumber: 0, text: "" });
      return "The stored checkpoint is deleted. The next will be written from the originals.";
    }
    if (text) throw new Error("/pleat digest takes no argument but rebuild.");
    const { keepRecentTokens } = { ...DEFAULT_COMPACTION_SETTINGS, ...pi.getSettings().compaction };
    const cutPoint = findCutPoint(snapshot, state.log.firstLiveNumber, keepRecentTokens * calibrationFactor);
    const input = buildDigestInput(services, ctx, snapshot, cutPoint);
    if (!input.replacedTokens)
      return `There is nothing to digest yet: Pi keeps the newest ${formatTokens(keepRecentTokens)} tokens.`;
    const digest = buildDigest(input);
    const sizeComparison = `${formatTokens(estimateTextTokens(digest.text) * calibrationFactor)} tokens in place of ${formatTokens(input.replacedTokens)}`;
    return `A digest of messages 1-${input.firstKeptNumber - 1} now: ${sizeComparison}${digest.overflows ? ", with a model's checkpoint added" : ""}.\n\n${digest.text}`;
  },
};
