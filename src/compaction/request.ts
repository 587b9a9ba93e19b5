import type { Range } from "../util/range.ts";

/** The planner's input. The model, the automatic fold and the user's commands all use it. */
export interface CompactionRequest {
  collapse?: { range: Range; note: string }[];
  fold?: Range[];
  trim?: Range[];
  keep?: Range[];
  note?: string;
}
