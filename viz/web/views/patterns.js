// What a head does on this text: as a badge, and as a sentence.

import { at, fixed, mean, percent, range, row, sum } from "../core/math.js";
import { marked } from "../core/words.js";

const CLEAR = 0.5;
const EVEN = 0.85;
// A pattern is the rule in a model, and sets no head apart, once this share of heads shows it.
const COMMON = 1 / 3;
const FEWEST_COMMON = 5;
// Nearly every head is either broad or focused.
const UNBADGED = ["broad", "focused"];
/** Patterns whose score is a share of the weight, so that a mean of heads has one too. */
const TARGETS = /** @type {Record<string, string>} */ ({
  "previous-token": "the token just before",
  "next-token": "the token just after",
  self: "the token itself",
  "duplicate-token": "earlier copies of a repeated token",
  induction: "what followed a repeated token last time",
});

/**
 * The patterns that too many heads of a kind show to be worth a badge, with how many do.
 * @param {KindInfo} info
 */
export function commonPatterns({ scores }) {
  return Object.entries(scores).flatMap(([name, byLayer]) => {
    const all = Object.values(byLayer).flat();
    const count = all.filter((score) => score >= CLEAR).length;
    const common = count >= FEWEST_COMMON && count > COMMON * all.length;
    return common && !UNBADGED.includes(name) ? [{ name, count, of: all.length }] : [];
  });
}

/**
 * The pattern that a head shows most, if it shows one clearly.
 * @param {KindInfo} info
 * @param {Choice} choice
 * @param {string[]} [except]
 */
export function strongestPattern({ scores }, { layer, head }, except = []) {
  return Object.entries(scores)
    .filter(([name]) => head !== "mean" || name in TARGETS || name === "sink")
    .filter(([name]) => !UNBADGED.includes(name) && !except.includes(name))
    .map(([name, all]) => ({ name, score: head === "mean" ? mean(all[layer]) : all[layer][head] }))
    .filter(({ score }) => score >= CLEAR)
    .sort((a, b) => b.score - a.score)
    .at(0);
}

/**
 * The keys that the sink score counts, as in model/analysis/heads.py.
 * @param {import("./attention.js").Table} table
 */
function restingKeys({ choice, info: { keys } }) {
  const special = range(keys.length).filter((i) => keys[i].special);
  const withFirst = choice.kind === "decoder" || !special.length;
  return [...new Set([...(withFirst ? [0] : []), ...special])];
}

/**
 * @param {import("./attention.js").Table} table
 * @param {number[]} keys
 */
function nameKeys({ info }, keys) {
  const names = [...new Set(keys.map((key) => `“${marked(info.keys[key])}”`))];
  if (names.length > 2) return "special tokens";
  return (keys.length === 1 && !keys[0] ? "the first token, " : "") + names.join(" and ");
}

/** @param {import("./attention.js").Table} table */
function habit(table) {
  const { choice, info, colour } = table;
  if (colour === "rollout") return "";
  const { name, score = 0 } = strongestPattern(info, choice) ?? {};
  if (name === "alignment") return "Aligns the output with the source";
  if (name === "sink") {
    return `Rests ${percent(score)} of its weight on ${nameKeys(table, restingKeys(table))}`;
  }
  if (name) return `Puts ${percent(score)} of its weight on ${TARGETS[name]}`;
  const even = choice.head !== "mean" && info.scores.broad?.[choice.layer][choice.head] >= EVEN;
  return even ? "Spreads its weight almost evenly" : "Follows no simple pattern here";
}

/**
 * The largest cell from one word to another. Tokens that attention only rests on are passed over.
 * @param {import("./attention.js").Table} table
 */
function strongestLink(table) {
  const { choice, info, rows, cols, values, mask } = table;
  const isWord = (/** @type {Token} */ token) =>
    !token.special && !token.template && /[\p{L}\p{N}]/u.test(token.label);
  const skipsFirst = choice.kind === "decoder" && isWord(info.keys[0]) && !cols[0].members[0];
  const keys = range(cols.length).filter(
    (c) => isWord(info.keys[cols[c].members[0]]) && (c || !skipsFirst),
  );
  let best = { r: -1, c: -1, value: 0 };
  rows.forEach(({ members }, r) => {
    const hasChoice = !mask || sum(row(mask, r).map((open) => Number(open > 0))) > 1;
    if (!hasChoice || !isWord(info.queries[members[0]])) return;
    for (const c of keys) {
      if (at(values, r, c) > best.value) best = { r, c, value: at(values, r, c) };
    }
  });
  if (best.value < 0.005) return "";
  const link = `“${rows[best.r].label}” → “${cols[best.c].label}” (${fixed(best.value)})`;
  return `the strongest link between ${skipsFirst ? "later " : ""}words is ${link}`;
}

/**
 * One sentence on what a head does on this text.
 * @param {import("./attention.js").Table} table
 */
export function summary(table) {
  const broken = table.whole.data.filter((value) => !Number.isFinite(value)).length;
  if (broken) return `${broken} of its ${table.whole.data.length} weights are not numbers (NaN).`;
  if (table.info.keys.length < 2) return "With only one token to look at, it has no choice.";
  const sentence = [habit(table), strongestLink(table)].filter(Boolean).join("; ");
  return sentence && `${sentence[0].toUpperCase()}${sentence.slice(1)}.`;
}
