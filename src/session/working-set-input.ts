import type { BranchState } from "./branch-state.ts";
import type { ResolvedConfig } from "./config.ts";
import type { MessageGroup } from "./message-group.ts";
import type { Replacement } from "./types.ts";

/** The part of a snapshot from which the working set is selected. */
export interface WorkingSetInput {
  readonly state: BranchState;
  readonly config: ResolvedConfig;
  readonly groups: readonly MessageGroup[];
  isOld(group: MessageGroup): boolean;
  getReplacement(group: MessageGroup): Replacement | undefined;
  getGroupTokens(group: MessageGroup): number;
  sumGroupTokens(groups: Iterable<MessageGroup>): number;
}
