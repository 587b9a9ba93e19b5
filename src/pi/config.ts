// Resolves the settings, the model and Pi's own limits to the one config that the pure code takes.
import type { Api, Model } from "@earendil-works/pi-ai";
import { DEFAULT_COMPACTION_SETTINGS, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { computePinLimit } from "../compaction/pins.ts";
import type { CacheRetention } from "../provider/cache-policy.ts";
import { formatModelName } from "../provider/constraints.ts";
import { computeSizeThreshold, getModelLimits } from "../provider/model-limits.ts";
import type {
  CompactionConfig,
  DigestConfig,
  ModelLimits,
  ResolvedConfig,
  SchedulerConfig,
} from "../session/config.ts";
import { clamp } from "../util/collections.ts";
import { resolveAutoTokens, resolveTokens, type Settings, type TokenSetting } from "./settings/table.ts";

export type PiCompactionOverrides = ReturnType<ExtensionAPI["getSettings"]>["compaction"];

/**
 * Token budgets on a small and on a large window; between the two, they are interpolated. A small window is
 * compacted often, and whatever stays is processed again each time.
 */
const BUDGETS = {
  usableWindow: { small: 50_000, large: 100_000 },
  recentPart: { small: 1500, large: 3500 },
  workingSet: { small: 1500, large: 10_000 },
  history: { small: 8000, large: 15_000 },
};
/** One large group must not take the recent part above this multiple of its budget. */
const MAX_RECENT_RATIO = 1.25;
const MAX_HISTORY_RATIO = 0.2;
const MAX_RETRIEVAL_RATIO = 0.04;
const USER_BUDGET = { windowRatio: 1 / 3, maxTokens: 60_000 };
const NOTE_MERGE_TOKENS = 3000;
const AUTO_DIGEST_BUDGET = { windowRatio: 0.08, maxTokens: 16_000 };
const THINKING_TOKENS = { off: 0, minimal: 1024, low: 2048, medium: 8192, high: 16_384, xhigh: 16_384 };
/** No checkpoint output may take more of the window than this, so that the outputs can still be joined. */
const MAX_OUTPUT_RATIO = 0.15;

function resolveCompactionConfig(settings: Settings, limits: ModelLimits): CompactionConfig {
  const { usableWindow } = BUDGETS;
  const weight = clamp((limits.usableTokens - usableWindow.small) / (usableWindow.large - usableWindow.small), 0, 1);
  const interpolateBudget = ({ small, large }: typeof usableWindow): number => small + (large - small) * weight;
  const autoRecentTokens = interpolateBudget(BUDGETS.recentPart);
  const { keepRecentTokens } = settings;
  return {
    keepRecentTokens: resolveAutoTokens(keepRecentTokens, limits.contextWindow) ?? autoRecentTokens,
    maxRecentTokens: keepRecentTokens === "auto" ? autoRecentTokens * MAX_RECENT_RATIO : Infinity,
    keepRecentBytes: limits.maxImageBytes / 2,
    maxCollapseTokens: resolveTokens(settings.maxCollapseTokens, limits.contextWindow),
    workingSetTokens: interpolateBudget(BUDGETS.workingSet),
    historyTokens:
      resolveAutoTokens(settings.historyTokens, limits.contextWindow) ??
      Math.min(interpolateBudget(BUDGETS.history), limits.usableTokens * MAX_HISTORY_RATIO),
    userTokens: Math.min(USER_BUDGET.maxTokens, limits.usableTokens * USER_BUDGET.windowRatio),
    instructionTokens: computePinLimit(limits.usableTokens),
    noteMergeTokens: NOTE_MERGE_TOKENS,
    protectedTools: settings.protectedTools.map((tool) => tool.toLowerCase()),
  };
}

function resolveSchedulerConfig(settings: Settings, model: Model<Api>, limits: ModelLimits): SchedulerConfig {
  const { contextWindow, pressureTokens } = limits;
  return {
    sizeThreshold: computeSizeThreshold(model, pressureTokens),
    nudgeTokens: resolveAutoTokens(settings.nudgeTokens, contextWindow),
    nudgeStepTokens: resolveTokens(settings.nudgeStepTokens, contextWindow),
    autoFold: settings.autoFold,
    idleMs: settings.idleMinutes === "auto" ? undefined : settings.idleMinutes * 60_000,
    idleMinTokens: resolveTokens(settings.idleMinTokens, contextWindow),
  };
}

function resolveDigestConfig(settings: Settings, model: Model<Api>, { contextWindow }: ModelLimits): DigestConfig {
  const maxOutputTokens = contextWindow * MAX_OUTPUT_RATIO;
  const resolveOutputTokens = (setting: TokenSetting): number =>
    Math.floor(Math.min(resolveTokens(setting, contextWindow), maxOutputTokens, model.maxTokens));
  const thinkingLevel = settings["digest.thinking"];
  return {
    enabled: settings["digest.enabled"],
    budgetTokens:
      resolveAutoTokens(settings["digest.budgetTokens"], contextWindow) ??
      Math.min(contextWindow * AUTO_DIGEST_BUDGET.windowRatio, AUTO_DIGEST_BUDGET.maxTokens),
    modelName: settings["digest.model"],
    onFailure: settings["digest.onFailure"],
    checkpoint: {
      chunkTokens: resolveAutoTokens(settings["digest.chunkTokens"], contextWindow) ?? contextWindow,
      overlapTokens: resolveTokens(settings["digest.overlapTokens"], contextWindow),
      outputTokens: {
        map: resolveOutputTokens(settings["digest.mapOutputTokens"]),
        reduce: resolveOutputTokens(settings["digest.reduceOutputTokens"]),
        final: resolveOutputTokens(settings["digest.finalOutputTokens"]),
      },
      thinkingLevel,
      thinkingTokens: Math.floor(Math.min(model.reasoning ? THINKING_TOKENS[thinkingLevel] : 0, maxOutputTokens)),
      extraPrompts: {
        map: settings["digest.mapPrompt"],
        reduce: settings["digest.reducePrompt"],
        final: settings["digest.prompt"],
      },
      cacheSteps: settings["digest.cache"],
    },
  };
}

export function resolveConfig(
  settings: Settings,
  model: Model<Api>,
  piCompaction: PiCompactionOverrides,
  cacheRetention: CacheRetention = "short",
): ResolvedConfig {
  const piSettings = {
    ...DEFAULT_COMPACTION_SETTINGS,
    ...piCompaction,
    ...piCompaction?.modelOverrides?.[formatModelName(model)],
  };
  const limits = getModelLimits(model, piSettings, cacheRetention);
  return {
    model: limits,
    compaction: resolveCompactionConfig(settings, limits),
    scheduler: resolveSchedulerConfig(settings, model, limits),
    digest: resolveDigestConfig(settings, model, limits),
    journal: { mode: settings.journal, maxWords: settings.journalWords },
    retrieval: {
      scope: settings.autoRecall,
      maxTokens: Math.min(
        resolveTokens(settings.autoRecallTokens, limits.contextWindow),
        limits.usableTokens * MAX_RETRIEVAL_RATIO,
      ),
    },
  };
}
