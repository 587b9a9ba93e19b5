// Cuts the results of the newest step if no compaction of older messages could make room for them.
import { isEditableGroup, isObsoleteGroup, type MessageNode } from "../session/message-group.ts";
import { formatMessage, getImages } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateMessageTokens, estimateTextTokens } from "../session/tokens.ts";
import type { Change, Pointer } from "../session/types.ts";
import { computeFairShare, sumBy } from "../util/collections.ts";
import { takeHead, takeTail } from "./history/cut.ts";
import { buildCompactionChange } from "./layout.ts";
import { formatImagePointer, formatRestPointer } from "./text.ts";
import { computeImageLoad } from "./user-pointers.ts";

/** The fraction of the usable window that older messages need even after a compaction. */
const OLDER_MESSAGES_RATIO = 0.25;
/** The fraction of the room that a cut step takes, so that the next steps fit too. */
const CUT_RATIO = 0.6;
/** A result's start matters most, and its end has the exit status or the call for the next page. */
const HEAD_RATIO = 0.8;
const MIN_KEPT_CHARS = 300;
/** `maxImageBytes` and `maxImages` are pressure thresholds; this multiple of them is close to the provider's limits. */
const MAX_IMAGE_LOAD = 1.4;

function cutResult({ original, messageNumber }: MessageNode, maxChars: number): string {
  const text = formatMessage(original);
  if (text.length <= maxChars) return `${text}\n${formatImagePointer(getImages(original).length, messageNumber)}`;
  const head = takeHead(text, maxChars * HEAD_RATIO);
  const tail = takeTail(text, maxChars * (1 - HEAD_RATIO));
  return `${head}\n${formatRestPointer(text.length - head.length - tail.length, messageNumber, head.length)}\n${tail}`;
}

/** Returns undefined unless the newest step is still unanswered and too large. */
export function planStepCut(snapshot: Snapshot): Change | undefined {
  const { groups, config, state, tokens, calibrationFactor } = snapshot;
  const { usableTokens } = config.model;
  const step = groups.findLast(({ kind }) => kind === "assistant");
  if (
    !step ||
    !isEditableGroup(step) ||
    isObsoleteGroup(step) ||
    snapshot.isPinned(step) ||
    snapshot.getReplacement(step)
  )
    return undefined;
  const results = step.nodes.slice(1).filter(({ expected }) => expected);
  let imageLoad = computeImageLoad(results, config.model);
  if (!results.length || (tokens <= usableTokens && imageLoad < MAX_IMAGE_LOAD)) return undefined;

  const getTokens = ({ expected }: MessageNode): number => estimateMessageTokens(expected) * calibrationFactor;
  const resultTokens = sumBy(results, getTokens);
  const fixedTokens =
    sumBy(state.log.systemMessages, estimateMessageTokens) * calibrationFactor + getTokens(step.nodes[0]);
  const roomTokens = usableTokens - Math.min(tokens - resultTokens, fixedTokens + usableTokens * OLDER_MESSAGES_RATIO);
  if (resultTokens <= roomTokens && imageLoad < MAX_IMAGE_LOAD) return undefined;

  const maxResultTokens = computeFairShare(
    results.map(getTokens),
    Math.min(resultTokens, Math.max(0, roomTokens) * CUT_RATIO),
  );
  const pointers: Pointer[] = [];
  for (const node of results) {
    const dropsImages = imageLoad > CUT_RATIO && getImages(node.expected).length > 0;
    if (getTokens(node) <= maxResultTokens && !dropsImages) continue;
    const text = formatMessage(node.original);
    const maxChars = Math.max(
      MIN_KEPT_CHARS,
      Math.floor((text.length * maxResultTokens) / (estimateTextTokens(text) * calibrationFactor)),
    );
    if (text.length <= maxChars && !getImages(node.expected).length) continue;
    imageLoad -= computeImageLoad([node], config.model);
    const pointerText = cutResult(node, maxChars);
    if (estimateTextTokens(pointerText) < estimateMessageTokens(node.expected) * 0.9)
      pointers.push({ messageNumber: node.messageNumber, text: pointerText });
  }
  const change = pointers.length ? buildCompactionChange(snapshot, { cause: "auto", pointers }, true) : undefined;
  return change && change.tokensAfter < change.tokensBefore ? change : undefined;
}
