import type { BaseDirectories } from "./calls/paths.ts";
import { applyExternalEdit } from "./external-edits.ts";
import { CompactionState } from "./reducers/compaction-state.ts";
import { EditState } from "./reducers/edit-state.ts";
import type { BranchEvent, Reducer } from "./reducers/events.ts";
import { FileChangeIndex } from "./reducers/file-change-index.ts";
import { JournalState } from "./reducers/journal-state.ts";
import { MessageLog } from "./reducers/message-log.ts";
import { PresenceState } from "./reducers/presence-state.ts";
import { SchedulerState } from "./reducers/scheduler-state.ts";

/** All our state for one branch, derived from its events. Caches use this object's identity as their key. */
export class BranchState implements Reducer {
  readonly log: MessageLog;
  readonly edits: EditState;
  readonly compaction: CompactionState;
  readonly scheduler: SchedulerState;
  readonly journal: JournalState;
  readonly fileChanges: FileChangeIndex;
  readonly presence: PresenceState;
  readonly #reducers: Reducer[];

  constructor(directories: BaseDirectories) {
    this.log = new MessageLog(directories);
    this.edits = new EditState(this.log, (node, wasPending) => applyExternalEdit(this, node, wasPending));
    this.compaction = new CompactionState(this.log);
    this.scheduler = new SchedulerState(this.log);
    this.journal = new JournalState(this.log);
    this.fileChanges = new FileChangeIndex(this.log);
    this.presence = new PresenceState(this.log);
    // The log comes first: the other reducers read the node that it appends.
    this.#reducers = [
      this.log,
      this.edits,
      this.compaction,
      this.scheduler,
      this.journal,
      this.fileChanges,
      this.presence,
    ];
  }

  applyEvent(event: BranchEvent): void {
    for (const reducer of this.#reducers) reducer.applyEvent(event);
  }
}
