// The demo's scripted model. Its replies depend only on the content of each request.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { createCompactCall, findNudge, parseReadyCall, parseUnits } from "../../src/replay/agents.ts";
import { createPromptCache } from "../../src/replay/cache.ts";
import {
  type Counts,
  createCall,
  createScriptedProvider,
  getWireText,
  PRICED,
  type Reply,
  type Request,
} from "../../src/replay/provider.ts";

export const DEMO_MODEL = { ...PRICED, id: "demo", contextWindow: 200_000 };
export const createDemoCache = (): ((request: Request) => Counts) =>
  createPromptCache({ seconds: 300, keepsPrefix: false });

export const formatTask = (service: string): string =>
  `Check the ${service} service's log, and raise its timeout to 30.`;
export const QUESTION = "Which migration lock did billing take?";
export const SEARCH_REQUEST = "Look it up again.";

function answerNudge(nudge: string): Reply {
  const collapse = parseUnits(nudge)
    .slice(0, 2)
    .map(({ range }) => ({ range, note: "The log is healthy but for one warning. The timeout is now 30." }));
  return createCompactCall({
    ...parseReadyCall(nudge),
    collapse,
    note: "Plan: check each service's log, then raise its timeout to 30.",
  });
}

export function createDemoReply(request: Request): Reply {
  const nudge = findNudge(request);
  if (nudge) return answerNudge(nudge);
  const promptIndex = request.messages.findLastIndex(
    (message) => message.role === "user" && !getWireText(message).startsWith("[pi-pleat]"),
  );
  const [prompt = "", ...laterTexts] = request.messages.slice(promptIndex).map(getWireText);
  const resultCount = request.messages.slice(promptIndex).filter(({ role }) => role === "toolResult").length;
  const service = /^Check the (\w+) service/.exec(prompt)?.[1];
  if (service) {
    const steps = [
      [createCall("read", { path: `${service}/start.log` })],
      [
        createCall("edit", {
          path: `${service}/settings.ini`,
          edits: [{ oldText: "timeout = 5", newText: "timeout = 30" }],
        }),
      ],
      [createCall("bash", { command: `grep timeout ${service}/settings.ini` })],
    ];
    return steps[resultCount] ?? `The ${service} log is healthy but for one warning, and the timeout is now 30.`;
  }
  const recallCall = [createCall("recall", { query: "billing migration lock", limit: 2 })];
  if (prompt === SEARCH_REQUEST && !resultCount) return recallCall;
  if (prompt !== SEARCH_REQUEST && !/lock/i.test(prompt)) return `I am only a script. Try /pleat, or ask: ${QUESTION}`;
  const lock = /billing took migration lock (\d+)/.exec(resultCount ? laterTexts.join("\n") : request.text)?.[1];
  if (lock) return `Billing took migration lock ${lock}.`;
  return resultCount ? "I could not find it." : recallCall;
}

/** Registers the scripted model with the `pi` program. */
export default function registerDemoProvider(pi: ExtensionAPI): void {
  pi.registerProvider("scripted", createScriptedProvider([DEMO_MODEL], createDemoReply, createDemoCache()));
}
