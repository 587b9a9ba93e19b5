import { containsNumber } from "../../util/range.ts";
import { getNoticeTopic, type MessageGroup } from "../message-group.ts";
import type { JournalEntry } from "../types.ts";
import type { BranchEvent, Reducer } from "./events.ts";
import type { MessageLog } from "./message-log.ts";

const LIST_FIELDS = ["decisions", "openItems", "closedItems", "rules", "withdrawnRules", "tags"] as const;

/** A turn can have a second reply, whose entry must not delete the rules of the first. */
function mergeEntries(earlier: JournalEntry | undefined, later: JournalEntry): JournalEntry {
  if (earlier?.author !== "model") return later;
  const merged = { ...earlier, to: later.to, result: [...new Set([earlier.result, later.result])].join(" ") };
  for (const field of LIST_FIELDS) merged[field] = [...new Set([...earlier[field], ...later[field]])];
  return merged;
}

export class JournalState implements Reducer {
  readonly #log: MessageLog;
  readonly #entries = new Map<number, JournalEntry>();
  #latestNotice?: MessageGroup;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  /** Journal entries by the first message number of their turn. */
  get entries(): ReadonlyMap<number, JournalEntry> {
    return this.#entries;
  }

  /** The latest notice that told the model to start or stop writing inline entries. */
  get latestNotice(): MessageGroup | undefined {
    return this.#latestNotice;
  }

  /** Deletes the entries that code derived from `messageNumber`. The model's own entries stay, like its replies. */
  invalidateFallbackEntries(messageNumber: number): void {
    for (const entry of this.#entries.values()) {
      if (entry.author === "record" && containsNumber(entry, messageNumber)) this.#entries.delete(entry.from);
    }
  }

  applyEvent(event: BranchEvent): void {
    if (event.type === "record" && event.record.kind === "journal") {
      this.#entries.set(event.record.from, mergeEntries(this.#entries.get(event.record.from), event.record));
    } else if (event.type === "message") {
      const group = this.#log.groups.at(-1)!;
      if (getNoticeTopic(group)?.startsWith("journal")) this.#latestNotice = group;
    }
  }
}
