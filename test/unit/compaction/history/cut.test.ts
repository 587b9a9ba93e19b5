import { describe, expect, test } from "vitest";
import { cutMiddle, cutToSteps, formatCutMarker } from "../../../../src/compaction/history/cut.ts";

const MARKER = formatCutMarker(7);
const generateParts = (format) => Array.from({ length: 100 }, (_, index) => format(index));

describe("cutMiddle", () => {
  test("returns a text that a cut would not shorten", () => {
    expect(cutMiddle("a".repeat(110), 100, 7)).toBe("a".repeat(110));
  });

  test.each([
    ["paragraphs", generateParts((index) => `Paragraph ${index}.\nSecond line.`), "\n\n"],
    ["indented lines", generateParts((index) => `  - item ${index} of the list`), "\n"],
    ["words", generateParts((index) => `identifier${index}`), " "],
  ])("keeps whole %s at both ends", (_name, parts, separator) => {
    const cutText = cutMiddle(parts.join(separator), 300, 7);
    const keptParts = cutText.split(`\n${MARKER}\n`).flatMap((text) => text.split(separator));
    expect(parts).toEqual(expect.arrayContaining(keptParts));
    expect([keptParts[0], keptParts.at(-1)]).toEqual([parts[0], parts.at(-1)]);
    expect(cutText.length).toBeLessThanOrEqual(302 + MARKER.length);
  });

  test("closes and reopens a code fence around the marker", () => {
    const code = generateParts((index) => `call(${index});`).join("\n");
    expect(cutMiddle(`Before\n\`\`\`\n${code}\n\`\`\`\nAfter`, 200, 7)).toContain(`\n\`\`\`\n${MARKER}\n\`\`\`\n`);
  });

  test.each([100, 101, 102, 103])("splits no surrogate pair at maxChars %i", (maxChars) => {
    expect(cutMiddle("😀".repeat(500), maxChars, 7).isWellFormed()).toBe(true);
  });
});

test("cutToSteps keeps the first line of each step", () => {
  expect(cutToSteps("Plan:\n1. One\nwhy\n2. Two\n- detail\n3. Three and more", 9, 7)).toBe(
    `1. One\n2. Two\n3. Three…\n${MARKER}`,
  );
  expect(cutToSteps("No list.", 9, 7)).toBeUndefined();
});
