// The domain types of everything that pi-pleat stores. `format/` maps them to the stored field names.
import type { Range } from "../util/range.ts";

/** How one message differs from its original. An empty edit is the original. */
export interface MessageEdit {
  removed?: boolean;
  /** Replaces the content. */
  text?: string;
  /** Keeps only the text blocks, truncated to this many characters. */
  maxChars?: number;
  /** Text of replacements for which this message is the anchor. */
  appendedText?: string;
  /** Text of internal messages that were relocated into this message. */
  noticeText?: string;
  /** Passages that retrieval added to a queued prompt, which Pi delivers without a message of ours. */
  retrievedText?: string;
  /** This internal message was relocated into an adjacent message. */
  relocated?: boolean;
  withoutThinking?: boolean;
}

/** A collapse, which has a note, or a fold. */
export interface Replacement extends Range {
  /** The message groups that it replaces. Other groups within its range stay. */
  spans: Range[];
  heading: string;
  /** The text that code derived from the originals. */
  record: string;
  note?: string;
  /** The first message number that `note` covers, if that is before `from`. */
  noteFrom?: number;
  /** Replaces the text of the closing reply, which is otherwise kept verbatim. */
  replyText?: string;
  /** Only in version 1, whose replacements span turns: the length to which their closing replies are truncated. */
  maxReplyChars?: number;
}

export interface Pointer {
  messageNumber: number;
  text: string;
}

export type Cause = "nudge" | "idle" | "command" | "agent" | "auto" | "user" | "refusal";

/** A change to the context, with the edits that carry it out. */
export interface Change {
  kind: "compaction" | "undo" | "pin" | "cleanup" | "repair" | "retrieval" | "note";
  cause: Cause;
  reason?: string;
  tokensBefore: number;
  tokensAfter: number;
  calibrationFactor: number;
  /** If `cause` is "refusal": the "provider/model" that refused. */
  model?: string;
  replacements?: Replacement[];
  /** Earlier replacements, rendered again to fit the history budget. */
  agedReplacements?: Replacement[];
  pointers?: Pointer[];
  /** If `kind` is "note", it replaces the session note, and an empty one deletes it. */
  sessionNote?: string;
  /** If `kind` is "note": the new note of the collapse that ends at `messageNumber`. */
  editedNote?: { messageNumber: number; text: string };
  /** This compaction is a copy of the one that was undone last. */
  isRedo?: boolean;
  /** If `kind` is "pin": all pinned ranges from here on. */
  pins?: Range[];
  edits: EntryEdit[];
}

export interface EntryEdit {
  entryId: string;
  edit: MessageEdit;
}

/** A change, and the number of the last message before it. */
export interface AppliedChange extends Change {
  lastMessageNumber: number;
}

/** All standing rules from here on. */
export interface RulesRecord {
  kind: "rules";
  rules: string[];
}

/** Another extension is about to edit these entries, for which our edits are pending too. */
export interface EditConflictRecord {
  kind: "edit-conflict";
  entryIds: string[];
}

/** Another extension changed these entries for a request, before our edits removed them. */
export interface MaskedRecord {
  kind: "masked";
  entryIds: string[];
}

export interface SwitchRecord {
  kind: "switch";
  enabled: boolean;
}

/** An empty `text` deletes the checkpoint. */
export interface Checkpoint {
  kind: "checkpoint";
  lastMessageNumber: number;
  text: string;
}

export interface JournalEntry extends Range {
  kind: "journal";
  author: "model" | "record";
  result: string;
  indexLine: string;
  decisions: string[];
  openItems: string[];
  closedItems: string[];
  rules: string[];
  withdrawnRules: string[];
  tags: string[];
}

/** The content of one of our custom entries. */
export type SessionRecord =
  Change | RulesRecord | EditConflictRecord | MaskedRecord | SwitchRecord | Checkpoint | JournalEntry;

export interface NudgeDetails {
  cause: "nudge" | "idle" | "command";
  tokens: number;
  savedTokens: number;
  calibrationFactor: number;
  underPressure: boolean;
  /** The nudge started the run, so its answer ends the run. */
  startedRun: boolean;
}

export interface NoticeDetails {
  /** A confirmation is removed by the next compaction. The other notices stay. */
  topic: "confirmation" | "pin" | "journal-on" | "journal-off";
  /** The first message number of the pinned group that the notice quotes. */
  copyOf?: number;
}

export interface CompactResultDetails {
  action: "index" | "compact" | "skip" | "refused";
  tokensBefore?: number;
  tokensAfter?: number;
  /** If `action` is "index": the factor with which the index was sized. */
  calibrationFactor?: number;
}

export interface RecallResultDetails {
  hitCount?: number;
  messageCount?: number;
  /** The first ranges that were read, formatted. */
  ranges?: string;
}

export interface DigestDetails {
  messageCount: number;
  tokens: number;
  requestCount: number;
  assemblyMs: number;
  totalMs: number;
  turnCounts: { detailed: number; brief: number; ranged: number };
  readFiles: string[];
  modifiedFiles: string[];
}
