// Generates a deterministic synthetic coding session of any length.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { createTextBlock } from "../src/session/message.ts";

const SYLLABLES = "ba co de fi gu ha jo ki lu me no pa qui ra so tu ve wo xa ze lin mor pel tas".split(" ");
const VERBS = "load parse render update find build check send".split(" ");
const START_TIME = Date.UTC(2026, 0, 5, 9);

export function generateSession(messageCount: number, seed = 7): SessionEntry[] {
  let time = START_TIME;
  const randomInt = (limit: number): number =>
    Math.floor(((seed = (Math.imul(seed, 1103515245) + 12345) >>> 0) / 2 ** 32) * limit);
  const generateList = (count: number, generateItem: () => string, separator = " "): string =>
    Array.from({ length: count }, generateItem).join(separator);
  // Cubing makes a few words frequent and most rare, as in real text.
  const generateWord = (): string =>
    [...Math.floor(24 + (randomInt(1000) / 1000) ** 3 * 200_000).toString(24)]
      .map((digit) => SYLLABLES[parseInt(digit, 24)])
      .join("");
  const generateName = (): string =>
    VERBS[randomInt(VERBS.length)] + generateWord().replace(/./, (letter) => letter.toUpperCase());
  const generateCodeLine = (): string =>
    `  const ${generateWord()} = ${generateName()}(${generateWord()}, ${randomInt(1000)}); // ${generateList(3, generateWord)}`;

  const entries: SessionEntry[] = [];
  const addMessage = (message: object, durationSeconds: number): void => {
    const timestamp = time;
    time += durationSeconds * 1000;
    const id = `e${entries.length}`;
    const parentId = entries.at(-1)?.id ?? null;
    entries.push({
      type: "message",
      id,
      parentId,
      timestamp: new Date(time).toISOString(),
      message: { timestamp, ...message },
    } as SessionEntry);
  };
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: { total: 0 } };
  const addReply = (content: object[], stopReason: string): void =>
    addMessage({ role: "assistant", api: "none", provider: "none", model: "none", content, usage, stopReason }, 8);
  const addToolCall = (toolName: string, args: object, output: string, isError = false): void => {
    const toolCallId = `c${entries.length}`;
    addReply(
      [
        { type: "thinking", thinking: generateList(randomInt(60), generateWord) },
        createTextBlock(`Now ${generateList(6, generateWord)}.`),
        { type: "toolCall", id: toolCallId, name: toolName, arguments: args },
      ],
      "toolUse",
    );
    addMessage({ role: "toolResult", toolCallId, toolName, content: [createTextBlock(output)], isError }, 2);
  };

  while (entries.length < messageCount) {
    time += (randomInt(5) ? 30 + randomInt(120) : 400 + randomInt(1500)) * 1000;
    addMessage(
      { role: "user", content: [createTextBlock(`Please ${generateList(8 + randomInt(20), generateWord)}.`)] },
      0,
    );
    for (let remainingFiles = 1 + randomInt(3); remainingFiles > 0; remainingFiles--) {
      const path = `src/${generateWord()}/${generateWord()}.ts`;
      const lines = [
        `export function ${generateName()}() {`,
        ...generateList(20 + randomInt(150), generateCodeLine, "\n").split("\n"),
        "}",
      ];
      const pickLine = (): string => lines[1 + randomInt(lines.length - 2)]!;
      addToolCall("read", { path }, lines.join("\n"));
      addToolCall(
        "bash",
        { command: `grep -rn ${generateWord()} src` },
        generateList(1 + randomInt(12), generateCodeLine, "\n"),
      );
      for (let remainingEdits = randomInt(3); remainingEdits > 0; remainingEdits--) {
        addToolCall(
          "edit",
          { path, edits: [{ oldText: pickLine(), newText: generateList(1 + randomInt(12), pickLine, "\n") }] },
          `Edited ${path}.`,
        );
      }
    }
    const failed = !randomInt(4);
    addToolCall(
      "bash",
      { command: "npm test" },
      `${generateList(5 + randomInt(20), () => `ok ${generateList(4, generateWord)}`, "\n")}${failed ? `\nError: ${generateList(5, generateWord)}` : ""}`,
      failed,
    );
    addReply([createTextBlock(`Done: ${generateList(20 + randomInt(80), generateWord)}.`)], "stop");
  }
  return entries;
}
