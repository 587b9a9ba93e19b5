// Keeps a turn going when its request would not fit, or did not.
import { isContextOverflow } from "@earendil-works/pi-ai";
import type { BoundaryState, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import { planStepCut } from "../compaction/oversized-step.ts";
import { planRefusalRemoval } from "../compaction/recovery.ts";
import { inferContextLimit } from "../provider/overflow.ts";
import { refusesEdits } from "../provider/refusals.ts";
import type { Message } from "../session/message.ts";
import { estimatePendingTokens } from "../session/tokens.ts";
import { formatTokens } from "../util/text.ts";
import { isSessionSaved } from "./files.ts";
import { foldOldMessages } from "./nudges.ts";
import type { Services } from "./services.ts";

/** The retries after refusals with no accepted request between them. */
const MAX_RETRIES = 4;

export class OverflowHandler {
  readonly #services: Services;
  #unsubscribe?: () => void;
  #retryCount = 0;

  constructor(services: Services) {
    this.#services = services;
  }

  /** Cuts the results of the newest step, if they cannot fit. */
  readonly cutOversizedStep = (ctx: ExtensionContext): undefined => {
    const { reader, writer } = this.#services;
    if (!reader.isEnabled(ctx)) return;
    const snapshot = reader.getSnapshot(ctx);
    const change = planStepCut(snapshot);
    if (change && !refusesEdits(snapshot.state, snapshot.config.model.name)) writer.storeRecord(change);
  };

  /** `message` is not on the branch yet. */
  trackMessage(message: Message, ctx: ExtensionContext): void {
    const { pi, reader, writer, notifier } = this.#services;
    if ((message.role !== "toolResult" && message.role !== "assistant") || !reader.isEnabled(ctx)) return;
    if (message.role === "toolResult") {
      // The cut must precede Pi's own check of the size, which follows the turn.
      const { tokens, calibrationFactor, config } = reader.getSnapshot(ctx);
      if (tokens + estimatePendingTokens(message) * calibrationFactor > config.model.usableTokens)
        writer.runAtTurnEnd(this.cutOversizedStep, "first");
    } else if (message.stopReason !== "error") this.#retryCount = 0;
    else if (isContextOverflow(message)) {
      // Pi compacts and retries once by itself. The run settles only if that is impossible or not enough.
      this.#unsubscribe ??= pi.on("agent_before_settle", (event, settleContext) => {
        this.cancelSubscription();
        return notifier.runGuarded(settleContext, () => this.#shrinkAndRetry(event, settleContext));
      });
      this.#learnLimit(message.errorMessage ?? "", ctx);
    }
  }

  cancelSubscription(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }

  #learnLimit(errorMessage: string, ctx: ExtensionContext): void {
    const { reader, configStore, notifier } = this.#services;
    const { tokens, config } = reader.getSnapshot(ctx);
    const limit = inferContextLimit(errorMessage, tokens, config.model.contextWindow);
    if (!limit) return;
    const model = reader.getModel(ctx);
    if (!config.model.isLimitLearned) {
      notifier.warnOnce(
        ctx,
        `${config.model.name} declares ${formatTokens(model.contextWindow)} tokens, but its server refuses more than ${limit.isStated ? "" : "about "}${limit.tokens}. ` +
          "pi-pleat now keeps the context below that. Set contextWindow in models.json to the server's limit.",
      );
    }
    configStore.learnedLimits.setLimit(model, limit);
    configStore.reloadSettings();
    this.cutOversizedStep(ctx);
    if (isSessionSaved(ctx)) configStore.learnedLimits.saveLimits();
  }

  async #shrinkAndRetry(
    boundary: BoundaryState,
    ctx: ExtensionContext,
  ): Promise<{ entries: SessionBoundaryDraft[]; continue: true } | undefined> {
    const { reader, writer } = this.#services;
    const state = reader.getState(ctx);
    const refusal = state.log.nodes.findLast(({ stored }) => stored.role === "assistant");
    const { scheduler, digest: digestConfig, model } = reader.getConfig(ctx);
    if (refusal?.stored.role !== "assistant" || !isContextOverflow(refusal.stored) || refusal.group.idle)
      return undefined;
    if (++this.#retryCount > MAX_RETRIES || refusesEdits(state, model.name)) return undefined;

    const hadPendingEdits = state.edits.pendingNodes.size > 0;
    const changeCount = state.compaction.changes.length;
    this.cutOversizedStep(ctx);
    if (scheduler.autoFold !== "never") foldOldMessages(this.#services, ctx, true);
    const { groups, tokens } = reader.getSnapshot(ctx);
    const firstKeptNode = groups.find(({ nodes }) => nodes[0] !== state.log.summary)?.nodes[0];
    const needsDigest =
      tokens > model.usableTokens && digestConfig.enabled && model.piCompactionEnabled && firstKeptNode;
    const digest =
      needsDigest &&
      (await (await import("./digest/hook.ts")).buildUnrequestedDigest(this.#services, ctx, firstKeptNode.entryId));
    if (!digest && !hadPendingEdits && state.compaction.changes.length === changeCount) return undefined;

    // Pi continues only from a message that is not a reply.
    if (refusal.expected) writer.storeRecord(planRefusalRemoval(reader.getSnapshot(ctx), refusal));
    return {
      entries: [
        ...boundary.entries,
        ...writer.collectPendingEdits(boundary, ctx, Infinity),
        ...(digest ? [digest] : []),
      ],
      continue: true,
    };
  }
}
