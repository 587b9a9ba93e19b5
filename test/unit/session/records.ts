// Factories for the session records and internal messages that the reducers consume.
import { nudgeDetailsCodec } from "../../../src/session/format/codec.ts";
import { NUDGE_TYPE } from "../../../src/session/format/constants.ts";

export const createChange = (kind, fields = {}) => ({
  kind,
  cause: "agent",
  tokensBefore: 2,
  tokensAfter: 1,
  calibrationFactor: 1,
  edits: [],
  ...fields,
});

export const createReplacement = (from, to, fields = {}) => ({
  from,
  to,
  spans: [{ from, to }],
  heading: `[${from}-${to}]`,
  record: "quoted output",
  maxReplyChars: 100,
  ...fields,
});

export const createEntryEdit = (builder, messageNumber, edit) => ({
  entryId: builder.getNode(messageNumber).entryId,
  edit,
});

export const createJournalEntry = (from, to, fields = {}) => ({
  kind: "journal",
  from,
  to,
  author: "model",
  result: "Done.",
  indexLine: "Done",
  decisions: [],
  openItems: [],
  closedItems: [],
  rules: [],
  withdrawnRules: [],
  tags: [],
  ...fields,
});

export const createNudge = (cause, calibrationFactor = 1) => ({
  role: "custom",
  customType: NUDGE_TYPE,
  content: "Compact now.",
  details: nudgeDetailsCodec.encode({
    cause,
    tokens: 2,
    savedTokens: 1,
    calibrationFactor,
    underPressure: false,
    startedRun: false,
  }),
});

export const createSummaryEvent = (builder, firstKeptNumber) => ({
  type: "summary",
  message: { role: "compactionSummary", summary: "Summary." },
  systemMessages: [],
  firstKeptEntryId: builder.getNode(firstKeptNumber).entryId,
});
