// Tokens as the rows and columns of a picture: merged into words, or with special ones hidden.

import { at, matrix, range, sum } from "./math.js";

/**
 * The label, with a dot in front when it continues a word.
 * @param {Token} token
 */
export const marked = (token) => (token.continues ? "·" : "") + token.label;

/**
 * @param {Token[]} tokens
 * @param {{merge?: boolean, hide?: boolean}} [options]
 * @returns {Group[]}
 */
export function group(tokens, { merge = false, hide = false } = {}) {
  const hiding = hide && tokens.some((token) => !token.special);
  /** @type {number[][]} */
  const groups = [];
  tokens.forEach((token, index) => {
    if (hiding && token.special) return;
    if (merge && token.continues && groups.length) groups[groups.length - 1].push(index);
    else groups.push([index]);
  });
  return groups.map((members) => {
    const word = members
      .map((index) => tokens[index].text)
      .join("")
      .trim();
    return { members, label: members.length > 1 && word ? word : marked(tokens[members[0]]) };
  });
}

/**
 * A word receives the sum of its pieces' weights and gives their mean, so rows still sum to 1.
 * @param {Matrix} weights
 * @param {Group[]} rows
 * @param {Group[]} cols
 */
export function regroup(weights, rows, cols) {
  if (rows.length === weights.rows && cols.length === weights.cols) return weights;
  return matrix(rows.length, cols.length, (r, c) => {
    let total = 0;
    for (const query of rows[r].members) {
      for (const key of cols[c].members) total += at(weights, query, key);
    }
    return total / rows[r].members.length;
  });
}

/**
 * The share of the shown rows' attention that goes to columns not shown.
 * @param {Matrix} weights
 * @param {Group[]} rows
 * @param {Group[]} cols
 */
export function hiddenShare(weights, rows, cols) {
  const everything = [{ label: "", members: range(weights.cols) }];
  const whole = sum(regroup(weights, rows, everything).data);
  return whole ? Math.max(0, 1 - sum(regroup(weights, rows, cols).data) / whole) : 0;
}

/**
 * @param {Group[]} groups
 * @param {number} token
 */
export const groupOf = (groups, token) =>
  groups.findIndex(({ members }) => members.includes(token));

/**
 * A token worth opening on: the longest whole word, or failing that the first.
 * @param {Token[]} tokens
 */
export function interestingToken(tokens) {
  const size = (/** @type {number} */ i) =>
    tokens[i].special || tokens[i].continues || tokens[i + 1]?.continues
      ? 0
      : tokens[i].label.length;
  return [...tokens.keys()].reduce((best, index) => (size(index) > size(best) ? index : best), 0);
}

/**
 * The chosen token if this text has it.
 * @param {number | null} wish
 * @param {Token[]} tokens
 */
export const resolveToken = (wish, tokens) =>
  wish !== null && wish < tokens.length ? wish : interestingToken(tokens);
