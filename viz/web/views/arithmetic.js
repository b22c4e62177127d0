// How one cell of a heatmap gets its number, whatever the cell stands for.

import { t } from "../core/captions.js";
import { at, capped, fixed, roundTogether, row, sum } from "../core/math.js";
import { regroup } from "../core/words.js";
import { capName, scaleName } from "./calculation.js";

const MOST_TERMS = 8;
export const DOT = "q · k";

/**
 * `value` is the result once `name` is done.
 * @typedef {{name: string, value: number, digits: number}} Stage
 * @typedef {import("./attention.js").Table} Table
 */

/**
 * @param {string} name
 * @param {number} value
 * @returns {Stage}
 */
const stage = (name, value, digits = 3) => ({ name, value, digits });

/**
 * A sum divided by a count, written out if it is short enough.
 * @param {string} what
 * @param {number[]} terms
 * @param {number} count
 */
function averaged(what, terms, count) {
  const written =
    terms.length <= MOST_TERMS
      ? roundTogether(terms, 3)
          .map((term) => fixed(term, 3))
          .join(" + ")
      : "";
  const total = stage(written ? `${what}: ${written} =` : `sum over ${what}`, sum(terms));
  return count > 1 ? [total, stage(`÷ ${count}`, total.value / count)] : [total];
}

/**
 * @param {Trace} trace
 * @param {HeadId} id
 * @param {number} query
 * @param {number} key
 */
async function weightStages(trace, id, query, key) {
  if (trace.layer(id).scale === null) {
    return [stage("weight", at(await trace.map(id), query, key))];
  }
  const head = await trace.head(id);
  const scaled = at(head.dots, query, key) * head.scale;
  const hasSink = typeof head.sink === "number";
  return [
    stage(DOT, at(head.dots, query, key), 2),
    stage(scaleName(head), scaled, 2),
    ...(head.softCap ? [stage(capName(head), capped(scaled, head.softCap), 2)] : []),
    ...(head.bias ? [stage(t("calc.bias"), at(head.scores, query, key), 2)] : []),
    ...(head.mask && !at(head.mask, query, key) ? [stage(t("calc.mask"), -Infinity)] : []),
    stage(hasSink ? "softmax with the sink" : "softmax", at(head.weights, query, key)),
  ];
}

/**
 * From one token to another.
 * @param {Table} table
 * @param {number} query
 * @param {number} key
 */
async function linkStages({ trace, choice, colour, info, whole }, query, key) {
  if (colour === "rollout") {
    const [first] = info.numbers;
    const layers = first === choice.layer ? `layer ${first}` : `layers ${first} to ${choice.layer}`;
    return [stage(`rollout over ${layers}`, at(whole, query, key))];
  }
  const ids = trace.headsIn(choice);
  const terms = [];
  for (const id of ids) {
    terms.push(at(await (colour === "value" ? trace.carried(id) : trace.map(id)), query, key));
  }
  const heads = `${ids.length} heads${colour === "value" ? "' weight × ‖v‖" : ""}`;
  const stages =
    choice.head === "mean"
      ? averaged(heads, terms, ids.length)
      : await weightStages(trace, ids[0], query, key);
  if (colour !== "value") return stages;
  if (choice.head !== "mean") {
    const length = (await trace.norms(ids[0])).data[key];
    const factor = trace.isOff(ids[0]) ? "× 0 (switched off)" : `× ${fixed(length)} (‖v‖)`;
    stages.push(stage(factor, terms[0]));
  }
  return divided(stages, sum(row(await trace.carried(choice), query)), "the row's total");
}

/**
 * @param {Stage[]} stages
 * @param {number} total
 * @param {string} what
 */
function divided(stages, total, what) {
  if (!total) return stages;
  const { value } = stages[stages.length - 1];
  const spelled = total < 0.001 ? total.toExponential(1) : fixed(total, 3);
  return [...stages, stage(`÷ ${spelled} (${what})`, value / total)];
}

/**
 * The last stage's value is the cell's.
 * @param {Table} table
 * @param {number} r
 * @param {number} c
 */
export async function cellStages(table, r, c) {
  const { rows, cols, whole, rescaled } = table;
  const [queries, keys] = [rows[r].members, cols[c].members];
  const terms = queries.flatMap((query) => keys.map((key) => at(whole, query, key)));
  const stages =
    terms.length > 1
      ? averaged(`${terms.length} pairs of pieces`, terms, queries.length)
      : await linkStages(table, queries[0], keys[0]);
  if (!rescaled) return stages;
  return divided(stages, sum(regroup(whole, [rows[r]], cols).data), "the part not hidden");
}
