// The model that a session is using, and what the providers of its replies refuse.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { bindsThinking, formatModelName, hasStrictTurns } from "../provider/constraints.ts";
import { DEFAULT_CONTEXT_WINDOW } from "../provider/model-limits.ts";
import { needsRepair } from "../provider/refusals.ts";
import type { BranchState } from "../session/branch-state.ts";
import type { ProviderConstraints } from "../session/config.ts";
import { isSent } from "../session/message.ts";
import { readProviderEnvironment } from "./provider-environment.ts";

const NO_MODEL = { provider: "", id: "", api: "", contextWindow: DEFAULT_CONTEXT_WINDOW } as Model<Api>;

/** Returns the model whose limits apply. Under a virtual model, that is the one that replied last. */
export function getActiveModel(ctx: ExtensionContext, state: BranchState): Model<Api> {
  if (ctx.model?.api !== "pi-virtual") return ctx.model ?? NO_MODEL;
  const reply = state.log.nodes.findLast(({ stored }) => stored.role === "assistant" && isSent(stored))?.stored;
  return (reply?.role === "assistant" && ctx.modelRegistry.find(reply.provider, reply.model)) || ctx.model;
}

export function resolveConstraints(ctx: ExtensionContext, state: BranchState): ProviderConstraints {
  const model = getActiveModel(ctx, state);
  const bindsThinkingByModel = new Map<string, boolean>();
  return {
    strictTurns: hasStrictTurns(model) || needsRepair(state, formatModelName(model), "turns"),
    bindsThinking(reply) {
      if (reply.role !== "assistant") return false;
      const endpoint = { provider: reply.provider, id: reply.model, api: reply.api };
      return bindsThinkingByModel.getOrInsertComputed(
        formatModelName(endpoint),
        (name) =>
          bindsThinking(ctx.modelRegistry.find(endpoint.provider, endpoint.id) ?? endpoint, {
            isThinkingOff: ctx.thinkingLevel === "off",
            awsRegion: readProviderEnvironment(endpoint.provider).awsRegion,
          }) || needsRepair(state, name, "thinking"),
      );
    },
  };
}
