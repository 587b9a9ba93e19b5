// Runs one compaction turn after the user has stopped typing.
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionContext, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { planCleanup } from "../compaction/cleanup.ts";
import { getLastRequestTime } from "../provider/cache.ts";
import { computeIdleDelay, shouldRunIdleTurn } from "../scheduler/idle.ts";
import { getOpenNudge } from "../session/compaction-cycle.ts";
import { COMPACT_TOOL } from "../session/format/constants.ts";
import { getGroupKind } from "../session/message-group.ts";
import { getBlocks, type Message } from "../session/message.ts";
import type { PiEvent } from "./events.ts";
import { createNotice } from "./internal-messages.ts";
import { createNudge, foldOldMessages } from "./nudges.ts";
import type { Services } from "./services.ts";
import type { TurnEndTask } from "./turn-end-queue.ts";

/** However long the last reply took, the user gets this long to answer it. */
const MIN_DELAY_MS = 20_000;
const POLL_INTERVAL_MS = 5;

export class IdleTurn {
  readonly #services: Services;
  #timer?: NodeJS.Timeout;
  #dueTime?: number;
  #isRunning = false;
  #hasReply = false;

  constructor(services: Services) {
    this.#services = services;
  }

  /** The time at which the timer fires, while it is set. */
  get dueTime(): number | undefined {
    return this.#dueTime;
  }

  get isRunning(): boolean {
    return this.#isRunning;
  }

  /** Starts the delay again, as after loading or a change of settings. */
  restartTimer(ctx: ExtensionContext): void {
    if (ctx.isIdle()) this.#startTimer(ctx, Date.now());
  }

  startTimerAfterRun({ aborted }: PiEvent<"agent_settled">, ctx: ExtensionContext): void {
    const wasIdleTurn = this.#isRunning;
    this.#isRunning = false;
    if (!wasIdleTurn && !aborted)
      this.#startTimer(ctx, getLastRequestTime(this.#services.reader.getState(ctx)) ?? Date.now());
  }

  cancelTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = this.#dueTime = undefined;
  }

  /** Pi accepts a prompt only once the aborted run has settled, so this waits for that. */
  async abortIdleTurn(ctx: ExtensionContext): Promise<void> {
    this.cancelTimer();
    if (!this.#isRunning) return;
    ctx.abort();
    while (this.#isRunning && !ctx.isIdle()) await sleep(POLL_INTERVAL_MS);
    this.#isRunning = false;
    // A message that was steered into the aborted run needs a new run.
    void this.#services.notifier.runGuarded(ctx, async () => {
      await sleep(POLL_INTERVAL_MS);
      if (!ctx.isIdle() || !ctx.hasPendingMessages()) return;
      this.#services.pi.sendMessage(createNotice("confirmation", "[pi-pleat] The user is back."), {
        triggerTurn: true,
      });
    });
  }

  /** The idle turn gets one request, so Pi must not follow up a call. */
  abortAfterToolCall({ result }: PiEvent<"tool_execution_end">, ctx: ExtensionContext): void {
    if (this.#isRunning && !result?.terminate) ctx.abort();
  }

  blockOtherTools({ toolName }: PiEvent<"tool_call">): ToolCallEventResult | undefined {
    if (!this.#isRunning || toolName === COMPACT_TOOL) return undefined;
    return { block: true, terminate: true, reason: "Not during housekeeping." };
  }

  /** Tracks the messages of the idle turn, and returns its reply without text. */
  stripIdleReply(message: Message, ctx: ExtensionContext): { message: object } | undefined {
    if (!this.#isRunning) return undefined;
    const { writer } = this.#services;
    // Enqueued after the calls have run, so that it follows the compaction that one of them requested.
    if (message.role === "toolResult") writer.runAtTurnEnd(this.#finishTurn);
    if (message.role !== "assistant") {
      // A message that joins the run after our reply makes it an ordinary run.
      if (message.role === "user" || (getGroupKind(message) === "custom" && this.#hasReply)) this.#isRunning = false;
      return undefined;
    }
    this.#hasReply = true;
    if (message.stopReason !== "toolUse") writer.runAtTurnEnd(this.#finishTurn);
    // Otherwise Pi would retry the request.
    if (message.stopReason === "error") ctx.abort();
    return { message: { ...message, content: getBlocks(message).filter((block) => block.type !== "text") } };
  }

  #startTimer(ctx: ExtensionContext, cacheWriteTime: number): void {
    this.cancelTimer();
    const { reader, notifier } = this.#services;
    if (ctx.mode === "print" || ctx.mode === "json" || !reader.isEnabled(ctx)) return;
    const lastReply = reader.getState(ctx).log.nodes.findLast(({ stored }) => stored.role === "assistant")?.stored;
    if (lastReply?.role !== "assistant" || lastReply.stopReason === "error" || lastReply.stopReason === "aborted")
      return;
    const config = reader.getConfig(ctx);
    const delayMs = computeIdleDelay(config);
    if (delayMs === undefined || reader.getSnapshot(ctx).tokens < config.scheduler.idleMinTokens) return;
    this.#dueTime = config.scheduler.idleMs
      ? Date.now() + delayMs
      : Math.max(Date.now() + Math.min(MIN_DELAY_MS, delayMs / 2), cacheWriteTime + delayMs);
    this.#timer = setTimeout(
      () => void notifier.runGuarded(ctx, () => this.#startTurn(ctx)),
      this.#dueTime - Date.now(),
    );
    this.#timer.unref();
  }

  #startTurn(ctx: ExtensionContext): void {
    this.cancelTimer();
    const { pi, reader } = this.#services;
    if (!reader.isEnabled(ctx) || !ctx.isIdle() || ctx.hasPendingMessages()) return;
    const snapshot = reader.getSnapshot(ctx);
    const { config, state } = snapshot;
    const cacheExpired = Date.now() - (getLastRequestTime(state) ?? 0) > config.model.cacheLifetimeMs;
    if (computeIdleDelay(config) === undefined || (cacheExpired && !config.scheduler.idleMs)) return;
    if (!shouldRunIdleTurn(snapshot)) return;
    if (config.scheduler.autoFold === "always") {
      const confirmation = foldOldMessages(this.#services, ctx, false);
      if (confirmation) pi.sendMessage(confirmation);
      return;
    }
    const nudge = createNudge(this.#services, snapshot, { cause: "idle", underPressure: false, startedRun: true });
    if (!nudge) return;
    this.#isRunning = true;
    this.#hasReply = false;
    pi.sendMessage(nudge, { triggerTurn: true });
  }

  /** Whatever the model did with its one request, the turn ends and is removed from the context. */
  readonly #finishTurn: TurnEndTask = (ctx, { outcome }) => {
    const { reader, writer } = this.#services;
    if (!this.#isRunning) return undefined;
    const isUnanswered = outcome === "completed" && getOpenNudge(reader.getState(ctx).scheduler.cycle);
    const shouldFold = isUnanswered && reader.getConfig(ctx).scheduler.autoFold !== "never";
    const confirmation = shouldFold ? foldOldMessages(this.#services, ctx, false) : undefined;
    const cleanup = planCleanup(reader.getSnapshot(ctx), false);
    if (cleanup) writer.storeRecord(cleanup);
    return confirmation;
  };
}
