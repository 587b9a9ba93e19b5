// Rewords for the user the text that the planner and the history write for the model.
import { RECALL_TOOL } from "../session/format/constants.ts";

const RECALL_CALL_PATTERN = new RegExp(String.raw`${RECALL_TOOL}\(\{ids:\["([\d-]+)"\](?:, ?offset:\d+)?\}\)`, "g");

export const replaceRecallCalls = (text: string): string => text.replace(RECALL_CALL_PATTERN, "/pleat show $1");

const PROBLEM_REWORDINGS: [RegExp, string][] = [
  [
    /^The request would change nothing: .*(Try fold [\d-]+\.|That is final.*)$/,
    "Nothing there can be made smaller: it is protected, in the working set, in the recent part or already small. $1",
  ],
  [/ That is final.*/, ""],
  [/Try fold /, "Try /pleat fold "],
  [/Write one, or put the range in fold\./, "Write one, or use /pleat fold."],
  [/, or leave the range out\./, "."],
  [/Leave the range out\./, "Name another range."],
  [/Shorten the notes, or compact more\./, "Shorten the note, or name a larger range."],
  [/only housekeeping/, "only pi-pleat's own messages"],
  [/pinned by the user/, "pinned"],
  [/the user's (first|latest)/, "your $1"],
  [/^(?:collapse|fold|trim) (?=\d)/, ""],
];

/** `problem` comes from the planner, which names the arguments of `compact_in_place`. */
export const rewordProblem = (problem: string): string =>
  PROBLEM_REWORDINGS.reduce((text, [pattern, wording]) => text.replace(pattern, wording), replaceRecallCalls(problem));
