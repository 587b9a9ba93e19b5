// Estimates what the passages that retrieval added to a branch have cost.
import { getMessageText } from "../session/message.ts";
import type { Snapshot } from "../session/snapshot.ts";
import { estimateTextTokens } from "../session/tokens.ts";

export interface RetrievalCost {
  promptCount: number;
  tokens: number;
  costUsd: number;
}

/** Each retrieval is written to the cache once, and read until the first compaction after its turn. */
export function estimateRetrievalCost({ state, config, calibrationFactor }: Snapshot): RetrievalCost {
  const { read = 0, write = 0 } = config.model.prices ?? {};
  const changesByNumber = Map.groupBy(state.compaction.changes, ({ lastMessageNumber }) => lastMessageNumber);
  const cost = { promptCount: 0, tokens: 0, costUsd: 0 };
  let turnTokens = 0;
  let expiredTokens = 0;
  const addRetrieval = (text: string): void => {
    const tokens = estimateTextTokens(text) * calibrationFactor;
    cost.promptCount++;
    cost.tokens += tokens;
    cost.costUsd += tokens * (write - read);
    turnTokens += tokens;
  };
  for (const { messageNumber, stored, group } of state.log.nodes) {
    if (group.kind === "user") [expiredTokens, turnTokens] = [expiredTokens + turnTokens, 0];
    else if (group.kind === "retrieval") addRetrieval(getMessageText(stored));
    else if (stored.role === "assistant") cost.costUsd += (turnTokens + expiredTokens) * read;
    else if (stored.role === "compactionSummary") expiredTokens = 0;
    for (const { kind, edits } of changesByNumber.get(messageNumber) ?? []) {
      if (kind === "compaction") expiredTokens = 0;
      else if (kind === "retrieval") addRetrieval(edits.map(({ edit }) => edit.retrievedText).join(""));
    }
  }
  return cost;
}
