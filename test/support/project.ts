// Fixtures for tests of search in other branches and sessions.
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseSessionEntries } from "@earendil-works/pi-coding-agent";
import { createText, openSession } from "./example.ts";

export const createUserMessage = (text) => ({ role: "user", content: [createText(text)] });
export const createAssistantMessage = (content) => ({
  role: "assistant",
  content: typeof content === "string" ? [createText(content)] : content,
  stopReason: "stop",
});
export const createToolMessages = (call, output) => [
  { ...createAssistantMessage([call]), stopReason: "toolUse" },
  { role: "toolResult", toolCallId: call.id, toolName: call.name, content: [createText(output)], isError: false },
];
export const createTurn = (prompt, reply = "Noted.") => [createUserMessage(prompt), createAssistantMessage(reply)];
export const createEdit = (targetId, text) => ({
  type: "context_edit",
  targetId,
  replacement: text === null ? null : { content: [createText(text)] },
});

/**
 * Writes a session file as plain Pi does, and returns its path. Each of `items` is a message or an entry. Entries have
 * the IDs e1, e2 and so on, and each follows the previous one unless it has a `parentId`. `day` is in March 2026.
 */
export function writeSessionFile(pi, name, items, { day = 1, directory, ...headerFields } = {}) {
  const path = join(directory ?? pi.session.sessionManager.getSessionDir(), `${name}.jsonl`);
  const date = new Date(Date.UTC(2026, 2, day, 12));
  const header = { type: "session", version: 3, id: name, timestamp: date.toISOString(), cwd: pi.cwd, ...headerFields };
  const entries = items.map((item, index) => ({
    ...(header.version > 1 && { id: `e${index + 1}`, parentId: index ? `e${index}` : null }),
    timestamp: new Date(date.getTime() + index * 1000).toISOString(),
    ...(item.role ? { type: "message", message: item } : item),
  }));
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  utimesSync(path, date, date);
  return path;
}

/** Writes a fork that has every entry of the session at `parentPath`, and then `items`. */
export function writeForkFile(pi, name, parentPath, items) {
  const [, ...entries] = parseSessionEntries(readFileSync(parentPath, "utf8"));
  return writeSessionFile(pi, name, [...entries, ...items], { day: 20, parentSession: parentPath });
}

export const searchProject = async (pi, args) =>
  (await pi.recall({ scope: "project", ...args })).structuredContent.search;
export const searchSnippets = async (pi, args) => (await searchProject(pi, args)).hits.map(({ snippet }) => snippet);

/** Opens a session whose UI has terminal input. `pi.pressKey(data)` sends a key to the current listener. */
export async function openSessionWithInput(openFunction = openSession) {
  const pi = await openFunction();
  let listener;
  pi.session.extensionRunner.getUIContext().onTerminalInput = (newListener) => {
    listener = newListener;
    return () => (listener = undefined);
  };
  return Object.assign(pi, { pressKey: (data) => listener?.(data) });
}
