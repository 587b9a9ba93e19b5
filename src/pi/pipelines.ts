// The steps for each of Pi's events, in order. They are not registered with Pi separately, because Pi would pass
// one step's message to the next and stop at the first block.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { restorePins } from "./digest/pins.ts";
import type { SmallWindowDigest } from "./digest/small-window.ts";
import type { EventName, PiEvent } from "./events.ts";
import type { IdleTurn } from "./idle.ts";
import type { Journal } from "./journal/journal.ts";
import type { OverflowHandler } from "./overflow.ts";
import type { Recovery } from "./recovery.ts";
import type { Retriever } from "./retriever.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Services } from "./services.ts";
import { reportUnreadableEntries, updateFooter } from "./session-status.ts";
import { blockCopiedPointer, explainScriptCompaction } from "./tools/guards.ts";

export interface Features {
  idleTurn: IdleTurn;
  journal: Journal;
  scheduler: Scheduler;
  smallWindowDigest: SmallWindowDigest;
  recovery: Recovery;
  overflowHandler: OverflowHandler;
  retriever: Retriever;
}

export type Pipelines = {
  [Name in EventName]: (event: PiEvent<Name>, ctx: ExtensionContext) => Promise<unknown>;
};

export function createPipelines(services: Services, features: Features): Pipelines {
  const { configStore, writer, notifier } = services;
  const { idleTurn, journal, scheduler, smallWindowDigest, recovery, overflowHandler, retriever } = features;
  // Each step has its own error guard, so that one failure does not skip the later steps.
  const runStep = notifier.runGuarded.bind(notifier);
  const runSteps = async (ctx: ExtensionContext, steps: (() => void | Promise<void>)[]): Promise<void> => {
    for (const step of steps) await runStep(ctx, step);
  };

  return {
    session_start: (_event, ctx) =>
      runSteps(ctx, [
        () => reportUnreadableEntries(services, ctx),
        () => idleTurn.restartTimer(ctx),
        () => scheduler.warnOfLateThreshold(ctx),
        () => updateFooter(services, ctx),
        () => retriever.prepareIndex(ctx),
      ]),

    input: (_event, ctx) => runStep(ctx, () => idleTurn.abortIdleTurn(ctx)),

    async before_agent_start(event, ctx) {
      const startTime = performance.now();
      await runSteps(ctx, [
        () => configStore.reloadSettings(),
        () => reportUnreadableEntries(services, ctx),
        () => journal.prepareTurn(event, ctx),
      ]);
      const scheduledMessage = await runStep(ctx, () => scheduler.scheduleAtTurnStart(event, ctx));
      // After the schedule, which may just have folded what the prompt asks about.
      await runStep(ctx, () => retriever.retrieveForPrompt(event, startTime, ctx));
      return scheduledMessage;
    },

    agent_start: (_event, ctx) => runStep(ctx, () => idleTurn.cancelTimer()),

    turn_start: (_event, ctx) => runStep(ctx, () => scheduler.resetTermination()),

    async context_with_system({ messages }, ctx) {
      await runSteps(ctx, [() => overflowHandler.cutOversizedStep(ctx), () => retriever.retrieveForQueuedPrompts(ctx)]);
      const request = await runStep(ctx, () => writer.prepareRequest(messages, ctx));
      await runStep(ctx, () => updateFooter(services, ctx));
      return request;
    },

    async message_end({ message }, ctx) {
      const strippedIdleReply = await runStep(ctx, () => idleTurn.stripIdleReply(message, ctx));
      // An idle turn belongs to no turn of the user, so it has no journal entry.
      const replyWithoutEntry = idleTurn.isRunning
        ? undefined
        : await runStep(ctx, () => journal.recordReply(message, ctx));
      await runSteps(ctx, [
        () => journal.closeTurnBeforeMessage(message, ctx),
        () => scheduler.scheduleAfterResult(message, ctx),
        () => smallWindowDigest.scheduleDigest(message, ctx),
        () => overflowHandler.trackMessage(message, ctx),
        () => recovery.detectRefusal(message),
        () => retriever.trackMessage(message),
      ]);
      return replyWithoutEntry ?? strippedIdleReply;
    },

    async tool_call(event, ctx) {
      const idleBlock = await runStep(ctx, () => idleTurn.blockOtherTools(event));
      const pointerBlock = await runStep(ctx, () => blockCopiedPointer(services, event, ctx));
      return pointerBlock ?? idleBlock;
    },

    tool_result: (event, ctx) => runStep(ctx, () => explainScriptCompaction(event)),

    tool_execution_end: (event, ctx) =>
      runSteps(ctx, [() => idleTurn.abortAfterToolCall(event, ctx), () => scheduler.trackTermination(event)]),

    agent_settled: (event, ctx) =>
      runSteps(ctx, [
        () => idleTurn.startTimerAfterRun(event, ctx),
        () => journal.awaitWritesIfHeadless(ctx),
        () => updateFooter(services, ctx),
        () => recovery.cancelSubscription(),
        () => overflowHandler.cancelSubscription(),
      ]),

    cache_warming_decision: (event, ctx) => runStep(ctx, () => scheduler.decideCacheWarming(event, ctx)),

    model_select: (_event, ctx) =>
      runSteps(ctx, [
        () => idleTurn.cancelTimer(),
        () => scheduler.warnOfLateThreshold(ctx),
        () => updateFooter(services, ctx),
      ]),

    session_before_compact: (event, ctx) =>
      runStep(ctx, async () => (await import("./digest/hook.ts")).handleBeforeCompact(services, event, ctx)),

    session_compact: (event, ctx) =>
      runSteps(ctx, [() => updateFooter(services, ctx), () => restorePins(services, event, ctx)]),

    session_tree: (_event, ctx) =>
      runSteps(ctx, [
        () => reportUnreadableEntries(services, ctx),
        () => idleTurn.cancelTimer(),
        () => journal.abortRequests(ctx),
        () => updateFooter(services, ctx),
      ]),

    session_shutdown: (_event, ctx) =>
      runSteps(ctx, [() => idleTurn.cancelTimer(), () => journal.abortRequests(ctx), () => retriever.abortIndexing()]),
  };
}
