import { formatIds, parseRecallArguments } from "../../search/arguments.ts";
import { takeWithinBudget } from "../../util/text.ts";
import { executeRecall } from "../tools/recall.ts";
import { runCancellable } from "./cancellable.ts";
import { type Command, parseQuotedText } from "./command.ts";

/** A page has whole messages only, and always at least one. */
const MAX_PAGE_CHARS = 50_000;

interface Original {
  id: string;
  header: string;
  text: string;
}

/** `originals` are not on the page. Consecutive ones of the same session are named as one range. */
function formatRemainingIds(originals: readonly Original[]): string {
  const ranges: { prefix: string; from: number; to: number }[] = [];
  for (const { id } of originals) {
    const prefix = id.slice(0, id.indexOf(":") + 1);
    const messageNumber = Number(id.slice(prefix.length));
    const last = ranges.at(-1);
    if (last?.prefix === prefix && last.to === messageNumber - 1) last.to = messageNumber;
    else ranges.push({ prefix, from: messageNumber, to: messageNumber });
  }
  return ranges.map(({ prefix, from, to }) => `${prefix}${from}${to > from ? `-${to}` : ""}`).join(", ");
}

export const showCommand: Command = {
  usage: "<id>",
  description: "Print the originals of a number, a range or a search hit",
  async run(text, ctx, services) {
    // A search prints each ID in brackets.
    const ids = (parseQuotedText(text) ?? text).replace(/[[\]]/g, "");
    const { request, problems } = parseRecallArguments({ ids });
    if (problems.length)
      throw new Error(
        "Name a message number, a range or an ID from /pleat search: /pleat show 42, 50-57 or s1a2b3c4:57.",
      );
    const result = await runCancellable(ctx, ({ signal }) => executeRecall(services, { ids }, ctx, { signal }));
    if (!result) return "Reading was cancelled.";
    const { messages } = result.structuredContent as unknown as { messages: Original[] };
    if (!messages.length) throw new Error(`There is nothing to show in ${formatIds(request).join(", ")}.`);
    const sections = messages.map((message) => `${message.header}\n${message.text}`);
    const shownCount = Math.max(1, takeWithinBudget(sections, MAX_PAGE_CHARS).length);
    const remainingIds = formatRemainingIds(messages.slice(shownCount));
    return [...sections.slice(0, shownCount), ...(remainingIds ? [`More: /pleat show ${remainingIds}`] : [])].join(
      "\n\n",
    );
  },
};
