// One query's whole calculation, in real numbers.

import { t } from "../core/captions.js";
import { div, h, hint, scroller, span } from "../core/dom.js";
import {
  ascending,
  at,
  capped,
  fixed,
  headOutput,
  range,
  row,
  sum,
  topIndices,
} from "../core/math.js";
import { meter } from "../draw/bars.js";
import { colourLimit, preview, strip, vectorRow } from "../draw/pixels.js";

const MOST_KEYS = 48;
export const STAGES = { score: 1, scale: 2, softmax: 3, values: 4, sum: 5 };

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
 * @param {number | null} [litKey]
 */
export function listedKeys(weights, litKey) {
  if (weights.length <= MOST_KEYS) return range(weights.length);
  const asked = typeof litKey === "number" ? [litKey] : [];
  return ascending(...new Set([...topIndices(weights, MOST_KEYS / 2), ...asked]));
}

/**
 * Undo a rotary model's turn of each pair of dimensions (i, i + half).
 * @param {Float32Array} turned
 * @param {Float32Array} angles
 */
function beforeRotation(turned, angles) {
  const half = angles.length;
  const vector = turned.slice();
  angles.forEach((angle, i) => {
    vector[i] = turned[i] * Math.cos(angle) + turned[i + half] * Math.sin(angle);
    vector[i + half] = turned[i + half] * Math.cos(angle) - turned[i] * Math.sin(angle);
  });
  return vector;
}

/**
 * @param {Head} head
 * @param {number} query
 * @param {string} name the query's label
 * @param {string[]} keys
 * @param {{stage?: number, angles?: Matrix, numbers?: boolean, withMask?: boolean, litKey?: number
 *   | null}} [options] `numbers` spells vectors out
 */
export function calculation(
  head,
  query,
  name,
  keys,
  { stage = STAGES.sum, angles, numbers = false, withMask = false, litKey } = {},
) {
  const { k, v, bias, mask } = head;
  const q = row(head.q, query);
  const weights = row(head.weights, query);
  const z = headOutput(head, query);
  const keyLimit = colourLimit(k.data);
  const valueLimit = colourLimit(v.data);
  const allowed = (/** @type {number} */ key) => !mask || !!at(mask, query, key);
  const shown = listedKeys(weights, litKey);
  const sink = head.sink ?? null;
  const sunk = sink === null ? 0 : 1 - sum(weights);
  const scaled = (/** @type {number} */ key) => at(head.dots, query, key) * head.scale;
  const share = (/** @type {number} */ weight) =>
    div("weight-cell", meter(weight), fixed(weight, 3));
  /**
   * @param {ArrayLike<number>} values
   * @param {string} role
   * @param {number} limit
   */
  const vector = (values, role, limit) =>
    numbers ? span(`numbers role-${role}`, preview(values)) : strip(values, role, limit);

  /**
   * @type {{id: string, from: number, title: Child, cell: (key: number) => Child, total?: Child,
   *   ofSink?: Child, skip?: boolean}[]}
   */
  const all = [
    {
      id: "k-before",
      from: 0,
      skip: !angles,
      title: span("role-k", t("calc.unrotated", { name: "k" })),
      cell: (key) => angles && vector(beforeRotation(row(k, key), row(angles, key)), "k", keyLimit),
    },
    {
      id: "k",
      from: 0,
      skip: numbers,
      title: span("role-k", angles ? t("calc.rotated", { name: "k" }) : "k"),
      cell: (key) => vector(row(k, key), "k", keyLimit),
    },
    {
      id: "dot",
      from: STAGES.score,
      title: [span("role-q", "q"), " · ", span("role-k", "k")],
      cell: (key) => fixed(at(head.dots, query, key)),
    },
    {
      id: "scaled",
      from: STAGES.scale,
      title: scaleName(head),
      cell: (key) => fixed(scaled(key)),
      ofSink: sink !== null && fixed(sink),
    },
    {
      id: "cap",
      from: STAGES.scale,
      skip: !head.softCap,
      title: capName(head),
      cell: (key) => fixed(capped(scaled(key), head.softCap)),
    },
    {
      id: "bias",
      from: STAGES.scale,
      skip: !bias,
      title: t("calc.bias"),
      cell: (key) =>
        bias && [
          span("quiet", `${fixed(at(bias, query, key))} → `),
          fixed(at(head.scores, query, key)),
        ],
    },
    {
      id: "mask",
      from: STAGES.softmax,
      skip: !withMask,
      title: t("calc.mask"),
      cell: (key) => (allowed(key) ? span("quiet", t("calc.kept")) : "−∞"),
    },
    {
      id: "weight",
      from: STAGES.softmax,
      title: "softmax",
      cell: (key) => share(weights[key]),
      ofSink: share(sunk),
      total: `Σ ${fixed(sum(weights) + sunk, 3)}`,
    },
    {
      id: "v",
      from: STAGES.values,
      skip: numbers,
      title: span("role-v", "v"),
      cell: (key) => vector(row(v, key), "v", valueLimit),
    },
    {
      id: "weighted",
      from: STAGES.values,
      title: [`${t("weight")} × `, span("role-v", "v")],
      cell: (key) =>
        vector(
          row(v, key).map((x) => x * weights[key]),
          "v",
          valueLimit,
        ),
      ofSink: span("quiet", t("calc.no-value")),
      total: stage >= STAGES.sum && vector(z, "z", valueLimit),
    },
  ];
  const stages = all.filter(({ skip }) => !skip);
  // Stages still to come keep their place, so the table does not jump as they are revealed.
  /** @param {(typeof stages)[number]} each */
  const attributes = ({ id, from }) => ({ class: `calc-${id} ${from > stage ? "to-come" : ""}` });
  const others = keys.length - shown.length;

  return h(
    "div",
    { class: "calculation" },
    !numbers && [
      angles &&
        vectorRow(
          t("calc.unrotated", { name: "q" }),
          beforeRotation(q, row(angles, query)),
          "q",
          colourLimit(q),
        ),
      vectorRow(angles ? t("calc.rotated", { name: "q" }) : t("calc.q", { token: name }), q, "q"),
    ],
    scroller(
      t("calc.label"),
      h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            h("th", { scope: "col" }, t("key")),
            stages.map((each) => h("th", { scope: "col", ...attributes(each) }, each.title)),
          ),
        ),
        h(
          "tbody",
          {},
          shown.map((key) =>
            h(
              "tr",
              { class: `${allowed(key) ? "" : "masked"} ${key === litKey ? "lit" : ""}` },
              h("th", { scope: "row" }, keys[key]),
              stages.map((each) => h("td", attributes(each), each.from <= stage && each.cell(key))),
            ),
          ),
          sink !== null &&
            h(
              "tr",
              { class: "sink" },
              h("th", { scope: "row" }, t("calc.sink")),
              stages.map((each) => h("td", attributes(each), each.from <= stage && each.ofSink)),
            ),
        ),
        h(
          "tfoot",
          {},
          h(
            "tr",
            {},
            h(
              "th",
              { scope: "row", class: "role-z" },
              stage >= STAGES.sum ? t("calc.sum") : span("to-come", t("calc.sum")),
            ),
            stages.map((each) => h("td", attributes(each), each.from <= stage && each.total)),
          ),
        ),
      ),
    ),
    stage >= STAGES.sum &&
      !numbers &&
      div("calc-result role-z", `z = ${preview(z, 6)}`, head.off && ` ${t("calc.off")}`),
    others > 0 &&
      hint(
        t("calc.others", {
          count: others,
          weight: fixed(sum(weights) - sum(shown.map((key) => weights[key])), 3),
        }),
      ),
  );
}

/**
 * Scroll a drawn calculation to its marked key.
 * @param {HTMLElement} host
 */
export function revealLitKey(host) {
  const [box, lit] = [".scroller", "tr.lit"].map((name) => host.querySelector(name));
  if (!box || !lit) return;
  const below = lit.getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += below - box.clientHeight / 2;
}
