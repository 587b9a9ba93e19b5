// Reads messages of other branches and sessions by their IDs.
import { formatMessage, getImages } from "../../session/message.ts";
import { createKnownValueFinder } from "../../session/redaction.ts";
import { containsNumber, type Range } from "../../util/range.ts";
import { findSecretSpans } from "../../util/secrets.ts";
import { mergeSpans } from "../../util/secrets/spans.ts";
import { truncateMiddle } from "../../util/text.ts";
import { maskSpans } from "../engine/redaction.ts";
import type { ReadResult } from "../read.ts";
import { formatArchiveId } from "./ids.ts";
import {
  describeTreeMessage,
  formatArchiveHeader,
  isArchived,
  type SessionLabel,
  type TreeMessage,
} from "./messages.ts";

const NEIGHBOR_COUNT = 2;
const NEIGHBOR_CHARS = 500;
/** This much text, back from the last message of a read, is scanned for secrets that recur without their label. */
const MAX_SCANNED_CHARS = 300_000;

function createResults(label: SessionLabel, messages: readonly TreeMessage[], maxChars = Infinity): ReadResult[] {
  const lastMessage = messages.at(-1);
  if (!lastMessage || label.title === undefined)
    return messages.map((message) => createResult(label, message, formatMessage(message.node.original), maxChars));
  const findKnownValues = createKnownValueFinder(
    lastMessage.state.log.groups.filter(({ from }) => from <= lastMessage.node.messageNumber),
    MAX_SCANNED_CHARS,
  );
  return messages.map((message) => {
    const text = formatMessage(message.node.original);
    const spans = mergeSpans([...findSecretSpans(text), ...findKnownValues(text)]);
    return createResult(label, message, maskSpans(text, spans), maxChars);
  });
}

function createResult(label: SessionLabel, message: TreeMessage, fullText: string, maxChars: number): ReadResult {
  const { node, fileNumber, time } = message;
  const text = truncateMiddle(fullText, maxChars);
  return {
    id: formatArchiveId({ sessionKey: label.sessionKey, from: fileNumber, to: fileNumber }),
    header: formatArchiveHeader(label, fileNumber, time, describeTreeMessage(message)),
    text,
    length: text.length,
    images: maxChars === Infinity ? getImages(node.original) : [],
  };
}

export const readTreeMessages = (label: SessionLabel, messages: readonly TreeMessage[], range: Range): ReadResult[] =>
  createResults(
    label,
    messages
      .filter((message) => containsNumber(range, message.fileNumber) && isArchived(message))
      .sort((a, b) => a.fileNumber - b.fileNumber),
  );

/** Returns the messages before and after `fileNumber` on its branch, shortened. */
export function readNeighbors(label: SessionLabel, messages: readonly TreeMessage[], fileNumber: number): ReadResult[] {
  const target = messages.find((message) => message.fileNumber === fileNumber);
  if (!target) return [];
  const messagesById = new Map(messages.filter(isArchived).map((message) => [message.node.entryId, message]));
  const branchMessages = target.state.log.nodes.flatMap(({ entryId }) => messagesById.get(entryId) ?? []);
  const index = branchMessages.indexOf(target);
  if (index < 0) return [];
  const neighbors = branchMessages
    .slice(Math.max(0, index - NEIGHBOR_COUNT), index + NEIGHBOR_COUNT + 1)
    .filter((message) => message !== target);
  return createResults(label, neighbors, NEIGHBOR_CHARS);
}
