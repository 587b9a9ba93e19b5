// A provider for real Pi whose replies come from a script.
import {
  type Api,
  type AssistantMessage,
  calculateCost,
  createAssistantMessageEventStream,
  createProvider,
  type Message,
  type Model,
  type Provider,
  type ProviderStreams,
  type SimpleStreamOptions,
  type ToolCall,
  type Usage,
} from "@earendil-works/pi-ai";
import type { ProviderConfig } from "@earendil-works/pi-coding-agent";

export interface Request {
  /** `turn`: a conversation request. `side`: an auxiliary request. `warm`: a cache refresh. */
  kind: "turn" | "side" | "warm";
  model: Model<Api>;
  messages: Message[];
  options: SimpleStreamOptions;
  text: string;
  tokens: number;
}

export type Content = AssistantMessage["content"];
export type Reply = string | Content | Partial<AssistantMessage>;
export type Respond = (request: Request) => Reply | Promise<Reply>;
export type Counts = Pick<Usage, "input" | "cacheRead" | "cacheWrite" | "cacheWrite1h">;

export interface ProviderIdentity {
  id: string;
  api: Api;
  baseUrl?: string;
}

const BYTES_PER_TOKEN = 3.4;
const IMAGE_TOKENS = 1500;
let callCount = 0;

export const createCall = (name: string, args: object = {}): ToolCall => ({
  type: "toolCall",
  id: `call${String(++callCount).padStart(5, "0")}`,
  name,
  arguments: args as ToolCall["arguments"],
});

const FILLER_TEXT = "work done. ";

/** Returns about `tokenCount` tokens of text that contains no identifier. */
export const createFillerText = (tokenCount: number): string =>
  FILLER_TEXT.repeat(Math.ceil((tokenCount * BYTES_PER_TOKEN) / FILLER_TEXT.length)).trim();

export const createFailure = (errorMessage: string): Reply => ({ stopReason: "error", errorMessage, content: [] });

/** Resolves with an aborted reply when the request's signal aborts. */
export const waitForAbort: Respond = ({ options: { signal } }) =>
  new Promise((resolve) => {
    const resolveAborted = (): void => resolve({ stopReason: "aborted", content: [] });
    if (signal?.aborted) resolveAborted();
    else signal?.addEventListener("abort", resolveAborted);
  });

export const collectLeaves = (value: unknown): string[] =>
  value && typeof value === "object"
    ? Object.values(value).flatMap(collectLeaves)
    : value === undefined
      ? []
      : [String(value)];

type WireMessage = Pick<Message, "role" | "content">;

/** Returns all model-visible text of `message`. */
export function getWireText(message: WireMessage): string {
  if (message.role === "system") return JSON.stringify({ ...message, timestamp: undefined });
  if (typeof message.content === "string") return message.content;
  const texts = (message.content ?? []).map((block) => {
    if (block.type === "toolCall") return [block.name, ...collectLeaves(block.arguments)].join("\n");
    return block.type === "text" ? block.text : block.type === "thinking" ? block.thinking : "";
  });
  return texts.join("\n");
}

export function countWireTokens(message: WireMessage, text = getWireText(message)): number {
  const images = Array.isArray(message.content) ? message.content.filter(({ type }) => type === "image").length : 0;
  return 4 + Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN) + images * IMAGE_TOKENS;
}

export const isDropped = (message: Message): boolean =>
  message.role === "assistant" && (["error", "aborted"].includes(message.stopReason) || !message.content?.length);

export const MODEL = {
  id: "model",
  name: "Scripted model",
  reasoning: false,
  input: ["text", "image"] as ("text" | "image")[],
  contextWindow: 1_000_000,
  maxTokens: 16_384,
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
};

/** The list prices of Claude Opus 5.5 in Pi's catalogue. */
export const PRICED = {
  cost: { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 },
  promptCache: { short: 300, long: 3600 },
};

/** `count` splits a request's tokens into billing categories. By default none are cached. */
export function createScriptedProvider(
  models: object[],
  respond: Respond,
  count = ({ tokens }: Request): Counts => ({ input: tokens, cacheRead: 0, cacheWrite: 0 }),
): ProviderConfig {
  async function createResponse(request: Request): Promise<AssistantMessage> {
    const { model, tokens, options } = request;
    const timestamp = Date.now();
    const overflowFailure =
      tokens > model.contextWindow &&
      createFailure(`prompt is too long: ${tokens} tokens > ${model.contextWindow} maximum`);
    const counts = overflowFailure ? { input: 0, cacheRead: 0, cacheWrite: 0 } : count(request);
    const reply = options.signal?.aborted ? await waitForAbort(request) : overflowFailure || (await respond(request));
    const replyFields: Partial<AssistantMessage> =
      typeof reply === "string"
        ? { content: [{ type: "text", text: reply }] }
        : Array.isArray(reply)
          ? { content: reply }
          : reply;
    const content = replyFields.content ?? [];
    const output = request.kind === "warm" ? 1 : countWireTokens({ role: "assistant", content });
    const usage = {
      ...counts,
      output,
      totalTokens: counts.input + counts.cacheRead + counts.cacheWrite + output,
      cost: {},
    } as Usage;
    calculateCost(model, usage);
    const stopReason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
    return {
      role: "assistant",
      api: model.api,
      provider: model.provider,
      model: model.id,
      timestamp,
      usage,
      stopReason,
      content,
      ...replyFields,
    };
  }

  return {
    api: "scripted",
    baseUrl: "http://127.0.0.1:9",
    apiKey: "none",
    models: models.map((model) => ({ ...MODEL, ...model })),
    streamSimple(model, { messages }, options = {}) {
      const stream = createAssistantMessageEventStream();
      const kind = options.maxTokens === 1 ? "warm" : "convertToLlm" in options ? "turn" : "side";
      const sent = messages.filter((message) => !isDropped(message));
      const texts = sent.map(getWireText);
      const tokens = sent.reduce((total, message, index) => total + countWireTokens(message, texts[index]), 0);
      void createResponse({ kind, model, messages: [...messages], options, text: texts.join("\n"), tokens }).then(
        (message) => {
          const reason = message.stopReason;
          if (reason === "error" || reason === "aborted") stream.push({ type: "error", reason, error: message });
          else stream.push({ type: "done", reason: reason as "stop", message });
        },
      );
      return stream;
    },
  };
}

/** Gives a scripted `config` another identity. It replaces a built-in provider whole, with its authentication. */
export function createReplacementProvider(config: ProviderConfig, identity: ProviderIdentity): Provider {
  const { id, api, baseUrl = config.baseUrl } = identity;
  const streamSimple = config.streamSimple!;
  return createProvider({
    id,
    auth: { apiKey: { name: "Scripted", resolve: async () => ({ auth: { apiKey: config.apiKey } }) } },
    models: config.models!.map((model) => ({ ...model, provider: id, api, baseUrl }) as Model<Api>),
    api: { stream: streamSimple as ProviderStreams["stream"], streamSimple },
  });
}
