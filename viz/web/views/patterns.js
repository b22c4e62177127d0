// What a head does on this text: as a badge, and as a sentence.

import { argmax, mean, percent, range, row } from "../core/math.js";
import { marked } from "../core/words.js";

const CLEAR = 0.5;
const EVEN = 0.85;
const FAVOURED = 0.3;
const COVERED = 0.6;
// A pattern gets no badge once this share of the heads shows it.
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
 * What the heads with this pattern do.
 * @param {string} name
 */
export const habitOfMany = (name) =>
  name === "alignment"
    ? "align the output with the source"
    : `mostly look at ${TARGETS[name] ?? "the first token or a special one"}`;

/** @param {KindInfo & LayerInfo} info */
function nameSinks({ keys: tokens, sinkKeys: keys }) {
  const names = [...new Set(keys.map((key) => `“${marked(tokens[key])}”`))];
  if (names.length > 2) return "special tokens";
  return (keys.length === 1 && !keys[0] ? "the first token, " : "") + names.join(" and ");
}

/**
 * The alignment score falls with length, and where a word takes several tokens. This asks less:
 * that most rows have a clear favourite, and that the favourites cover the source.
 * @param {import("./attention.js").Table} table
 */
function roughlyAligns({ choice, info: { queries, keys }, whole }) {
  const rows = range(queries.length).filter((r) => !queries[r].special);
  const sources = keys.filter((key) => !key.special).length;
  if (choice.kind !== "cross" || Math.min(rows.length, sources) < 3) return false;
  const favourites = new Set(
    rows.flatMap((r) => {
      const key = argmax(row(whole, r));
      return row(whole, r)[key] >= FAVOURED && !keys[key].special ? [key] : [];
    }),
  );
  return favourites.size >= COVERED * Math.min(rows.length, sources);
}

/** @param {import("./attention.js").Table} table */
function habit(table) {
  const { choice, info, colour } = table;
  if (colour === "rollout") return "";
  const { name, score = 0 } = strongestPattern(info, choice) ?? {};
  if (name === "alignment") return "aligns the output with the source";
  if (name === "sink") {
    return `rests ${percent(score)} of its weight on ${nameSinks(info)}`;
  }
  if (name) return `puts ${percent(score)} of its weight on ${TARGETS[name]}`;
  if (roughlyAligns(table)) return "roughly aligns the output with the source";
  const even = choice.head !== "mean" && info.scores.broad?.[choice.layer][choice.head] >= EVEN;
  return even ? "spreads its weight almost evenly" : "follows no simple pattern here";
}

/**
 * One sentence on what a head does on this text.
 * @param {import("./attention.js").Table} table
 */
export function summary(table) {
  const broken = table.whole.data.filter((value) => !Number.isFinite(value)).length;
  if (broken) return `${broken} of its ${table.whole.data.length} weights are not numbers (NaN).`;
  if (table.info.keys.length < 2) return "With only one token to look at, it has no choice.";
  const does = habit(table);
  return does && `${table.choice.head === "mean" ? "Their mean" : "This head"} ${does}.`;
}
