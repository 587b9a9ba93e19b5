// Decides whether Pi's threshold compaction is needed, and extends its input when it runs without a digest.
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { countCompactableTokens } from "../../scheduler/costs.ts";
import { decideCompaction } from "../../scheduler/decide.ts";
import type { BranchState } from "../../session/branch-state.ts";
import { getCallsWithNested } from "../../session/calls/tool-calls.ts";
import { getOpenNudge } from "../../session/compaction-cycle.ts";
import { formatReplacement } from "../../session/format/text-v1.ts";
import { hasSameContent } from "../../session/message.ts";
import type { Snapshot } from "../../session/snapshot.ts";
import { labelText } from "../../util/text.ts";
import type { Services } from "../services.ts";

/** The tokens reserved for a nudge and its reply. */
const NUDGE_EXCHANGE_TOKENS = 4000;

/** True if the context is small enough, or will be after a compaction that is pending or due. */
export function isCompactionUnnecessary(services: Services, ctx: ExtensionContext, snapshot: Snapshot): boolean {
  const { model } = snapshot.config;
  const { scheduler, edits } = snapshot.state;
  if (snapshot.tokens <= model.usableTokens && (model.isSmallWindow || edits.pendingNodes.size)) return true;
  if (
    snapshot.tokens + NUDGE_EXCHANGE_TOKENS > model.contextWindow ||
    snapshot.tokens - countCompactableTokens(snapshot) > model.pressureTokens
  )
    return false;
  const nudge = getOpenNudge(scheduler.cycle);
  const lastGroup = snapshot.groups.at(-1);
  const isAwaitingReply =
    !!nudge && !snapshot.groups.some((group) => group.from > nudge.messageNumber && group.kind === "assistant");
  const isBetweenTurns = lastGroup?.kind === "assistant" && lastGroup.nodes.length === 1;
  return isAwaitingReply || (isBetweenTurns && decideCompaction(snapshot, { turnStart: true }).action !== "wait");
}

/** Pi's summarizer reads the edited context and truncates long results, so this adds full notes and file paths. */
export function addNotesToSummaryInput(state: BranchState, { preparation }: SessionBeforeCompactEvent): void {
  const firstKeptNumber = state.log.getNumberAtEntry(preparation.firstKeptEntryId) ?? 0;
  const groups = state.log.getGroupsInRange({ from: state.log.firstLiveNumber, to: firstKeptNumber - 1 });
  for (const { kind, tool, files, failed } of groups.flatMap((group) => getCallsWithNested(group, state.log))) {
    for (const { path } of failed ? [] : files)
      preparation.fileOps[kind === "read" ? "read" : tool === "write" ? "written" : "edited"].add(path);
  }
  // Pi reads the projected messages, so apply pending edits to keep removed content out of its summary.
  for (const messages of [preparation.messagesToSummarize, preparation.turnPrefixMessages]) {
    for (const { projected, expected } of state.edits.pendingNodes) {
      const index = messages.findIndex(
        (message) =>
          message.role === projected?.role &&
          message.timestamp === projected.timestamp &&
          hasSameContent(message, projected),
      );
      if (index >= 0) messages.splice(index, 1, ...(expected ? [expected] : []));
    }
  }
  const { rules, replacementMap } = state.compaction;
  const notes = [...new Set(groups.flatMap((group) => replacementMap.replacements.get(group.from) ?? []))]
    .filter(({ note }) => note)
    .map(formatReplacement);
  const texts = [
    ...notes,
    ...rules.map((rule) => labelText("Standing rule", rule)),
    ...(replacementMap.sessionNote ? [labelText("Session note", replacementMap.sessionNote)] : []),
  ];
  if (!texts.length) return;
  const content = `Notes on the conversation, which the summary must keep:\n${texts.join("\n\n")}`;
  preparation.messagesToSummarize.push({ role: "user", content, timestamp: Date.now() });
}
