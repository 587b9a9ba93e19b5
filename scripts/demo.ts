// Demonstrates compaction and recall on real Pi with a scripted model. --tui then opens the session in the terminal.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { formatTokens, truncateText } from "../src/util/text.ts";
import { findNudge } from "../src/replay/agents.ts";
import { ScriptedPi } from "../src/replay/pi.ts";
import { PI_PROGRAM } from "./pi-program.ts";
import { getWireText, type Request } from "../src/replay/provider.ts";
import { createDemoCache, createDemoReply, DEMO_MODEL, formatTask, QUESTION, SEARCH_REQUEST } from "./demo/model.ts";
import { SERVICES, writeProject } from "./demo/project.ts";

const { values } = parseArgs({ options: { tui: { type: "boolean" }, theme: { type: "string" } } });
const settings = { theme: values.theme, quietStartup: true };
const pi = await ScriptedPi.start({
  models: [DEMO_MODEL],
  respond: createDemoReply,
  count: createDemoCache(),
  settings,
});
const indentText = (text: string): string => text.replace(/^/gm, "    ");
let lastRequest: Request | undefined;

pi.onRequest = (request) => {
  const nudge = findNudge(request);
  if (nudge && !pi.results.some(({ tool }) => tool === "compact_in_place"))
    console.log(`\npi-pleat nudges the model:\n${indentText(nudge)}`);
  if (lastRequest && findNudge(lastRequest)) {
    console.log(`\nThe model calls compact_in_place:\n${indentText(pi.results.at(-1)!.text)}`);
    console.log(`Context before: ${lastRequest.tokens} tokens. After: ${request.tokens} tokens.\n`);
  }
  lastRequest = request;
};

try {
  writeProject(pi.cwd);
  console.log("Real Pi, in a temporary directory, with a scripted model and pi-pleat's default settings.\n");
  for (const service of SERVICES) {
    await pi.prompt(formatTask(service));
    console.log(`User: ${formatTask(service).padEnd(66)} context ${formatTokens(lastRequest!.tokens)}`);
  }

  console.log(
    `\nUser: ${QUESTION}\nThat line is ${lastRequest!.text.includes("billing took") ? "still in" : "no longer in"} the context.`,
  );
  await pi.prompt(QUESTION);
  console.log(
    `pi-pleat adds to the prompt:\n${indentText(truncateText(getWireText(lastRequest!.messages.at(-1)!), 700))}`,
  );
  console.log(`Model: ${pi.session.getLastAssistantText()}\n\nUser: ${SEARCH_REQUEST}`);
  await pi.prompt(SEARCH_REQUEST);
  const recallResult = pi.results.at(-1)!;
  if (recallResult.tool !== "recall" || pi.errors.length)
    throw new Error(`The demo did not get as far as a recall. ${pi.errors.join("\n")}`);
  console.log(
    `The model calls recall:\n${indentText(recallResult.text)}\nModel: ${pi.session.getLastAssistantText()}\n`,
  );
  await pi.prompt("/pleat status");
  console.log(pi.notices.at(-1));

  if (values.tui) {
    const extensionArgs = [join(import.meta.dirname, ".."), join(import.meta.dirname, "demo/model.ts")].flatMap(
      (path) => ["--extension", path],
    );
    const sessionArgs = ["--session", pi.session.sessionFile!, "--model", `scripted/${DEMO_MODEL.id}`];
    await pi.stop();
    spawnSync(process.execPath, [PI_PROGRAM, ...sessionArgs, ...extensionArgs], { cwd: pi.cwd, stdio: "inherit" });
  }
} finally {
  await pi.close();
}
