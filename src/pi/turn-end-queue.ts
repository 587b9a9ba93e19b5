import type {
  BoundaryState,
  CompactionEntryDraft,
  ExtensionContext,
  SessionBoundaryDraft,
} from "@earendil-works/pi-coding-agent";
import type { InternalMessage } from "./internal-messages.ts";
import type { Notifier } from "./notifier.ts";

type AddedEntry = InternalMessage | CompactionEntryDraft | undefined;

/** Work for the end of the turn. It may store records, and return one message or summary to add. */
export type TurnEndTask = (ctx: ExtensionContext, boundary: BoundaryState) => AddedEntry | Promise<AddedEntry>;

/** Tasks for one `turn_end` event. Each runs once, in the order in which it was last enqueued. */
export class TurnEndQueue {
  #tasks = new Set<TurnEndTask>();

  /** Moves `task` to the end if it is already queued, so that it sees the effects of the tasks queued since. */
  enqueueTask(task: TurnEndTask, position: "first" | "last" = "last"): void {
    this.#tasks.delete(task);
    if (position === "first") this.#tasks = new Set([task, ...this.#tasks]);
    else this.#tasks.add(task);
  }

  /** Empties the queue, and returns the entries that its tasks add. Each task sees the additions before it. */
  async runTasks(
    ctx: ExtensionContext,
    boundary: BoundaryState,
    notifier: Pick<Notifier, "runGuarded">,
  ): Promise<SessionBoundaryDraft[]> {
    const addedEntries: SessionBoundaryDraft[] = [];
    for (const task of this.#tasks) {
      this.#tasks.delete(task);
      const entries = [...boundary.entries, ...addedEntries];
      const added = await notifier.runGuarded(ctx, () => task(ctx, { ...boundary, entries }));
      if (added) addedEntries.push({ type: "custom_message", ...added });
    }
    return addedEntries;
  }
}
