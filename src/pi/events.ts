// The Pi events that we handle. `pipelines.ts` lists the steps for each.
import type { ExtensionEvent } from "@earendil-works/pi-coding-agent";

/** Events that load the runtime. */
export const LOADING_EVENTS = [
  "before_agent_start",
  "context_with_system",
  "session_before_compact",
  "session_tree",
] as const;

/** Events that are ignored until the runtime has been loaded. */
export const RUNTIME_EVENTS = [
  "input",
  "agent_start",
  "turn_start",
  "message_end",
  "tool_call",
  "tool_result",
  "tool_execution_end",
  "agent_settled",
  "model_select",
  "cache_warming_decision",
  "session_compact",
  "session_shutdown",
] as const;

export type EventName = "session_start" | (typeof LOADING_EVENTS)[number] | (typeof RUNTIME_EVENTS)[number];
export type PiEvent<Name extends EventName = EventName> = Extract<ExtensionEvent, { type: Name }>;
