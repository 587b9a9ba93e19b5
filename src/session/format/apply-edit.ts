import { truncateText } from "../../util/text.ts";
import { type Block, createTextBlock, getBlocks, getMessageText, type Message } from "../message.ts";
import type { MessageEdit } from "../types.ts";

export const NO_EDIT: MessageEdit = Object.freeze({});

function buildContent(edit: MessageEdit, base: Message): Block[] {
  const suffixes = [edit.appendedText, edit.retrievedText, edit.noticeText].filter((text) => text !== undefined);
  if (edit.text !== undefined) return [createTextBlock([edit.text, ...suffixes].join("\n\n"))];
  if (edit.maxChars !== undefined) {
    return [
      createTextBlock([truncateText(getMessageText(base).trim(), edit.maxChars) || "…", ...suffixes].join("\n\n")),
    ];
  }
  const retainedBlocks = getBlocks(base).filter((block) => !(edit.withoutThinking && block.type === "thinking"));
  const blocks = [...retainedBlocks, ...suffixes.map((text) => createTextBlock(`\n\n${text}`))];
  return blocks.length ? blocks : [createTextBlock("…")];
}

/**
 * Returns `base` with `edit` applied. The output is part of the stored format: a `context_edit` is identified as ours
 * only if its content equals this result.
 */
export function applyMessageEdit(edit: MessageEdit, base: Message | undefined): Message | undefined {
  if (!base || edit.removed) return undefined;
  return Object.keys(edit).length ? ({ ...base, content: buildContent(edit, base) } as Message) : base;
}
