import { formatRepairEstimate, planRepair, repairJournal } from "../journal/repair.ts";
import { type Command, showOutput } from "./command.ts";

const RUNNING_TEXT = "A repair is running. /pleat repair stop ends it.";

export const repairCommand: Command = {
  usage: "[stop]",
  description: "Write journal entries for turns that have none",
  getCompletions: () => [{ value: "stop", description: "Stop after what has been written" }],
  async run(text, ctx, services) {
    const { journal, notifier } = services;
    if (text && text.toLowerCase() !== "stop") throw new Error("/pleat repair takes no argument but stop.");
    if (text) {
      if (!journal.repairController) return "No repair is running.";
      journal.repairController.abort();
      return undefined;
    }
    if (journal.repairController) return RUNNING_TEXT;
    const { branchSignal } = journal;
    const plan = planRepair(services, ctx);
    if (!plan) return "Every turn has a journal entry.";
    const estimate = formatRepairEstimate(plan);
    if (!ctx.hasUI) showOutput(ctx, estimate);
    else if (!(await ctx.ui.confirm("Repair the journal?", estimate)) || branchSignal.aborted) return undefined;
    // An RPC client can start another repair while the dialog is open.
    if (journal.repairController) return RUNNING_TEXT;
    const controller = new AbortController();
    journal.repairController = controller;
    const pendingOutput = repairJournal(services, ctx, plan, controller.signal, branchSignal).finally(() => {
      journal.repairController = undefined;
    });
    if (ctx.mode !== "tui") return pendingOutput;
    // In the TUI a running command blocks the editor, which the user needs for `/pleat repair stop`.
    void notifier.runGuarded(ctx, async () => {
      const output = await pendingOutput;
      if (output) showOutput(ctx, output);
    });
    return undefined;
  },
};
