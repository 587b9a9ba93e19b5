// Replays a recording through real Pi on a virtual clock, and prices every request.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "@sinclair/typebox";
import { applySessionEntry } from "../pi/branch-events.ts";
import type { ReplayModel } from "../pi/replay-process.ts";
import { BranchState } from "../session/branch-state.ts";
import { createTextBlock } from "../session/message.ts";
import { sumBy } from "../util/collections.ts";
import { type AgentName, AGENTS, findNudge } from "./agents.ts";
import { VirtualClock } from "./clock.ts";
import { createTokenCounter, type ModelSelection } from "./models.ts";
import { type Options, ScriptedPi } from "./pi.ts";
import { createCall, createFillerText, getWireText, type Reply, type Request } from "./provider.ts";
import type { RecordedStep } from "./recording.ts";
import { SourceIndex } from "./source-index.ts";

/** The `pleat` key of each settings file, and the flags by name. */
export interface ReplaySettings {
  globalSection: unknown;
  projectSection?: unknown;
  flags?: Record<string, string>;
}

export interface ReplayVariant {
  name: string;
  /** If absent, Pi runs without the extension. */
  extension?: { settings: ReplaySettings; agent: AgentName };
  piSettings?: object;
}

export interface ReplayResult {
  costUsd: number;
  /** Tokens processed without the cache. */
  prefillTokens: number;
  /** Ours and Pi's own. */
  compactionCount: number;
  /** Model calls outside the conversation. */
  summaryCount: number;
  refetchCount: number;
  /** The context size at each replayed step. */
  contextSizes: number[];
}

export interface ReplayHooks {
  /** Receives the first request for each step, before any refetch. */
  onStep?: (stepIndex: number, request: Request, pi: ScriptedPi) => void;
  /** If it returns true, the current step is the last. */
  shouldStop?: () => boolean;
  onEnd?: (pi: ScriptedPi) => void | Promise<void>;
}

export const DEFAULT_AGENT: AgentName = "typical";

const REFETCH_TOOL = "refetch";
const SUMMARY_SIZE = { ratio: 0.05, maxTokens: 4000 };
const FINAL_IDLE_MS = 3_600_000;
const MAX_STALLS = 3;
/** The extension must classify the endpoint as remote. The name cannot resolve, and nothing connects to it. */
const REMOTE_BASE_URL = "https://scripted.invalid";

/** Returns the options under which a scripted Pi acts as `variant` does with `model`. */
export function createPiOptions({ extension, piSettings }: ReplayVariant, model: ReplayModel): Options {
  const { provider, api, isLocal, cacheRetention, ...modelFields } = model;
  const { globalSection, projectSection, flags } = extension?.settings ?? {};
  return {
    pleat: extension ? ((globalSection ?? {}) as object) : null,
    project: projectSection === undefined ? undefined : { settings: { pleat: projectSection }, trusted: true },
    flags,
    // Recorded images have been resized already.
    settings: { ...piSettings, images: { autoResize: false } },
    provider: { id: provider, api, baseUrl: isLocal ? undefined : REMOTE_BASE_URL, cacheRetention },
    models: [modelFields],
    count: createTokenCounter(model),
  };
}

function countCompactions({ branch, cwd, home }: ScriptedPi): number {
  const state = new BranchState({ cwd, homeDirectory: home });
  for (const entry of branch) applySessionEntry(state, entry);
  return state.compaction.compactions.length + branch.filter(({ type }) => type === "compaction").length;
}

class Replay {
  readonly #clock = new VirtualClock();
  readonly #sourceIndex = new SourceIndex();
  readonly #counts = { summaryCount: 0, refetchCount: 0, contextSizes: [] as number[] };
  readonly #variant: ReplayVariant;
  readonly #hooks: ReplayHooks;
  readonly #timeOffset: number;
  #steps: readonly RecordedStep[];
  #pi!: ScriptedPi;
  /** The index of the step whose reply is next. */
  #stepIndex = 0;
  #promptedIndex = -1;
  #refetch = { stepIndex: -1, text: "" };

  constructor(steps: readonly RecordedStep[], variant: ReplayVariant, hooks: ReplayHooks) {
    this.#steps = steps;
    this.#variant = variant;
    this.#hooks = hooks;
    this.#timeOffset = this.#clock.now - steps[0]!.startTime;
  }

  async run({ model, billingCost }: ModelSelection): Promise<ReplayResult> {
    const calls = this.#steps.flatMap(({ reply }) => reply.filter((block) => block.type === "toolCall"));
    const toolNames = new Set([REFETCH_TOOL, ...calls.map(({ name }) => name)]);
    try {
      this.#pi = await ScriptedPi.start({
        ...createPiOptions(this.#variant, model),
        tools: [...toolNames].map((name) => this.#createTool(name)),
        respond: (request) => this.#respond(request),
        entries: [],
      });
      await this.#sendPrompts();
      await this.#clock.advanceTime(FINAL_IDLE_MS, () => this.#pi.settle());
      await this.#hooks.onEnd?.(this.#pi);
      const { cost, tokens } = this.#pi.session.getSessionStats();
      const categories = ["input", "output", "cacheRead", "cacheWrite"] as const;
      return {
        ...this.#counts,
        costUsd: billingCost ? sumBy(categories, (name) => tokens[name] * billingCost[name]) / 1e6 : cost,
        prefillTokens: tokens.input + tokens.cacheWrite,
        compactionCount: countCompactions(this.#pi),
      };
    } finally {
      await this.#pi?.close();
      this.#clock.restore();
    }
  }

  #advanceClock(recordedTime: number, settle?: () => Promise<void>): Promise<void> {
    return this.#clock.advanceTime(recordedTime + this.#timeOffset - this.#clock.now, settle);
  }

  async #sendPrompts(): Promise<void> {
    const pi = this.#pi;
    for (let stallCount = 0; this.#stepIndex < this.#steps.length;) {
      const { prompt, startTime } = this.#steps[this.#stepIndex]!;
      await this.#advanceClock(startTime, () => pi.settle());
      this.#promptedIndex = this.#stepIndex;
      const text = prompt.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
      // Without expansion, a recorded prompt that starts with a slash runs no command.
      await pi.session.prompt((!stallCount && text.trim()) || "Continue.", {
        images: prompt.filter((block) => block.type === "image"),
        expandPromptTemplates: false,
      });
      await pi.settle();
      stallCount = this.#stepIndex > this.#promptedIndex ? 0 : stallCount + 1;
      if (stallCount === MAX_STALLS) {
        const cause = pi.session.messages.findLast((message) => message.role === "assistant")?.errorMessage;
        throw new Error(`step ${this.#stepIndex + 1} failed (${cause ?? "it does not fit the context window"})`);
      }
    }
  }

  async #respond(request: Request): Promise<Reply> {
    if (request.kind === "warm") return "";
    if (request.kind === "side") {
      this.#counts.summaryCount++;
      return createFillerText(Math.min(request.tokens * SUMMARY_SIZE.ratio, SUMMARY_SIZE.maxTokens));
    }
    const agent = this.#variant.extension?.agent;
    const nudge = agent && findNudge(request);
    const nudgeReply = nudge && AGENTS[agent](nudge);
    if (nudgeReply) return nudgeReply;
    const stepIndex = this.#stepIndex;
    const step = this.#steps[stepIndex];
    if (!step || (step.prompt.length && this.#promptedIndex !== stepIndex)) return "Done.";
    if (this.#refetch.stepIndex !== stepIndex) {
      this.#hooks.onStep?.(stepIndex, request, this.#pi);
      const text = this.#sourceIndex.findMissingText(step.reply, request.text);
      if (text) {
        this.#refetch = { stepIndex, text };
        this.#counts.refetchCount++;
        return [createCall(REFETCH_TOOL)];
      }
    }
    this.#stepIndex++;
    if (this.#hooks.shouldStop?.()) this.#steps = this.#steps.slice(0, this.#stepIndex);
    this.#counts.contextSizes.push(request.tokens);
    for (const content of [step.prompt, step.reply, ...step.results.values().map((result) => result.content)])
      this.#sourceIndex.addText(getWireText({ role: "assistant", content }));
    // A run has no I/O, and would otherwise block signals and progress messages until it ends.
    await yieldToEventLoop();
    await this.#advanceClock(step.endTime);
    return structuredClone(step.reply);
  }

  /** Returns a tool that answers with the recorded result. It replaces Pi's built-in tool of the same name. */
  #createTool(name: string): ToolDefinition {
    const execute: ToolDefinition["execute"] = async (callId) => {
      if (name === REFETCH_TOOL) return { content: [createTextBlock(this.#refetch.text)], details: {} };
      const result = this.#steps[this.#stepIndex - 1]!.results.get(callId);
      const nextStep = this.#steps[this.#stepIndex];
      // If a user prompt follows, the recorded run ended here.
      const terminate = !nextStep || nextStep.prompt.length > 0;
      if (!terminate) await this.#advanceClock(nextStep.startTime);
      const content = result?.content ?? [createTextBlock("No result")];
      return { content, isError: result?.isError, details: {}, terminate };
    };
    return { name, label: name, description: name, parameters: Type.Object({}), execute };
  }
}

export const replaySteps = (
  steps: readonly RecordedStep[],
  variant: ReplayVariant,
  selection: ModelSelection,
  hooks: ReplayHooks = {},
): Promise<ReplayResult> => new Replay(steps, variant, hooks).run(selection);
