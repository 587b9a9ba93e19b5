// Finds Pi session files and converts them into replay steps, without modifying them.
import { createReadStream, readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { text as readText } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import type { ImageContent, TextContent, ToolResultMessage } from "@earendil-works/pi-ai";
import {
  migrateSessionEntries,
  parseSessionEntries,
  type SessionEntry,
  SessionManager,
} from "@earendil-works/pi-coding-agent";
import { listSessionFiles } from "../pi/archive/session-files.ts";
import { formatModelName } from "../provider/constraints.ts";
import { isOwnTool, NUDGE_TYPE } from "../session/format/constants.ts";
import { createTextBlock, getBlocks, isSent } from "../session/message.ts";
import { findMinBy } from "../util/collections.ts";
import type { ModelName } from "./models.ts";
import type { Content } from "./provider.ts";

/** One reply, with the preceding user prompt and the results of its tool calls. */
export interface RecordedStep {
  prompt: (TextContent | ImageContent)[];
  reply: Content;
  model: ModelName;
  results: Map<string, ToolResultMessage>;
  startTime: number;
  endTime: number;
}

export interface Recording {
  steps: RecordedStep[];
  /** The model that wrote the most replies. */
  model: ModelName;
}

export const SESSION_EXTENSION_PATTERN = /\.jsonl(\.gz)?$/;

/** These tools keep their names, because pi-pleat classifies calls by name. Recorded calls are never executed. */
const PI_TOOLS = ["read", "edit", "write", "bash", "grep", "find", "ls"];
const MAX_FILE_BYTES = 256 * 2 ** 20;
const MAX_HEADER_BYTES = 16_384;

/** Returns `path` if it is a file, and otherwise the session files in it and in its subdirectories. */
export function findSessionFiles(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { recursive: true, encoding: "utf8" })
    .filter((name) => SESSION_EXTENSION_PATTERN.test(name))
    .sort()
    .map((name) => join(path, name));
}

/** Returns the sessions in `directory` whose header names `cwd`, newest first. Projects can share a directory. */
export async function findProjectFiles(directory: string, cwd: string): Promise<string[]> {
  const paths: string[] = [];
  for (const { path } of await listSessionFiles(directory)) {
    const [header] = parseSessionEntries(
      await readText(createReadStream(path, { end: MAX_HEADER_BYTES })).catch(() => ""),
    );
    if (header?.type === "session" && typeof header.cwd === "string" && !relative(header.cwd, cwd)) paths.push(path);
  }
  return paths;
}

/** `SessionManager.open` can write to the file, so it is not used. */
export function readBranch(path: string): SessionEntry[] {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 2 ** 20} MB`);
  const bytes = readFileSync(path);
  const entries = parseSessionEntries(
    new TextDecoder().decode(path.endsWith(".gz") ? gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES }) : bytes),
  ).filter((entry) => typeof entry?.type === "string");
  if (entries[0]?.type !== "session") throw new Error("it is not a Pi session");
  migrateSessionEntries(entries);
  return SessionManager.inMemory("/", undefined, entries).getBranch();
}

/** Uses the original messages. Edits, summaries, and the calls and idle turns of pi-pleat are omitted. */
function extractSteps(branch: SessionEntry[]): RecordedStep[] {
  const steps: RecordedStep[] = [];
  const callIds = new Map<string, string>();
  let prompt: RecordedStep["prompt"] = [];
  let isAfterNudge = false;
  for (const entry of branch) {
    if (entry.type === "custom_message") isAfterNudge ||= entry.customType === NUDGE_TYPE;
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "user") prompt.push(...(getBlocks(message) as RecordedStep["prompt"]));
    if (message.role === "toolResult" && callIds.has(message.toolCallId))
      steps.at(-1)!.results.set(callIds.get(message.toolCallId)!, message);
    if (message.role !== "assistant" || !isSent(message)) continue;
    callIds.clear();
    const reply = message.content.flatMap((block, index): Content => {
      if (block.type !== "toolCall")
        return (block.type === "text" ? block.text : block.thinking)?.trim() ? [block] : [];
      if (isOwnTool(block.name)) return [];
      callIds.set(block.id, `step${steps.length}x${index}`);
      const name = PI_TOOLS.includes(block.name) ? block.name : `recorded_${block.name.replace(/\W/g, "_")}`;
      return [{ type: "toolCall", id: callIds.get(block.id)!, name, arguments: block.arguments ?? {} }];
    });
    const previousStep = steps.at(-1);
    const isUnprompted = !prompt.length && !previousStep?.reply.some(({ type }) => type === "toolCall");
    const hasOnlyOwnCalls = !callIds.size && message.content.some(({ type }) => type === "toolCall");
    const isIdleReply = isAfterNudge && isUnprompted && !callIds.size;
    if (hasOnlyOwnCalls || isIdleReply || !reply.length) continue;
    const endTime = Date.parse(entry.timestamp) || previousStep?.endTime || 0;
    steps.push({
      prompt: isUnprompted ? [createTextBlock("Continue.")] : prompt,
      reply,
      model: { provider: String(message.provider || "unknown"), id: String(message.model || "unknown") },
      results: new Map(),
      startTime: Math.min(Number(message.timestamp) || endTime, endTime),
      endTime,
    });
    prompt = [];
    isAfterNudge = false;
  }
  return steps;
}

export function createRecording(branch: SessionEntry[]): Recording {
  const steps = extractSteps(branch);
  if (!steps.length) throw new Error("it has no replies");
  const stepsByModel = Map.groupBy(steps, ({ model }) => formatModelName(model));
  return { steps, model: findMinBy([...stepsByModel.values()], ({ length }) => -length)![0]!.model };
}

export const readRecording = (path: string): Recording => createRecording(readBranch(path));
