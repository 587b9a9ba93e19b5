// Starts the process of `/pleat replay`. It is JavaScript, because Node.js refuses TypeScript under node_modules.
import { readFileSync, rmSync } from "node:fs";
import { registerHooks, stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [piDirectory, temporaryDirectory] = process.argv.slice(2);
if (!process.send) throw new Error("This file runs only as a child process of /pleat replay.");

// The parent removes `temporaryDirectory`, unless it is terminated first.
function exitAndCleanUp() {
  rmSync(temporaryDirectory, { recursive: true, force: true });
  process.exit(1);
}
for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, exitAndCleanUp);

const sourceUrl = new URL("..", import.meta.url).href;
const piManifestUrl = pathToFileURL(join(piDirectory, "package.json")).href;

registerHooks({
  // Pi does not install an extension's peer dependencies, so they resolve to Pi's own copies.
  resolve(specifier, context, nextResolve) {
    const isPeer = context.parentURL?.startsWith(sourceUrl) && /^@(earendil-works|sinclair)\//.test(specifier);
    if (!isPeer) return nextResolve(specifier, context);
    return nextResolve(specifier.replace("@sinclair/typebox", "typebox"), { ...context, parentURL: piManifestUrl });
  },
  load(url, context, nextLoad) {
    if (!url.startsWith(sourceUrl) || !url.endsWith(".ts")) return nextLoad(url, context);
    return { format: "module", source: stripTypeScriptTypes(readFileSync(new URL(url), "utf8")), shortCircuit: true };
  },
});

const job = await new Promise((resolve) => process.once("message", resolve));
const { runJob } = await import("./job.ts");
// With a callback, a send to a parent that has ended is not an uncaught error.
const outcome = await runJob(job, (progress) => process.send(progress, () => {}));
process.send(outcome, (error) => (error ? exitAndCleanUp() : process.exit(0)));
