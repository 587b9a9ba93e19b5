import { containsNumber, overlapsRange, type Range } from "../../util/range.ts";
import { getNoticeDetails } from "../message-group.ts";
import { applyCompaction, buildReplacementMap, getReplacements, type ReplacementMap } from "../replacement-map.ts";
import type { AppliedChange, Change, Checkpoint } from "../types.ts";
import type { BranchEvent, Reducer } from "./events.ts";
import type { MessageLog } from "./message-log.ts";

/** Tracks the compactions of a branch, and what they must keep: pins, rules and the checkpoint. */
export class CompactionState implements Reducer {
  readonly #log: MessageLog;
  readonly #changes: AppliedChange[] = [];
  readonly #compactions: AppliedChange[] = [];
  #undoneCompactions: AppliedChange[] = [];
  readonly #outdatedCompactions = new Set<AppliedChange>();
  #replacementMap = buildReplacementMap([], 0);
  #pins: Range[] = [];
  #rules: string[] = [];
  #checkpoint?: Checkpoint;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  get changes(): readonly AppliedChange[] {
    return this.#changes;
  }

  /** The compactions that have not been undone. */
  get compactions(): readonly AppliedChange[] {
    return this.#compactions;
  }

  /** The compactions that the user has undone since the last new one. A redo takes the last. */
  get undoneCompactions(): readonly AppliedChange[] {
    return this.#undoneCompactions;
  }

  /** The compactions that may quote text that another extension has since changed. */
  get outdatedCompactions(): ReadonlySet<AppliedChange> {
    return this.#outdatedCompactions;
  }

  get replacementMap(): ReplacementMap {
    return this.#replacementMap;
  }

  get pins(): readonly Range[] {
    return this.#pins;
  }

  get rules(): readonly string[] {
    return this.#rules;
  }

  get checkpoint(): Checkpoint | undefined {
    return this.#checkpoint;
  }

  /** Returns true if the message had a pointer. */
  deletePointer(messageNumber: number): boolean {
    return this.#replacementMap.pointers.delete(messageNumber);
  }

  /** Deletes the checkpoint if it covers `messageNumber`. */
  invalidateCheckpoint(messageNumber: number): void {
    if (messageNumber <= (this.#checkpoint?.lastMessageNumber ?? 0)) this.#checkpoint = undefined;
  }

  /** Marks each compaction that was written after `messageNumber`, and so may quote it in a note. */
  markOutdatedCompactions(messageNumber: number): void {
    for (const compaction of [...this.#compactions, ...this.#undoneCompactions]) {
      if (messageNumber <= compaction.lastMessageNumber) this.#outdatedCompactions.add(compaction);
    }
  }

  applyEvent(event: BranchEvent): void {
    if (event.type !== "record") return;
    const { record } = event;
    if (record.kind === "rules") this.#rules = record.rules;
    else if (record.kind === "checkpoint") this.#checkpoint = record.text ? record : undefined;
    else if (record.kind === "masked") {
      for (const entryId of record.entryIds)
        this.markOutdatedCompactions(this.#log.findNode(entryId)?.messageNumber ?? Infinity);
    } else if ("edits" in record) this.#applyChange({ ...record, lastMessageNumber: this.#log.nodes.length });
  }

  #setPins(pins: Range[]): void {
    this.#pins = pins;
    for (const group of this.#log.getLiveGroups()) {
      const copyOf = getNoticeDetails(group)?.copyOf;
      if (copyOf && !pins.some((range) => containsNumber(range, copyOf))) group.isUnpinnedCopy = true;
    }
  }

  /** Amends the compactions that hold the note, so that the edit outlasts the undo of a later one. */
  #applyNoteEdit({ editedNote, sessionNote }: Change): void {
    if (sessionNote !== undefined) {
      const compaction =
        this.#compactions.findLast((each) => each.sessionNote !== undefined) ?? this.#compactions.at(-1);
      if (compaction) compaction.sessionNote = this.#replacementMap.sessionNote = sessionNote;
    }
    const collapse =
      editedNote && this.#replacementMap.replacements.values().find(({ to }) => to === editedNote.messageNumber);
    const oldNote = collapse?.note;
    if (!editedNote || !oldNote) return;
    for (const replacement of [...this.#compactions, ...this.#undoneCompactions].flatMap(getReplacements)) {
      if (replacement.note === oldNote && overlapsRange(replacement, collapse)) replacement.note = editedNote.text;
    }
  }

  #applyChange(change: AppliedChange): void {
    this.#changes.push(change);
    if (change.pins) this.#setPins(change.pins);
    if (change.kind === "compaction") {
      if (change.isRedo) this.#undoneCompactions.pop();
      else this.#undoneCompactions = [];
      this.#compactions.push(change);
      applyCompaction(this.#replacementMap, change, change.lastMessageNumber);
    } else if (change.kind === "undo") {
      const compaction = this.#compactions.pop();
      // A provider would refuse the same compaction again.
      if (change.cause === "refusal") this.#undoneCompactions = [];
      else if (compaction) this.#undoneCompactions.push(compaction);
      this.#replacementMap = buildReplacementMap(this.#compactions, change.lastMessageNumber);
    } else if (change.kind === "note") this.#applyNoteEdit(change);
  }
}
