import { expect, test } from "vitest";
import { flattenSettings, parseSettingValue, resolveSettings } from "../../../../src/pi/settings/resolve.ts";
import { SETTING_KEYS, SETTINGS } from "../../../../src/pi/settings/table.ts";

test("resolveSettings takes each value from the last layer that sets it, and records its origin", () => {
  const { values, origins, warnings } = resolveSettings([
    { origin: "global", section: { nudgeTokens: 1000, notify: "silent" } },
    { origin: "project", section: { nudge_tokens: 2000, notify: null } },
  ]);
  expect(values).toMatchObject({ nudgeTokens: 2000, notify: "silent", debug: false });
  expect(origins).toMatchObject({ nudgeTokens: "project", notify: "global", debug: "default" });
  expect(warnings).toEqual([]);
});

test.each([
  ["project", "settings.json"],
  ["variable", "PLEAT_DEBUG"],
  ["flag", "--pleat-debug"],
])("resolveSettings ignores an invalid %s value, and names %s in the warning", (origin, source) => {
  const { values, origins, warnings } = resolveSettings([
    { origin: "global", section: { debug: true } },
    { origin, section: { debug: "maybe" } },
  ]);
  expect([values.debug, origins.debug]).toEqual([true, "global"]);
  expect(warnings).toEqual([`debug must be true or false, not "maybe". It is ignored (${source}).`]);
});

test("resolveSettings suggests the nearest key for an unknown key", () => {
  expect(resolveSettings([{ origin: "global", section: { debgu: true } }]).warnings).toEqual([
    'There is no setting "debgu". Did you mean debug? It is ignored (settings.json).',
  ]);
});

test.each([
  [false, { enabled: false }],
  [{ digest: false }, { "digest.enabled": false }],
  [{ Digest: { model: "a/b" }, debug: null }, { "digest.model": "a/b" }],
])("flattenSettings converts %j to %j", (section, expected) => {
  expect(Object.fromEntries(flattenSettings(section))).toEqual(expected);
});

test.each([
  ["debug", " Yes ", true],
  ["nudgeTokens", "1.5k tokens", 1500],
  ["nudgeTokens", "60 %", "60%"],
  ["nudgeTokens", "AUTO", "auto"],
  ["idleMinutes", "5 min", 5],
  ["journal", false, "off"],
  ["protectedTools", "read, bash", ["read", "bash"]],
])("checkValue normalizes %s from %j to %j", (key, rawValue, value) => {
  expect(parseSettingValue(key, rawValue)).toEqual({ value });
});

test.each([
  ["nudgeTokens", 99],
  ["nudgeTokens", "0%"],
  ["idleMinutes", "5 hours"],
  ["digest.model", "model"],
])("checkValue rejects %s = %j with a problem that names the key", (key, rawValue) => {
  expect(parseSettingValue(key, rawValue)).toEqual({ problem: expect.stringContaining(`${key} must be`) });
});

test("checkValue accepts the default of every setting unchanged", () => {
  for (const key of SETTING_KEYS)
    expect(parseSettingValue(key, SETTINGS[key].default)).toEqual({ value: SETTINGS[key].default });
});
