// If a provider refuses the first request after our change, repairs or undoes the change and retries.
import { type AssistantMessage, isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { planRecovery, planRecoveryUndo } from "../compaction/recovery.ts";
import type { Message } from "../session/message.ts";
import { formatSingleLine } from "../util/text.ts";
import { showWarning } from "./renderers.ts";
import type { Services } from "./services.ts";

const UNRELATED_ERROR_PATTERN =
  /^\D{0,40}(40[1-3]|429|5\d\d)\b|\b(unauthori[sz]ed|authenticat\w*|api.?key|log.?in|credentials?|forbidden|permission|quota|billing|credits?|balance|usage limit|rate.?limit)/i;
const BAD_REQUEST_PATTERN = /^\D{0,40}(400|422)\b/;

const isRefusal = (message: Message): message is AssistantMessage =>
  message.role === "assistant" &&
  message.stopReason === "error" &&
  !isContextOverflow(message) &&
  (BAD_REQUEST_PATTERN.test(message.errorMessage ?? "") || !isRetryableAssistantError(message)) &&
  !UNRELATED_ERROR_PATTERN.test(message.errorMessage ?? "");

export class Recovery {
  readonly #services: Services;
  #unsubscribe?: () => void;

  constructor(services: Services) {
    this.#services = services;
  }

  /** If `message` is a refusal, subscribes to the boundary at which the run can be continued. */
  detectRefusal(message: Message): void {
    if (!isRefusal(message)) return;
    const { pi, writer, notifier } = this.#services;
    this.#unsubscribe ??= pi.on("agent_before_settle", (event, ctx) => {
      this.cancelSubscription();
      return notifier.runGuarded(ctx, () =>
        this.#storeRecovery(ctx)
          ? { entries: [...event.entries, ...writer.collectPendingEdits(event, ctx)], continue: true }
          : undefined,
      );
    });
  }

  cancelSubscription(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }

  /** Returns true if it stored a change, so that the request should be retried. */
  #storeRecovery(ctx: ExtensionContext): boolean {
    const { reader, writer } = this.#services;
    const snapshot = reader.getSnapshot(ctx);
    const refusal = snapshot.state.log.nodes.at(-1);
    if (!refusal || refusal.group.idle || !isRefusal(refusal.stored)) return false;
    const { errorMessage = "" } = refusal.stored;
    let change = planRecovery(snapshot, refusal, errorMessage);
    if (!change) return false;
    const isUndo = change.kind === "undo";
    // Commands can make several compactions between two requests, and any of them may be the cause.
    while (change) {
      writer.storeRecord(change);
      change = isUndo ? planRecoveryUndo(reader.getSnapshot(ctx), refusal) : undefined;
    }
    const action = isUndo ? "undid the compaction" : "repaired it";
    const consequence = isUndo ? " If that works, it makes no more edits for this model until /pleat on." : "";
    showWarning(
      ctx,
      `${snapshot.config.model.name} refused the request (${formatSingleLine(errorMessage, 160)}). pi-pleat ${action} and is trying again.${consequence}`,
    );
    return true;
  }
}
