// The first stage of ranking: scores every passage from the index alone, by its terms and those around it.
import { sumBy } from "../../util/collections.ts";
import type { Corpus, DocumentReference, YieldIfBusy } from "./corpus.ts";
import { PASSAGE_KIND } from "./passage-index.ts";
import type { CorpusScan, QueryScan } from "./query-scan.ts";
import { isFailureStem } from "./related-words.ts";
import { MAX_TERMS } from "./terms.ts";

/** The worth of a term that the passage lacks, by where it occurs instead. An answer seldom repeats all of a question. */
const CONTEXT_WEIGHTS = {
  previousPassage: 0.38,
  nextPassage: 0.26,
  sameMessage: 0.18,
  call: 0.58,
  callOfShortResult: 0.7,
  previousMessage: 0.23,
  prompt: 0.22,
};
/** Added to a score, as fractions of the best passage's. `documentSize`, `wordCount` and `topic` multiply a logarithm. */
const PRIORS = {
  byKind: { prompt: -0.2, reply: 0.3, call: -0.12, output: 0, failure: 0.18, note: 0.1 },
  askedFailure: 0.2,
  documentSize: -0.1,
  wordCount: 0.1,
  topic: 0.2,
};
const TYPICAL_WORD_COUNT = 30;
const MAX_WORD_COUNT = 60;
/** How much a passage and its neighbours can score, as a multiple of the message's best passage. */
const MAX_MESSAGE_FACTOR = 1 + CONTEXT_WEIGHTS.previousPassage + CONTEXT_WEIGHTS.nextPassage;
/** Each session counts as if it had this many more passages, of the average kind. */
const TOPIC_SMOOTHING = 500;
const MAX_CANDIDATES = 1500;

export interface Candidate<C extends Corpus> extends DocumentReference<C> {
  scan: CorpusScan<C>;
  passage: number;
  score: number;
  order: number;
  /** The terms in the passage or around it. */
  contextMask: number;
}

/** By message number: the mask of the best passage, and that of the first passage of each part. */
interface MessageMasks {
  best: Int32Array;
  leading: Int32Array;
  maxScore: number;
}

function computeMessageMasks(
  { corpus: { index }, passageMasks }: CorpusScan<Corpus>,
  scoreMask: (mask: number) => number,
): MessageMasks {
  const best = new Int32Array(index.lastMessageNumber + 1);
  const leading = new Int32Array(best.length);
  const { starts, ends } = index.passages;
  let maxScore = 0;
  for (let documentIndex = 0, passage = 0; passage < passageMasks.length; documentIndex++) {
    const messageNumber = index.documents.messageNumbers.values[documentIndex]!;
    let bestScore = 0;
    for (const end = index.documents.passageEnds.values[documentIndex]!; passage < end; passage++) {
      const mask = passageMasks[passage]!;
      if (!mask) continue;
      if (starts.values[passage] !== ends.values[passage - 1]) leading[messageNumber]! |= mask;
      const score = scoreMask(mask);
      if (score > bestScore) [bestScore, best[messageNumber]] = [score, mask];
    }
    maxScore = Math.max(maxScore, bestScore);
  }
  // Number 0 stands for every note.
  best[0] = leading[0] = 0;
  return { best, leading, maxScore };
}

/** Keeps the candidates with the highest scores, without sorting all of them. */
class CandidateHeap<C extends Corpus> {
  minScore = -Infinity;
  readonly #candidates: Candidate<C>[] = [];
  readonly #direction: number;

  constructor(oldestFirst: boolean) {
    this.#direction = oldestFirst ? 1 : -1;
  }

  add(candidate: Candidate<C>): void {
    if (this.#candidates.push(candidate) === 2 * MAX_CANDIDATES) this.minScore = this.getSorted().at(-1)!.score;
  }

  getSorted(): Candidate<C>[] {
    this.#candidates.sort((a, b) => b.score - a.score || this.#direction * (a.order - b.order)).splice(MAX_CANDIDATES);
    return this.#candidates;
  }
}

function scorePassages<C extends Corpus>(
  query: QueryScan<C>,
  scan: CorpusScan<C>,
  { best, leading, maxScore }: MessageMasks,
  topicScore: number,
  heap: CandidateHeap<C>,
): void {
  const { scoreMask, contentMask, terms, questionFactor } = query;
  const { corpus, passageMasks } = scan;
  const { documents, passages } = corpus.index;
  const kindPriors = Object.keys(PASSAGE_KIND).map(
    (kind) => PRIORS.byKind[kind as keyof typeof PASSAGE_KIND] + PRIORS.topic * topicScore,
  );
  if (terms.some(({ stem }) => isFailureStem(stem))) kindPriors[PASSAGE_KIND.failure]! += PRIORS.askedFailure;
  const wordCountPriors = Array.from(
    { length: MAX_WORD_COUNT + 1 },
    (_value, count) => PRIORS.wordCount * Math.log((count + 5) / TYPICAL_WORD_COUNT),
  );
  const maxPrior = Math.max(...kindPriors) + wordCountPriors.at(-1)!;

  for (let documentIndex = 0, first = 0, end; first < passageMasks.length; documentIndex++, first = end) {
    end = documents.passageEnds.values[documentIndex]!;
    const messageNumber = documents.messageNumbers.values[documentIndex]!;
    const groupNumber = documents.groupNumbers.values[documentIndex]!;
    const isResult = groupNumber < messageNumber;
    const causeMask = isResult ? leading[groupNumber]! : (best[messageNumber - 1] ?? 0);
    const causeWeight = isResult
      ? end - first > 1
        ? CONTEXT_WEIGHTS.call
        : CONTEXT_WEIGHTS.callOfShortResult
      : CONTEXT_WEIGHTS.previousMessage;
    const promptMask = best[documents.turnNumbers.values[documentIndex]!]!;
    const messageMask = best[messageNumber]!;
    if (messageNumber && !(messageMask | causeMask)) continue;
    const sizePrior = PRIORS.documentSize * Math.log(end - first);
    const outerScore = causeWeight * scoreMask(causeMask) + CONTEXT_WEIGHTS.prompt * scoreMask(promptMask);
    const upperBound =
      (MAX_MESSAGE_FACTOR * scoreMask(messageMask) + outerScore) / maxScore + (maxPrior + sizePrior) * questionFactor;
    if (messageNumber && upperBound < heap.minScore) continue;
    let isIncluded: boolean | undefined;
    for (let passage = first; passage < end; passage++) {
      const mask = passageMasks[passage]!;
      const previousMask = passage > first ? passageMasks[passage - 1]! : 0;
      const nextMask = passage + 1 < end ? passageMasks[passage + 1]! : 0;
      const nearMask = mask | previousMask | nextMask | causeMask;
      if (!((questionFactor < 1 ? mask : nearMask) & contentMask)) continue;
      const contextScore =
        CONTEXT_WEIGHTS.previousPassage * scoreMask(previousMask & ~mask) +
        CONTEXT_WEIGHTS.nextPassage * scoreMask(nextMask & ~mask) +
        CONTEXT_WEIGHTS.sameMessage * scoreMask(messageMask & ~mask) +
        CONTEXT_WEIGHTS.prompt * scoreMask(promptMask & ~mask) +
        causeWeight * scoreMask(causeMask & ~mask);
      const wordCount = passages.wordEnds.values[passage]! - (passages.wordEnds.values[passage - 1] ?? 0);
      const prior =
        kindPriors[passages.kinds.values[passage]!]! +
        sizePrior +
        wordCountPriors[Math.min(wordCount, MAX_WORD_COUNT)]!;
      const score = (scoreMask(mask) + contextScore * (0.4 + 0.6 * questionFactor)) / maxScore + prior * questionFactor;
      if (score < heap.minScore) continue;
      if (!(isIncluded ??= corpus.isIncluded(documentIndex))) break;
      heap.add({
        corpus,
        documentIndex,
        scan,
        passage,
        score,
        order: corpus.getOrder(documentIndex),
        contextMask: nearMask,
      });
    }
  }
}

/** Returns each session's mean log-likelihood of the terms, relative to the most likely session's. */
function computeTopicScores({ corpusScans, terms, termFrequencies }: QueryScan<Corpus>): number[] {
  const indexes = terms.flatMap(({ isGeneric }, index) => (!isGeneric && termFrequencies[index] ? index : []));
  const scores = corpusScans.map(({ bitCounts, passageMasks }) =>
    sumBy(indexes, (index) =>
      Math.log(
        (bitCounts[index + MAX_TERMS]! + TOPIC_SMOOTHING * termFrequencies[index]!) /
          (passageMasks.length + TOPIC_SMOOTHING),
      ),
    ),
  );
  const maxScore = scores.reduce((max, score) => Math.max(max, score), -Infinity);
  return scores.map((score) => (score - maxScore) / Math.max(1, indexes.length));
}

/** Returns the best passages, best first, and the term score by which their scores were divided. */
export async function findCandidates<C extends Corpus>(
  query: QueryScan<C>,
  oldestFirst: boolean,
  yieldIfBusy: YieldIfBusy,
): Promise<{ candidates: Candidate<C>[]; maxScore: number }> {
  const messageMasks: MessageMasks[] = [];
  for (const scan of query.corpusScans) {
    messageMasks.push(computeMessageMasks(scan, query.scoreMask));
    await yieldIfBusy();
  }
  const maxScore = messageMasks.reduce((max, masks) => Math.max(max, masks.maxScore), 0);
  const topicScores = computeTopicScores(query);
  const heap = new CandidateHeap<C>(oldestFirst);
  for (const [index, scan] of query.corpusScans.entries()) {
    scorePassages(query, scan, { ...messageMasks[index]!, maxScore }, topicScores[index]!, heap);
    await yieldIfBusy();
  }
  return { candidates: heap.getSorted(), maxScore };
}
