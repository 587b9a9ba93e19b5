// Defines every setting. Validation, environment variables, flags, the menu and the manual's table derive from it.
import { type TSchema, Type } from "@sinclair/typebox";
import type { ThinkingLevel } from "../../session/config.ts";

/** A token count, or a percentage of the context window such as "60%". */
export type TokenSetting = number | `${number}%`;

export interface Setting<Value = unknown> {
  default: Value;
  description: string;
  schema: TSchema;
  /** Describes the valid values, for prompts and error messages. */
  expects: string;
  /** Converts user input to the canonical representation that `schema` validates. */
  normalize: (rawValue: unknown) => unknown;
  /** The valid values, if they are enumerable. */
  choices?: readonly string[];
}

type SettingType = Omit<Setting, "default" | "description">;

const normalizeKeyword = (rawValue: unknown): unknown =>
  typeof rawValue === "string" ? rawValue.trim().toLowerCase() : rawValue;
const BOOLEAN_ALIASES = new Map<unknown, boolean>([
  ...["true", "on", "yes", "1", 1, true].map((alias) => [alias, true] as const),
  ...["false", "off", "no", "0", 0, false].map((alias) => [alias, false] as const),
]);

const BOOLEAN_TYPE: SettingType = {
  schema: Type.Boolean(),
  expects: "true or false",
  normalize: (rawValue) => BOOLEAN_ALIASES.get(normalizeKeyword(rawValue)) ?? rawValue,
  choices: ["true", "false"],
};

const TEXT_TYPE: SettingType = {
  schema: Type.String({ maxLength: 20_000 }),
  expects: "text",
  normalize: (rawValue) => (typeof rawValue === "string" ? rawValue.trim() : rawValue),
};

const createEnumType = (...choices: string[]): SettingType => ({
  schema: Type.Enum(choices),
  expects: `one of ${choices.join(", ")}`,
  normalize: (rawValue) =>
    BOOLEAN_ALIASES.get(normalizeKeyword(rawValue)) === false && choices.includes("off")
      ? "off"
      : normalizeKeyword(rawValue),
  choices,
});

function normalizeTokens(rawValue: unknown): unknown {
  if (typeof rawValue !== "string") return rawValue;
  const text = rawValue
    .trim()
    .toLowerCase()
    .replace(/(?<=\d)[,_ ](?=\d{3}(\D|$))/g, "");
  const [, digits, unit] = /^(\d+(?:\.\d+)?) ?([km%]?)(?: ?tokens)?$/.exec(text) ?? [];
  // Without a unit, "200.000" is ambiguous: the period is a decimal or a thousands separator, depending on the locale.
  if (!digits || (!unit && digits.includes("."))) return text;
  if (unit === "%") return `${Number(digits)}%`;
  return Math.round(Number(digits) * (unit === "m" ? 1e6 : unit === "k" ? 1e3 : 1));
}

const createTokenType = (minimum: number): SettingType => ({
  schema: Type.Union([Type.Integer({ minimum }), Type.String({ pattern: "^(?!0%)(100|\\d{1,2}(\\.\\d+)?)%$" })]),
  expects: `a token count of at least ${minimum} (such as 60000 or "60k") or a share of the window ("60%")`,
  normalize: normalizeTokens,
});

const createNumberType = (minimum: number, maximum: number, unit: string): SettingType => ({
  schema: Type.Number({ minimum, maximum }),
  expects: `${minimum} to ${maximum} ${unit}`,
  normalize: (rawValue) => {
    const keyword = normalizeKeyword(rawValue);
    if (keyword === "off") return 0;
    const [, digits, suffix = ""] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(String(keyword)) ?? [];
    return digits && unit.startsWith(suffix) ? Number(digits) : keyword;
  },
});

const allowAuto = ({ schema, expects, normalize }: SettingType): SettingType => ({
  schema: Type.Union([Type.Literal("auto"), schema]),
  expects: `"auto" or ${expects}`,
  normalize,
});

const TOOL_LIST_TYPE: SettingType = {
  schema: Type.Array(Type.String()),
  expects: "a list of tool names",
  normalize: (rawValue) => {
    if (typeof rawValue === "string") return rawValue.split(/[\s,;"'[\]]+/).filter(Boolean);
    return Array.isArray(rawValue) ? rawValue.map(normalizeKeyword) : rawValue;
  },
};

const MODEL_NAME_TYPE: SettingType = {
  ...TEXT_TYPE,
  schema: Type.String({ pattern: "^([^/]+/.+)?$" }),
  expects: '"provider/model"',
};

const MODEL_OVERRIDES_TYPE: SettingType = {
  schema: Type.Record(Type.String(), Type.Unknown()),
  expects: 'an object such as {"ollama/*": {"autoFold": "always"}}',
  normalize(rawValue) {
    try {
      return typeof rawValue === "string" ? (JSON.parse(rawValue) as unknown) : rawValue;
    } catch {
      return rawValue;
    }
  },
};

const defineSetting = <Value>(type: SettingType, defaultValue: Value, description: string): Setting<Value> => ({
  ...type,
  default: defaultValue,
  description,
});
type Auto<Value> = Value | "auto";

export const SETTINGS = {
  enabled: defineSetting<boolean>(
    BOOLEAN_TYPE,
    true,
    "Whether pi-pleat acts. Its tools stay, so that /pleat on needs no new prompt.",
  ),
  nudgeTokens: defineSetting<Auto<TokenSetting>>(
    allowAuto(createTokenType(100)),
    "auto",
    "When to nudge: when it pays, or at a fixed size.",
  ),
  nudgeStepTokens: defineSetting<TokenSetting>(
    createTokenType(100),
    50_000,
    "Growth before the next nudge, after one that led to nothing.",
  ),
  keepRecentTokens: defineSetting<Auto<TokenSetting>>(
    allowAuto(createTokenType(0)),
    "auto",
    "The recent part, left alone: 3.5k, less on small windows.",
  ),
  historyTokens: defineSetting<Auto<TokenSetting>>(
    allowAuto(createTokenType(0)),
    "auto",
    "The budget for assistant text and records of the old part: 15k, less on small windows.",
  ),
  maxCollapseTokens: defineSetting<TokenSetting>(
    createTokenType(100),
    20_000,
    "The most that one note may replace in one turn. One message group may be larger.",
  ),
  idleMinutes: defineSetting<Auto<number>>(
    allowAuto(createNumberType(0, 1440, "minutes")),
    "auto",
    "Idle time before an idle turn: just before the cache expires, or fixed. 0 is never.",
  ),
  idleMinTokens: defineSetting<TokenSetting>(
    createTokenType(0),
    30_000,
    "The smallest context that gets an idle turn.",
  ),
  autoFold: defineSetting<"fallback" | "always" | "never">(
    createEnumType("fallback", "always", "never"),
    "fallback",
    "Code folds when a nudge goes unanswered, without asking, or never.",
  ),
  autoRecall: defineSetting<"branch" | "project" | "off">(
    createEnumType("branch", "project", "off"),
    "branch",
    "Where retrieval looks for the compacted text that a prompt refers to.",
  ),
  autoRecallTokens: defineSetting<TokenSetting>(
    createTokenType(0),
    1500,
    "The most that retrieval adds to one prompt, up to 4% of the usable window.",
  ),
  protectedTools: defineSetting<string[]>(TOOL_LIST_TYPE, [], "Tools whose output stays in the context."),
  notify: defineSetting<"silent" | "normal" | "verbose">(
    createEnumType("silent", "normal", "verbose"),
    "normal",
    "How much pi-pleat tells you. A failure always shows.",
  ),
  "digest.enabled": defineSetting<boolean>(BOOLEAN_TYPE, true, "Answer Pi's own compaction with a digest."),
  "digest.budgetTokens": defineSetting<Auto<TokenSetting>>(
    allowAuto(createTokenType(300)),
    "auto",
    "The most that a digest takes, pins aside: 8% of the window, up to 16k.",
  ),
  "digest.model": defineSetting<string>(
    MODEL_NAME_TYPE,
    "",
    "The model that writes checkpoints; empty for the session's.",
  ),
  "digest.onFailure": defineSetting<"digest" | "session-model" | "cancel">(
    createEnumType("digest", "session-model", "cancel"),
    "digest",
    "What happens when a checkpoint cannot be written.",
  ),
  "digest.thinking": defineSetting<ThinkingLevel>(
    createEnumType("off", "minimal", "low", "medium", "high", "xhigh"),
    "off",
    "The reasoning level for checkpoints.",
  ),
  "digest.prompt": defineSetting<string>(TEXT_TYPE, "", "Added to the prompt that writes the checkpoint."),
  "digest.mapPrompt": defineSetting<string>(TEXT_TYPE, "", "Added to the prompt that summarises one chunk."),
  "digest.reducePrompt": defineSetting<string>(TEXT_TYPE, "", "Added to the prompt that joins summaries."),
  "digest.chunkTokens": defineSetting<Auto<TokenSetting>>(
    allowAuto(createTokenType(500)),
    "auto",
    "The most input for one call: what the model's window admits.",
  ),
  "digest.overlapTokens": defineSetting<TokenSetting>(
    createTokenType(0),
    200,
    "How much of the chunk before each chunk repeats.",
  ),
  "digest.mapOutputTokens": defineSetting<TokenSetting>(
    createTokenType(100),
    1500,
    "The output limit for one chunk's summary.",
  ),
  "digest.reduceOutputTokens": defineSetting<TokenSetting>(
    createTokenType(100),
    2000,
    "The output limit for joined summaries.",
  ),
  "digest.finalOutputTokens": defineSetting<TokenSetting>(
    createTokenType(100),
    3000,
    "The output limit for the checkpoint.",
  ),
  "digest.cache": defineSetting<boolean>(
    BOOLEAN_TYPE,
    true,
    "Keep finished steps in Pi's agent directory, so that a retry pays only for the rest.",
  ),
  journal: defineSetting<"off" | "inline" | "after">(
    createEnumType("off", "inline", "after"),
    "off",
    "Have the model write an entry for each turn, in its reply or after it.",
  ),
  journalWords: defineSetting<number>(createNumberType(20, 1000, "words"), 80, "The length of a journal entry."),
  debug: defineSetting<boolean>(
    BOOLEAN_TYPE,
    false,
    "Log sizes and decisions, never conversation text, in Pi's agent directory.",
  ),
  modelOverrides: defineSetting<Record<string, unknown>>(
    MODEL_OVERRIDES_TYPE,
    {},
    "Settings for the models that match a glob on provider/id.",
  ),
};

export type SettingKey = keyof typeof SETTINGS;
export type Settings = { [K in SettingKey]: (typeof SETTINGS)[K]["default"] };
export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];

const toKebabCase = (key: SettingKey): string => key.replace(/[A-Z]/g, "-$&").replace(".", "-").toLowerCase();
export const getFlagName = (key: SettingKey): string => `pleat-${toKebabCase(key)}`;
export const getVariableName = (key: SettingKey): string => getFlagName(key).replaceAll("-", "_").toUpperCase();

export const resolveTokens = (value: TokenSetting, contextWindow: number): number =>
  typeof value === "number" ? value : Math.round((parseFloat(value) / 100) * contextWindow);

/** Returns undefined if `value` is "auto". */
export const resolveAutoTokens = (value: Auto<TokenSetting>, contextWindow: number): number | undefined =>
  value === "auto" ? undefined : resolveTokens(value, contextWindow);
