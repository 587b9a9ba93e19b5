import { sumBy } from "../util/collections.ts";
import type { Range } from "../util/range.ts";
import { noticeDetailsCodec } from "./format/codec.ts";
import { COMPACT_TOOL, NOTICE_TYPE, NUDGE_TYPE, RETRIEVAL_TYPE } from "./format/constants.ts";
import { getMessageText, getToolCallBlocks, isSent, type Message } from "./message.ts";
import { estimateMessageTokens } from "./tokens.ts";
import type { MessageEdit, NoticeDetails } from "./types.ts";

/** One numbered message. A version is undefined if the message is hidden from the model at that stage. */
export interface MessageNode {
  readonly messageNumber: number;
  readonly entryId: string;
  readonly group: MessageGroup;
  /** As first stored. Its role, usage and IDs are safe to use; its content may be secret. */
  readonly stored: Message;
  /** After other extensions' edits, before ours. */
  original: Message | undefined;
  /** The input of `edit`: `original`, unless the edits of an unreadable record changed it. */
  base: Message | undefined;
  edit: MessageEdit;
  /** `base` with `edit` applied. */
  expected: Message | undefined;
  /** The current version in Pi's projection. */
  projected: Message | undefined;
}

export type GroupKind =
  "user" | "assistant" | "summary" | "shell" | "custom" | "nudge" | "notice" | "retrieval" | "other";

/** One message, or an assistant message with the results of its calls. */
export interface MessageGroup extends Range {
  readonly kind: GroupKind;
  readonly nodes: [MessageNode, ...MessageNode[]];
  /** The group has an external edit or an irregular structure, and must not be edited. */
  locked: boolean;
  /** The group belongs to an idle turn. */
  idle: boolean;
  /** The group is a retrieval, and its turn has ended ("expired") or another extension has edited what it quotes. */
  retrievalStatus?: "expired" | "outdated";
  /** The group is a notice with a copy of a group that has since been unpinned. */
  isUnpinnedCopy?: boolean;
}

const GROUP_KINDS_BY_ROLE: Record<string, GroupKind> = {
  user: "user",
  assistant: "assistant",
  compactionSummary: "summary",
  branchSummary: "summary",
  bashExecution: "shell",
};

const GROUP_KINDS_BY_CUSTOM_TYPE = new Map<string, GroupKind>([
  [NUDGE_TYPE, "nudge"],
  [NOTICE_TYPE, "notice"],
  [RETRIEVAL_TYPE, "retrieval"],
]);

export function getGroupKind(message: Message): GroupKind {
  if (message.role !== "custom") return GROUP_KINDS_BY_ROLE[message.role] ?? "other";
  return GROUP_KINDS_BY_CUSTOM_TYPE.get(message.customType) ?? "custom";
}

export const isInternalGroup = (group: MessageGroup): boolean =>
  group.kind === "nudge" || group.kind === "notice" || group.kind === "retrieval";

/** True if `group` is unlocked and Pi accepts a `context_edit` for its kind. */
export const isEditableGroup = (group: MessageGroup): boolean =>
  !group.locked && !["summary", "shell", "other"].includes(group.kind);

/** True if `group` would be sent to the provider without our edits. */
export const isSentGroup = (group: MessageGroup): boolean => isSent(group.nodes[0].base);

export const estimateExpectedTokens = (group: MessageGroup): number =>
  sumBy(group.nodes, (node) => estimateMessageTokens(node.expected));
export const estimateOriginalTokens = (group: MessageGroup): number =>
  sumBy(group.nodes, (node) => estimateMessageTokens(node.original));

export function getNoticeDetails(group: MessageGroup): NoticeDetails | undefined {
  const { stored } = group.nodes[0];
  return stored.role === "custom" && group.kind === "notice" ? noticeDetailsCodec.decode(stored.details) : undefined;
}

export const getNoticeTopic = (group: MessageGroup): string | undefined => getNoticeDetails(group)?.topic;

/** Shorter text in a message with a tool call is treated as an announcement of that call. */
export const MIN_SUBSTANTIAL_TEXT_CHARS = 160;

/** True for a nudge, confirmation, idle turn, expired retrieval, unpinned copy or completed `compact_in_place` call. */
export function isObsoleteGroup(group: MessageGroup): boolean {
  if (group.locked) return false;
  if (group.idle || group.kind === "nudge" || group.retrievalStatus || group.isUnpinnedCopy) return true;
  if (group.kind === "notice") return getNoticeTopic(group) === "confirmation";
  const calls = getToolCallBlocks(group.nodes[0].base);
  if (!calls.length || calls.some((call) => call.name !== COMPACT_TOOL)) return false;
  // Substantial text retains the group, unless a call has notes, which would then be in the context twice.
  // In that case, the confirmation notice quotes the text.
  const hasNotes = calls.some(
    ({ arguments: args }) => args?.note || /note/i.test(JSON.stringify(args?.collapse ?? "")),
  );
  return hasNotes || getMessageText(group.nodes[0].base).trim().length < MIN_SUBSTANTIAL_TEXT_CHARS;
}

export const hasToolCalls = (group: MessageGroup): boolean => getToolCallBlocks(group.nodes[0].base).length > 0;
