import { type ExtensionContext, getAgentDir, SettingsManager } from "@earendil-works/pi-coding-agent";
import { getPleatSection, type SettingsLayer } from "./resolve.ts";

/** Reads each settings file separately: Pi's merged copy has neither the origin of a value nor our latest writes. */
export function readFileLayers(ctx: ExtensionContext): SettingsLayer[] {
  const manager = SettingsManager.create(ctx.cwd, getAgentDir(), { projectTrusted: ctx.isProjectTrusted() });
  return [
    { origin: "global", section: getPleatSection(manager.getGlobalSettings()) },
    { origin: "project", section: getPleatSection(manager.getProjectSettings()) },
  ];
}
