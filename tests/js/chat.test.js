import assert from "node:assert/strict";
import { test } from "node:test";

import { dot, percent, range, row, softmax, sum, turned } from "../../viz/web/core/math.js";
import {
  angleBetween,
  causalScores,
  clearTopP,
  costs,
  groupings,
  prefixed,
  runningSoftmax,
  sampling,
  scoreAt,
} from "../../viz/web/lesson/chat/arithmetic.js";
import { close, randomMatrix } from "./numbers.js";

test("the pencil example of sampling comes out as it does by hand", () => {
  const logits = Float32Array.of(2, 1, 0.5, 0, -1);
  // Halved, the top three have the powers 2.718, 1.649 and 1.284. The first two are 77% of that.
  close(
    sampling(logits, { temperature: 2, top_k: 3, top_p: 0.7 }).after,
    [0.6225, 0.3775, 0, 0, 0],
    1e-4,
  );
  close(sampling(logits, { top_k: 1, temperature: 3 }).after, [1, 0, 0, 0, 0]);
  close(sampling(logits, {}).after, softmax(logits));
});

test("the running softmax ends in the same z for any size of block, with huge scores too", () => {
  for (const seed of range(60).slice(1)) {
    const scores = [...randomMatrix(1, seed, seed, seed % 2 ? 4 : 900).data];
    const [values, weights] = [
      randomMatrix(seed, 5, seed + 99),
      softmax(Float32Array.from(scores)),
    ];
    const z = range(5).map((i) =>
      sum(range(seed).map((key) => weights[key] * row(values, key)[i])),
    );
    close(runningSoftmax(scores, values, 1 + (seed % 9)).at(-1).z, z, 1e-4);
  }
});

test("scores are counted as a mask would count them", () => {
  for (const [tokens, window] of range(12).flatMap((n) => range(14).map((w) => [n, w + 1]))) {
    const seen = range(tokens).map((query) => Math.min(query + 1, window));
    assert.equal(causalScores(tokens, window), sum(seen));
  }
});

test("the calculator gives Llama 2 7B's well-known half megabyte a token", () => {
  const { cacheBytes, rest } = costs({ layers: 32, heads: 32, kvHeads: 32, width: 128 }, 4096);
  assert.equal(cacheBytes, 4096 * 2 ** 19);
  close([rest / 4096 / 2 / 6.48e9], [1], 0.01); // its layers hold 6.48 G weights
  assert.deepEqual(
    [0, 999.6, 2.5e9].map((value) => prefixed(value, "B")),
    ["0 B", "1 kB", "2.5 GB"],
  );
});

test("a turn keeps lengths, can be undone, and leaves a score to the distance alone", () => {
  close(turned(Float32Array.of(1, 0, 7), [Math.PI / 2], 1), [0, 1, 7]);
  for (const seed of range(40).slice(1)) {
    const [q, k] = [seed, seed + 50].map((each) => randomMatrix(1, 8, each).data);
    const speeds = [1, 0.1, 0.01, 0.001];
    const there = turned(q, speeds, seed);
    close([dot(there, there)], [dot(q, q)]);
    close(turned(there, speeds, -seed), q);
    close([scoreAt({ q, k, speeds }, 5 + 7 * seed, 7 * seed)], [scoreAt({ q, k, speeds }, 5, 0)]);
  }
});

test("the angle between two arrows is the one that is seen", () => {
  for (const [q, k] of range(13).flatMap((m) => range(13).map((n) => [30 * m, 30 * n]))) {
    const seen = Math.acos(Math.cos(((q - k) * Math.PI) / 180));
    close([angleBetween(q, k)], [(180 * seen) / Math.PI]);
  }
});

test("K/V heads serve equal groups", () => {
  assert.deepEqual([1, 9, 64].map(groupings), [[1], [1, 3, 9], [1, 2, 4, 8, 16, 32, 64]]);
});

test("the question on top-p comes out the same from rounded percentages", () => {
  for (const seed of range(300).slice(1)) {
    const logits = randomMatrix(1, 60, seed, 1 + (seed % 12)).data.sort((a, b) => b - a);
    const probabilities = softmax(logits);
    const top_p = clearTopP(probabilities);
    const printed = [...probabilities].map((share) => parseFloat(percent(share).replace(">", "")));
    const byHand = range(5).find((count) => sum(printed.slice(0, count)) >= 100 * top_p);
    assert.equal(sampling(logits, { top_p }).kept, byHand);
  }
});
