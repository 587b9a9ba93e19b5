import type { CompactionCycle } from "../compaction-cycle.ts";
import { compactResultCodec, nudgeDetailsCodec } from "../format/codec.ts";
import { COMPACT_TOOL } from "../format/constants.ts";
import type { MessageNode } from "../message-group.ts";
import type { SessionRecord } from "../types.ts";
import type { BranchEvent, Reducer } from "./events.ts";
import type { MessageLog } from "./message-log.ts";

/** A custom message this soon after an idle nudge was added at the start of the same run. */
const SAME_RUN_MS = 1000;

/** Tracks nudges, idle turns and the on/off switch. */
export class SchedulerState implements Reducer {
  readonly #log: MessageLog;
  #cycle: CompactionCycle = { startNumber: 0, nudges: [] };
  #idleNudge?: MessageNode;
  #enabledOverride?: boolean;
  #changeCount = 0;
  #changeCountAtResume = 0;
  #auxiliaryCostUsd = 0;

  constructor(log: MessageLog) {
    this.#log = log;
  }

  get cycle(): Readonly<CompactionCycle> {
    return this.#cycle;
  }

  /** The nudge of an idle turn that has no reply yet. */
  get idleNudge(): MessageNode | undefined {
    return this.#idleNudge;
  }

  /** Set by `/pleat on` and `/pleat off`. */
  get enabledOverride(): boolean | undefined {
    return this.#enabledOverride;
  }

  /** The number of changes on the branch when the user last ran `/pleat on`. */
  get changeCountAtResume(): number {
    return this.#changeCountAtResume;
  }

  /** The cost of journal requests and cache warming. */
  get auxiliaryCostUsd(): number {
    return this.#auxiliaryCostUsd;
  }

  applyEvent(event: BranchEvent): void {
    if (event.type === "auxiliary-usage") this.#auxiliaryCostUsd += event.costUsd;
    else if (event.type === "record") this.#applyRecord(event.record);
    else if (event.type === "message" || event.type === "summary") this.#applyMessage(this.#log.nodes.at(-1)!);
    if (event.type === "summary") this.#cycle = { startNumber: this.#log.nodes.length, nudges: [] };
  }

  #applyRecord(record: SessionRecord): void {
    if (record.kind === "switch") {
      this.#enabledOverride = record.enabled;
      if (record.enabled) this.#changeCountAtResume = this.#changeCount;
    } else if ("edits" in record) this.#changeCount++;
    if (record.kind === "compaction" || record.kind === "undo") {
      this.#cycle = { startNumber: this.#log.nodes.length, change: record, nudges: [] };
    }
  }

  #applyMessage(node: MessageNode): void {
    const { messageNumber, group, stored } = node;
    if (stored.role === "toolResult") {
      if (stored.toolName === COMPACT_TOOL) this.#applyCompactResult(messageNumber, stored.details);
    } else if (stored.role === "assistant") {
      group.idle = !!this.#idleNudge;
      this.#idleNudge = undefined;
      // The nudge of a failed or aborted idle turn counts as never sent.
      if (group.idle && (stored.stopReason === "aborted" || stored.stopReason === "error")) this.#cycle.nudges.pop();
    } else this.#applyUserTurn(node);
  }

  #applyCompactResult(messageNumber: number, storedDetails: unknown): void {
    const { action, calibrationFactor } = compactResultCodec.decode(storedDetails) ?? {};
    if (calibrationFactor !== undefined) this.#cycle.requestedIndex = { messageNumber, calibrationFactor };
    if (action !== "skip") return;
    this.#cycle.lastSkipNumber = messageNumber;
    for (const nudge of this.#cycle.nudges) nudge.skipped = true;
  }

  #applyUserTurn(node: MessageNode): void {
    const { messageNumber, group, stored } = node;
    if (this.#idleNudge) {
      if (group.kind === "custom" && stored.timestamp - this.#idleNudge.stored.timestamp < SAME_RUN_MS) return;
      this.#cycle.nudges.pop();
    }
    const isNudge = stored.role === "custom" && group.kind === "nudge";
    const details = isNudge ? nudgeDetailsCodec.decode(stored.details) : undefined;
    if (details) this.#cycle.nudges.push({ ...details, messageNumber, skipped: false });
    group.idle = details?.cause === "idle";
    this.#idleNudge = group.idle ? node : undefined;
  }
}
