// Summing up what the heads did on many sentences.

import { mean, sum, variance } from "../core/math.js";

/**
 * One layer on one sentence: each pattern's score by head, and each key's share of all attention.
 * @typedef {{kind: Kind, layer: number, scores: Record<string, number[]>, shares: number[]}} Measured
 * @typedef {{request: ModelRequest, keys: Record<string, string[]>, layers: Measured[]}} Surveyed
 * @typedef {HeadScore & {spread: number, byLine: {line: Surveyed, score: number}[]}} Summary
 */

/** @param {string} pasted */
export const linesOf = (pasted) =>
  pasted
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map((text, index) => ({ text: text.trim(), number: index + 1 }))
    .filter(({ text }) => text);

/**
 * @template T
 * @param {Map<string, T[]>} groups
 * @param {string} name
 * @param {T} entry
 */
function addTo(groups, name, entry) {
  if (!groups.get(name)?.push(entry)) groups.set(name, [entry]);
}

/** @param {number[]} values */
const meanAndSpread = (values) => ({ score: mean(values), spread: Math.sqrt(variance(values)) });

/**
 * Heads by their mean score, best first, each with its sentences, strongest first.
 * A sentence on which the pattern cannot show is left out.
 * @param {Surveyed[]} lines
 * @param {string} pattern
 * @returns {Summary[]}
 */
export function summarise(lines, pattern) {
  /** @type {Map<string, {id: HeadId, line: Surveyed, score: number}[]>} */
  const heads = new Map();
  for (const line of lines) {
    for (const { kind, layer, scores } of line.layers) {
      scores[pattern]?.forEach((score, head) =>
        addTo(heads, `${kind} ${layer} ${head}`, { id: { kind, layer, head }, line, score }),
      );
    }
  }
  return [...heads.values()]
    .map((found) => ({
      ...found[0].id,
      ...meanAndSpread(found.map(({ score }) => score)),
      byLine: found.sort((a, b) => b.score - a.score),
    }))
    .sort((a, b) => b.score - a.score);
}

/**
 * The tokens that can be attended to, by how many sentences have them and then by their share.
 * @param {Surveyed[]} lines
 */
export function commonKeys(lines) {
  /** @type {Map<string, {count: number, share: number}>} */
  const keys = new Map();
  for (const line of lines) {
    for (const label of new Set(Object.values(line.keys).flat())) {
      const { count, share } = keys.get(label) ?? { count: 0, share: 0 };
      const here = sum(line.layers.map((layer) => shareOf(line, layer, label) ?? 0));
      keys.set(label, { count: count + 1, share: share + here });
    }
  }
  return [...keys]
    .map(([label, totals]) => ({ label, ...totals }))
    .sort((a, b) => b.count - a.count || b.share - a.share);
}

/**
 * @param {Surveyed} line
 * @param {Measured} layer
 * @param {string} label
 */
function shareOf(line, { kind, shares }, label) {
  const found = shares.filter((_, key) => line.keys[kind][key] === label);
  return found.length ? sum(found) : null;
}

/**
 * For each layer, the share of its attention that goes to a token, over the sentences that have it.
 * @param {Surveyed[]} lines
 * @param {string} label
 */
export function shareByLayer(lines, label) {
  /** @type {Map<string, {kind: Kind, layer: number, share: number}[]>} */
  const layers = new Map();
  for (const line of lines) {
    for (const each of line.layers) {
      const [{ kind, layer }, share] = [each, shareOf(line, each, label)];
      if (share !== null) addTo(layers, `${kind} ${layer}`, { kind, layer, share });
    }
  }
  return [...layers.values()].map((found) => ({
    kind: found[0].kind,
    layer: found[0].layer,
    ...meanAndSpread(found.map(({ share }) => share)),
  }));
}
