// Tells the user the state of the session without being asked.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { formatFooter } from "../ui/status.ts";
import { formatCount } from "../util/text.ts";
import { setFooter } from "./renderers.ts";
import type { Services } from "./services.ts";

export function updateFooter({ reader }: Services, ctx: ExtensionContext): void {
  if (ctx.hasUI) setFooter(ctx, formatFooter(reader.getSnapshot(ctx), reader.isEnabled(ctx)));
}

export function reportUnreadableEntries({ reader, notifier }: Services, ctx: ExtensionContext): void {
  const { unreadableCount } = reader.getState(ctx).edits;
  if (!unreadableCount) return;
  const subject = `${formatCount(unreadableCount, "item")} that pi-pleat stored in this session`;
  notifier.warnOnce(ctx, `${subject} could not be read (damaged, or from a newer version) and will be left alone.`);
}
