// Generates a sample project: 12 services, each with a startup log and a settings file.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const SERVICES = "auth billing cart catalog email gateway images orders payments search shipping users".split(
  " ",
);
const LOG_LINE_COUNT = 260;

function generateLog(service: string, seed: number): string {
  const lines = Array.from({ length: LOG_LINE_COUNT }, (_, index) => {
    const time = `09:${String(Math.floor(index / 60)).padStart(2, "0")}:${String(index % 60).padStart(2, "0")}`;
    return `${time} info ${service} worker ${index % 7} served request ${seed * 1000 + index} in ${20 + ((index * 37 + seed) % 180)} ms`;
  });
  return lines.with(137, `09:02:17 warn ${service} took migration lock ${4100 + seed * 13} and holds it`).join("\n");
}

export function writeProject(directory: string): void {
  for (const [seed, service] of SERVICES.entries()) {
    mkdirSync(join(directory, service));
    writeFileSync(join(directory, service, "start.log"), generateLog(service, seed));
    writeFileSync(join(directory, service, "settings.ini"), `name = ${service}\ntimeout = 5\n`);
  }
}
