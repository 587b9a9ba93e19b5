import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { formatExport } from "../../ui/export.ts";
import { OWNER_ONLY_MODE } from "../files.ts";
import { type Command, parseQuotedText } from "./command.ts";

const DEFAULT_FILE_NAME = "pleat-export.md";

export const exportCommand: Command = {
  usage: "[file]",
  description: "Write notes, journal, pins and compactions as Markdown",
  getCompletions: () => [{ value: DEFAULT_FILE_NAME }],
  async run(text, ctx, { reader, configStore }) {
    const fileName = parseQuotedText(text) || text || DEFAULT_FILE_NAME;
    const path = resolve(ctx.cwd, fileName.replace(/^~(?=[/\\]|$)/, homedir));
    const fileExists = existsSync(path);
    if (fileExists && !(ctx.hasUI && (await ctx.ui.confirm("Overwrite the file?", path))))
      return `${path} exists, and was left as it is. Name another file.`;
    writeFileSync(path, formatExport(reader.getState(ctx), configStore.settings), {
      flag: fileExists ? "w" : "wx",
      mode: OWNER_ONLY_MODE,
    });
    return `Exported to ${path}`;
  },
};
