// The lesson's own arithmetic. Nothing here touches the page.

import { ascending, matrix, range, ranking } from "../core/math.js";

/**
 * Which of a list's items get a row, when there is room for `rows`: all of them, or else the
 * strongest, leaving one row to stand for the rest. Both lists keep the items' order.
 * @param {ArrayLike<number>} strengths
 * @param {number} rows
 * @param {number[]} [kept] items that get a row however weak they are
 */
export function strongest(strengths, rows, kept = []) {
  if (strengths.length <= rows) return { shown: range(strengths.length), rest: [] };
  const order = [...new Set([...kept, ...ranking(strengths)])];
  const count = Math.max(rows - 1, new Set(kept).size);
  return { shown: ascending(...order.slice(0, count)), rest: ascending(...order.slice(count)) };
}

/**
 * The first places where a + b = total still holds after rounding to two decimals.
 * @param {ArrayLike<number>} a
 * @param {ArrayLike<number>} b
 * @param {ArrayLike<number>} total
 * @param {number} count
 */
export function placesThatAddUp(a, b, total, count) {
  const cents = (/** @type {number} */ value) => Math.round(100 * Number(value.toFixed(2)));
  return range(total.length)
    .filter((i) => cents(a[i]) + cents(b[i]) === cents(total[i]))
    .slice(0, count);
}

/**
 * A number as people write it: 0.5, 0,5, 1/2, −2, or the same in full-width characters.
 * Null for anything else, and for 1,000, which is one in Paris and a thousand in London.
 * @param {string} text
 */
export function parseNumber(text) {
  const plain = text.normalize("NFKC").replace(/[−–]/g, "-").replace("⁄", "/").replace("。", ".");
  // NFKC would run 1½ together as 11/2.
  if (/\d\s*[¼-¾⅐-⅞]|[²³¹⁰-⁹]/.test(text)) return null;
  const parts = plain.split("/").map((part) => part.trim());
  const isNumber = (/** @type {string} */ part) =>
    /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(part) && !/^[+-]?[1-9]\d*,\d{3}$/.test(part);
  if (parts.length > 2 || !parts.every(isNumber)) return null;
  const [top, bottom = 1] = parts.map((part) => Number(part.replace(",", ".")));
  return Number.isFinite(top / bottom) ? top / bottom : null;
}

/**
 * The paper's positional encoding.
 * @param {number} length
 * @param {number} width
 */
export function sinusoids(length, width, base = 10000, interleaved = true) {
  return matrix(length, width, (position, i) => {
    const pair = interleaved ? i >> 1 : i % (width / 2);
    const isSine = interleaved ? i % 2 === 0 : i < width / 2;
    return (isSine ? Math.sin : Math.cos)(position / base ** ((2 * pair) / width));
  });
}

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/gu;

/**
 * What a reader would count in a text: its words, or its characters in a script without spaces.
 * @param {string} text
 */
export function countByEye(text) {
  const letters = text.match(/\p{L}/gu)?.length ?? 0;
  const spaced = 2 * (text.match(UNSPACED)?.length ?? 0) <= letters;
  const count = spaced
    ? text.trim().split(/\s+/).length
    : [...new Intl.Segmenter().segment(text.replace(/\s/g, ""))].length;
  return { spaced, count };
}
