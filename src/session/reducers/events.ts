import type { Message } from "../message.ts";
import type { SessionRecord } from "../types.ts";

/** One fact of a branch. Each session entry produces an "entry" event, then the events for its content. */
export type BranchEvent =
  | { type: "entry"; entryId: string }
  | { type: "system-message"; message: Message }
  | { type: "message"; entryId: string; message: Message }
  | { type: "summary"; entryId: string; message: Message; systemMessages: Message[]; firstKeptEntryId: string }
  /** A `context_edit` by any extension. `content` is undefined if the edit removes the message. */
  | { type: "context-edit"; targetEntryId: string; content: unknown }
  | { type: "record"; record: SessionRecord }
  /** One of our entries that is damaged or from a newer version. */
  | { type: "unreadable-record" }
  | { type: "auxiliary-usage"; costUsd: number };

/** Reducers mutate their state in place: a copy for each event would take quadratic time. */
export interface Reducer {
  applyEvent(event: BranchEvent): void;
}
