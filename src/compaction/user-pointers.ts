// Shortens old user messages once they outgrow their own limit. Nothing else ever changes the user's text.
import type { ModelLimits } from "../session/config.ts";
import type { MessageNode } from "../session/message-group.ts";
import { getImages, getMessageText } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { countImageBytes, estimateMessageTokens, estimateTextTokens } from "../session/tokens.ts";
import type { Pointer } from "../session/types.ts";
import { sumBy } from "../util/collections.ts";
import { cutMiddle } from "./history/cut.ts";
import { formatImagePointer } from "./text.ts";

/** What stays of a long message, and the least by which a cut must shorten it. */
const KEPT_CHARS = 600;
const MIN_CUT_CHARS = 600;
/** Fractions of a limit: what a compaction reduces to, so that the next is not due at once, and the newest part, which stays. */
const TARGET_RATIO = { tokens: 0.5, images: 0.25 };
const NEWEST_RATIO = 0.25;

export interface UserPointer extends Pointer {
  savedTokens: number;
}

interface ImageUsage {
  bytes: number;
  count: number;
}

const measureImages = (nodes: readonly MessageNode[]): ImageUsage => ({
  bytes: sumBy(nodes, ({ expected }) => countImageBytes(expected)),
  count: sumBy(nodes, ({ expected }) => getImages(expected).length),
});

/** Returns the size of the images in `nodes` as a fraction of the size at which a request is under pressure. */
export function computeImageLoad(nodes: readonly MessageNode[], { maxImageBytes, maxImages }: ModelLimits): number {
  const { bytes, count } = measureImages(nodes);
  return Math.max(bytes / maxImageBytes, count / maxImages);
}

/** Returns undefined if `node` has nothing to remove. */
function formatUserPointer({ original, messageNumber }: MessageNode, cutsText: boolean): string | undefined {
  const fullText = getMessageText(original);
  const text =
    cutsText && fullText.length >= KEPT_CHARS + MIN_CUT_CHARS
      ? cutMiddle(fullText, KEPT_CHARS, messageNumber)
      : fullText;
  const imageCount = getImages(original).length;
  if (imageCount) return `${text}\n${formatImagePointer(imageCount, messageNumber)}`.trimStart();
  return text === fullText ? undefined : text;
}

function computeUserPointers(snapshot: Snapshot): UserPointer[] {
  const { groups, config, state, calibrationFactor } = snapshot;
  const { userTokens: maxTokens } = config.compaction;
  const userGroups = groups.filter(({ kind }) => kind === "user");
  const userNodes = userGroups.map(({ nodes }) => nodes[0]);
  const getOwnTokens = ({ messageNumber, base }: MessageNode): number => {
    const pointer = state.compaction.replacementMap.pointers.get(messageNumber);
    return (pointer === undefined ? estimateMessageTokens(base) : estimateTextTokens(pointer)) * calibrationFactor;
  };
  let tokens = sumBy(userNodes, getOwnTokens);
  const isOverTokenLimit = tokens > maxTokens;
  const isOverImageLimit =
    computeImageLoad(
      groups.flatMap(({ nodes }) => nodes),
      config.model,
    ) >= 1;
  if (!isOverTokenLimit && !isOverImageLimit) return [];

  const firstPrompt = state.log.groups.find(({ kind }) => kind === "user");
  const lastReplyNumber = groups.findLast(({ kind }) => kind === "assistant")?.from ?? 0;
  let imageLoad = computeImageLoad(userNodes, config.model);
  let newerTokens = tokens;
  const pointers: UserPointer[] = [];
  for (const node of userNodes) {
    const { group, messageNumber } = node;
    newerTokens -= getOwnTokens(node);
    const isOld = node !== state.log.latestPrompt && group !== firstPrompt && messageNumber < lastReplyNumber;
    if (!isOld || group.locked || snapshot.isPinned(group) || snapshot.getReplacement(group)) continue;
    const cutsText =
      isOverTokenLimit && tokens > maxTokens * TARGET_RATIO.tokens && newerTokens >= maxTokens * NEWEST_RATIO;
    const dropsImages = isOverImageLimit && imageLoad > TARGET_RATIO.images && getImages(node.expected).length > 0;
    const text = cutsText || dropsImages ? formatUserPointer(node, cutsText) : undefined;
    const savedTokens = text === undefined ? 0 : getOwnTokens(node) - estimateTextTokens(text) * calibrationFactor;
    if (text === undefined || savedTokens <= 0) continue;
    pointers.push({ messageNumber, text, savedTokens });
    tokens -= savedTokens;
    imageLoad -= computeImageLoad([node], config.model);
  }
  return pointers;
}

const pointersBySnapshot = new WeakMap<Snapshot, UserPointer[]>();

/** Returns the pointers that the next compaction adds, oldest first. */
export const planUserPointers = (snapshot: Snapshot): readonly UserPointer[] =>
  pointersBySnapshot.getOrInsertComputed(snapshot, computeUserPointers);
