// One query's whole calculation, in real numbers.

import { t } from "../core/captions.js";
import { centre, div, h, hint, scroller, span } from "../core/dom.js";
import {
  addsUp,
  ascending,
  at,
  capped,
  fixed,
  headOutput,
  range,
  row,
  sum,
  topIndices,
  turned,
} from "../core/math.js";
import { meter } from "../draw/bars.js";
import { colourLimit, preview, strip, vectorRow } from "../draw/pixels.js";

const MOST_KEYS = 48;
const FEWEST_ROWS = 5;

export const dotName = () => [span("role-q", "q"), " · ", span("role-k", "k")];

/**
 * What is done to q · k, as the model really does it.
 * @param {Head} head
 */
export function scaleName({ scale, q }) {
  if (scale === 1) return t("calc.unscaled");
  return Math.abs(scale * Math.sqrt(q.cols) - 1) < 1e-6 ? `÷ √${q.cols}` : `× ${fixed(scale, 4)}`;
}

/** @param {Head} head */
export const capName = ({ softCap }) => t("calc.cap", { cap: String(softCap) });

/**
 * The keys to list: all, or of many the strongest and the one that was asked about.
 * @param {Float32Array} weights
 * @param {number} [litKey]
 */
export function listedKeys(weights, litKey) {
  if (weights.length <= MOST_KEYS) return range(weights.length);
  const asked = litKey === undefined ? [] : [litKey];
  return ascending(...new Set([...topIndices(weights, MOST_KEYS / 2), ...asked]));
}

/**
 * A column of the table: its title, its cell for each key, and what it has below them.
 * @typedef {{id: string, title: Child, cell: (key: number) => Child, ofSink?: Child, total?: Child}}
 *   Column
 */

/**
 * The steps that this head takes, from its keys to its output.
 * @param {Head} head
 * @param {number} query
 * @param {Float32Array} z
 * @param {Matrix} [angles]
 * @returns {Column[]}
 */
function stepsOf(head, query, z, angles) {
  const { k, v, bias, mask, softCap, sink } = head;
  const weights = row(head.weights, query);
  const [keyLimit, valueLimit] = [colourLimit(k.data), colourLimit(v.data)];
  const sunk = typeof sink === "number" ? 1 - sum(weights) : 0;
  const scaled = (/** @type {number} */ key) => at(head.dots, query, key) * head.scale;
  const share = (/** @type {number} */ weight) =>
    div("weight-cell", meter(weight), fixed(weight, 3));
  /** @type {(Column | undefined | null)[]} */
  const steps = [
    angles && {
      id: "k-before",
      title: span("role-k", t("calc.unrotated", { name: "k" })),
      cell: (key) => strip(turned(row(k, key), row(angles, key), -1), "k", keyLimit),
    },
    {
      id: "k",
      title: span("role-k", angles ? t("calc.rotated", { name: "k" }) : "k"),
      cell: (key) => strip(row(k, key), "k", keyLimit),
    },
    { id: "dot", title: dotName(), cell: (key) => fixed(at(head.dots, query, key)) },
    {
      id: "scaled",
      title: scaleName(head),
      cell: (key) => fixed(scaled(key)),
      ofSink: fixed(sink ?? 0),
    },
    softCap
      ? { id: "cap", title: capName(head), cell: (key) => fixed(capped(scaled(key), softCap)) }
      : null,
    bias && {
      id: "bias",
      title: t("calc.bias"),
      cell: (key) => [
        span("quiet", `${fixed(at(bias, query, key))} → `),
        fixed(at(head.scores, query, key)),
      ],
    },
    {
      id: "mask",
      title: t("calc.mask"),
      cell: (key) => (!mask || at(mask, query, key) ? span("quiet", t("calc.kept")) : "−∞"),
    },
    {
      id: "weight",
      title: "softmax",
      cell: (key) => share(weights[key]),
      ofSink: share(sunk),
      total: `Σ ${addsUp([...weights, sunk], 3) ? "" : "≈ "}${fixed(sum(weights) + sunk, 3)}`,
    },
    { id: "v", title: span("role-v", "v"), cell: (key) => strip(row(v, key), "v", valueLimit) },
    {
      id: "weighted",
      title: [`${t("weight")} × `, span("role-v", "v")],
      cell: (key) =>
        strip(
          row(v, key).map((x) => x * weights[key]),
          "v",
          valueLimit,
        ),
      ofSink: span("quiet", t("calc.no-value")),
      total: strip(z, "z", valueLimit),
    },
  ];
  return steps.filter((step) => !!step);
}

/**
 * @param {Head} head
 * @param {number} query
 * @param {string} name the token that the query reads
 * @param {string[]} keys
 * @param {{angles?: Matrix, litKey?: number}} options
 */
export function calculation(head, query, name, keys, { angles, litKey }) {
  const [q, weights, z] = [row(head.q, query), row(head.weights, query), headOutput(head, query)];
  const steps = stepsOf(head, query, z, angles);
  const listed = listedKeys(weights, litKey);
  const others = keys.length - listed.length;
  /**
   * @param {string} style
   * @param {Child} label
   * @param {(step: Column) => Child} content
   */
  const line = (style, label, content) =>
    h(
      "tr",
      { class: style },
      h("th", { scope: "row" }, label),
      steps.map((step) => h("td", { class: `calc-${step.id}` }, content(step))),
    );
  const styleOf = (/** @type {number} */ key) =>
    `${head.mask && !at(head.mask, query, key) ? "masked" : ""} ${key === litKey ? "lit" : ""}`;
  const titles = steps.map(({ id, title }) =>
    h("th", { scope: "col", class: `calc-${id}` }, title),
  );
  const table = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, t("key")), titles)),
    h(
      "tbody",
      {},
      listed.map((key) => line(styleOf(key), keys[key], ({ cell }) => cell(key))),
      typeof head.sink === "number" && line("sink", t("calc.sink"), ({ ofSink }) => ofSink),
    ),
    h(
      "tfoot",
      {},
      line("", span("role-z", t("calc.sum")), ({ total }) => total),
    ),
  );
  const unturned = angles && turned(q, row(angles, query), -1);
  const rest = sum(weights) - sum(listed.map((key) => weights[key]));
  return div(
    "calculation",
    unturned && vectorRow(t("calc.unrotated", { name: "q" }), unturned, "q", colourLimit(q)),
    vectorRow(angles ? t("calc.rotated", { name: "q" }) : t("calc.q", { token: name }), q, "q"),
    scroller(t("calc.label"), table),
    div("calc-result role-z", `z = ${preview(z, 6)}`, head.off && ` ${t("calc.off")}`),
    others > 0 && hint(t("calc.others", { count: others, weight: fixed(rest, 3) })),
  );
}

/**
 * Fit a drawn calculation to a height, and scroll it to its marked key.
 * @param {HTMLElement} host
 * @param {number} height
 */
export function fitCalculation(host, height) {
  const [box, lit] = [".scroller", "tr.lit"].map((name) => host.querySelector(name));
  if (!(box instanceof HTMLElement) || !lit) return;
  const room = height - (host.offsetHeight - box.offsetHeight);
  if (room < box.offsetHeight) {
    box.style.maxHeight = `${Math.max(FEWEST_ROWS * lit.clientHeight, room)}px`;
  }
  centre(box, lit);
}
