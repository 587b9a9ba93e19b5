import type { Command } from "./command.ts";

const createToggleCommand = (enabled: boolean, description: string, output: string): Command => ({
  description,
  async run(_text, ctx, { idleTurn, writer }) {
    if (!enabled) await idleTurn.abortIdleTurn(ctx);
    writer.storeRecord({ kind: "switch", enabled });
    return output;
  },
});

export const onCommand = createToggleCommand(
  true,
  "Turn pi-pleat on for this session",
  "pi-pleat is on for this session.",
);
export const offCommand = createToggleCommand(
  false,
  "Turn pi-pleat off for this session",
  "pi-pleat is off for this session. What was compacted stays so, and recall still works.",
);
