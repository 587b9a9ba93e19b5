// Pi compacts only what precedes its newest 20,000 tokens. A small window overflows first, so we add the digest ourselves.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { NUDGE_TYPE } from "../../session/format/constants.ts";
import { estimateExpectedTokens } from "../../session/message-group.ts";
import type { Message } from "../../session/message.ts";
import { estimatePendingTokens } from "../../session/tokens.ts";
import { sumBy } from "../../util/collections.ts";
import type { Services } from "../services.ts";
import type { TurnEndTask } from "../turn-end-queue.ts";

/** Our estimate and Pi's differ a little, and Pi needs a whole group to cut. */
const ESTIMATE_TOLERANCE = 1.15;

export class SmallWindowDigest {
  readonly #services: Services;

  constructor(services: Services) {
    this.#services = services;
  }

  scheduleDigest(message: Message, ctx: ExtensionContext): void {
    if (message.role !== "assistant" && message.role !== "toolResult") return;
    const { reader, writer } = this.#services;
    const { model, digest } = reader.getConfig(ctx);
    if (
      !(model.isSmallWindow || model.isLimitLearned) ||
      !model.piCompactionEnabled ||
      !digest.enabled ||
      !reader.isEnabled(ctx)
    )
      return;
    const { tokens, calibrationFactor } = reader.getSnapshot(ctx);
    if (tokens + estimatePendingTokens(message) * calibrationFactor > model.usableTokens)
      writer.runAtTurnEnd(this.#buildDigest);
  }

  readonly #buildDigest: TurnEndTask = async (ctx, { outcome, entries }) => {
    const { config, groups, state, tokens } = this.#services.reader.getSnapshot(ctx);
    const { usableTokens, piKeepRecentTokens, contextWindow } = config.model;
    const keptGroups = groups.filter((group) => group.nodes[0] !== state.log.summary);
    const piCanCompact =
      !config.model.isLimitLearned &&
      sumBy(keptGroups, estimateExpectedTokens) > piKeepRecentTokens * ESTIMATE_TOLERANCE;
    if (outcome !== "completed" || tokens <= usableTokens || piCanCompact) return undefined;
    // A nudge that is about to be added goes first, if its answer fits.
    const addsNudge = entries.some((draft) => draft.type === "custom_message" && draft.customType === NUDGE_TYPE);
    if (addsNudge && tokens < (usableTokens + contextWindow) / 2) return undefined;
    const { buildUnrequestedDigest } = await import("./hook.ts");
    return buildUnrequestedDigest(this.#services, ctx, keptGroups[0]!.nodes[0].entryId);
  };
}
