import type { MessageGroup } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { CHARS_PER_TOKEN } from "../session/tokens.ts";
import { getSpan, overlapsAnyRange, type Range } from "../util/range.ts";
import { HistoryRenderer } from "./history/render.ts";
import { estimateReplacementSavings } from "./replacements.ts";
import { findCollapseProblems, findRuns, getOldContentGroups, splitByCollapseLimit } from "./validation.ts";

export interface Unit extends Range {
  groups: MessageGroup[];
  tokens: number;
}

/** A unit must still save tokens with a note of this fraction of its size. */
const NOTE_SIZE_RATIO = 0.15;
const MIN_UNIT_TOKENS = 400;
const MIN_SAVED_TOKENS = 100;

/** Returns the runs of old groups whose collapse the planner would accept and that would save tokens. */
export function findUnits(snapshot: Snapshot): Unit[] {
  const units = findRuns(getOldContentGroups(snapshot), (group) => snapshot.isCompactable(group))
    .flatMap((run) => splitByCollapseLimit(snapshot, run))
    .map((groups) => ({ ...getSpan(groups), groups, tokens: snapshot.sumGroupTokens(groups) }))
    .filter((unit) => unit.tokens >= MIN_UNIT_TOKENS && !findCollapseProblems(snapshot, unit).length);
  const trialReplacements = new HistoryRenderer(snapshot).renderDrafts(
    units.map(({ groups, tokens }) => ({
      groups,
      note: "n".repeat((tokens / snapshot.calibrationFactor) * NOTE_SIZE_RATIO * CHARS_PER_TOKEN),
    })),
  );
  const savings = estimateReplacementSavings(snapshot, trialReplacements);
  return units.filter((_unit, index) => savings.get(trialReplacements[index]!)! > MIN_SAVED_TOKENS);
}

/**
 * Returns the compactable groups within the existing history that are too small to be a unit. The index does not
 * list them, so every fold includes them; otherwise they would accumulate outside the history budget.
 */
export function findLeftoverRanges(snapshot: Snapshot): Range[] {
  const historyEnd = snapshot.state.compaction.compactions.at(-1)?.replacements?.at(-1)?.to ?? 0;
  const groups = getOldContentGroups(snapshot).filter(
    (group) => group.to < historyEnd && snapshot.isCompactable(group),
  );
  const units = groups.length ? findUnits(snapshot) : [];
  return groups.filter((group) => !overlapsAnyRange(units, group));
}
