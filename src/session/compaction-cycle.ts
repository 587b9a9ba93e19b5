import type { Change, NudgeDetails } from "./types.ts";

export interface Nudge extends NudgeDetails {
  messageNumber: number;
  skipped: boolean;
}

/** The scheduler's state since the latest compaction, undo or Pi summary. */
export interface CompactionCycle {
  /** The number of the last message before the cycle. */
  startNumber: number;
  /** The change that started the cycle; undefined at the start of the session and after a Pi summary. */
  change?: Change;
  nudges: Nudge[];
  /** The latest index that the model requested. */
  requestedIndex?: { messageNumber: number; calibrationFactor: number };
  /** The message number of the latest `skip` result. */
  lastSkipNumber?: number;
}

/** Returns the latest nudge of `cycle`, unless the model skipped it. */
export function getOpenNudge(cycle: CompactionCycle): Nudge | undefined {
  const nudge = cycle.nudges.at(-1);
  return nudge?.skipped ? undefined : nudge;
}
