import { createWordSet } from "../../util/text.ts";
import { foldText } from "./words.ts";

/** English function words. */
const STOP_WORDS = createWordSet(
  `a about am an and any anything are aren as at be because been being but by can could couldn d did didn do does doesn
  doing don for from had hadn has hasn have haven having he her here him his how i if in into is isn it its just let ll m
  me might mine my myself of ok okay on onto or our ours please re s shall she should so some something such t than thanks that
  the their theirs them then there these they this those to too us ve very was wasn we were weren what whether when where which
  while who whom whose why will with would wouldn yeah yes you your yours yourself`,
);

/**
 * Function words and approvals in Portuguese, Spanish, French, German, Russian and Chinese. Their frequency alone does not
 * lower their weight, because most of a session is code and English output.
 */
const NON_ENGLISH_STOP_WORDS = createWordSet(
  foldText(
    `a ao as com como da das de do dos e ela ele em essa esse esta este eu faça fazer foi isso mais mas meu minha na não no nos
    o onde os ou para pode por porque qual quando que se sim sobre tem um uma você
    al con cuál cuando del donde el en es eso hazlo la las lo los mi pero puedes sí su un una vale y
    au aux avec ce cette dans des du est et fais il je le les ne nous oui pas pour quel quelle qui sur une vous
    aber auf aus bitte dass dem den der die ein eine einem einen einer für haben hat ich im in ist ja mach mit nach nein nicht
    noch oder sie sind über und von war warum was weiter welche welchem welchen welcher wie wir wo zu zum zur
    а в где да давай дальше для и из к как какая какой который мы на не нет но о от по почему с у что это я
    好的 继续 可以 我们 一个 这个 那个 什么 哪个 是的 谢谢`,
  ),
);

/** Returns the stop words for a query of `foldedWords`. In an English query, words such as `os` and `die` are content. */
export function selectStopWords(foldedWords: readonly string[]): ReadonlySet<string> {
  const countWords = (stopWords: ReadonlySet<string>): number => stopWords.intersection(new Set(foldedWords)).size;
  return countWords(NON_ENGLISH_STOP_WORDS) > Math.max(1, countWords(STOP_WORDS))
    ? STOP_WORDS.union(NON_ENGLISH_STOP_WORDS)
    : STOP_WORDS;
}

/** Words that are common in any question, above all in one about the past. They refine a match, and never make one. */
export const GENERIC_WORDS = createWordSet(
  `actually after again ago all already also ask asked back before both came come decide decided down each earlier either else end ended
  even ever exact exactly far find first found gave get gets getting give given go goes going gone got happen happened
  keep kept kind know last later like line lines long look looked looking made make many mention mentioned mentioning mentions
  message messages more much need needed no not now off old once one only other out output over own part place previous previously put
  really recall remember remind right said same saw say says search see seen settle settled show showed somewhere still stuff sure take talked tell
  text thing things think thought time told took tried try turn turned two up use used using want wanted way well went`,
);
