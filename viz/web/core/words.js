// Tokens as the rows and columns of a picture: merged into words, or with some hidden.

import { isPhrase } from "./chinese.js";
import { at, matrix, normalizeRows, range, sum } from "./math.js";

/**
 * `hide` is for special tokens. Hiding the first token or a template also rescales the rest.
 * @typedef {{merge?: boolean, hide?: boolean, hide_first?: boolean, hide_template?: boolean}}
 *   Grouping
 */

const UNSPACED = /[\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}]/u;

/**
 * The label, with a dot in front when it continues a word, unless nearly all would.
 * @param {Token} token
 */
export const marked = (token) => (token.continues && !token.character ? "·" : "") + token.label;

/**
 * For each token, whether it belongs to the word before it. In scripts that put no spaces between
 * words, tokens join where together they are exactly one word of the browser's dictionary.
 * @param {Token[]} tokens
 */
function continuations(tokens) {
  const text = tokens.map((token) => token.text).join("");
  if (!UNSPACED.test(text) || !Intl.Segmenter) return tokens.map((token) => token.continues);
  const words = new Intl.Segmenter("zh", { granularity: "word" }).segment(text);
  let end = 0;
  const starts = tokens.map((token) => (end += token.text.length) - token.text.length);
  const pastSpaces = starts.map((start) => start + Number(text[start] === " "));
  const edges = new Set([...starts, ...pastSpaces, end]);
  return tokens.map((token, index) => {
    const start = starts[index];
    const between = [text[start - 1], token.text[0]].every((each) => each && UNSPACED.test(each));
    const word = words.containing(start);
    if (!word || !between || token.special || tokens[index - 1].special) return token.continues;
    const isWhole = edges.has(word.index) && edges.has(word.index + word.segment.length);
    return word.index < start && isWhole && !isPhrase(word.segment);
  });
}

/**
 * Nothing is hidden if nothing would be left.
 * @param {Token[]} tokens
 * @param {Grouping} [options]
 * @returns {Group[]}
 */
export function group(tokens, { merge, hide, hide_first, hide_template } = {}) {
  const all = range(tokens.length);
  const kept = all.filter(
    (i) =>
      !((hide && tokens[i].special) || (hide_first && !i) || (hide_template && tokens[i].template)),
  );
  const joins = merge ? continuations(tokens) : [];
  /** @type {number[][]} */
  const groups = [];
  for (const index of kept.length ? kept : all) {
    const last = groups.at(-1);
    if (joins[index] && last?.at(-1) === index - 1) last.push(index);
    else groups.push([index]);
  }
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
 * The rows and columns that a layer is shown with, and how weights become its cells.
 * @param {Kind} kind
 * @param {{queries: Token[], keys: Token[]}} tokens
 * @param {Grouping} [options]
 */
export function arrange(kind, { queries, keys }, options = {}) {
  const rows = group(queries, { ...options, hide_first: options.hide_first && kind !== "cross" });
  const cols = group(keys, options);
  const shown = new Set(cols.flatMap(({ members }) => members));
  const gone = keys.filter((_, index) => !shown.has(index));
  const rescaled =
    (!!options.hide_first && !shown.has(0)) ||
    (!!options.hide_template && gone.some((token) => token.template));
  /** @param {Matrix} weights */
  function cells(weights) {
    const grouped = regroup(weights, rows, cols);
    return rescaled ? normalizeRows(grouped) : grouped;
  }
  return { rows, cols, hides: gone.length > 0, rescaled, cells };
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
  return whole === 0 ? 0 : Math.max(0, 1 - sum(regroup(weights, rows, cols).data) / whole);
}

/**
 * @param {Group[]} groups
 * @param {number} token
 */
export const groupOf = (groups, token) =>
  groups.findIndex(({ members }) => members.includes(token));

/**
 * How many of the groups begin before a token, if some do and some do not.
 * @param {Group[]} groups
 * @param {number} token
 */
export function boundary(groups, token) {
  const index = groups.findIndex(({ members }) => members[0] >= token);
  return index > 0 ? index : undefined;
}

/**
 * A token worth opening on: the longest whole word, or failing that the start of the first.
 * @param {Token[]} tokens
 */
export function interestingToken(tokens) {
  /** @param {number} i */
  function size(i) {
    const { special, template, continues, label } = tokens[i];
    if (special || template || continues || !/[\p{L}\p{N}]/u.test(label)) return 0;
    return tokens[i + 1]?.continues ? 0.5 : label.length;
  }
  return [...tokens.keys()].reduce((best, index) => (size(index) > size(best) ? index : best), 0);
}

/**
 * The chosen token if this text has it.
 * @param {number | null} wanted
 * @param {Token[]} tokens
 */
export const resolveToken = (wanted, tokens) =>
  wanted !== null && wanted < tokens.length ? wanted : interestingToken(tokens);

/** @param {string} word */
export const capitalized = (word) => word[0].toUpperCase() + word.slice(1);
