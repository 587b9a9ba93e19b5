// Tells the model whether to write inline entries. The system prompt is fixed per session; notices report changes.
import { getCurrentSystemMessage } from "@earendil-works/pi-ai";
import type { BeforeAgentStartEvent, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatInlinePrompt, formatJournalOnNotice, JOURNAL_OFF_NOTICE } from "../../journal/prompts.ts";
import { JOURNAL_PROMPT_SECTION } from "../../session/format/constants.ts";
import { getNoticeTopic } from "../../session/message-group.ts";
import { getMessageText } from "../../session/message.ts";
import { createNotice } from "../internal-messages.ts";
import type { Services } from "../services.ts";

const SECTION_TAGS = new RegExp(`^<${JOURNAL_PROMPT_SECTION}>\\n|\\n</${JOURNAL_PROMPT_SECTION}>$`, "g");

export function announceJournal(services: Services, event: BeforeAgentStartEvent, ctx: ExtensionContext): void {
  const { pi, reader } = services;
  const { log, journal } = reader.getState(ctx);
  const { mode, maxWords } = reader.getConfig(ctx).journal;
  const isInline = mode === "inline" && reader.isEnabled(ctx);
  const systemMessage = getCurrentSystemMessage(log.systemMessages);
  const sectionText = systemMessage
    ? systemMessage.sections?.[JOURNAL_PROMPT_SECTION]?.replace(SECTION_TAGS, "")
    : isInline
      ? formatInlinePrompt(maxWords)
      : undefined;
  if (sectionText) event.systemPromptOptions.sections[JOURNAL_PROMPT_SECTION] = sectionText;

  const notice = journal.latestNotice;
  // A summary other than a digest does not preserve the notice.
  const isNoticeInContext =
    notice &&
    (notice.from >= log.firstLiveNumber ||
      getMessageText(log.summary?.original).includes(getMessageText(notice.nodes[0].original)));
  const isAnnouncedInline = isNoticeInContext ? getNoticeTopic(notice) === "journal-on" : !!sectionText;
  if (isAnnouncedInline === isInline) return;
  const message = isInline
    ? createNotice("journal-on", formatJournalOnNotice(maxWords))
    : createNotice("journal-off", JOURNAL_OFF_NOTICE);
  pi.sendMessage(message, { triggerTurn: false });
}
