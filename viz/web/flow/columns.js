// A sentence in one line, so that it reads in order. Tokens that do not fit share a column.

import { argmax, sum } from "../core/math.js";
import { group, groupOf } from "../core/words.js";

/**
 * The positions that the Hide boxes leave.
 * @param {Token[]} tokens
 * @param {Pick<State, "hide_first" | "hide_template">} state
 * @param {number[]} [always] the step is about these, so they stay
 */
export function unhidden(tokens, { hide_first, hide_template }, always = []) {
  const groups = group(tokens, { hide_first, hide_template });
  return [...tokens.keys()].filter((i) => always.includes(i) || groupOf(groups, i) >= 0);
}

/**
 * Weights over some of the tokens, scaled to sum to 1 if others are hidden, and the hidden share.
 * @param {Float32Array} weights a whole row
 * @param {number[]} shown
 */
export function rescale(weights, shown) {
  const kept = new Set(shown);
  const left = weights.map((weight, i) => (kept.has(i) ? weight : 0));
  const total = sum(left);
  const hidden = weights.every((_, i) => kept.has(i)) ? 0 : Math.max(0, sum(weights) - total);
  const scaled = hidden && total ? left.map((weight) => weight / total) : left;
  return { weights: scaled, hidden, best: shown[argmax(shown.map((i) => scaled[i] ?? 0))] };
}

/**
 * Columns for as many tokens as fit, and one, such as "+12", for each run of the others.
 * @param {string[]} labels
 * @param {number[]} shown the positions to place
 * @param {number[]} wanted those that matter most, in that order. The first one's neighbours follow
 * @param {number} room
 * @param {(label: string) => number} measure
 * @param {number} [needed] how many of `wanted` have their own even if they must be cut short
 * @returns {Group[]}
 */
export function foldTokens(labels, shown, wanted, room, measure, needed = 1) {
  /** @param {Set<number>} own */
  function columnsOf(own) {
    /** @type {number[][]} */
    const runs = [];
    shown.forEach((token, i) => {
      if (!i || own.has(token) || own.has(shown[i - 1])) runs.push([]);
      runs[runs.length - 1].push(token);
    });
    return runs.map((members) => ({
      members,
      label: members.length > 1 ? `+${members.length}` : labels[members[0]],
    }));
  }
  const fits = (/** @type {Set<number>} */ own) =>
    sum(columnsOf(own).map(({ label }) => measure(label))) <= room + 1e-6;
  if (fits(new Set(shown))) return columnsOf(new Set(shown));
  const own = new Set(wanted.slice(0, needed));
  const add = (/** @type {number} */ token) => fits(new Set([...own, token])) && !!own.add(token);
  wanted.forEach(add);
  const distance = (/** @type {number} */ token) => Math.abs(token - wanted[0]);
  shown.toSorted((a, b) => distance(a) - distance(b)).every(add);
  return columnsOf(own);
}

/**
 * The few tokens that a row of weights favours, strongest first.
 * @param {Float32Array} weights
 */
export const strongest = (weights) =>
  [...weights.keys()]
    .filter((i) => weights[i] >= 0.08)
    .sort((a, b) => weights[b] - weights[a])
    .slice(0, 4);
