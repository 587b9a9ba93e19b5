import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Services } from "./services.ts";

const PROGRESS_EVENT = "pleat:progress";

export interface Progress {
  task: "checkpoint" | "repair";
  /** "map", "reduce" or "final" for a checkpoint, "batch" for a repair, and "done" at the end of either. */
  stage: string;
  step?: number;
  steps?: number;
}

const TASK_LABELS = { checkpoint: "writing a checkpoint", repair: "writing journal entries (/pleat repair stop)" };

/** Shows `progress` above the editor, and emits it for other extensions. */
export function showProgress(services: Services, ctx: ExtensionContext, progress: Progress): void {
  const { task, stage, step, steps } = progress;
  services.pi.events.emit(PROGRESS_EVENT, progress);
  ctx.ui.setWidget(
    `pleat-${task}`,
    stage === "done" ? undefined : [`pi-pleat: ${TASK_LABELS[task]}, ${stage} ${step} of ${steps}`],
  );
}
