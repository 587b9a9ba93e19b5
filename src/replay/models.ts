// Selects the model of a replay, and derives its simulated cache from the rules that the extension follows.
import type { ReplayModel } from "../pi/replay-process.ts";
import { getCachePolicy, getPrices } from "../provider/cache-policy.ts";
import { formatModelName } from "../provider/constraints.ts";
import { createPromptCache } from "./cache.ts";
import type { Counts, Request } from "./provider.ts";

export type ModelName = Pick<ReplayModel, "provider" | "id">;

export interface ModelSelection {
  model: ReplayModel;
  /** Set if Pi does not know the model, and names the one whose prices, window and cache apply instead. */
  substituteName?: string;
  /** Set if the model has no prices. The replay runs without them, as a session does, and its tokens are billed at these. */
  billingCost?: ReplayModel["cost"];
}

/** Anthropic's list prices in dollars per million tokens. They are here because Pi's catalogue drops old models. */
export const DEFAULT_MODEL = {
  name: "Claude Opus 5.5",
  contextWindow: 1_000_000,
  cost: { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  promptCache: { short: 300, long: 3600 },
};

/** The providers whose entry stands in for the same model ID at a provider that Pi does not list it for. */
const VENDORS = ["anthropic", "openai", "google"];

export function selectModel({ provider, id }: ModelName, models: readonly ReplayModel[]): ModelSelection {
  const candidates = models.filter((candidate) => candidate.id === id);
  const model = candidates.find((candidate) => candidate.provider === provider);
  if (model) return getPrices(model) ? { model } : { model, billingCost: DEFAULT_MODEL.cost };
  const vendorModel = candidates.find((candidate) => VENDORS.includes(candidate.provider) && getPrices(candidate));
  if (vendorModel) return { model: { ...vendorModel, provider }, substituteName: formatModelName(vendorModel) };
  const compat = { supportsMidConvoEffort: true };
  return {
    model: { ...DEFAULT_MODEL, provider, id, api: "scripted", compat, isLocal: false, cacheRetention: "short" },
    substituteName: DEFAULT_MODEL.name,
  };
}

/** Returns a function that splits the tokens of each request into the categories that the provider of `model` bills. */
export function createTokenCounter(model: ReplayModel): (request: Request) => Counts {
  const { cost, cacheRetention, isLocal } = model;
  const { prefixCache, cacheLifetimeMs } = getCachePolicy(model, cacheRetention);
  const prices = getPrices(model, cacheRetention);
  // A local server keeps its cache until the next request replaces it.
  const seconds = isLocal && !prices ? Infinity : cacheLifetimeMs / 1000;
  const countTokens = createPromptCache({ seconds, keepsPrefix: prefixCache });
  if (!prices) return countTokens;
  const hasLongWritePrice = prices.write > getPrices(model)!.write;
  return (request) => {
    const { input, cacheRead, cacheWrite } = countTokens(request);
    // Pi multiplies by the model's own prices, so tokens without a cache price must be reported as input.
    const billedRead = cost.cacheRead ? cacheRead : 0;
    const billedWrite = hasLongWritePrice || cost.cacheWrite >= cost.input ? cacheWrite : 0;
    return {
      input: input + cacheRead - billedRead + cacheWrite - billedWrite,
      cacheRead: billedRead,
      cacheWrite: billedWrite,
      cacheWrite1h: hasLongWritePrice ? billedWrite : 0,
    };
  };
}
