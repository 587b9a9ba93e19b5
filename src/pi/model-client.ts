// Model requests outside the conversation.
import {
  type Api,
  type AssistantMessage,
  contentText,
  type Context,
  type Model,
  type SimpleStreamOptions,
  type Usage,
} from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Services } from "./services.ts";

/** Returns the model that `name` identifies, or `sessionModel` if `name` is empty. Throws if `name` is unknown. */
export function findAuxiliaryModel(ctx: ExtensionContext, name: string, sessionModel: Model<Api>): Model<Api> {
  if (!name) return sessionModel;
  const [provider, ...idParts] = name.split("/").map((part) => part.trim());
  const matchesName = (model: Model<Api>): boolean =>
    `${model.provider}/${model.id}`.toLowerCase() === [provider, ...idParts].join("/").toLowerCase();
  const model = ctx.modelRegistry.find(provider!, idParts.join("/")) ?? ctx.modelRegistry.getAll().find(matchesName);
  if (!model) throw new Error(`digest.model "${name}" is not among Pi's models`);
  return model;
}

export const createSingleMessageContext = (systemPrompt: string, text: string): Context => ({
  systemPrompt,
  messages: [{ role: "user", content: text, timestamp: Date.now() }],
});

/** Sends one request and adds its usage to Pi's totals. Rejects on abort even if the provider ignores `signal`. */
export async function requestCompletion(
  services: Services,
  ctx: ExtensionContext,
  usageKind: string,
  model: Model<Api>,
  context: Context,
  options: SimpleStreamOptions & { signal: AbortSignal },
): Promise<AssistantMessage> {
  const { signal } = options;
  signal.throwIfAborted();
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const onAbort = (): void => reject(signal.reason);
  signal.addEventListener("abort", onAbort);
  const reply = await Promise.race([ctx.modelRegistry.streamSimple(model, context, options).result(), aborted]).finally(
    () => signal.removeEventListener("abort", onAbort),
  );
  const usage: Usage | undefined = reply.usage;
  if (usage?.totalTokens)
    services.pi.appendUsage({ kind: usageKind, provider: reply.provider, model: reply.model, usage });
  return reply;
}

/** Returns the text of `reply`. Throws if it failed, is truncated, calls a tool or is empty. */
export function getCompletedText(reply: AssistantMessage): string {
  if (reply.stopReason === "error" || reply.stopReason === "aborted")
    throw new Error(reply.errorMessage ?? `the call was ${reply.stopReason}`);
  if (reply.stopReason === "length") throw new Error("the reply was cut off");
  if (reply.content.some(({ type }) => type === "toolCall")) throw new Error("the model called a tool");
  const text = contentText(reply.content).trim();
  if (!text) throw new Error("the reply was empty");
  return text.toWellFormed();
}

export async function runWithTimeout<Result>(
  timeoutMs: number,
  parentSignal: AbortSignal,
  operation: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const timeoutController = new AbortController();
  const timer = setTimeout(() => timeoutController.abort(new Error(`no answer in ${timeoutMs / 1000} s`)), timeoutMs);
  try {
    return await operation(AbortSignal.any([parentSignal, timeoutController.signal]));
  } finally {
    clearTimeout(timer);
  }
}
