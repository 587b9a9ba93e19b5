// Converts Pi's session entries to the events from which `BranchState` is derived.
import { type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import type { BranchState } from "../session/branch-state.ts";
import { decodeEntry } from "../session/format/codec.ts";
import { ENTRY_TYPE, JOURNAL_USAGE_KIND } from "../session/format/constants.ts";
import type { Message } from "../session/message.ts";
import type { BranchEvent } from "../session/reducers/events.ts";

const AUXILIARY_USAGE_KINDS = [JOURNAL_USAGE_KIND, "cache_warm"];

function getContentEvents(entry: SessionEntry): BranchEvent[] {
  if (entry.type === "context_edit") {
    return [{ type: "context-edit", targetEntryId: entry.targetId, content: entry.replacement?.content }];
  }
  if (entry.type === "usage") {
    const costUsd = entry.usage?.cost?.total ?? 0;
    return AUXILIARY_USAGE_KINDS.includes(entry.kind) ? [{ type: "auxiliary-usage", costUsd }] : [];
  }
  if (entry.type === "custom") {
    if (entry.customType !== ENTRY_TYPE) return [];
    const record = decodeEntry(entry.data);
    return [record ? { type: "record", record } : { type: "unreadable-record" }];
  }
  const entryId = entry.id;
  const messages: Message[] = sessionEntryToContextMessages(entry);
  if (entry.type === "compaction") {
    const { firstKeptEntryId } = entry;
    return [
      { type: "summary", entryId, message: messages.at(-1)!, systemMessages: messages.slice(0, -1), firstKeptEntryId },
    ];
  }
  return messages.map((message) =>
    message.role === "system" ? { type: "system-message", message } : { type: "message", entryId, message },
  );
}

export function applySessionEntry(state: BranchState, entry: SessionEntry): void {
  state.applyEvent({ type: "entry", entryId: entry.id });
  for (const event of getContentEvents(entry)) state.applyEvent(event);
}
