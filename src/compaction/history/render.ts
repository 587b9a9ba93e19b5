// Renders drafts as replacements within one shared budget.
import type { MessageGroup } from "../../session/message-group.ts";
import type { Snapshot } from "../../session/snapshot.ts";
import { estimateTextTokens } from "../../session/tokens.ts";
import type { Replacement } from "../../session/types.ts";
import { sumBy } from "../../util/collections.ts";
import { getSpan, mergeRanges } from "../../util/range.ts";
import { truncateText } from "../../util/text.ts";
import { formatReplacementHeading } from "../text.ts";
import { fitToBudget, type HistoryBudget, type HistoryItem } from "./budget.ts";
import { formatCutMarker } from "./cut.ts";
import {
  createHistoryContext,
  createReplyItem,
  createWorkItems,
  formatItems,
  getAssistantText,
  type HistoryContext,
} from "./items.ts";
import { GroupSequence, type ReplacementDraft } from "./segments.ts";

/** The typical size of the call that anchors a record. */
const ANCHOR_TOKENS = 45;

interface SegmentItems {
  draft: ReplacementDraft;
  closingReply?: MessageGroup;
  workItems: HistoryItem[];
  replyItem?: HistoryItem;
}

/** Returns the estimated tokens that `replacement` takes of the history budget. Notes are not counted. */
export function estimateHistoryTokens(replacement: Replacement, closingReply: MessageGroup | undefined): number {
  const { heading, record, replyText, maxReplyChars = Infinity } = replacement;
  const reply = replyText ?? (closingReply ? truncateText(getAssistantText(closingReply), maxReplyChars) : "");
  return (
    estimateTextTokens(heading) + estimateTextTokens(record) + estimateTextTokens(reply) + (record ? ANCHOR_TOKENS : 0)
  );
}

function buildReplacement({ draft, closingReply, workItems, replyItem }: SegmentItems): Replacement {
  const { groups, note, noteFrom } = draft;
  const range = getSpan(groups);
  const record = workItems.some(({ text }) => text) ? formatItems(workItems) : "";
  const heading = formatReplacementHeading(range, noteFrom);
  const replacement = { ...range, spans: mergeRanges(groups), heading, record, note, noteFrom };
  const hasAnchoredText = record || note;
  if (!replyItem?.isReduced) {
    const isOnlyReply = groups.length === 1 && closingReply && !workItems.length;
    return isOnlyReply && !note ? { ...replacement, heading: "" } : replacement;
  }
  if (replyItem.text)
    return { ...replacement, heading: hasAnchoredText || workItems.length ? heading : "", replyText: replyItem.text };
  return hasAnchoredText
    ? { ...replacement, replyText: formatCutMarker(replyItem.from) }
    : { ...replacement, heading: "", replyText: heading };
}

export class HistoryRenderer {
  readonly sequence: GroupSequence;
  readonly #context: HistoryContext;

  constructor({ state, lastOldNumber }: Snapshot) {
    this.sequence = new GroupSequence(state);
    this.#context = createHistoryContext(state.log, this.sequence.groups, lastOldNumber + 1);
  }

  /** Returns a replacement for each of `drafts`, which are single segments in order, within `budget` in total. */
  renderDrafts(drafts: readonly ReplacementDraft[], budget?: HistoryBudget): Replacement[] {
    const segments = drafts.map((draft): SegmentItems => {
      // A user or extension message that is collapsed alone leaves only its note.
      if (draft.groups[0]!.kind !== "assistant") return { draft, workItems: [] };
      const closingReply = this.sequence.findClosingReply(draft.groups);
      return {
        draft,
        closingReply,
        workItems: createWorkItems(this.#context, draft.groups, closingReply),
        replyItem: closingReply && createReplyItem(this.#context, closingReply, (text) => text),
      };
    });
    if (budget) {
      const items = segments.flatMap(({ workItems, replyItem }) => [...workItems, ...(replyItem ? [replyItem] : [])]);
      fitToBudget(items, budget, () =>
        sumBy(segments, (segment) => estimateHistoryTokens(buildReplacement(segment), segment.closingReply)),
      );
    }
    return segments.map(buildReplacement);
  }
}
