// Runs the `pi` executable against a local HTTP server that enforces Anthropic's validation rules.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { createCompactCall } from "../../src/replay/agents.ts";
import { createCall } from "../../src/replay/provider.ts";
import { generateLines } from "../support/example.ts";
import { ENDPOINTS } from "./endpoints.ts";
import { StrictProvider } from "./rules.ts";

const CHECKOUT = join(import.meta.dirname, "../..");
const NOTE = "The first logs show nothing odd.";
const endpoint = ENDPOINTS.Anthropic;

function* generateEvents(blocks, input_tokens) {
  yield { type: "message_start", message: { id: "msg", model: endpoint.model.id, usage: { input_tokens } } };
  for (const [index, { type, id, name, text, thinking, ...block }] of blocks.entries()) {
    const [start, ...deltas] = {
      text: [
        { type, text: "" },
        { type: "text_delta", text },
      ],
      thinking: [
        { type, thinking: "" },
        { type: "thinking_delta", thinking },
        { type: "signature_delta", signature: block.thinkingSignature },
      ],
      toolCall: [
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(block.arguments) },
      ],
    }[type];
    yield { type: "content_block_start", index, content_block: start };
    for (const delta of deltas) yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index };
  }
  const stop_reason = blocks.at(-1).type === "toolCall" ? "tool_use" : "end_turn";
  yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 20 } };
  yield { type: "message_stop" };
}

/** Starts the server. `getReply` receives the request's messages as JSON text and returns the reply. */
async function startServer(getReply) {
  const [provider, accepted, refused] = [new StrictProvider(endpoint), [], []];
  const server = createServer(async (request, response) => {
    const payload = await json(request);
    const message = provider.findViolations(payload).join("; ");
    if (message) {
      refused.push(message);
      response.writeHead(400, { "content-type": "application/json" });
      return response.end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
    }
    accepted.push(payload);
    const blocks = provider.createReply(payload, getReply(JSON.stringify(payload.messages)));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of generateEvents(blocks, Math.ceil(JSON.stringify(payload).length / 3.4)))
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server[Symbol.asyncDispose]());
  return { baseUrl: `http://127.0.0.1:${server.address().port}`, accepted, refused };
}

/** Creates a temporary home directory containing `files` and returns a function that runs `pi` in it. */
function createPiRunner(baseUrl, files) {
  const home = mkdtempSync(join(tmpdir(), "pi-pleat-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const models = [{ ...endpoint.model, reasoning: true, contextWindow: 200_000 }];
  const pleat = { nudgeTokens: 12_000, keepRecentTokens: 1000, autoFold: "never" };
  mkdirSync(join(home, "agent"));
  for (const [path, text] of Object.entries({
    "agent/models.json": JSON.stringify({
      providers: { strict: { baseUrl, api: endpoint.api, apiKey: "none", models } },
    }),
    "agent/settings.json": JSON.stringify({ retry: { enabled: false }, pleat }),
    ...files,
  }))
    writeFileSync(join(home, path), text);
  const env = { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: join(home, "agent"), PI_OFFLINE: "1" };
  return async (...args) => {
    const command = [join(CHECKOUT, "node_modules/.bin/pi"), "--model", `strict/${endpoint.model.id}`, ...args];
    const execution = promisify(execFile)(process.execPath, command, { cwd: home, env });
    onTestFinished(() => void execution.child.kill());
    execution.child.stdin.end();
    return (await execution).stdout.trim();
  };
}

test("B1 to B5: the pi executable compacts after a nudge, recalls and resumes without pi-pleat with no refused request", async () => {
  const logs = Array.from({ length: 12 }, (_, index) => `log${index}`);
  const unread = [...logs];
  const { baseUrl, accepted, refused } = await startServer((text) => {
    if (text.includes("Anything else?")) return "Nothing else.";
    if (text.includes('"name":"recall"')) return "All is well.";
    if (text.includes(NOTE)) return [createCall("recall", { ids: ["3"] })];
    if (text.includes("Ready call")) return createCompactCall({ collapse: [{ range: "2-7", note: NOTE }] });
    return unread.length ? [createCall("read", { path: unread.shift() })] : "No nudge came.";
  });
  const runPi = createPiRunner(baseUrl, Object.fromEntries(logs.map((log) => [log, generateLines(log, 2000)])));

  expect(await runPi("-e", CHECKOUT, "-p", "Check the logs.")).toBe("All is well.");
  const [compacted, recalled] = accepted.slice(-2).map(({ messages }) => JSON.stringify(messages));
  expect(compacted).not.toMatch(/log[0-2] line|Ready call/);
  expect(recalled).toContain(JSON.stringify(generateLines("log0", 2000)).slice(1, -1));

  expect(await runPi("--continue", "-p", "Anything else?")).toBe("Nothing else.");
  const resumed = JSON.stringify(accepted.at(-1).messages);
  expect(resumed).toContain(NOTE);
  expect(resumed).toContain("tool_removal");
  expect(resumed).not.toMatch(/log[12] line/);
  expect(refused).toEqual([]);
});

test.each([
  ["compacts and recalls", [], true],
  ["is left alone when pi-pleat is disabled", ["--pleat-enabled", "false"], false],
])("a subagent that runs in JSON mode without a session file %s", async (_behavior, flags, isCompacted) => {
  const logs = Array.from({ length: 12 }, (_, index) => `log${index}`);
  const unread = [...logs];
  const { baseUrl, accepted, refused } = await startServer((text) => {
    if (text.includes('"name":"recall"')) return "All is well.";
    if (text.includes("Ready call")) return createCompactCall({ fold: ["1-99"] });
    return [unread.length ? createCall("read", { path: unread.shift() }) : createCall("recall", { ids: ["3"] })];
  });
  const runPi = createPiRunner(baseUrl, Object.fromEntries(logs.map((log) => [log, generateLines(log, 2000)])));

  const output = await runPi("-e", CHECKOUT, "--mode", "json", "--no-session", ...flags, "Check the logs.");
  expect(output.split("\n").map((line) => JSON.parse(line).type)).toContain("agent_end");
  const [beforeRecall, afterRecall] = accepted.slice(-2).map(({ messages }) => JSON.stringify(messages));
  expect(beforeRecall.includes("log0 line 0005")).toBe(!isCompacted);
  expect(afterRecall).toContain("log0 line 0005");
  expect(refused).toEqual([]);
});
