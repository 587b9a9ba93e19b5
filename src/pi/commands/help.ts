import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Command } from "./command.ts";

/** The two columns fit an 80-column terminal. Longer syntax gets a line of its own. */
const SYNTAX_WIDTH = 16;
const DESCRIPTION_WIDTH = 62;
const LINE_BREAK = `\n${" ".repeat(SYNTAX_WIDTH)}`;

const formatHelpLine = (syntax: string, description: string): string =>
  (syntax.length > SYNTAX_WIDTH - 2 ? syntax + LINE_BREAK : syntax.padEnd(SYNTAX_WIDTH)) +
  wrapTextWithAnsi(description, DESCRIPTION_WIDTH).join(LINE_BREAK);

export const createHelpCommand = (getCommands: () => ReadonlyMap<string, Command>): Command => ({
  description: "List the subcommands",
  run: () =>
    [
      "/pleat opens the context map, and /compact-in-place asks the agent to compact.",
      "The subcommands of /pleat:",
      ...Array.from(getCommands(), ([name, { usage, description }]) =>
        formatHelpLine(usage ? `${name} ${usage}` : name, description),
      ),
    ].join("\n"),
});
