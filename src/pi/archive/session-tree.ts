// Derives the originals of all branches of a session, so that what another extension removed stays removed.
import { homedir } from "node:os";
import { crc32 } from "node:zlib";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { isArchived, type TreeMessage } from "../../search/archive/messages.ts";
import type { YieldIfBusy } from "../../search/engine/corpus.ts";
import { BranchState } from "../../session/branch-state.ts";
import { decodeEntry } from "../../session/format/codec.ts";
import { ENTRY_TYPE } from "../../session/format/constants.ts";
import type { MessageNode } from "../../session/message-group.ts";
import { getMessageText } from "../../session/message.ts";
import { sliceText } from "../../util/text.ts";
import { applySessionEntry } from "../branch-events.ts";

export interface SessionTree {
  /** Branch by branch, the newest first. */
  messages: TreeMessage[];
  /** The copy keys of the messages that another extension has edited. */
  editedKeys: Set<number>;
  title: string;
  /** The copy key of the prompt that `title` quotes. */
  titleKey?: number;
}

/** A side branch is read from its turn's prompt, if that is at most this many entries before it diverges. */
const MAX_LEAD_ENTRIES = 200;
const ENTRIES_PER_YIELD = 200;
const TITLE_CHARS = 400;
const NUMBERED_TYPES = new Set(["message", "custom_message", "compaction", "branch_summary"]);

/** A fork keeps the ID and the time of each entry. A hash of both and the low bits of the time fit one number. */
export const getCopyKey = ({ id, timestamp }: SessionEntry): number =>
  crc32(`${id} ${timestamp}`) * 2 ** 20 + (Date.parse(timestamp) % 2 ** 20 || 0);

/** Returns the targets of the edits in `entries` that no record of ours asked for. A record asks for each edit once. */
function findExternalTargets(entries: readonly SessionEntry[]): string[] {
  const pendingIds = new Set<string>();
  const targetIds: string[] = [];
  for (const entry of entries) {
    if (entry.type === "context_edit" && !pendingIds.delete(entry.targetId)) targetIds.push(entry.targetId);
    const record = entry.type === "custom" && entry.customType === ENTRY_TYPE && decodeEntry(entry.data);
    if (!record) continue;
    if ("edits" in record) for (const { entryId } of record.edits) pendingIds.add(entryId);
    else if (record.kind === "edit-conflict") for (const entryId of record.entryIds) pendingIds.delete(entryId);
  }
  return targetIds;
}

/** A result counts as edited with its call, whose arguments its header quotes. */
export const isExternallyEdited = (node: MessageNode): boolean =>
  node.original !== node.stored || node.group.nodes[0].original !== node.group.nodes[0].stored;

/** Reads each entry once, apart from those in `knownEntries`. */
export async function readSessionTree(
  entries: readonly SessionEntry[],
  cwd: string,
  yieldIfBusy: YieldIfBusy,
  knownEntries: readonly SessionEntry[] = [],
): Promise<SessionTree> {
  const entriesById = new Map(entries.map((entry) => [entry.id, entry]));
  const getParent = ({ parentId }: SessionEntry): SessionEntry | undefined => entriesById.get(parentId!);
  const numberedEntries = entries.filter(
    (entry) => NUMBERED_TYPES.has(entry.type) && !(entry.type === "message" && entry.message?.role === "system"),
  );
  const numbersById = new Map(numberedEntries.map(({ id }, index) => [id, index + 1]));
  const seenIds = new Set(knownEntries.map(({ id }) => id));
  const hiddenIds = new Set<string>();
  const messages: TreeMessage[] = [];
  await yieldIfBusy();

  for (const leaf of entries.toReversed()) {
    const newEntries: SessionEntry[] = [];
    let entry: SessionEntry | undefined = leaf;
    for (; entry && !seenIds.has(entry.id); entry = getParent(entry)) {
      seenIds.add(entry.id);
      newEntries.push(entry);
    }
    if (!newEntries.length) continue;
    const leadEntries: SessionEntry[] = [];
    for (; entry && leadEntries.length < MAX_LEAD_ENTRIES; entry = getParent(entry)) {
      leadEntries.push(entry);
      if (entry.type === "message" && entry.message?.role === "user") break;
    }
    const state = new BranchState({ cwd, homeDirectory: homedir() });
    const branchEntries = [...newEntries, ...leadEntries].reverse();
    for (const [index, branchEntry] of branchEntries.entries()) {
      if (index % ENTRIES_PER_YIELD === 0) await yieldIfBusy();
      if (branchEntry.type !== "message" || branchEntry.message) applySessionEntry(state, branchEntry);
    }
    const newIds = new Set(newEntries.map(({ id }) => id));
    // These edits reach messages that an earlier pass has read without them.
    const earlierTargets = new Set(
      newEntries.flatMap((newEntry) => (newEntry.type === "context_edit" ? newEntry.targetId : [])),
    ).difference(newIds);
    if (earlierTargets.size)
      for (const targetId of findExternalTargets(branchEntries))
        if (earlierTargets.has(targetId)) hiddenIds.add(targetId);
    for (const node of state.log.nodes) {
      if (!newIds.has(node.entryId)) continue;
      const nodeEntry = entriesById.get(node.entryId)!;
      const time = Date.parse(nodeEntry.timestamp) || node.stored.timestamp || 0;
      messages.push({ node, state, fileNumber: numbersById.get(node.entryId)!, time, copyKey: getCopyKey(nodeEntry) });
    }
  }

  const isHidden = ({ entryId, group }: MessageNode): boolean =>
    hiddenIds.has(entryId) || hiddenIds.has(group.nodes[0].entryId);
  const editedMessages = messages.filter(({ node }) => isExternallyEdited(node) || isHidden(node));
  const visibleMessages = messages.filter(({ node }) => !isHidden(node));
  const firstPrompt = visibleMessages.find((message) => message.node.group.kind === "user" && isArchived(message));
  const name = String(entries.findLast((entry) => entry.type === "session_info")?.name ?? "").trim();
  return {
    messages: visibleMessages,
    editedKeys: new Set([
      ...editedMessages.map(({ copyKey }) => copyKey),
      ...hiddenIds.values().flatMap((id) => (entriesById.has(id) ? [getCopyKey(entriesById.get(id)!)] : [])),
    ]),
    title: name || sliceText(getMessageText(firstPrompt?.node.original), 0, TITLE_CHARS),
    titleKey: name ? undefined : firstPrompt?.copyKey,
  };
}
