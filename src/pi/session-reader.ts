import { homedir } from "node:os";
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { BranchState } from "../session/branch-state.ts";
import type { ResolvedConfig } from "../session/config.ts";
import { Snapshot } from "../session/snapshot.ts";
import { getActiveModel, resolveConstraints } from "./active-model.ts";
import { applySessionEntry } from "./branch-events.ts";
import type { ConfigStore } from "./config-store.ts";

/** Keeps a `BranchState` in sync with the current branch by applying only the entries that are new. */
export class SessionReader {
  readonly #configStore: ConfigStore;
  #cachedState?: { state: BranchState; leaf: SessionEntry | undefined };
  #cachedSnapshot?: { key: unknown[]; snapshot: Snapshot };

  constructor(configStore: ConfigStore) {
    this.#configStore = configStore;
  }

  getState({ sessionManager, cwd }: ExtensionContext): BranchState {
    const cached = this.#cachedState;
    const leaf = sessionManager.getLeafEntry();
    const newEntries: SessionEntry[] = [];
    let entry = leaf;
    while (entry && entry !== cached?.leaf) {
      newEntries.push(entry);
      entry = entry.parentId ? sessionManager.getEntry(entry.parentId) : undefined;
    }
    const state = cached && entry === cached.leaf ? cached.state : new BranchState({ cwd, homeDirectory: homedir() });
    // If an entry throws, the partly updated state must not be used again.
    this.#cachedState = undefined;
    for (const newEntry of newEntries.reverse()) applySessionEntry(state, newEntry);
    this.#cachedState = { state, leaf };
    return state;
  }

  getModel(ctx: ExtensionContext): Model<Api> {
    return getActiveModel(ctx, this.getState(ctx));
  }

  getConfig(ctx: ExtensionContext): ResolvedConfig {
    return this.#configStore.resolveConfig(this.getModel(ctx));
  }

  /** The steps of one event share a snapshot until the branch, the model or the settings change. */
  getSnapshot(ctx: ExtensionContext): Snapshot {
    const state = this.getState(ctx);
    const key = [state, ctx.sessionManager.getLeafId(), ctx.model, this.#configStore.settings];
    if (!this.#cachedSnapshot?.key.every((part, index) => part === key[index])) {
      this.#cachedSnapshot = {
        key,
        snapshot: new Snapshot(state, this.getConfig(ctx), resolveConstraints(ctx, state)),
      };
    }
    return this.#cachedSnapshot.snapshot;
  }

  isEnabled(ctx: ExtensionContext): boolean {
    return this.getState(ctx).scheduler.enabledOverride ?? this.#configStore.getSettings(this.getModel(ctx)).enabled;
  }
}
