// Infers a server's real context limit from its refusal of a request.
/** A limit is learned only if it is clearly below the one in use. */
const MAX_LIMIT_RATIO = 0.95;
const MIN_LIMIT_TOKENS = 2048;
/** Without a stated limit, the refused size times this is assumed to fit. */
const GUESS_RATIO = 0.8;
const MAX_ERROR_CHARS = 2000;

const NUMBER = String.raw`(\d{1,3}(?:,\d{3})+|\d{4,9})`;
const LIMIT_PATTERNS = [
  String.raw`${NUMBER}(?: tokens)? maximum`,
  String.raw`(?:n_ctx|max_model_len|max_seq_len)\W{1,4}${NUMBER}`,
  String.raw`(?:maximum|max|limit|context.(?:length|size|window))[^\d.;]{0,40}${NUMBER}`,
  String.raw`\[1, ?${NUMBER}\]`,
].map((source) => new RegExp(source, "i"));
const BYTE_LIMIT_PATTERN = /request_too_large|\bbytes\b|^\D{0,40}413\b/i;

export interface LearnedLimit {
  tokens: number;
  /** False if the refusal named no limit. */
  isStated: boolean;
}

/** Returns undefined if the refusal agrees with `contextWindow`, or is about bytes. */
export function inferContextLimit(
  errorMessage: string,
  refusedTokens: number,
  contextWindow: number,
): LearnedLimit | undefined {
  const text = errorMessage.slice(0, MAX_ERROR_CHARS);
  const statedText = LIMIT_PATTERNS.values()
    .map((pattern) => pattern.exec(text)?.[1])
    .find(Boolean);
  if (BYTE_LIMIT_PATTERN.test(text) && !/token/i.test(text)) return undefined;
  const tokens = statedText ? Number(statedText.replaceAll(",", "")) : Math.floor(refusedTokens * GUESS_RATIO);
  const isBelowWindow = (statedText ? tokens : refusedTokens / GUESS_RATIO) < contextWindow * MAX_LIMIT_RATIO;
  return isBelowWindow && tokens >= MIN_LIMIT_TOKENS ? { tokens, isStated: !!statedText } : undefined;
}
