// English words that a stemmer cannot relate: irregular forms, and the synonyms that are common in programming.
import { stemWord } from "./words.ts";

const IRREGULAR_FORMS = `begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
  choose chose chosen, child children, draw drew drawn, fall fell, freeze froze frozen, grow grew grown, hang hung,
  hide hid hidden, hold held, index indices, leave left, lose lost loss, mean meant, pay paid, rewrite rewrote rewritten,
  run ran, sell sold, send sent, shoot shot, sink sank sunk, spend spent, stick stuck, throw threw thrown,
  undo undid undone, win won, write wrote written`;

const FAILURE_WORDS = "fail failure error crash break broke wrong exception panic";

const SYNONYMS = `${FAILURE_WORDS}, problem issue bug, fix resolve repair, remove delete drop, add create introduce,
  change modify update edit, move relocate rename, directory folder dir, address url endpoint, start launch begin,
  stop kill abort cancel, refuse reject deny, allow permit accept, limit maximum max cap, choose pick select prefer,
  big large size, verify check validate, setting option config configuration, revert undo rollback, recommend suggest propose,
  cause reason, risk danger warn, approach strategy plan, function method, argument parameter input, cost price,
  dependency deps, repository repo, vulnerability vuln, documentation docs, database db`;

export interface RelatedWord {
  text: string;
  /** True for another form of the same word, and false for a synonym. */
  isSameWord: boolean;
}

const relatedWordsByStem = new Map<string, RelatedWord[]>();
for (const groups of [IRREGULAR_FORMS, SYNONYMS]) {
  for (const words of groups.split(",").map((group) => group.trim().split(/\s+/))) {
    for (const word of words) {
      const relatedWords = words
        .filter((text) => text !== word)
        .map((text) => ({ text, isSameWord: groups === IRREGULAR_FORMS }));
      relatedWordsByStem.getOrInsert(stemWord(word), []).push(...relatedWords);
    }
  }
}

export const getRelatedWords = (stem: string): readonly RelatedWord[] => relatedWordsByStem.get(stem) ?? [];

const FAILURE_STEMS = new Set(`${FAILURE_WORDS} problem`.split(" ").map(stemWord));

export const isFailureStem = (stem: string): boolean => FAILURE_STEMS.has(stem);
