import assert from "node:assert/strict";
import { test } from "node:test";

import { fromRows } from "../../viz/web/core/math.js";
import { arrange, boundary, group, hiddenShare, regroup } from "../../viz/web/core/words.js";
import { TOKENS, tokensOf } from "./fake-trace.js";
import { close } from "./numbers.js";

const words = (tokens, options) => group(tokens, options).map(({ label }) => label);

test("pieces merge into words", () => {
  assert.deepEqual(words(TOKENS, { merge: true }), ["<s>", "user", "unhelpful", "cats", "purred"]);
});

test("Chinese characters merge into words, and nothing merges into a special token", () => {
  const tokens = tokensOf(..."我们明天去学校。", "<end>");
  assert.deepEqual(words(tokens, { merge: true }), ["我们", "明天", "去", "学校", "。", "<end>"]);
});

test("Chinese tokens merge into real words, or not at all", () => {
  const merged = (...texts) => words(tokensOf(...texts), { merge: true }).join(" ");
  assert.equal(merged(..."买了一辆"), "买 了 一 辆");
  assert.equal(merged(..."我不了解他的朋友"), "我 不 了解 他 的 朋友");
  assert.equal(merged("去学", "校"), "去学 校");
});

test("where every token is a character, none has a dot, and they still merge", () => {
  const tokens = tokensOf("b", "e", "e").map((token) => ({ ...token, character: true }));
  assert.deepEqual([words(tokens), words(tokens, { merge: true })], [["b", "e", "e"], ["bee"]]);
});

test("a piece does not join a word across a hidden token", () => {
  const tokens = tokensOf(" a", " user", "s");
  assert.deepEqual(words(tokens, { merge: true, hide_template: true }), ["a", "·s"]);
});

test("nothing is hidden if nothing would be left", () => {
  const tokens = tokensOf("<s>");
  const options = { hide: true, hide_first: true };
  const { cols, hides, rescaled } = arrange("decoder", { queries: tokens, keys: tokens }, options);
  assert.deepEqual([cols.length, hides, rescaled], [1, false, false]);
});

test("a word gets the sum of its pieces' weights and gives their mean", () => {
  const groups = group(tokensOf(" a", "b", " c"), { merge: true });
  const weights = fromRows([
    [0.5, 0.25, 0.25],
    [0, 0.25, 0.75],
    [0.1, 0.2, 0.7],
  ]);
  close(regroup(weights, groups, groups).data, [0.5, 0.5, 0.3, 0.7]);
});

test("hiding the first token rescales the rest, and hiding special ones does not", () => {
  const [queries, keys] = [tokensOf(" x"), tokensOf("<s>", " a", " b")];
  const weights = fromRows([[0.8, 0.05, 0.15]]);
  const [first, special] = [{ hide_first: true }, { hide: true }].map((options) =>
    arrange("cross", { queries, keys }, options),
  );
  close(first.cells(weights).data, [0.25, 0.75]);
  close(special.cells(weights).data, [0.05, 0.15]);
  close([hiddenShare(weights, first.rows, first.cols)], [0.8]);
});

test("a boundary is counted in the rows that are shown", () => {
  const groups = group(TOKENS, { merge: true, hide: true });
  assert.deepEqual(
    [0, 5, 99].map((token) => boundary(groups, token)),
    [undefined, 2, undefined],
  );
});
