// Scripted strategies for answering a nudge. Like a model, each reads only the request text.
import { type Content, createCall, createFillerText, getWireText, type Request } from "./provider.ts";

export interface Unit {
  range: string;
  tokens: number;
}

export const parseUnits = (index: string): Unit[] =>
  [...index.matchAll(/^(\d+(?:-\d+)?) +([\d.]+)(k?) /gm)].map(([, range, size, thousands]) => ({
    range: range!,
    tokens: Number(size) * (thousands ? 1000 : 1),
  }));

/** Returns the latest nudge after the last assistant message, if any. */
export function findNudge({ messages }: Request): string | undefined {
  const newMessages = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return newMessages.map(getWireText).findLast((text) => text.includes("[pi-pleat]") && text.includes("Ready call"));
}

export const parseReadyCall = (nudge: string): object => JSON.parse(/^Ready call.*?(\{.*\})$/m.exec(nudge)![1]!);

export const createCompactCall = (args: object): Content => [
  createCall("compact_in_place", { action: "compact", ...args }),
];

const COLLAPSE_NOTE_RATIO = 0.05;
/** The shape of an answer that was observed from a real model. */
const TYPICAL_ANSWER = { noteCount: 2, minUnitTokens: 2000, noteTokens: 90, sessionNoteTokens: 130 };

const createNote = (range: string, tokens: number): object => ({
  range,
  note: `Unit ${range}: ${createFillerText(tokens)}`,
});

/** Folds every unit, with short notes on the largest ones and on the session. */
function createTypicalAnswer(nudge: string): Content | undefined {
  const units = parseUnits(nudge);
  if (!units.length) return undefined;
  const { noteCount, minUnitTokens, noteTokens, sessionNoteTokens } = TYPICAL_ANSWER;
  const largeUnits = units.filter(({ tokens }) => tokens >= minUnitTokens).sort((a, b) => b.tokens - a.tokens);
  return createCompactCall({
    fold: [`${units[0]!.range.split("-")[0]}-${units.at(-1)!.range.split("-").at(-1)}`],
    collapse: largeUnits.slice(0, noteCount).map(({ range }) => createNote(range, noteTokens)),
    note: createFillerText(sessionNoteTokens),
  });
}

export const AGENTS = {
  typical: createTypicalAnswer,
  ready: (nudge: string): Content | undefined => createCompactCall(parseReadyCall(nudge)),
  collapse: (nudge: string): Content | undefined =>
    parseUnits(nudge).length
      ? createCompactCall({
          collapse: parseUnits(nudge).map(({ range, tokens }) => createNote(range, tokens * COLLAPSE_NOTE_RATIO)),
        })
      : undefined,
  trim: (nudge: string): Content | undefined =>
    parseUnits(nudge).length ? createCompactCall({ trim: parseUnits(nudge).map(({ range }) => range) }) : undefined,
  skip: (): Content => [createCall("compact_in_place", { action: "skip" })],
  ignore: (): undefined => undefined,
} satisfies Record<string, (nudge: string) => Content | undefined>;

export type AgentName = keyof typeof AGENTS;
