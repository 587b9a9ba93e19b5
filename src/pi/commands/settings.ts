import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatCount, formatSingleLine } from "../../util/text.ts";
import { formatError } from "../notifier.ts";
import { readFileLayers } from "../settings/files.ts";
import {
  findSettingKey,
  formatOverrideName,
  formatUnknownKey,
  parseSettingValue,
  readOverrideLayers,
  type ResolvedSettings,
  resolveSettings,
} from "../settings/resolve.ts";
import { saveSetting } from "../settings/save.ts";
import { getFlagName, getVariableName, SETTING_KEYS, type SettingKey, SETTINGS } from "../settings/table.ts";
import { type Command, parseQuotedText, selectItem, showOutput } from "./command.ts";
import type { CommandServices } from "./services.ts";

const RESET_KEYWORD = "reset";
/** One line of input would replace every override, so no command sets them. */
const EDIT_OVERRIDES_TEXT = "Edit modelOverrides in settings.json, then run /reload.";

const readCurrentSettings = (ctx: ExtensionContext, services: CommandServices): ResolvedSettings =>
  resolveSettings(
    [...readFileLayers(ctx), ...readOverrideLayers(services.pi)],
    services.configStore.getModelNames(services.reader.getModel(ctx)),
  );
const formatValue = (value: unknown): string =>
  formatSingleLine(typeof value === "string" && value ? value : JSON.stringify(value), 40);

function formatSettingLine({ values, origins, patterns }: ResolvedSettings, key: SettingKey): string {
  const source = patterns[key] ? `${formatOverrideName(patterns[key])}, ${origins[key]}` : origins[key];
  const valueText =
    key === "modelOverrides" ? formatCount(Object.keys(values[key]).length, "key") : formatValue(values[key]);
  return `${key} = ${valueText} (${source})`;
}

function describeSetting(settings: ResolvedSettings, key: SettingKey): string {
  const overrides = key === "modelOverrides" ? Object.entries(settings.values[key]) : [];
  return [
    formatSettingLine(settings, key),
    SETTINGS[key].description,
    ...overrides.map(([pattern, section]) => `  ${formatSingleLine(`${pattern}  ${JSON.stringify(section)}`, 300)}`),
  ].join("\n");
}

/** Saves `key` to the file that currently sets it, and applies it. If `key` is undefined, resets the global file. */
function changeSetting(
  ctx: ExtensionContext,
  services: CommandServices,
  key: SettingKey | undefined,
  text: string,
): string {
  if (key === "modelOverrides" && text.toLowerCase() !== RESET_KEYWORD) throw new Error(EDIT_OVERRIDES_TEXT);
  const result =
    key && text.toLowerCase() !== RESET_KEYWORD
      ? parseSettingValue(key, parseQuotedText(text) ?? text)
      : { value: undefined };
  if ("problem" in result) throw new Error(result.problem);
  const scope = key && resolveSettings(readFileLayers(ctx)).origins[key] === "project" ? "project" : "global";
  saveSetting(ctx, scope, key, result.value);
  services.configStore.reloadSettings(readFileLayers(ctx));
  services.idleTurn.restartTimer(ctx);
  const settings = readCurrentSettings(ctx, services);
  if (!key)
    return [
      "The global settings are reset.",
      ...SETTING_KEYS.filter((settingKey) => settings.origins[settingKey] !== "default").map((settingKey) =>
        formatSettingLine(settings, settingKey),
      ),
    ].join("\n");
  const origin = settings.origins[key];
  const pattern = settings.patterns[key];
  if (!pattern && origin !== "flag" && origin !== "variable") return formatSettingLine(settings, key);
  const processName = origin === "flag" ? `--${getFlagName(key)}` : getVariableName(key);
  const overrideName = pattern ? "the override" : processName;
  return `${formatSettingLine(settings, key)}. The ${scope} file is saved, but ${overrideName} comes first.`;
}

async function openSettingsMenu(ctx: ExtensionContext, services: CommandServices): Promise<undefined> {
  let key: SettingKey | undefined;
  while (true) {
    const settings = readCurrentSettings(ctx, services);
    const items = SETTING_KEYS.map((settingKey) => ({
      value: settingKey,
      label: formatSettingLine(settings, settingKey),
      description: SETTINGS[settingKey].description,
    }));
    key = (await selectItem(ctx, "pi-pleat settings", items, key)) as SettingKey | undefined;
    if (!key) return undefined;
    const { choices, expects } = SETTINGS[key];
    const title = describeSetting(settings, key);
    if (key === "modelOverrides") {
      showOutput(ctx, `${title}\n${EDIT_OVERRIDES_TEXT}`);
      continue;
    }
    const text = choices
      ? await ctx.ui.select(title, [...choices, RESET_KEYWORD])
      : await ctx.ui.input(`${title}\nEnter ${expects}, or ${RESET_KEYWORD}.`);
    try {
      if (text?.trim()) showOutput(ctx, changeSetting(ctx, services, key, text.trim()));
    } catch (error) {
      showOutput(ctx, formatError(error), "error");
    }
  }
}

export const settingsCommand: Command = {
  usage: "[key value | reset]",
  description: "Show or change settings",
  getCompletions(prefix) {
    const [name = "", ...valueWords] = prefix.split(/\s+/);
    const key = valueWords.length ? findSettingKey(name) : undefined;
    if (key)
      return [...(SETTINGS[key].choices ?? [formatValue(SETTINGS[key].default)]), RESET_KEYWORD].map((value) => ({
        value: `${name} ${value}`,
      }));
    const resetPrefix = valueWords.length && name === RESET_KEYWORD ? `${RESET_KEYWORD} ` : "";
    return [
      ...SETTING_KEYS.map((settingKey) => ({
        value: resetPrefix + settingKey,
        description: SETTINGS[settingKey].description,
      })),
      { value: RESET_KEYWORD },
    ];
  },
  run(text, ctx, services) {
    if (!text) {
      if (ctx.hasUI) return openSettingsMenu(ctx, services);
      const settings = readCurrentSettings(ctx, services);
      return SETTING_KEYS.map((key) => formatSettingLine(settings, key)).join("\n");
    }
    const [, firstWord = "", remainingText = ""] = /^([^\s=]*)\s*=?\s*([^]*)$/.exec(text)!;
    const isReset = firstWord.toLowerCase() === RESET_KEYWORD;
    const name = isReset ? remainingText : firstWord;
    const value = isReset ? RESET_KEYWORD : remainingText;
    const key = findSettingKey(name);
    if (!key && (name || value !== RESET_KEYWORD)) throw new Error(formatUnknownKey(name));
    return key && !value
      ? describeSetting(readCurrentSettings(ctx, services), key)
      : changeSetting(ctx, services, key, value);
  },
};
