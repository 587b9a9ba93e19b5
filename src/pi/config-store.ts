import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatModelName } from "../provider/constraints.ts";
import type { ResolvedConfig } from "../session/config.ts";
import { type PiCompactionOverrides, resolveConfig } from "./config.ts";
import { LearnedLimits } from "./learned-limits.ts";
import { type ProviderEnvironment, readProviderEnvironment } from "./provider-environment.ts";
import { readFileLayers } from "./settings/files.ts";
import {
  pickModelOverrides,
  readMergedLayer,
  readOverrideLayers,
  resolveSettings,
  type SettingsLayer,
} from "./settings/resolve.ts";
import type { Settings } from "./settings/table.ts";

/** Holds the current settings, and resolves them for a model. */
export class ConfigStore {
  readonly learnedLimits = new LearnedLimits();
  readonly #pi: ExtensionAPI;
  /** In Pi's merged copy, any `pleat` key of the project hides a global `"pleat": false`. */
  readonly #initialFileLayers: SettingsLayer[];
  /** The settings files as we last wrote them. Pi's merged copy does not show that. */
  #savedFileLayers?: SettingsLayer[];
  readonly #environmentsByProvider = new Map<string, ProviderEnvironment>();
  readonly #settingsByModel = new Map<string, Settings>();
  readonly #sessionContext?: ExtensionContext;
  #selectedModel?: Model<Api>;
  #layers: SettingsLayer[] = [];
  #piCompaction: PiCompactionOverrides;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext | undefined) {
    this.#pi = pi;
    this.#sessionContext = ctx;
    this.#initialFileLayers = ctx?.isProjectTrusted() ? readFileLayers(ctx) : [];
    this.reloadSettings();
  }

  /** The settings for the selected model. A new object after each reload and each model switch. */
  get settings(): Settings {
    return this.getSettings();
  }

  /** Overrides match the selected model, and `model`, which may be the one behind a virtual model or `digest.model`. */
  getModelNames(model?: Model<Api>): string[] {
    try {
      this.#selectedModel = this.#sessionContext?.model;
    } catch {
      // The context of a closed session throws, and its last model still applies.
    }
    return [...new Set([this.#selectedModel, model].flatMap((each) => (each ? [formatModelName(each)] : [])))];
  }

  getSettings(model?: Model<Api>): Settings {
    const modelNames = this.getModelNames(model);
    return this.#settingsByModel.getOrInsertComputed(
      modelNames.join("\n"),
      () => resolveSettings(this.#layers, modelNames).values,
    );
  }

  reloadSettings(savedFileLayers: SettingsLayer[] | undefined = this.#savedFileLayers): void {
    this.#savedFileLayers = savedFileLayers;
    const fileLayers = savedFileLayers ?? [
      ...this.#initialFileLayers,
      readMergedLayer(this.#pi),
      // Pi's merge moves a key that both files have to its position in the global file.
      ...this.#initialFileLayers.map(pickModelOverrides),
    ];
    this.#layers = [...fileLayers, ...readOverrideLayers(this.#pi)];
    this.#settingsByModel.clear();
    this.#piCompaction = this.#pi.getSettings().compaction;
    this.#environmentsByProvider.clear();
  }

  getProviderEnvironment(provider: string): ProviderEnvironment {
    return this.#environmentsByProvider.getOrInsertComputed(provider, readProviderEnvironment);
  }

  resolveConfig(model: Model<Api>): ResolvedConfig {
    const learnedTokens = this.learnedLimits.getLimit(model);
    const config = resolveConfig(
      this.getSettings(model),
      learnedTokens ? { ...model, contextWindow: learnedTokens } : model,
      this.#piCompaction,
      this.getProviderEnvironment(model.provider).cacheRetention,
    );
    return learnedTokens ? { ...config, model: { ...config.model, isLimitLearned: true } } : config;
  }
}
