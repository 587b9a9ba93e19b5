import { expect, test } from "vitest";
import { bindsThinking, hasStrictTurns } from "../../../src/provider/constraints.ts";

const HOSTED_ENDPOINT = { id: "model", api: "openai-completions", baseUrl: "https://example.test", cost: { input: 1 } };

test.each([
  [false, {}],
  [true, { api: "mistral-conversations" }],
  [true, { id: "devstral-small" }],
  [true, { baseUrl: "http://localhost:8080/v1" }],
  [true, { cost: { input: 0 } }],
  [false, { api: "anthropic-messages", cost: { input: 0 } }],
])("hasStrictTurns returns %s for a hosted endpoint with %j", (expected, overrides) => {
  expect(hasStrictTurns({ ...HOSTED_ENDPOINT, ...overrides })).toBe(expected);
});

const hasStrictTurnsAt = (host) => hasStrictTurns({ ...HOSTED_ENDPOINT, baseUrl: `http://${host}/v1` });

test.each(
  `localhost LOCALHOST. llm.localhost host.docker.internal box.lan box.local nas.home.arpa ollama:11434 user:key@localhost
  0.0.0.0 127.1 10.1.2.3 172.31.0.1 192.168.0.9 100.64.0.1 169.254.1.1 [::1]:80 [fd00::1] [fe80::1] [::ffff:10.0.0.1]`.split(
    /\s+/,
  ),
)("P9: %s is a local host", (host) => {
  expect(hasStrictTurnsAt(host)).toBe(true);
});

test.each(
  `localhost.example.com 10.example.com api.local.example.com localhost@example.com example.plan 172.32.0.1 100.128.0.1
  [2001:db8::1] [invalid`.split(/\s+/),
)("P9: %s is not a local host", (host) => {
  expect(hasStrictTurnsAt(host)).toBe(false);
});

test.each([
  ...[
    "claude-fable-5-1",
    "anthropic/claude-mythos-5.2",
    "claude-opus-5-5",
    "claude-sonnet-5.6:batch",
    "claude-haiku-6",
    "claude-opus-5-10",
    "claude-haiku-5-5@20270101",
    "~anthropic/claude-opus-latest",
  ].map((id) => [id, true]),
  ...[
    "claude-sonnet-5",
    "claude-opus-4-8",
    "claude-fable-5",
    "claude-opus-5.1",
    "claude-opus-5-20260601",
    "claude-sonnet-5-1m",
    "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    "claude-3-7-sonnet-latest",
    "gpt-6",
  ].map((id) => [id, false]),
])("P4a: bindsThinking for %s returns %s", (id, expected) => {
  expect(bindsThinking({ id, api: "anthropic-messages" })).toBe(expected);
});

const MANAGED_EFFORT = { api: "anthropic-messages", compat: { supportsMidConvoEffort: true } };
const BEDROCK = { api: "bedrock-converse-stream" };

test.each([
  [false, MANAGED_EFFORT, {}],
  [true, MANAGED_EFFORT, { isThinkingOff: true }],
  [false, { ...MANAGED_EFFORT, thinkingLevelMap: { off: null } }, { isThinkingOff: true }],
  [true, { ...MANAGED_EFFORT, api: "openai-completions" }, {}],
  [false, BEDROCK, { awsRegion: "us-east-1" }],
  [true, BEDROCK, { awsRegion: "us-gov-west-1" }],
  [true, BEDROCK, { isThinkingOff: true }],
  [true, { ...BEDROCK, id: "us-gov.anthropic.claude-opus-5-6" }, {}],
  [true, { ...BEDROCK, id: "anthropic.claude-mythos-5-1" }, {}],
  [true, { ...BEDROCK, id: "arn:aws-us-gov:bedrock:profile/a", name: "Claude Opus 5.6" }, {}],
  [false, { ...BEDROCK, id: "arn:aws-us-gov:bedrock:profile/a", name: "Claude Opus 4.8" }, {}],
])("P4b: bindsThinking returns %s for %j with %j", (expected, model, options) => {
  expect(bindsThinking({ id: "claude-haiku-5-5", reasoning: true, ...model }, options)).toBe(expected);
});
