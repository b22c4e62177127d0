// Part two's own arithmetic. Nothing here touches the page.

import { dot, range, row, softmax, sum, turned } from "../../core/math.js";

/**
 * The same steps as model/trace/search.py.
 * @param {Float32Array} logits largest first
 * @param {{temperature?: number, top_k?: number, top_p?: number}} settings
 */
export function sampling(logits, { temperature = 1, top_k = 0, top_p = 1 }) {
  const before = softmax(logits.map((logit) => logit / temperature));
  const allowed = before.subarray(0, top_k || before.length);
  const wanted = top_p < 1 ? top_p * sum(allowed) : Infinity;
  let [kept, mass] = [0, 0];
  while (kept < allowed.length && mass < wanted) mass += allowed[kept++];
  return { before, kept, mass, after: before.map((p, i) => (i < kept ? p / mass : 0)) };
}

/**
 * A p for a class to apply to printed percentages. It lies halfway through a token's share, and
 * that share is large enough for their rounding not to matter.
 * @param {Float32Array} probabilities largest first
 */
export function clearTopP(probabilities) {
  const last = [2, 1].find((i) => probabilities[i] >= 0.04) ?? 0;
  const p = sum(probabilities.subarray(0, last)) + probabilities[last] / 2;
  return Math.max(0.01, Math.round(100 * p) / 100);
}

/**
 * Softmax and the weighted sum together, a block of keys at a time (Milakov and Gimelshein, 2018).
 * Only the largest score so far, the sum of the powers and z pass from one block to the next.
 * @param {number[]} scores
 * @param {Matrix} values
 * @param {number} size of a block
 */
export function runningSoftmax(scores, values, size) {
  let [top, total, z] = [-Infinity, 0, new Float32Array(values.cols)];
  return range(Math.ceil(scores.length / size)).map((block) => {
    const first = block * size;
    const own = scores.slice(first, first + size);
    const newTop = Math.max(top, ...own);
    const earlier = total * Math.exp(top - newTop);
    const powers = own.map((score) => Math.exp(score - newTop));
    [top, total] = [newTop, earlier + sum(powers)];
    z = z.map(
      (old, i) =>
        (old * earlier + sum(powers.map((p, j) => p * row(values, first + j)[i]))) / total,
    );
    return { first, last: first + own.length - 1, top, total, stays: earlier / total, z };
  });
}

/**
 * How many scores a causal head computes, if each query sees at most `window` keys.
 * @param {number} tokens
 */
export function causalScores(tokens, window = tokens) {
  const seen = Math.min(window, tokens);
  return (seen * (seen + 1)) / 2 + (tokens - seen) * seen;
}

/** @param {ChatSizes} sizes */
export const cachedPerToken = ({ layers, kvHeads, width }) => 2 * layers * kvHeads * width;

/**
 * What it costs to read this many tokens. An operation is a product or a sum.
 * @param {ChatSizes} sizes
 * @param {number} tokens
 */
export function costs(sizes, tokens) {
  const { layers, heads, kvHeads, width } = sizes;
  const model = heads * width;
  // W_Q and W_O, W_K and W_V, and a feed-forward that holds 8 d² weights, as most do.
  const weights = 2 * model ** 2 + 2 * model * kvHeads * width + 8 * model ** 2;
  return {
    cacheBytes: 2 * cachedPerToken(sizes) * tokens,
    scores: layers * heads * causalScores(tokens),
    attention: 4 * width * layers * heads * causalScores(tokens), // q · k, and weight × v
    rest: 2 * weights * layers * tokens,
  };
}

/**
 * @param {{q: Float32Array, k: Float32Array, speeds: ArrayLike<number>}} pair not yet turned
 * @param {number} query
 * @param {number} key
 */
export const scoreAt = ({ q, k, speeds }, query, key) =>
  dot(turned(q, speeds, query), turned(k, speeds, key));

/**
 * The smaller angle between two directions, in degrees.
 * @param {number} a
 * @param {number} b
 */
export const angleBetween = (a, b) => 180 - Math.abs((Math.abs(a - b) % 360) - 180);

/**
 * The numbers of K/V heads that can serve equal groups of query heads.
 * @param {number} heads
 */
export const groupings = (heads) => range(heads + 1).filter((count) => heads % count === 0);

/**
 * With a prefix such as k, M or G.
 * @param {number} value
 */
export function prefixed(value, unit = "") {
  const power = Math.min(7, Math.max(0, Math.floor(Math.log10(Number(value.toPrecision(3))) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${" kMGTPEZ"[power].trim()}${unit}`.trim();
}
