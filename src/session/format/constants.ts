// The identifiers of our tools and entries. Ownership is determined by these, never by message text.
export const COMPACT_TOOL = "compact_in_place";
export const RECALL_TOOL = "recall";
export const ENTRY_TYPE = "pleat";
export const NUDGE_TYPE = "pleat-nudge";
export const NOTICE_TYPE = "pleat-notice";
export const RETRIEVAL_TYPE = "pleat-retrieval";
export const DIGEST_KIND = "pleat-digest";
export const JOURNAL_USAGE_KIND = "pleat_journal";
export const CHECKPOINT_USAGE_KIND = "pleat_checkpoint";
export const JOURNAL_PROMPT_SECTION = "pleat_journal";

export const isOwnTool = (name: string): boolean => name === COMPACT_TOOL || name === RECALL_TOOL;
