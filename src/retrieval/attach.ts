import { ContextDraft } from "../compaction/context-draft.ts";
import { buildChange } from "../compaction/layout.ts";
import { APPENDED_TEXT_PREFIX } from "../compaction/text.ts";
import type { MessageNode } from "../session/message-group.ts";
import type { Snapshot } from "../session/snapshot.ts";
import type { Change } from "../session/types.ts";

/** Plans the edit that appends `text` to `prompt`, a queued user message that no request has included yet. */
export function planAttachment(snapshot: Snapshot, prompt: MessageNode, text: string): Change {
  const draft = new ContextDraft(snapshot.state);
  draft.setEdit(prompt, { ...prompt.edit, retrievedText: `${APPENDED_TEXT_PREFIX}\n${text}` });
  return buildChange(snapshot, draft, { kind: "retrieval", cause: "auto" });
}
