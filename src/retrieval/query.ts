// Turns a prompt into a query, or finds that it has no topic. This runs on every prompt, so it needs no index.
import { parseTerms, type Term } from "../search/engine/terms.ts";
import { stemWord } from "../search/engine/words.ts";
import { sliceText } from "../util/text.ts";

/** The two ends of a long prompt hold the request; its middle is usually pasted. */
const QUERY_END_CHARS = 400;

/** The words of approvals and of routine orders, which name no topic. */
const ROUTINE_STEMS = new Set(
  `agree ahead alright approve build carry check commit continue cool correct done file finish fine fix good great hello hi
  implement lgtm lint looks merge next nice nope perfect proceed push resume retry run ship sounds start step stop test thank
  undo wait work yep`
    .split(/\s+/)
    .map(stemWord),
);

export const isTopicTerm = ({ isGeneric, stem }: Term): boolean => !isGeneric && !ROUTINE_STEMS.has(stem);

/** True for a word that is a topic by itself, such as `ECONNRESET`, `parseConfig` or `7c41e9d2`. */
export const isName = ({ asWritten }: Term): boolean =>
  asWritten.length >= 5 && /.[\p{Lu}\d]/u.test(asWritten) && /\p{L}/u.test(asWritten);

/** Returns undefined if `prompt` is too vague to refer to any one passage. */
export function buildRetrievalQuery(prompt: string): string | undefined {
  const query =
    prompt.length <= 2 * QUERY_END_CHARS
      ? prompt
      : `${sliceText(prompt, 0, QUERY_END_CHARS)}\n${sliceText(prompt, prompt.length - QUERY_END_CHARS)}`;
  const terms = parseTerms(query).filter(({ isGeneric }) => !isGeneric);
  return terms.some(isTopicTerm) && (terms.length > 1 || terms.some(isName)) ? query.trim() : undefined;
}

const QUESTION_PATTERN =
  /[?？¿؟]|(?:^|[.,:;!]\s)(?:what|why|which|where|when|who|how|did|does|was|were)\b|\b(?:remind|remember|earlier)\b/im;

export const isQuestion = (query: string): boolean => QUESTION_PATTERN.test(query);
