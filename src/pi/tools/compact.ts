import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { parseCompactArguments } from "../../compaction/arguments.ts";
import { buildCompactionChange } from "../../compaction/layout.ts";
import { formatIndexResult } from "../../compaction/nudge.ts";
import { planCompaction } from "../../compaction/planner.ts";
import { formatCompactionResult, formatConfirmation } from "../../compaction/text.ts";
import { refusesEdits } from "../../provider/refusals.ts";
import { getOpenNudge } from "../../session/compaction-cycle.ts";
import { compactResultCodec } from "../../session/format/codec.ts";
import { isObsoleteGroup, type MessageGroup, MIN_SUBSTANTIAL_TEXT_CHARS } from "../../session/message-group.ts";
import { createTextBlock, getMessageText } from "../../session/message.ts";
import type { Change } from "../../session/types.ts";
import { formatProblems } from "../../util/argument-parser.ts";
import { createNotice } from "../internal-messages.ts";
import type { Services } from "../services.ts";
import { getRawArguments } from "./prepare.ts";

export type CompactResult = AgentToolResult<unknown>;

export class CompactTool {
  readonly #services: Services;
  /** The message group whose accepted compaction is committed at the end of the turn. */
  #acceptedGroup?: MessageGroup;

  constructor(services: Services) {
    this.#services = services;
  }

  execute(preparedArguments: object, ctx: ExtensionContext): CompactResult {
    const { reader } = this.#services;
    const { action, request, range, reason, problems } = parseCompactArguments(getRawArguments(preparedArguments));
    const snapshot = reader.getSnapshot(ctx);
    const nudge = getOpenNudge(snapshot.state.scheduler.cycle);
    const callingGroup = snapshot.groups.at(-1);
    const hasContentAfterNudge = snapshot.groups.some(
      (group) => group.from > (nudge?.messageNumber ?? 0) && snapshot.isContentGroup(group),
    );
    const endsRun = !!nudge?.startedRun && !hasContentAfterNudge;
    const createResult = (text: string, overrides: Partial<CompactResult> = {}): CompactResult => ({
      content: [createTextBlock(text)],
      details: compactResultCodec.encode({ action: overrides.isError ? "refused" : action }),
      terminate: nudge?.cause === "idle" && !!callingGroup?.idle,
      ...overrides,
    });
    const createRefusal = (text: string): CompactResult => createResult(text, { isError: true });

    if (!reader.isEnabled(ctx))
      return createRefusal("pi-pleat is off in this session, so nothing can be compacted. Go on with the task.");
    if (action === "index" && !problems.length) {
      return createResult(formatIndexResult(snapshot, range), {
        details: compactResultCodec.encode({ action, calibrationFactor: snapshot.calibrationFactor }),
      });
    }
    if (action === "skip" && !problems.length) return createResult("Skipped for now. Go on with the task.");
    if (callingGroup && callingGroup === this.#acceptedGroup)
      return createRefusal("One call does a whole compaction, and this reply already has one.");
    if (refusesEdits(snapshot.state, reader.getConfig(ctx).model.name)) {
      return createRefusal(
        "This provider refused the last compaction, so none is made for it. That is final: go on with the task.",
      );
    }
    const cause = nudge?.cause ?? "agent";
    const hasRanges = request.collapse?.length || request.fold?.length || request.trim?.length;
    const plan =
      action === "compact" && (hasRanges || !problems.length)
        ? planCompaction(snapshot, request, { cause, reason }, !endsRun)
        : undefined;
    if (!plan?.ok || problems.length) {
      const allProblems = [...problems, ...(plan && !plan.ok ? plan.problems : [])];
      return createRefusal(`Nothing was changed. Fix all of these and call again:\n${formatProblems(allProblems)}`);
    }
    const { change } = plan;
    this.#acceptedGroup = callingGroup;
    this.#commitAtTurnEnd(change, callingGroup, endsRun);
    const details = compactResultCodec.encode({
      action,
      tokensBefore: change.tokensBefore,
      tokensAfter: change.tokensAfter,
    });
    return createResult(formatCompactionResult(change), { details, terminate: endsRun });
  }

  /** Rebuilds the layout at the turn's end: only then is this call's result on the branch, and removable. */
  #commitAtTurnEnd(plannedChange: Change, callingGroup: MessageGroup | undefined, endsRun: boolean): void {
    const { cause, reason, replacements, agedReplacements, pointers, sessionNote } = plannedChange;
    const { reader, writer } = this.#services;
    writer.runAtTurnEnd((ctx) => {
      const change = buildCompactionChange(
        reader.getSnapshot(ctx),
        { cause, reason, replacements, agedReplacements, pointers, sessionNote },
        !endsRun,
      );
      writer.storeRecord(change);
      if (endsRun || !callingGroup || !isObsoleteGroup(callingGroup)) return undefined;
      const replyText = getMessageText(callingGroup.nodes[0].original).trim();
      return createNotice(
        "confirmation",
        formatConfirmation(plannedChange, replyText.length >= MIN_SUBSTANTIAL_TEXT_CHARS ? replyText : ""),
      );
    });
  }
}
