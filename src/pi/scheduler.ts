// Carries out the schedule's decisions at the two points that cost no request: after a step, and with a prompt.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getLastRequestTime } from "../provider/cache.ts";
import { decideCompaction, type Trigger } from "../scheduler/decide.ts";
import { getImages, type Message } from "../session/message.ts";
import { estimatePendingTokens, estimateTextTokens } from "../session/tokens.ts";
import { formatTokens } from "../util/text.ts";
import type { PiEvent } from "./events.ts";
import type { InternalMessage } from "./internal-messages.ts";
import { createNudge, foldOldMessages } from "./nudges.ts";
import type { Services } from "./services.ts";
import type { TurnEndTask } from "./turn-end-queue.ts";

export class Scheduler {
  readonly #services: Services;
  /** No tool result of this step asks for another request. */
  #isRunEnding = true;
  #lastWarmingTime = 0;

  constructor(services: Services) {
    this.#services = services;
  }

  resetTermination(): void {
    this.#isRunEnding = true;
  }

  trackTermination({ result, parentToolCallId }: PiEvent<"tool_execution_end">): void {
    this.#isRunEnding &&= !!parentToolCallId || !!result?.terminate;
  }

  /** `message` is not on the branch yet, so this only estimates whether a decision is needed at the turn's end. */
  scheduleAfterResult(message: Message, ctx: ExtensionContext): void {
    const { reader, writer } = this.#services;
    if (message.role !== "toolResult" || !reader.isEnabled(ctx)) return;
    const snapshot = reader.getSnapshot(ctx);
    const { compaction, scheduler } = snapshot.config;
    const incomingTokens = estimatePendingTokens(message) * snapshot.calibrationFactor;
    const isLarge = incomingTokens > compaction.keepRecentTokens / 2 || getImages(message).length > 0;
    const { action, underPressure } = decideCompaction(snapshot, { turnStart: false, incomingTokens });
    const reachesFixedSize =
      snapshot.tokens + incomingTokens >= (scheduler.nudgeTokens ?? Infinity) &&
      !snapshot.state.scheduler.cycle.nudges.length;
    if (action !== "wait" || underPressure || isLarge || reachesFixedSize) writer.runAtTurnEnd(this.#scheduleAfterStep);
  }

  scheduleAtTurnStart(
    event: PiEvent<"before_agent_start">,
    ctx: ExtensionContext,
  ): { message?: InternalMessage } | undefined {
    const { reader } = this.#services;
    if (event.messageType !== "user" || !reader.isEnabled(ctx)) return undefined;
    this.warnOfLateThreshold(ctx);
    const cacheWriteTime = Math.max(getLastRequestTime(reader.getState(ctx)) ?? Date.now(), this.#lastWarmingTime);
    const { cacheLifetimeMs, prices } = reader.getConfig(ctx).model;
    const cacheExpired = !!prices && Date.now() - cacheWriteTime > cacheLifetimeMs;
    const trigger = { turnStart: true, cacheExpired, incomingTokens: estimateTextTokens(event.prompt) };
    return { message: this.#applyDecision(ctx, trigger, false) };
  }

  decideCacheWarming(
    { action }: PiEvent<"cache_warming_decision">,
    ctx: ExtensionContext,
  ): { action: "stop" } | undefined {
    const { scheduler, log } = this.#services.reader.getState(ctx);
    const { change, startNumber } = scheduler.cycle;
    // The request that Pi would replay is from before a compaction, and will never be sent again.
    if (change && !log.nodes.slice(startNumber).some(({ stored }) => stored.role === "assistant"))
      return { action: "stop" };
    if (action === "warm") this.#lastWarmingTime = Date.now();
    return undefined;
  }

  warnOfLateThreshold(ctx: ExtensionContext): void {
    const { reader, notifier } = this.#services;
    if (!reader.isEnabled(ctx) || !ctx.model) return;
    const { model, scheduler } = reader.getConfig(ctx);
    const { nudgeTokens = 0 } = scheduler;
    if (nudgeTokens <= model.pressureTokens) return;
    notifier.warnOnce(
      ctx,
      `pi-pleat: nudgeTokens (${formatTokens(nudgeTokens)}) comes too late for ${model.name}, which Pi would compact first. ` +
        `The nudge comes at ${formatTokens(model.pressureTokens)}.`,
    );
  }

  readonly #scheduleAfterStep: TurnEndTask = (ctx, { context, outcome }) =>
    this.#isRunEnding || outcome !== "completed" || ctx.signal?.aborted
      ? undefined
      : this.#applyDecision(ctx, { turnStart: false }, context.pendingMessages.length > 0);

  #applyDecision(ctx: ExtensionContext, trigger: Trigger, hasQueuedInput: boolean): InternalMessage | undefined {
    const { reader, notifier } = this.#services;
    const snapshot = reader.getSnapshot(ctx);
    const { action, reason, underPressure } = decideCompaction(snapshot, trigger);
    if (action === "wait" || (action === "nudge" && hasQueuedInput && !underPressure)) return undefined;
    notifier.writeDebugLog({ event: "due", action, why: reason, tokens: snapshot.tokens });
    notifier.notifyUser(
      ctx,
      `pi-pleat: a ${action} is due at ${formatTokens(snapshot.tokens)} tokens (${reason}).`,
      "verbose",
    );
    if (action === "fold") return foldOldMessages(this.#services, ctx, !trigger.turnStart);
    return createNudge(this.#services, snapshot, { cause: "nudge", underPressure, startedRun: false });
  }
}
