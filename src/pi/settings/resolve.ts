import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Value } from "@sinclair/typebox/value";
import { findNearestName, formatSingleLine, normalizeName } from "../../util/text.ts";
import { findPatternProblem, matchesModel } from "./model-pattern.ts";
import { getFlagName, getVariableName, SETTING_KEYS, type SettingKey, type Settings, SETTINGS } from "./table.ts";

export type SettingOrigin = "flag" | "variable" | "project" | "global" | "default";

/** One source of settings. `section` is unvalidated, and has the structure of the `pleat` key in settings.json. */
export interface SettingsLayer {
  origin: SettingOrigin;
  section: unknown;
  /** Top-level keys of settings.json that resemble `pleat`, and are not read. */
  misnamedKeys?: string[];
}

export interface ResolvedSettings {
  values: Settings;
  origins: Record<SettingKey, SettingOrigin>;
  /** For each value that `modelOverrides` sets, the key that matched. */
  patterns: Partial<Record<SettingKey, string>>;
  warnings: string[];
}

const SECTION_KEY = "pleat";

export const findSettingKey = (name: string): SettingKey | undefined =>
  SETTING_KEYS.find((key) => normalizeName(key) === normalizeName(name));
export const formatUnknownKey = (name: string): string =>
  `There is no setting "${formatSingleLine(name, 60)}". Did you mean ${findNearestName(name, SETTING_KEYS)}?`;

export const formatOverrideName = (pattern: string): string => `modelOverrides "${formatSingleLine(pattern, 60)}"`;

/** Normalizes `rawValue`, and validates it against the schema of `key`. */
export function parseSettingValue(key: SettingKey, rawValue: unknown): { value: unknown } | { problem: string } {
  const { normalize, schema, expects } = SETTINGS[key];
  const value = normalize(rawValue);
  return Value.Check(schema, value)
    ? { value }
    : { problem: `${key} must be ${expects}, not ${formatSingleLine(JSON.stringify(rawValue), 60)}.` };
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Returns the entries of `section` with dotted names. A non-object `section` is shorthand for its `enabled` key. */
export function flattenSettings(section: unknown, prefix = ""): [string, unknown][] {
  if (section == null) return [];
  if (!isObject(section)) return [[`${prefix}enabled`, section]];
  return Object.entries(section).flatMap(([name, value]): [string, unknown][] => {
    if (!prefix && normalizeName(name) === "digest") return flattenSettings(value, "digest.");
    return value === null ? [] : [[prefix + name, value]];
  });
}

function formatSource(origin: SettingOrigin, key: SettingKey | undefined): string {
  if (key && origin === "flag") return `--${getFlagName(key)}`;
  if (key && origin === "variable") return getVariableName(key);
  return "settings.json";
}

/** One valid value. `pattern` is set if it comes from that key of `modelOverrides`. */
interface Assignment {
  key: SettingKey;
  value: unknown;
  origin: SettingOrigin;
  pattern?: string;
}

/** Returns the valid values of `section`, and adds a warning for each other. */
function parseSection(section: unknown, origin: SettingOrigin, warnings: string[], pattern?: string): Assignment[] {
  return flattenSettings(section).flatMap(([name, rawValue]) => {
    const key = findSettingKey(name);
    let result = key ? parseSettingValue(key, rawValue) : { problem: formatUnknownKey(name) };
    if (pattern !== undefined && key === "modelOverrides") result = { problem: "modelOverrides cannot be nested." };
    if ("value" in result) return [{ key: key!, value: result.value, origin, pattern }];
    const source =
      pattern === undefined
        ? formatSource(origin, key)
        : `${formatOverrideName(pattern)} in ${formatSource(origin, "modelOverrides")}`;
    warnings.push(`${result.problem} It is ignored (${source}).`);
    return [];
  });
}

function parseModelOverrides({ value, origin }: Assignment, warnings: string[]): Assignment[] {
  return Object.entries(value as object).flatMap(([pattern, section]: [string, unknown]) => {
    const hasSettings = section === null || isObject(section) || "value" in parseSettingValue("enabled", section);
    const problem =
      findPatternProblem(pattern) ?? (hasSettings ? undefined : "must hold an object of settings, or false");
    if (!problem) return parseSection(section, origin, warnings, pattern);
    warnings.push(
      `${formatOverrideName(pattern)} ${problem}. It is ignored (${formatSource(origin, "modelOverrides")}).`,
    );
    return [];
  });
}

/**
 * Later layers override earlier ones. The keys of `modelOverrides` that match one of `modelNames` apply in order, after
 * the files and before variables and flags. An unknown key or invalid value is ignored, and adds a warning.
 */
export function resolveSettings(
  layers: readonly SettingsLayer[],
  modelNames: readonly string[] = [],
): ResolvedSettings {
  const values: Record<string, unknown> = Object.fromEntries(SETTING_KEYS.map((key) => [key, SETTINGS[key].default]));
  const origins = Object.fromEntries(SETTING_KEYS.map((key) => [key, "default"])) as ResolvedSettings["origins"];
  const patterns: ResolvedSettings["patterns"] = {};
  const warnings = layers
    .flatMap(({ misnamedKeys = [] }) => misnamedKeys)
    .map(
      (name) =>
        `The key "${formatSingleLine(name, 60)}" is ignored (settings.json). Settings go under "${SECTION_KEY}": { … }.`,
    );
  const assignments = layers.flatMap(({ section, origin }) => parseSection(section, origin, warnings));
  const overrides = assignments.flatMap((assignment) =>
    assignment.key === "modelOverrides" ? parseModelOverrides(assignment, warnings) : [],
  );
  const { fromFiles = [], fromProcess = [] } = Object.groupBy(assignments, ({ origin }) =>
    origin === "flag" || origin === "variable" ? "fromProcess" : "fromFiles",
  );
  const matchingOverrides = overrides.filter(({ pattern }) => modelNames.some((name) => matchesModel(pattern!, name)));
  for (const { key, value, origin, pattern } of [...fromFiles, ...matchingOverrides, ...fromProcess]) {
    values[key] = value;
    origins[key] = origin;
    patterns[key] = pattern;
  }
  values.modelOverrides = Object.fromEntries(
    Map.groupBy(overrides, ({ pattern }) => pattern!)
      .entries()
      .map(([pattern, group]) => [pattern, Object.fromEntries(group.map(({ key, value }) => [key, value]))]),
  );
  return { values: values as Settings, origins, patterns, warnings };
}

/** Returns `layer` without any setting but `modelOverrides`. */
export const pickModelOverrides = ({ origin, section }: SettingsLayer): SettingsLayer => ({
  origin,
  section: Object.fromEntries(flattenSettings(section).filter(([name]) => findSettingKey(name) === "modelOverrides")),
});

/** Returns the environment variable and flag layers, which override the settings files. */
export const readOverrideLayers = (pi: ExtensionAPI): SettingsLayer[] => [
  {
    origin: "variable",
    section: Object.fromEntries(SETTING_KEYS.map((key) => [key, process.env[getVariableName(key)] || null])),
  },
  {
    origin: "flag",
    section: Object.fromEntries(SETTING_KEYS.map((key) => [key, pi.getFlag(getFlagName(key)) ?? null])),
  },
];

export const getPleatSection = (settings: object): unknown =>
  Object.entries(settings).find(([name]) => normalizeName(name) === SECTION_KEY)?.[1];

/** Returns `name`, and each string that results from deleting one of its characters. */
const listDeletions = (name: string): Set<string> =>
  new Set([name, ...name.split("").map((_character, index) => name.slice(0, index) + name.slice(index + 1))]);

/** True if `key` contains `SECTION_KEY`, or is a misspelling of it with or without the prefix "pi". */
function isMisnamedSectionKey(key: string): boolean {
  const name = normalizeName(key.slice(0, 100));
  if (name.includes(SECTION_KEY)) return name !== SECTION_KEY;
  return (
    name.startsWith("p") &&
    [name, name.replace(/^pi/, "")].some(
      (variant) => !listDeletions(variant).isDisjointFrom(listDeletions(SECTION_KEY)),
    )
  );
}

/** Returns the global and project settings as Pi merged them at load time. */
export function readMergedLayer(pi: ExtensionAPI): SettingsLayer {
  const settings = pi.getSettings();
  return {
    origin: "global",
    section: getPleatSection(settings),
    misnamedKeys: Object.keys(settings).filter(isMisnamedSectionKey),
  };
}
