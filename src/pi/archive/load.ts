// Loads the archive's code on first use, so that start-up and plain turns do not pay for it.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Archive } from "./archive.ts";

const archivesByApi = new WeakMap<ExtensionAPI, Promise<Archive>>();

export const loadArchive = (pi: ExtensionAPI, { cwd }: ExtensionContext): Promise<Archive> =>
  archivesByApi.getOrInsertComputed(pi, async () => new (await import("./archive.ts")).Archive(pi, cwd));
