let lastStage = "";

/** Shows `text` on stderr. Without a TTY, it prints a line only when the text or the tens of its percentage change. */
export function showProgress(text: string): void {
  const stage = text.replace(/\d%$/, "");
  if (process.stderr.isTTY) process.stderr.write(`\r${text}\x1b[K`);
  else if (stage !== lastStage) console.error(text);
  lastStage = stage;
}

export function clearProgress(): void {
  if (process.stderr.isTTY) showProgress("");
}
