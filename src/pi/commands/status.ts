import { CACHE_WARMING_MAX_IDLE_AGE_MS, evaluateCacheWarming } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getPrices } from "../../provider/cache-policy.ts";
import { measureCacheUsage } from "../../scheduler/cache-usage.ts";
import { estimateSessionSavings, type SavingsBaseline } from "../../scheduler/savings.ts";
import type { Prices } from "../../session/config.ts";
import { formatStatus } from "../../ui/status.ts";
import type { Services } from "../services.ts";
import type { Command } from "./command.ts";

/** Describes the prices and cache warming of Pi without this extension, which savings are measured against. */
function createBaseline({ pi, reader, configStore }: Services, ctx: ExtensionContext): SavingsBaseline {
  const model = reader.getModel(ctx);
  const warmsWhenIdle = !!model.promptCache && (pi.getSettings().cacheWarming ?? "idle") === "idle";
  const pricesByModel = new Map<string, Prices | undefined>();
  return {
    getWarmingDurationMs: (tokens) =>
      warmsWhenIdle && evaluateCacheWarming(model, tokens, "idle").action === "warm"
        ? CACHE_WARMING_MAX_IDLE_AGE_MS
        : 0,
    getPrices(reply) {
      if (reply.role !== "assistant") return undefined;
      return pricesByModel.getOrInsertComputed(`${reply.provider}/${reply.model}`, () =>
        getPrices(
          ctx.modelRegistry.find(reply.provider, reply.model) ?? model,
          configStore.getProviderEnvironment(reply.provider).cacheRetention,
        ),
      );
    },
  };
}

export const statusCommand: Command = {
  description: "Show the context size, next nudge, cache and saving",
  run(_text, ctx, services) {
    const { reader, idleTurn } = services;
    const snapshot = reader.getSnapshot(ctx);
    const savings = estimateSessionSavings(snapshot.state, snapshot.config.model, createBaseline(services, ctx));
    return formatStatus({
      snapshot,
      savings,
      cacheUsage: measureCacheUsage(snapshot.state, snapshot.config.model.cacheLifetimeMs),
      enabled: reader.isEnabled(ctx),
      idleInMs: idleTurn.dueTime && idleTurn.dueTime - Date.now(),
    });
  },
};
