// Shortens a long text at paragraph or line boundaries, and says where the rest is.
import { sliceText, truncateText } from "../../util/text.ts";
import { formatRecallCall } from "../text.ts";

const HEAD_RATIO = 0.6;

export const formatCutMarker = (messageNumber: number): string =>
  `[Cut: ${formatRecallCall({ from: messageNumber, to: messageNumber })}]`;

/** Returns the start of `text`, up to the last boundary within `maxChars`. Only a very long line is cut elsewhere. */
export function takeHead(text: string, maxChars: number): string {
  const head = sliceText(text, 0, maxChars + 1);
  const end = ["\n\n", "\n", ". ", " "]
    .map((boundary) => head.lastIndexOf(boundary))
    .find((index) => index > maxChars / 4);
  return (end === undefined ? head : head.slice(0, end + 1)).trimEnd();
}

export function takeTail(text: string, maxChars: number): string {
  const tail = sliceText(text, text.length - maxChars);
  const start = ["\n\n", "\n", ". ", " "]
    .map((boundary) => tail.indexOf(boundary))
    .find((index) => index >= 0 && index < maxChars * 0.75);
  return start === undefined ? tail : tail.slice(start).replace(/^(?:\n+|\.? )/, "");
}

const FENCE_PATTERN = /^ {0,3}```/gm;
const isInsideFence = (text: string): boolean => (text.match(FENCE_PATTERN)?.length ?? 0) % 2 === 1;

/** Returns `text` if it has at most `maxChars`; otherwise its start and end around a marker with `messageNumber`. */
export function cutMiddle(text: string, maxChars: number, messageNumber: number): string {
  const marker = formatCutMarker(messageNumber);
  if (text.length <= maxChars + 2 * marker.length) return text;
  const head = takeHead(text, maxChars * HEAD_RATIO);
  const tail = takeTail(text, maxChars * (1 - HEAD_RATIO));
  // A cut inside a code block must not turn the following prose into code.
  const headEnd = isInsideFence(head) ? "\n```" : "";
  const tailStart = isInsideFence(text.slice(0, text.length - tail.length)) ? "```\n" : "";
  return `${head}${headEnd}\n${marker}\n${tailStart}${tail}`;
}

const STEP_PATTERN = /^[ \t#*]{0,8}(?:\d{1,2}[.)]|- \[[ x]\]|\p{L}{3,10} \d{1,2}\b).*/gmu;
const UNNUMBERED_STEP_PATTERN = /^(?:[-*]|#{2,4}) .+/gm;
const MIN_STEP_COUNT = 3;

/** Returns the first line of each step of the list in `text`, or nothing if it has no list. */
export const findSteps = (text: string, includesUnnumbered = true): string[] =>
  [STEP_PATTERN, ...(includesUnnumbered ? [UNNUMBERED_STEP_PATTERN] : [])]
    .map((pattern) => text.match(pattern) ?? [])
    .find((steps) => steps.length >= MIN_STEP_COUNT) ?? [];

/** Returns the start of each step in `text`, in at most `maxStepChars` each, or undefined if it has no list. */
export function cutToSteps(text: string, maxStepChars: number, messageNumber: number): string | undefined {
  const steps = findSteps(text).map((step) => truncateText(step, maxStepChars));
  return steps.length ? [...steps, formatCutMarker(messageNumber)].join("\n") : undefined;
}
