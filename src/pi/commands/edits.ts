// Commands that apply, undo or redo a compaction. They use the same planner as the model's tool, and send no request.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { parseCompactArguments } from "../../compaction/arguments.ts";
import { describeWork } from "../../compaction/describe.ts";
import { NO_SAVINGS_MESSAGE } from "../../compaction/nudge.ts";
import { createFoldAllRequest, planCompaction } from "../../compaction/planner.ts";
import type { CompactionRequest } from "../../compaction/request.ts";
import { formatChangeCounts, formatSizeChange } from "../../compaction/text.ts";
import { findUndoableCompaction, planRedo, planUndo } from "../../compaction/undo.ts";
import { findUnits } from "../../compaction/units.ts";
import { formatRange } from "../../util/range.ts";
import { formatTokens } from "../../util/text.ts";
import { type Command, createProblemError, parseQuotedText, parseRangeArgument, splitRangeAndText } from "./command.ts";
import type { CommandServices } from "./services.ts";

function applyCompaction(
  request: CompactionRequest,
  ctx: ExtensionContext,
  { reader, writer }: CommandServices,
): string {
  const plan = planCompaction(reader.getSnapshot(ctx), request, { cause: "user" }, false);
  if (!plan.ok) throw createProblemError(plan.problems);
  writer.storeRecord(plan.change);
  return `Compacted ${formatSizeChange(plan.change)} tokens (${formatChangeCounts(plan.change)}). /pleat undo restores it.`;
}

export const getUnitCompletions: Command["getCompletions"] = (_prefix, ctx, { reader }) => {
  const snapshot = reader.getSnapshot(ctx);
  return findUnits(snapshot).map((unit) => ({
    value: formatRange(unit),
    description: `${formatTokens(unit.tokens)}  ${describeWork(snapshot, unit.groups, 80)}`,
  }));
};

export const foldCommand: Command = {
  usage: "[range]",
  description: "Replace old message groups with their history",
  changesContext: true,
  getCompletions: getUnitCompletions,
  run(text, ctx, services) {
    if (text) return applyCompaction({ fold: parseRangeArgument(text, "fold <range>") }, ctx, services);
    const snapshot = services.reader.getSnapshot(ctx);
    return planCompaction(snapshot, createFoldAllRequest(snapshot), { cause: "user" }, false).ok
      ? applyCompaction(createFoldAllRequest(snapshot), ctx, services)
      : NO_SAVINGS_MESSAGE;
  },
};

export const trimCommand: Command = {
  usage: "<range>",
  description: "Replace tool outputs with pointers",
  changesContext: true,
  getCompletions: getUnitCompletions,
  run: (text, ctx, services) => applyCompaction({ trim: parseRangeArgument(text, "trim <range>") }, ctx, services),
};

export const collapseCommand: Command = {
  usage: "<range> <note>",
  description: "Replace a range with your own note",
  changesContext: true,
  getCompletions: getUnitCompletions,
  run(text, ctx, services) {
    const { range, text: note } = splitRangeAndText(text);
    if (!range) throw new Error("Name a range and write a note: /pleat collapse <range> <note>.");
    parseRangeArgument(range, "collapse <range> <note>");
    const { request, problems } = parseCompactArguments({
      collapse: { range, note: parseQuotedText(note) ?? note },
      action: "compact",
    });
    if (problems.length) throw createProblemError(problems);
    return applyCompaction(request, ctx, services);
  },
};

export const undoCommand: Command = {
  description: "Restore what the newest compaction removed",
  changesContext: true,
  async run(_text, ctx, { reader, writer }) {
    const snapshot = reader.getSnapshot(ctx);
    const compaction = findUndoableCompaction(snapshot);
    if (typeof compaction === "string") return compaction;
    const preview = planUndo(snapshot, { cause: "user" }, false);
    const overflowWarning =
      preview.tokensAfter > snapshot.config.model.usableTokens
        ? " That is more than this model has room for, so Pi will compact."
        : "";
    const addedTokens = Math.max(0, preview.tokensAfter - preview.tokensBefore);
    const costText = `The context grows by ${formatTokens(addedTokens)} tokens (${formatSizeChange(preview)}), and the cache is written again.${overflowWarning}`;
    if (
      ctx.hasUI &&
      !(await ctx.ui.confirm(`Undo the newest compaction (${formatChangeCounts(compaction)})?`, costText))
    )
      return "Nothing was undone.";
    // The session can change while the dialog is open.
    const currentSnapshot = reader.getSnapshot(ctx);
    if (findUndoableCompaction(currentSnapshot) !== compaction || !ctx.isIdle())
      throw new Error("The session has changed, so nothing was undone.");
    writer.storeRecord(planUndo(currentSnapshot, { cause: "user" }, false));
    return `Undone. ${costText}`;
  },
};

export const redoCommand: Command = {
  description: "Apply again the compaction that was undone last",
  changesContext: true,
  run(_text, ctx, { reader, writer }) {
    const change = planRedo(reader.getSnapshot(ctx));
    if (typeof change === "string") return change;
    writer.storeRecord(change);
    return `Redone: ${formatSizeChange(change)} tokens (${formatChangeCounts(change)}).`;
  },
};
