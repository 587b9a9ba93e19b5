import type { FileReference } from "../calls/paths.ts";
import { getCallsWithNested, holdsFileCopy, type ToolCallInfo } from "../calls/tool-calls.ts";
import type { BranchEvent, Reducer } from "./events.ts";
import type { MessageLog } from "./message-log.ts";

/** Records the message numbers at which each file was changed. */
export class FileChangeIndex implements Reducer {
  readonly #log: MessageLog;
  readonly #numbersByPath = new Map<string, number[]>();

  constructor(log: MessageLog) {
    this.#log = log;
  }

  /** Returns the first number of each group that changed `file`, in ascending order. */
  getChangeNumbers(file: FileReference | undefined): readonly number[] {
    return (file && this.#numbersByPath.get(file.resolvedPath)) ?? [];
  }

  /** If `call` holds a copy of a file, returns the number of the first change to that file after it. */
  findLaterChange(call: ToolCallInfo): number | undefined {
    if (call.failed || !holdsFileCopy(call)) return undefined;
    return this.getChangeNumbers(call.files[0]).find((messageNumber) => messageNumber > call.group.from);
  }

  applyEvent(event: BranchEvent): void {
    if (event.type !== "message" || event.message.role !== "toolResult") return;
    // Most results are from these two tools, and parsing their calls would slow down opening a long session.
    if (event.message.toolName === "read" || event.message.toolName === "bash") return;
    const node = this.#log.nodes.at(-1)!;
    for (const { kind, files, result, failed } of getCallsWithNested(node.group, this.#log)) {
      if (kind !== "change" || failed || result !== node) continue;
      for (const { resolvedPath } of files) this.#numbersByPath.getOrInsert(resolvedPath, []).push(node.group.from);
    }
  }
}
