import type { AgentToolResult, ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { ENTRY_TYPE, NUDGE_TYPE, RETRIEVAL_TYPE } from "../session/format/constants.ts";
import { getMessageText, type Message } from "../session/message.ts";
import {
  buildEntryCard,
  buildNudgeCard,
  buildRetrievalCard,
  type Card,
  createCardComponent,
  EMPTY_COMPONENT,
} from "../ui/cards.ts";
import { stripControlCharacters } from "../util/text.ts";

type CardBuilder = (args: never, details: unknown, text: string, isError: boolean) => Card | undefined;

export function registerRenderers(pi: ExtensionAPI, isSilent: () => boolean): void {
  pi.registerEntryRenderer(ENTRY_TYPE, ({ data }, { expanded }, theme) => {
    const card = isSilent() ? undefined : buildEntryCard(data);
    return card && createCardComponent(card, expanded, theme);
  });
  pi.registerMessageRenderer(RETRIEVAL_TYPE, (message, { expanded }, theme) =>
    createCardComponent(buildRetrievalCard(getMessageText(message)), expanded, theme),
  );
  pi.registerMessageRenderer(NUDGE_TYPE, (message, { expanded }, theme) =>
    createCardComponent(buildNudgeCard(message.details, getMessageText(message)), expanded, theme),
  );
}

const getResultText = (result: AgentToolResult<unknown>): string =>
  getMessageText({ role: "toolResult", ...result } as Message);

/** Renders `pendingTitle` while the tool runs, then the card of its result. */
export const createToolRenderers = (
  pendingTitle: string,
  buildCard: CardBuilder,
): Pick<ToolDefinition, "renderShell" | "renderCall" | "renderResult"> => ({
  renderShell: "self",
  renderCall: (_args, theme, { isPartial }) =>
    isPartial ? createCardComponent({ title: pendingTitle }, false, theme) : EMPTY_COMPONENT,
  renderResult(result, { expanded }, theme, { args, isError }) {
    const card = buildCard(args as never, result.details, getResultText(result), isError);
    return card ? createCardComponent(card, expanded, theme) : EMPTY_COMPONENT;
  },
});

export const setFooter = (ctx: ExtensionContext, text: string): void =>
  ctx.ui.setStatus("pleat", ctx.mode === "tui" ? ctx.ui.theme.fg("dim", text) : text);

export function showWarning(ctx: ExtensionContext, text: string): void {
  if (ctx.hasUI) ctx.ui.notify(stripControlCharacters(text), "warning");
  else console.error(stripControlCharacters(text));
}
