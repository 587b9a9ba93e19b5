// Registers what Pi needs at start-up: names, schemas and renderers. The runtime is loaded on first use.
import type { ExtensionAPI, ExtensionContext, SessionStartEvent } from "@earendil-works/pi-coding-agent";
import { buildCompactResultCard, buildRecallCard } from "../ui/cards.ts";
import { type EventName, LOADING_EVENTS, type PiEvent, RUNTIME_EVENTS } from "./events.ts";
import { createToolRenderers, registerRenderers, setFooter, showWarning } from "./renderers.ts";
import type { Runtime } from "./runtime.ts";
import { readMergedLayer, readOverrideLayers, type ResolvedSettings, resolveSettings } from "./settings/resolve.ts";
import { getFlagName, SETTING_KEYS, type Settings, SETTINGS } from "./settings/table.ts";
import { compactDefinition, recallDefinition } from "./tools/definitions.ts";

const FIRST_PAINT_DELAY_MS = 200;

/** True if the session needs an idle timer or a warning about the schedule before its first prompt. */
function needsRuntimeAtStart(
  { reason }: SessionStartEvent,
  isResumed: boolean,
  { idleMinutes, nudgeTokens }: Settings,
): boolean {
  return nudgeTokens !== "auto" || (isResumed && (reason !== "startup" || idleMinutes !== "auto"));
}

export function registerExtension(pi: ExtensionAPI): void {
  let runtimePromise: Promise<Runtime> | undefined;
  let runtime: Runtime | undefined;
  let sessionContext: ExtensionContext | undefined;
  const loadRuntime = (): Promise<Runtime> =>
    (runtimePromise ??= import("./runtime.ts").then((module) => (runtime = module.createRuntime(pi, sessionContext))));
  const readSettings = ({ model }: ExtensionContext): ResolvedSettings =>
    resolveSettings([readMergedLayer(pi), ...readOverrideLayers(pi)], model ? [`${model.provider}/${model.id}`] : []);
  const loadCommands = () => import("./commands/dispatch.ts");
  const subscribe = pi.on.bind(pi) as (
    name: EventName,
    handler: (event: PiEvent, ctx: ExtensionContext) => unknown,
  ) => void;
  const forwardEvent: Runtime["handleEvent"] = async (event, ctx) => (await loadRuntime()).handleEvent(event, ctx);

  for (const name of LOADING_EVENTS) subscribe(name, forwardEvent);
  for (const name of RUNTIME_EVENTS) subscribe(name, (event, ctx) => runtimePromise && forwardEvent(event, ctx));
  pi.on("session_start", async (event, ctx) => {
    sessionContext = ctx;
    const { warnings, values } = readSettings(ctx);
    for (const warning of warnings) showWarning(ctx, `pi-pleat: ${warning}`);
    const isResumed = ctx.sessionManager.getEntries().some(({ type }) => type === "message");
    if (runtimePromise || needsRuntimeAtStart(event, isResumed, values)) await forwardEvent(event, ctx);
    else if (!isResumed) setFooter(ctx, `pleat ${values.enabled ? "on" : "off"}`);
    else if (ctx.hasUI) {
      // The event is rejected only if the session has been closed by then.
      setTimeout(() => void (runtimePromise ?? forwardEvent(event, ctx).catch(() => {})), FIRST_PAINT_DELAY_MS).unref();
    }
  });
  pi.on("model_select", (_event, ctx) => {
    if (!runtimePromise) setFooter(ctx, `pleat ${readSettings(ctx).values.enabled ? "on" : "off"}`);
  });

  for (const key of SETTING_KEYS)
    pi.registerFlag(getFlagName(key), { type: "string", description: SETTINGS[key].description });

  pi.registerTool({
    ...compactDefinition,
    ...createToolRenderers("Compacting…", buildCompactResultCard),
    prepareArguments: (args) => (runtime?.prepareCompactArguments(args) ?? args) as never,
    execute: async (_id, args, _signal, _onUpdate, ctx) => (await loadRuntime()).compactTool.execute(args, ctx),
  });
  pi.registerTool({
    ...recallDefinition,
    ...createToolRenderers("Recalling…", buildRecallCard),
    prepareArguments: (args) => (runtime?.prepareRecallArguments(args) ?? args) as never,
    execute: async (_id, args, signal, _onUpdate, ctx) => (await loadRuntime()).executeRecall(args, ctx, { signal }),
  });
  registerRenderers(pi, () => runtime?.configStore.settings.notify === "silent");

  pi.registerCommand("pleat", {
    description: "Open the context map, or fold, pin, search, undo and more",
    getArgumentCompletions: async (prefix) =>
      (await loadCommands()).completeArguments(prefix, sessionContext, await loadRuntime()),
    handler: async (text, ctx) => (await loadCommands()).handlePleatCommand(text, ctx, await loadRuntime()),
  });
  pi.registerCommand("compact-in-place", {
    description: "Ask the agent to compact now; add what it should keep",
    handler: async (text, ctx) => (await loadCommands()).handleCompactCommand(text, ctx, await loadRuntime()),
  });
}
