// A probe is a question about an earlier part of a session, with the phrases that mark its answer.
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { SESSION_EXTENSION_PATTERN } from "../src/replay/recording.ts";

const ProbeSchema = Type.Object({
  /** The index of the step before which the question is asked, from 0. */
  at: Type.Integer({ minimum: 0 }),
  /** "tool-data", or any other kind for a question about the dialog. */
  kind: Type.String(),
  question: Type.String({ minLength: 1 }),
  /** Alternatives. One counts if all its phrases are near its first. */
  evidence: Type.Array(Type.Array(Type.String({ minLength: 1 }), { minItems: 1 }), { minItems: 1 }),
});
export type Probe = Static<typeof ProbeSchema>;

const MAX_DISTANCE_CHARS = 600;

/** Returns the probes in NAME.json of `directory` for the session NAME.jsonl[.gz], or none if there is no such file. */
export function readProbes(directory: string, sessionPath: string): Probe[] {
  const path = join(directory, `${basename(sessionPath).replace(SESSION_EXTENSION_PATTERN, "")}.json`);
  if (!existsSync(path)) return [];
  try {
    const probes: unknown = JSON.parse(readFileSync(path, "utf8"));
    Value.Assert(Type.Array(ProbeSchema), probes);
    return probes;
  } catch (cause) {
    throw new Error(`${path} must be a JSON array of { at, kind, question, evidence }.`, { cause });
  }
}

/** Removes the differences of case, quoting, emphasis and white space. */
export const normalizeEvidence = (text: string): string =>
  text
    .toLowerCase()
    .replace(/["'`*‘’“”]/g, "")
    .replace(/\s+/g, " ");

/** `texts` must be normalized. All phrases of an alternative must be in one of them. */
export function hasEvidence(texts: readonly string[], { evidence }: Pick<Probe, "evidence">): boolean {
  return evidence.some((alternative) => {
    const phrases = alternative.map(normalizeEvidence);
    const anchorPattern = new RegExp(RegExp.escape(phrases[0]!), "g");
    return texts.some((text) =>
      text.matchAll(anchorPattern).some(({ 0: anchor, index }) => {
        const excerpt = text.slice(Math.max(0, index - MAX_DISTANCE_CHARS), index + anchor.length + MAX_DISTANCE_CHARS);
        return phrases.every((phrase) => excerpt.includes(phrase));
      }),
    );
  });
}
