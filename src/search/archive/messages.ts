// Describes the messages of other branches and sessions. It runs on all of them, so it parses no tool output.
import type { BranchState } from "../../session/branch-state.ts";
import { getCalls, type ToolCallInfo } from "../../session/calls/tool-calls.ts";
import { isInternalGroup, type MessageNode } from "../../session/message-group.ts";
import { redactSecrets } from "../../util/secrets.ts";
import { formatSingleLine, sliceText } from "../../util/text.ts";
import { formatTimestamp, getRole, isOwnResult } from "../sources.ts";
import { formatArchiveId } from "./ids.ts";

/** One message of a session file, in the state of a branch that contains it. */
export interface TreeMessage {
  node: MessageNode;
  state: BranchState;
  /** Counts the messages of the whole file, from 1. */
  fileNumber: number;
  time: number;
  /** Equal for a message and its copies in forks. */
  copyKey: number;
}

/** What a header and a filter need to know of a session. */
export interface SessionLabel {
  sessionKey: string;
  /** Its name or first prompt; undefined for the current session. */
  title?: string;
  /** The copy key of the prompt that `title` quotes. */
  titleKey?: number;
}

/** Returns `label` without a title that quotes a hidden prompt. */
export const redactLabel = (label: SessionLabel, isHidden: (copyKey: number) => boolean): SessionLabel =>
  label.titleKey !== undefined && isHidden(label.titleKey) ? { ...label, title: "untitled" } : label;

const LABEL_CHARS = { stored: 400, shown: 70, title: 36 };

function describeCall({ tool, files, script, args, failed }: ToolCallInfo): string {
  const argument = files[0]?.path ?? script ?? Object.values(args).find((value) => typeof value === "string") ?? "";
  return `${tool}${failed ? " (failed)" : ""} ${sliceText(String(argument), 0, LABEL_CHARS.stored)}`;
}

/** Returns the role and the calls of `message`, neither redacted nor shortened for display. */
export function describeTreeMessage({ node, state }: TreeMessage): string {
  const { stored, group } = node;
  if (stored.role === "custom") return `custom ${stored.customType}`;
  const calls = getCalls(group, state.log).filter((call) => stored.role === "assistant" || call.result === node);
  if (stored.role === "toolResult") return `tool ${calls[0] ? describeCall(calls[0]) : stored.toolName}`;
  return calls.length ? `assistant, calls ${[...new Set(calls.map(({ tool }) => tool))].join(", ")}` : getRole(node);
}

export function formatArchiveHeader(
  { sessionKey, title }: SessionLabel,
  fileNumber: number,
  time: number,
  description: string,
): string {
  const formatText = (text: string, maxChars: number): string =>
    formatSingleLine(title === undefined ? text : redactSecrets(text), maxChars);
  const origin = title === undefined ? "on another branch" : `in "${formatText(title, LABEL_CHARS.title)}"`;
  const id = formatArchiveId({ sessionKey, from: fileNumber, to: fileNumber });
  return `[${id}] ${formatTimestamp(time).slice(0, 10)} ${origin}: ${formatText(description, LABEL_CHARS.shown)}`;
}

/** False for what only repeats originals, which another extension may since have edited, and for masked messages. */
export const isArchived = ({ node, state }: TreeMessage): boolean =>
  !!node.original &&
  node.stored.role !== "compactionSummary" &&
  !isInternalGroup(node.group) &&
  !isOwnResult(node) &&
  !state.edits.maskedEntryIds.has(node.entryId);
