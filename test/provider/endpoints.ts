// Model endpoints: how each provider signs a reply, and how its payload is parsed into turns.
// `signReply` takes a reply's blocks, thinking first, and calls `createSignature` in payload order.

/** Creates a turn. `signatures` holds the opaque strings that the provider issued and requires in later requests. */
export const createTurn = (role, fields = {}) => ({
  role,
  thoughts: [],
  signatures: [],
  texts: [],
  calls: [],
  results: [],
  ...fields,
});

const getBlocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const getBlocksOfType = (content, type) => getBlocks(content).filter((block) => block.type === type);
const getTexts = (content) => getBlocks(content).flatMap(({ text }) => text ?? []);
const createResult = (id, content) => ({ id, text: getTexts(content).join("") });

/** Merges each turn into its predecessor if their roles are equal and `isContinuation` returns true. */
function mergeTurns(turns, isContinuation) {
  const merged = [];
  for (const next of turns) {
    const last = merged.at(-1);
    if (last?.role !== next.role || !isContinuation(next)) merged.push(next);
    else for (const key of ["signatures", "texts", "calls", "results"]) last[key].push(...next[key]);
  }
  return merged;
}

const parseAnthropicPayload = ({ messages }) =>
  messages.map(({ role, content }) =>
    createTurn(content[0]?.type === "tool_result" ? "tool" : role, {
      thoughts: getBlocksOfType(content, "thinking").map(({ thinking }) => thinking),
      signatures: getBlocksOfType(content, "thinking").map(({ signature }) => signature),
      texts: getTexts(content),
      calls: getBlocksOfType(content, "tool_use").map(({ id, name, input }) => ({ id, name, args: input })),
      results: getBlocksOfType(content, "tool_result").map((block) => createResult(block.tool_use_id, block.content)),
    }),
  );

function parseResponsesItem({ type, role, id, call_id, ...item }) {
  // Pi generates a `msg_pi_` ID for text without an ID; the provider does not treat it as a signature.
  const signatures = [id, item.encrypted_content].filter((signature) => signature && !signature.startsWith("msg_pi_"));
  if (type === "reasoning") return createTurn("assistant", { signatures, thoughts: getTexts(item.summary) });
  if (type === "function_call_output") return createTurn("tool", { results: [createResult(call_id, item.output)] });
  if (type === "function_call")
    return createTurn("assistant", {
      signatures,
      calls: [{ id: call_id, name: item.name, args: JSON.parse(item.arguments) }],
    });
  return createTurn(role === "user" || role === "assistant" ? role : "system", {
    signatures,
    texts: getTexts(item.content),
  });
}

function parseGeminiTurn({ role, parts }) {
  const calls = parts.filter(({ functionCall }) => functionCall);
  const results = parts.flatMap(({ functionResponse }) => functionResponse ?? []);
  return createTurn(role === "model" ? "assistant" : results.length ? "tool" : role, {
    thoughts: getTexts(parts.filter(({ thought }) => thought)),
    signatures: (calls.length ? [calls[0]] : parts).flatMap(({ thoughtSignature }) => thoughtSignature ?? []),
    texts: getTexts(parts.filter(({ thought }) => !thought)),
    calls: calls.map(({ functionCall }) => functionCall),
    results: results.map(({ id, response }) => createResult(id, response.output ?? response.error)),
  });
}

/** Parses a Chat Completions payload, including Mistral's variant. */
function parseChatPayload({ messages }) {
  const turns = messages.map(({ role, content, ...message }) =>
    role === "tool"
      ? createTurn(role, { results: [createResult(message.tool_call_id ?? message.toolCallId, content)] })
      : createTurn(role === "developer" ? "system" : role, {
          thoughts: getTexts(message.reasoning_content ?? getBlocksOfType(content, "thinking")[0]?.thinking),
          texts: getTexts(content),
          calls: (message.tool_calls ?? message.toolCalls ?? []).map(({ id, function: functionCall }) => ({
            id,
            name: functionCall.name,
            args: JSON.parse(functionCall.arguments),
          })),
        }),
  );
  return mergeTurns(turns, ({ role }) => role === "tool");
}

const createClaudeEndpoint = (id, compat) => ({
  api: "anthropic-messages",
  model: {
    id,
    compat: {
      forceAdaptiveThinking: true,
      supportsMidConvoSystemMessages: true,
      supportsMidConvoToolChanges: true,
      ...compat,
    },
  },
  systemPosition: "before a reply",
  signReply: ([thought, ...rest], createSignature) => [
    { ...thought, thinkingSignature: createSignature("Eq") },
    ...rest,
  ],
  parsePayload: parseAnthropicPayload,
});

/**
 * `systemPosition` is the allowed position of a system message.
 * If `strictTurns` is true, every user turn except the first must follow an assistant turn.
 */
export const ENDPOINTS = {
  Anthropic: { ...createClaudeEndpoint("claude-sonnet-5-5"), bindsThinking: true },
  "Anthropic with supportsMidConvoEffort": createClaudeEndpoint("claude-opus-5-5", { supportsMidConvoEffort: true }),
  "OpenAI Responses": {
    api: "openai-responses",
    model: { id: "gpt-6.2-sol", compat: { supportsMidConvoSystemMessages: true, supportsAdditionalTools: true } },
    systemPosition: "anywhere",
    signReply: (blocks, createSignature) =>
      blocks.map((block) => {
        if (block.type === "toolCall") return { ...block, id: `${block.id}|${createSignature("fc_")}` };
        if (block.type === "text")
          return { ...block, textSignature: JSON.stringify({ v: 1, id: createSignature("msg_") }) };
        const summary = [{ type: "summary_text", text: block.thinking }];
        const item = {
          type: "reasoning",
          id: createSignature("rs_"),
          summary,
          encrypted_content: createSignature("gAAAA"),
        };
        return { ...block, thinkingSignature: JSON.stringify(item) };
      }),
    // A reasoning item starts a reply and is linked to the subsequent items.
    parsePayload: ({ input }) =>
      mergeTurns(input.map(parseResponsesItem), ({ role, thoughts }) => role !== "user" && !thoughts.length),
  },
  "Chat Completions on a local server": {
    api: "openai-completions",
    // `cost` is nonzero so that only the base URL identifies the server as local.
    model: { id: "qwen3-coder", cost: { input: 0.1, output: 0.1, cacheRead: 0.1, cacheWrite: 0 } },
    systemPosition: "first",
    strictTurns: true,
    signReply: ([thought, ...rest]) => [{ ...thought, thinkingSignature: "reasoning_content" }, ...rest],
    parsePayload: parseChatPayload,
  },
  Gemini: {
    api: "google-generative-ai",
    model: { id: "gemini-3.1-pro-preview" },
    systemPosition: "first",
    signReply(blocks, createSignature) {
      const signed = blocks.find(({ type }) => type === "toolCall") ?? blocks.at(-1);
      const key = signed.type === "toolCall" ? "thoughtSignature" : "textSignature";
      return blocks.map((block) => (block === signed ? { ...block, [key]: createSignature("CiQB") } : block));
    },
    parsePayload: ({ contents }) => contents.map(parseGeminiTurn),
  },
  Mistral: {
    api: "mistral-conversations",
    model: { id: "magistral-medium-latest" },
    systemPosition: "first",
    strictTurns: true,
    signReply: (blocks) => blocks,
    parsePayload: parseChatPayload,
  },
};
