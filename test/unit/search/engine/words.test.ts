import { expect, test } from "vitest";
import { foldText, getWordForms, splitWords, stemWord } from "../../../../src/search/engine/words.ts";

test.each([
  ["max_idle-conns: 42", ["max@0", "idle@4", "conns@9", "42@16"]],
  ["cafe\u0301 😀 ok", ["cafe\u0301@0", "ok@9"]],
  ["db连接超时 猫", ["db@0", "连接@2", "接超@3", "超时@4", "猫@7"]],
  ["ｻｰﾊﾞ", ["サー@0", "ーバ@1"]],
  [" \n.", []],
])("splitWords splits %j into %j", (text, expected) => {
  expect(splitWords(text).map((word) => `${word.text}@${word.offset}`)).toEqual(expected);
});

test.each([
  ["Validação", "validacao"],
  ["Lỗi đường", "loi duong"],
  ["BŁĄD", "blad"],
  ["Straße", "strasse"],
  ["ΟΔΌΣ", "οδοσ"],
  ["ＡＢ１", "ab1"],
  ["만료".normalize("NFD"), "만료"],
  ["ﾊﾞ", "バ"],
])("foldText folds %j to %j", (text, expected) => {
  expect(foldText(text)).toBe(expected);
});

test.each([
  ["Plain", ["plain"]],
  ["maxIdleConns", ["maxidleconns", "max", "idle", "conns"]],
  ["HTTPServer", ["httpserver", "http", "server"]],
  ["URLs", ["urls"]],
  ["room2", ["room2", "room", "2"]],
  ["7c41e9d2", ["7c41e9d2"]],
])("getWordForms of %j is %j", (word, expected) => {
  expect(getWordForms(word)).toEqual(expected);
});

test.each([
  ["currency", "currencies", true],
  ["normalize", "normalizing", true],
  ["база", "базы", true],
  ["тестовая", "тестовой", true],
  ["портами", "порт", true],
  ["база", "баг", false],
  ["bus", "bu", false],
])("stemWord gives %j and %j the same stem: %s", (word, otherWord, isEqual) => {
  expect(stemWord(foldText(word)) === stemWord(foldText(otherWord))).toBe(isEqual);
});
