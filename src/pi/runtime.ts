// Creates everything that need not load with Pi. The extension imports this when a session first needs it.
import type { AgentToolResult, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { CommandServices } from "./commands/services.ts";
import { ConfigStore } from "./config-store.ts";
import { SmallWindowDigest } from "./digest/small-window.ts";
import { EditWriter } from "./edit-writer.ts";
import type { PiEvent } from "./events.ts";
import { IdleTurn } from "./idle.ts";
import { Journal } from "./journal/journal.ts";
import { Notifier } from "./notifier.ts";
import { OverflowHandler } from "./overflow.ts";
import { createPipelines } from "./pipelines.ts";
import { Recovery } from "./recovery.ts";
import { Retriever } from "./retriever.ts";
import { Scheduler } from "./scheduler.ts";
import { SessionReader } from "./session-reader.ts";
import { CompactTool } from "./tools/compact.ts";
import { prepareCompactArguments, prepareRecallArguments } from "./tools/prepare.ts";
import { executeRecall } from "./tools/recall.ts";
import type { SearchOptions } from "./tools/search.ts";

export interface Runtime extends CommandServices {
  compactTool: CompactTool;
  prepareCompactArguments: (args: unknown) => object;
  prepareRecallArguments: (args: unknown) => object;
  handleEvent: (event: PiEvent, ctx: ExtensionContext) => Promise<unknown>;
  executeRecall: (args: object, ctx: ExtensionContext, options: SearchOptions) => Promise<AgentToolResult<unknown>>;
}

export function createRuntime(pi: ExtensionAPI, sessionContext: ExtensionContext | undefined): Runtime {
  const configStore = new ConfigStore(pi, sessionContext);
  const notifier = new Notifier(configStore, sessionContext);
  const reader = new SessionReader(configStore);
  const services = { pi, configStore, notifier, reader, writer: new EditWriter(pi, reader, notifier) };
  const idleTurn = new IdleTurn(services);
  const journal = new Journal(services);
  const pipelines = createPipelines(services, {
    idleTurn,
    journal,
    scheduler: new Scheduler(services),
    smallWindowDigest: new SmallWindowDigest(services),
    recovery: new Recovery(services),
    overflowHandler: new OverflowHandler(services),
    retriever: new Retriever(services),
  });
  return {
    ...services,
    idleTurn,
    journal,
    compactTool: new CompactTool(services),
    prepareCompactArguments,
    prepareRecallArguments,
    handleEvent: (event, ctx) => pipelines[event.type](event as never, ctx),
    executeRecall: (args, ctx, options) => executeRecall(services, args, ctx, options),
  };
}
