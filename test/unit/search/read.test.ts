import { expect, test } from "vitest";
import { buildPage } from "../../../src/search/read.ts";
import { generateOutput } from "../builder.ts";

const LARGE_PAGE = { bytes: 10_000, lines: 1000 };
const createResult = (id, text, images = []) => ({ id, header: `[${id}]`, text, length: text.length, images });

test("buildPage with results that fit returns them fenced, without a next offset", () => {
  expect(buildPage([createResult("1", "one"), createResult("2", "two")], 0, LARGE_PAGE)).toEqual({
    text: "[1]\n```\none\n```\n\n[2]\n```\ntwo\n```",
    images: [],
  });
});

test.each([
  ["a byte limit", generateOutput("alpha", 500), { bytes: 300, lines: 1000 }],
  ["a line limit", generateOutput("alpha", 500), { bytes: 10_000, lines: 10 }],
  ["one line of surrogate pairs", "😀".repeat(500), { bytes: 301, lines: 10 }],
])("buildPage with %s splits a result into valid pages without loss", (_condition, text, size) => {
  const bodies = [];
  for (let offset = 0; offset !== undefined;) {
    const page = buildPage([createResult("1", text)], offset, size);
    const lines = page.text.split("\n");
    expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(size.bytes);
    expect(lines.length).toBeLessThanOrEqual(size.lines);
    expect(page.text.isWellFormed()).toBe(true);
    bodies.push(lines.slice(2, -1).join("\n"));
    offset = page.nextOffset;
  }
  expect(bodies.join("")).toBe(text);
});

test("buildPage defers a result that would exceed six images to the next page", () => {
  const images = Array.from({ length: 4 }, () => ({ type: "image", data: "", mimeType: "image/png" }));
  const results = [createResult("1", "one", images), createResult("2", "two", images)];
  expect(buildPage(results, 0, LARGE_PAGE)).toMatchObject({ images, nextOffset: 4 });
  expect(buildPage(results, 4, LARGE_PAGE)).toEqual({ text: "[2]\n```\ntwo\n```", images });
});

test("buildPage with an offset past the end returns an empty page", () => {
  expect(buildPage([createResult("1", "one")], 4, LARGE_PAGE)).toEqual({ text: "", images: [] });
});

test("buildPage formats only the results of its page, and the one that overflows it", () => {
  const formattedIndexes = [];
  const results = Array.from({ length: 1000 }, (_, index) => ({
    ...createResult(String(index), "x".repeat(3999)),
    get text() {
      formattedIndexes.push(index);
      return "x".repeat(3999);
    },
  }));
  expect(buildPage(results, 500 * 4000, LARGE_PAGE).nextOffset).toBe(502 * 4000);
  expect(formattedIndexes).toEqual([500, 501, 502]);
});
