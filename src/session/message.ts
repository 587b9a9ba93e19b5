import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ImageContent, TextContent, ThinkingContent, ToolCall } from "@earendil-works/pi-ai";
import type {} from "@earendil-works/pi-coding-agent";

export type Message = AgentMessage;
export type Block = TextContent | ImageContent | ThinkingContent | ToolCall;

/** A part of a message as `recall` returns it: text, or one tool call. */
export interface MessagePart {
  text: string;
  call?: ToolCall;
}

export const createTextBlock = (text: string): TextContent => ({ type: "text", text });

export function getBlocks(message: Message | undefined): Block[] {
  if (!message) return [];
  if (message.role === "compactionSummary" || message.role === "branchSummary")
    return [createTextBlock(message.summary)];
  if (message.role === "bashExecution") {
    const exitCodeLine = message.exitCode ? `\n(exit code ${message.exitCode})` : "";
    return [createTextBlock(`$ ${message.command}\n${message.output}${exitCodeLine}`)];
  }
  const content: unknown = message.content;
  if (typeof content === "string") return [createTextBlock(content)];
  return Array.isArray(content) ? content.filter(Boolean) : [];
}

export const getToolCallBlocks = (message: Message | undefined): ToolCall[] =>
  getBlocks(message).filter((block) => block.type === "toolCall");

export const getImages = (message: Message | undefined): ImageContent[] =>
  getBlocks(message).filter((block) => block.type === "image");

/** Joins the text blocks of `message`, excluding tool calls and thinking. */
export const getMessageText = (message: Message | undefined): string =>
  getBlocks(message)
    .flatMap((block) => (block.type === "text" ? [block.text] : []))
    .join("\n");

/** Formats tool arguments with unescaped strings, so that code can be searched and copied verbatim. */
function formatArguments(value: unknown, path: string): string[] {
  if (typeof value === "string") return [`${path}:${value.includes("\n") ? "\n" : " "}${value}`];
  const entries = typeof value === "object" && value ? Object.entries(value) : [];
  if (!entries.length) return path ? [`${path}: ${JSON.stringify(value)}`] : [];
  return entries.flatMap(([key, fieldValue]) => formatArguments(fieldValue, path ? `${path}.${key}` : key));
}

export function getMessageParts(message: Message | undefined): MessagePart[] {
  return getBlocks(message).flatMap((block): MessagePart[] => {
    if (block.type === "text") return [{ text: block.text ?? "" }];
    if (block.type === "image") return [{ text: `[image: ${block.mimeType}]` }];
    if (block.type !== "toolCall") return [];
    return [{ text: [`[call: ${block.name}]`, ...formatArguments(block.arguments, "")].join("\n"), call: block }];
  });
}

/** Formats all blocks of `message` as text, except thinking. */
export const formatMessage = (message: Message | undefined): string =>
  getMessageParts(message)
    .map((part) => part.text)
    .join("\n");

/** True if `message` is sent to the provider. Pi omits failed, aborted and empty replies from requests. */
export function isSent(message: Message | undefined): message is Message {
  if (message?.role !== "assistant") return message !== undefined;
  if (message.stopReason === "error" || message.stopReason === "aborted") return false;
  return getBlocks(message).some((block) => block.type !== "text" || block.text?.trim());
}

export const getContent = (message: Message): unknown => ("content" in message ? message.content : undefined);

export const hasSameContent = (a: Message | undefined, b: Message | undefined): boolean =>
  a === b || (!!a && !!b && JSON.stringify(getContent(a)) === JSON.stringify(getContent(b)));
