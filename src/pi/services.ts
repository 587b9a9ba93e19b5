import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { ConfigStore } from "./config-store.ts";
import type { EditWriter } from "./edit-writer.ts";
import type { Notifier } from "./notifier.ts";
import type { SessionReader } from "./session-reader.ts";

/** The objects that every feature uses. */
export interface Services {
  pi: ExtensionAPI;
  configStore: ConfigStore;
  reader: SessionReader;
  writer: EditWriter;
  notifier: Notifier;
}
