// Runs real Pi with a scripted model in a temporary directory. Used by replays, the tests and the demo.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  type AgentSession,
  type AgentSessionRuntime,
  type AgentToolResult,
  createAgentSessionFromServices,
  createAgentSessionRuntime,
  createAgentSessionServices,
  type ExtensionContext,
  type ExtensionFactory,
  type ExtensionUIContext,
  ModelRuntime,
  type SessionEntry,
  SessionManager,
  SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { registerExtension } from "../pi/extension.ts";
import type { CacheRetention } from "../provider/cache-policy.ts";
import {
  type Counts,
  createReplacementProvider,
  createScriptedProvider,
  getWireText,
  type ProviderIdentity,
  type Reply,
  type Request,
  type Respond,
} from "./provider.ts";

export interface Options {
  /** The `pleat` key; `null` runs Pi without the extension. */
  pleat?: object | false | null;
  /** Pi's other settings. */
  settings?: object;
  project?: { settings: object; trusted: boolean };
  flags?: Record<string, string>;
  /** Replaces the identity of the scripted provider. */
  provider?: ProviderIdentity & { cacheRetention: CacheRetention };
  /** Overrides for each scripted model. The session starts on the first. */
  models?: object[];
  /** Other extensions, loaded before and after pi-pleat. */
  before?: ExtensionFactory[];
  after?: ExtensionFactory[];
  tools?: ToolDefinition[];
  mode?: ExtensionContext["mode"];
  /** Initial entries. If set, the session is kept in memory. */
  entries?: SessionEntry[];
  /** Handles requests for which no reply is queued. */
  respond?: Respond;
  count?: (request: Request) => Counts;
}

export interface ToolResult extends AgentToolResult<unknown> {
  tool: string;
  text: string;
}

export class ScriptedPi {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "pi-pleat-")));
  readonly agentDir = join(this.home, "agent");
  readonly cwd = join(this.home, "project");
  /** Replies for the next turns, in order. */
  readonly replies: (Reply | Respond)[] = [];
  /** Answers for the next dialogs, in order. If empty, confirmations are accepted and selections are cancelled. */
  readonly answers: (string | boolean | undefined | ((choices: string[]) => string | undefined))[] = [];
  readonly results: ToolResult[] = [];
  readonly notices: string[] = [];
  readonly widgets: string[] = [];
  readonly errors: string[] = [];
  status = "";
  onRequest?: (request: Request) => void;
  respond: Respond;
  runtime!: AgentSessionRuntime;
  readonly options: Options;

  readonly #initialCacheRetention = process.env.PI_CACHE_RETENTION;
  #stopped?: Promise<void>;

  private constructor(options: Options) {
    this.options = options;
    this.respond = options.respond ?? (({ kind }) => (kind === "side" ? "A summary of the work so far." : "Done."));
  }

  static async start(options: Options = {}): Promise<ScriptedPi> {
    const pi = new ScriptedPi(options);
    await pi.#start();
    return pi;
  }

  get session(): AgentSession {
    return this.runtime.session;
  }

  get branch(): SessionEntry[] {
    return this.session.sessionManager.getBranch();
  }

  /** Sends a prompt or a command, which the model answers with `replies`. */
  async prompt(text: string, ...replies: (Reply | Respond)[]): Promise<void> {
    this.replies.push(...replies);
    await this.session.prompt(text);
    await this.settle();
  }

  async settle(): Promise<void> {
    do {
      await this.session.waitForIdle();
      for (let tick = 0; tick < 3; tick++) await new Promise(setImmediate);
    } while (!this.session.isIdle);
  }

  /** Calls `recall` without a turn. */
  async recall(args: object): Promise<ToolResult> {
    const tool = this.session.agent.state.tools.find(({ name }) => name === "recall")!;
    return createToolResult("recall", await tool.execute("direct", tool.prepareArguments!(args)));
  }

  /** Disposes of the runtime without deleting its files. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.runtime.dispose());
  }

  async close(): Promise<void> {
    await this.stop();
    rmSync(this.home, { recursive: true, force: true });
    if (!this.options.provider) return;
    if (this.#initialCacheRetention === undefined) delete process.env.PI_CACHE_RETENTION;
    else process.env.PI_CACHE_RETENTION = this.#initialCacheRetention;
  }

  async #start(): Promise<void> {
    const { agentDir, cwd, options } = this;
    Object.assign(process.env, { PI_CODING_AGENT_DIR: agentDir, PI_OFFLINE: "1" });
    if (options.provider) process.env.PI_CACHE_RETENTION = options.provider.cacheRetention;
    for (const directory of [agentDir, join(cwd, ".pi")]) mkdirSync(directory, { recursive: true });
    const settings = { retry: { enabled: false }, ...options.settings, pleat: options.pleat ?? undefined };
    writeFileSync(join(agentDir, "settings.json"), JSON.stringify(settings));
    if (options.project) writeFileSync(join(cwd, ".pi/settings.json"), JSON.stringify(options.project.settings));

    const modelRuntime = await ModelRuntime.create({ authPath: join(agentDir, "auth.json"), modelsPath: null });
    const provider = createScriptedProvider(options.models ?? [{}], (request) => this.#respond(request), options.count);
    const providerId = options.provider?.id ?? "scripted";
    if (options.provider) modelRuntime.registerNativeProvider(createReplacementProvider(provider, options.provider));
    else modelRuntime.registerProvider(providerId, provider);
    const extensionFactories = [
      ...(options.before ?? []),
      ...(options.pleat === null ? [] : [registerExtension]),
      ...(options.after ?? []),
    ];
    const header = { type: "session" as const, version: 3, id: "scripted", timestamp: new Date().toISOString(), cwd };
    const initialSessionManager = options.entries
      ? SessionManager.inMemory(cwd, undefined, [header, ...options.entries])
      : SessionManager.create(cwd, join(this.home, "sessions"));

    this.runtime = await createAgentSessionRuntime(
      async ({ sessionManager, sessionStartEvent }) => {
        const services = await createAgentSessionServices({
          cwd,
          agentDir,
          modelRuntime,
          settingsManager: SettingsManager.create(cwd, agentDir, { projectTrusted: options.project?.trusted ?? false }),
          extensionFlagValues: new Map(Object.entries(options.flags ?? {})),
          resourceLoaderOptions: {
            extensionFactories,
            noSkills: true,
            noContextFiles: true,
            noPromptTemplates: true,
            noThemes: true,
          },
        });
        const model = this.runtime?.session.model ?? modelRuntime.getModel(providerId, provider.models![0]!.id);
        const created = await createAgentSessionFromServices({
          services,
          sessionManager,
          sessionStartEvent,
          model,
          customTools: options.tools,
        });
        return { ...created, services, diagnostics: services.diagnostics };
      },
      { cwd, agentDir, sessionManager: initialSessionManager },
    );
    this.runtime.setRebindSession((session) => this.#bindSession(session));
    await this.#bindSession(this.session);
  }

  async #bindSession(session: AgentSession): Promise<void> {
    session.subscribe((event) => {
      if (event.type === "tool_execution_end")
        this.results.push(createToolResult(event.toolName, { ...event.result, isError: event.isError }));
    });
    const mode = this.options.mode ?? "rpc";
    await session.bindExtensions({
      mode,
      uiContext: mode === "print" || mode === "json" ? undefined : this.#createUiContext(),
      onError: ({ event, error }) => this.errors.push(`${event}: ${error}`),
      commandContextActions: {
        waitForIdle: () => session.waitForIdle(),
        newSession: (actionOptions) => this.runtime.newSession(actionOptions),
        fork: (id, actionOptions) => this.runtime.fork(id, actionOptions),
        navigateTree: (id, actionOptions) => session.navigateTree(id, actionOptions),
        switchSession: (path, actionOptions) => this.runtime.switchSession(path, actionOptions),
        reload: () => session.reload(),
      },
    });
  }

  #createUiContext(): ExtensionUIContext {
    const answerDialog = async (title: string, choices: string[]): Promise<unknown> => {
      this.notices.push(title);
      const answer = this.answers.shift();
      return typeof answer === "function" ? answer(choices) : answer;
    };
    const ui = {
      notify: (text: string) => this.notices.push(text),
      confirm: async (title: string, message: string) => (await answerDialog(`${title}\n${message}`, [])) ?? true,
      select: answerDialog,
      input: answerDialog,
      onTerminalInput: () => () => {},
      setStatus: (_key: string, text = "") => (this.status = text),
      setWidget: (_key: string, lines?: string[]) => this.widgets.push(lines?.join("\n") ?? ""),
    };
    return ui as unknown as ExtensionUIContext;
  }

  #respond(request: Request): Reply | Promise<Reply> {
    this.onRequest?.(request);
    const next = (request.kind === "turn" && this.replies.shift()) || this.respond;
    return typeof next === "function" ? next(request) : next;
  }
}

const createToolResult = (tool: string, result: AgentToolResult<unknown>): ToolResult => ({
  ...result,
  tool,
  text: getWireText({ role: "toolResult", content: result.content }),
});
