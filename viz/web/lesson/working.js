// One query's calculation, a column at a time.

import { t } from "../core/captions.js";
import { div, span } from "../core/dom.js";
import { addsUp, argmax, at, fixed, headOutput, range, row, sum } from "../core/math.js";
import { meter } from "../draw/bars.js";
import { colourLimit, preview, strip } from "../draw/pixels.js";
import { says, shows } from "./naming.js";
import { strongest } from "./numbers.js";
import { table } from "./table.js";

// For each stage, the last column that it has reached, and those that its point needs. A phone
// has room for only these.
const STAGES = {
  score: { upTo: "dot", needs: ["k", "dot"] },
  scale: { upTo: "scaled", needs: ["dot", "scaled"] },
  softmax: { upTo: "weight", needs: ["scaled", "weight"] },
  values: { upTo: "weighted", needs: ["weight", "v", "weighted"] },
  sum: { upTo: "weighted", needs: ["weight", "v", "weighted"] },
  cross: { upTo: "weighted", needs: ["k", "weight", "weighted"] },
  pencil: { upTo: "weighted", needs: ["dot", "scaled", "weight", "weighted"] },
};
/** @typedef {keyof typeof STAGES} Stage */

const unknown = () => span("unknown", "?");

/**
 * @param {{head: Head, token: number, name: string, keys: string[]}} query
 * @param {{stage: Stage, rows: number, narrow: boolean, key?: number, blank?: boolean}} options
 *   `key` is the one that the text speaks of, if not the strongest. `blank` leaves it to the reader
 */
export function working({ head, token, name, keys }, { stage, rows, narrow, key, blank }) {
  const { q, k, v } = head;
  const weights = row(head.weights, token);
  const named = key ?? argmax(weights);
  const listed = strongest(weights, rows, [named]);
  const printed = [...listed.shown.map((i) => weights[i]), sum(listed.rest.map((i) => weights[i]))];
  const byHand = stage === "pencil";
  const summed = byHand || stage === "sum" || stage === "cross";
  const [keyLimit, valueLimit] = [colourLimit(k.data), colourLimit(v.data)];

  /**
   * @param {string} fact
   * @param {number} index
   * @param {string} text
   */
  const quotable = (fact, index, text) => (index === named ? shows(fact, text) : text);
  /**
   * @param {string} fact
   * @param {Matrix} values
   */
  const scores = (fact, values) => ({
    cell: (/** @type {number} */ i) => quotable(fact, i, fixed(at(values, token, i))),
    rest: (/** @type {number[]} */ all) =>
      `≤ ${fixed(Math.max(...all.map((i) => at(values, token, i))))}`,
  });
  /**
   * @param {number} weight
   * @param {Child} text
   */
  const weightCell = (weight, text = fixed(weight, 3)) => div("weight-cell", meter(weight), text);
  /**
   * @param {ArrayLike<number>} values
   * @param {string} role
   */
  const vector = (values, role) =>
    byHand ? span(`numbers role-${role}`, preview(values)) : strip(values, role, valueLimit);
  const blend = (/** @type {number[]} */ all) =>
    vector(
      range(v.cols).map((c) => sum(all.map((i) => weights[i] * at(v, i, c)))),
      "v",
    );

  /** @type {import("./table.js").Column[]} */
  const columns = [
    {
      id: "k",
      title: [span("role-q", "q"), ", ", span("role-k", "k")],
      above: strip(row(q, token), "q"),
      cell: (i) => strip(row(k, i), "k", keyLimit),
    },
    {
      id: "dot",
      title: [span("role-q", "q"), " · ", span("role-k", "k")],
      ...scores("dot", head.dots),
    },
    {
      id: "scaled",
      title: ["÷ √", shows("dk", q.cols)],
      above: !byHand && ["÷ ", shows("root", fixed(1 / head.scale))],
      ...scores("scaled", head.scores),
    },
    {
      id: "weight",
      title: "softmax",
      cell: (i) => weightCell(weights[i], quotable("weight", i, fixed(weights[i], 3))),
      rest: (all) => weightCell(sum(all.map((i) => weights[i]))),
      total: `Σ ${addsUp(printed, 3) ? "" : "≈ "}${fixed(sum(weights), 3)}`,
    },
    { id: "v", title: span("role-v", "v"), cell: (i) => vector(row(v, i), "v") },
    {
      id: "weighted",
      title: [`${t("weight")} × `, span("role-v", "v")],
      cell: (i) => blend([i]),
      rest: blend,
      total: summed && vector(headOutput(head, token), "z"),
    },
  ];
  const { upTo, needs } = STAGES[stage];
  const last = columns.findIndex(({ id }) => id === upTo);
  const drawn = columns
    .map((column, place) => ({ ...column, id: `calc-${column.id}`, toCome: place > last }))
    .map((column) =>
      blank ? { ...column, cell: unknown, total: column.total && unknown() } : column,
    )
    .filter((_, place) => !(narrow || byHand) || needs.includes(columns[place].id));
  const query = span("role-q", says("calc.q", { token: name }));
  const names = {
    id: "calc-name",
    title: byHand ? query : t("token"),
    above: !byHand && query,
    cell: (/** @type {number} */ i) => quotable("top", i, keys[i]),
    total: span("role-z", summed ? t("calc.sum") : "\u00a0"),
  };
  return div(`working ${stage}`, table([names, ...drawn], listed, blank ? -1 : named));
}

/**
 * Show the controls, and under them as much of the calculation as there is room for.
 * @param {Scene} scene
 * @param {Child} controls
 * @param {Parameters<typeof working>[0]} query
 * @param {Stage} stage
 */
export function showWorking(scene, controls, query, stage) {
  const part = div("");
  scene.show(controls, part);
  scene.fitRows(part, (rows) => working(query, { stage, rows, narrow: scene.app.narrow }));
}
