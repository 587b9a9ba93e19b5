// A Pi session that converts every request with Pi's converter for one endpoint and validates the payload.
import { Type } from "@sinclair/typebox";
import { createScriptedProvider } from "../../src/replay/provider.ts";
import { generateLines, openTimedSession } from "../support/example.ts";
import { StrictProvider } from "./rules.ts";

/** Returns the payload that Pi would send. Throwing from `onPayload` aborts the request before it is sent. */
async function convertRequest({ model, messages, options: { reasoning } }) {
  const { streamSimple } = await import(`@earendil-works/pi-ai/api/${model.api}`);
  let payload;
  const onPayload = (builtPayload) => {
    payload = JSON.parse(JSON.stringify(builtPayload));
    throw new Error("Captured.");
  };
  const { errorMessage } = await streamSimple(model, { messages }, { apiKey: "none", reasoning, onPayload }).result();
  if (!payload) throw new Error(errorMessage);
  return payload;
}

/** Derives its output from `url`, because a provider may rewrite the call ID. */
const fetchTool = {
  name: "fetch",
  label: "fetch",
  description: "Gives 2,000 tokens.",
  parameters: Type.Object({ url: Type.String() }),
  execute: async (_id, { url }) => ({ content: [{ type: "text", text: generateLines(url, 2000) }], details: {} }),
};

/** Opens a session on `endpoint`. If `startOnOtherProvider` is true, the caller must call `pi.switchToEndpoint()`. */
export async function openEndpointSession(endpoint, { startOnOtherProvider, ...options } = {}) {
  const [provider, payloads, violations] = [new StrictProvider(endpoint), [], []];

  async function respond(request) {
    pi.onRequest(request);
    const payload = await convertRequest(request);
    payloads.push(payload);
    const roles = endpoint.parsePayload(payload).map(({ role }) => role[0]);
    for (const violation of provider.findViolations(payload))
      violations.push(`${violation}, in request ${payloads.length}: ${roles.join("")}`);
    const nextReply = (request.kind === "turn" && pi.replies.shift()) || pi.respond;
    return provider.createReply(payload, typeof nextReply === "function" ? await nextReply(request) : nextReply);
  }

  const recordError = (error) => (violations.push(error.stack), "Failed.");
  const config = createScriptedProvider([{ ...endpoint.model, reasoning: true }], (request) =>
    respond(request).catch(recordError),
  );
  const registerProvider = (api) => api.registerProvider("wire", { ...config, api: endpoint.api });
  const pi = await openTimedSession({
    ...options,
    tools: [fetchTool],
    before: [registerProvider, ...(options.before ?? [])],
  });
  const switchToEndpoint = async () => {
    await pi.session.setModel(pi.session.modelRuntime.getModel("wire", endpoint.model.id));
    pi.session.setThinkingLevel("medium");
  };
  if (!startOnOtherProvider) await switchToEndpoint();
  const getLastPayloadText = () => JSON.stringify(payloads.at(-1));
  return Object.assign(pi, { provider, payloads, violations, switchToEndpoint, getLastPayloadText });
}
