// Opens the context map, and runs what the user asks for in it.
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { SearchResult } from "../../search/search.ts";
import type { MapSearch } from "../../ui/map-data.ts";
import { ContextMap, type MapChoice } from "../../ui/map.ts";
import { formatSingleLine } from "../../util/text.ts";
import { formatError } from "../notifier.ts";
import { updateFooter } from "../session-status.ts";
import { executeRecall } from "../tools/recall.ts";
import { runCancellable } from "./cancellable.ts";
import type { CommandServices } from "./services.ts";

/** Returns undefined if the user cancels. */
async function searchBranch(
  query: string,
  ctx: ExtensionCommandContext,
  services: CommandServices,
): Promise<MapSearch | undefined> {
  const result = await runCancellable(ctx, ({ signal }) => executeRecall(services, { query }, ctx, { signal }));
  if (!result) return undefined;
  const { total, hits } = (result.structuredContent as unknown as { search: SearchResult }).search;
  if (!total) throw new Error(`No hits for "${formatSingleLine(query, 40)}" on this branch.`);
  return { query, total, hits };
}

/** Reopens the map after each command or search, until the user closes it. */
export async function openContextMap(
  ctx: ExtensionCommandContext,
  services: CommandServices,
  runSubcommand: (text: string) => Promise<string | undefined>,
): Promise<undefined> {
  let selectedNumber = Infinity;
  let statusText = "";
  let search: MapSearch | undefined;
  while (true) {
    const choice = await ctx.ui.custom<MapChoice>(
      (tui, theme, keybindings, onDone) =>
        new ContextMap({
          snapshot: services.reader.getSnapshot(ctx),
          selectedNumber,
          statusText,
          search,
          theme,
          keybindings,
          onDone,
          getTerminalRows: () => tui.terminal.rows,
        }),
    );
    if (!choice) return undefined;
    selectedNumber = choice.selectedNumber;
    statusText = "";
    search = undefined;
    try {
      if ("query" in choice) search = await searchBranch(choice.query, ctx, services);
      else statusText = (await runSubcommand(choice.command)) ?? "";
    } catch (error) {
      statusText = formatError(error);
    }
    updateFooter(services, ctx);
  }
}
