import type { PassageIndex } from "./passage-index.ts";

/** The documents of one conversation that a search may return. */
export interface Corpus {
  readonly index: PassageIndex;
  isIncluded(documentIndex: number): boolean;
  /** Returns the document's text at its indexed offsets. Spaces replace whatever must not match. */
  getText(documentIndex: number): string;
  /** If `getText` is costly because it redacts: the text before that, for tests that most documents fail. */
  getUnredactedText?(documentIndex: number): string;
  /** Returns a value that is greater for a newer document, comparable among the corpora of one search. */
  getOrder(documentIndex: number): number;
}

export interface DocumentReference<C extends Corpus = Corpus> {
  corpus: C;
  documentIndex: number;
}

/** A range of a document's text, as character offsets. */
export interface TextSpan {
  start: number;
  end: number;
}

/** A passage that matches a query. */
export interface PassageMatch<C extends Corpus = Corpus> extends DocumentReference<C>, TextSpan {
  text: string;
  /** Only a word match has one. */
  score?: number;
  /** The part of the passage in which the query matches best. */
  focus: TextSpan;
}

/** Lets other work run if the event loop has been held for long. It rejects once the search is aborted. */
export type YieldIfBusy = () => Promise<void>;

/** Returns a function that gets each document's text only once. */
export function createTextReader(): (document: DocumentReference) => string {
  const textsByCorpus = new Map<Corpus, Map<number, string>>();
  return ({ corpus, documentIndex }) =>
    textsByCorpus
      .getOrInsertComputed(corpus, () => new Map())
      .getOrInsertComputed(documentIndex, () => corpus.getText(documentIndex));
}
