import { sumBy } from "../../util/collections.ts";
import { COMPACT_TOOL, RECALL_TOOL } from "../format/constants.ts";
import type { Message } from "../message.ts";
import { estimateTextTokens } from "../tokens.ts";
import type { BranchEvent, Reducer } from "./events.ts";
import type { MessageLog } from "./message-log.ts";

export interface ToolDefinitionSize {
  /** The size applies to the requests after this message. */
  lastMessageNumber: number;
  /** The uncalibrated tokens of our tool definitions; 0 if the request has none. */
  tokens: number;
}

/** Tracks which part of a branch ran with pi-pleat, from the tool lists of the system messages. */
export class PresenceState implements Reducer {
  readonly #log: MessageLog;
  readonly #tokensByTool = new Map<string, number>();
  readonly #toolDefinitionSizes: ToolDefinitionSize[] = [];
  #hasChange = false;
  #unrelatedCostUsd = 0;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  get toolDefinitionSizes(): readonly ToolDefinitionSize[] {
    return this.#toolDefinitionSizes;
  }

  /** The cost of the auxiliary requests that were sent without our tools and before our first change. */
  get unrelatedCostUsd(): number {
    return this.#unrelatedCostUsd;
  }

  applyEvent(event: BranchEvent): void {
    if (event.type === "system-message") this.#applyToolChanges(event.message);
    else if (event.type === "summary") for (const message of event.systemMessages) this.#applyToolChanges(message);
    else if (event.type === "record") this.#hasChange ||= "edits" in event.record;
    else if (event.type === "auxiliary-usage" && !this.#hasChange && !this.#toolDefinitionSizes.at(-1)?.tokens)
      this.#unrelatedCostUsd += event.costUsd;
  }

  #applyToolChanges(message: Message): void {
    if (message.role !== "system") return;
    for (const { name } of message.toolsRemoved ?? []) this.#tokensByTool.delete(name);
    for (const { name, description, parameters } of message.toolsAdded ?? []) {
      if (name === COMPACT_TOOL || name === RECALL_TOOL)
        this.#tokensByTool.set(name, estimateTextTokens(JSON.stringify({ name, description, parameters })));
    }
    // Without `COMPACT_TOOL`, a tool with the name `RECALL_TOOL` may belong to another extension.
    const tokens = this.#tokensByTool.has(COMPACT_TOOL) ? sumBy(this.#tokensByTool.values(), Math.round) : 0;
    this.#toolDefinitionSizes.push({ lastMessageNumber: this.#log.nodes.length, tokens });
  }
}
