// Catches two mistakes that models make with a compacted context.
import type { ExtensionContext, ToolCallEventResult, ToolResultEventResult } from "@earendil-works/pi-coding-agent";
import type { BranchState } from "../../session/branch-state.ts";
import { COMPACT_TOOL } from "../../session/format/constants.ts";
import { createTextBlock } from "../../session/message.ts";
import { collectStrings } from "../../util/collections.ts";
import type { PiEvent } from "../events.ts";
import type { Services } from "../services.ts";

const RECALL_CALL_PATTERN = /recall\(\{ids:\["[\d-]+"\]\}\)/;

const getIssuedPlaceholders = ({ compaction }: BranchState): string[] =>
  compaction.changes.flatMap(({ pointers = [], replacements = [] }) => [
    ...pointers.map(({ text }) => text),
    ...replacements.flatMap(({ heading }) => heading || []),
  ]);

/** Blocks a `write` or `edit` that would add one of our pointers to a file. */
export function blockCopiedPointer(
  { reader }: Services,
  { toolName, input }: PiEvent<"tool_call">,
  ctx: ExtensionContext,
): ToolCallEventResult | undefined {
  if (toolName !== "write" && toolName !== "edit") return undefined;
  const addedText = collectStrings(input, /^(content|newText)$/).join("\n");
  if (!RECALL_CALL_PATTERN.test(addedText)) return undefined;
  const removedText = collectStrings(input, /^oldText$/).join("\n");
  const copied = getIssuedPlaceholders(reader.getState(ctx)).find(
    (line) => addedText.includes(line) && !removedText.includes(line),
  );
  if (!copied) return undefined;
  const reason = `This would write a pi-pleat pointer into the file, not the text that it stands for. Get that with ${RECALL_CALL_PATTERN.exec(copied)![0]}, or read the file again.`;
  return { block: true, reason };
}

/** Adds the reason to the result of a script that tried to call `compact_in_place`. */
export function explainScriptCompaction({
  toolName,
  input,
  content,
  structuredContent,
}: PiEvent<"tool_result">): ToolResultEventResult | undefined {
  if (toolName !== "codemode" || !JSON.stringify(input).includes(`tools.${COMPACT_TOOL}`)) return undefined;
  const reason = `A script cannot call ${COMPACT_TOOL}: it rewrites the conversation, which only the model's own call may do. Call it directly.`;
  return { content: [...content, createTextBlock(reason)], structuredContent };
}
