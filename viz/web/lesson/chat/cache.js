// Chapter 15, on the real model: the KV cache, shared heads, and FlashAttention's running softmax.

import { t } from "../../core/captions.js";
import { div, h, span } from "../../core/dom.js";
import {
  argmax,
  ascending,
  at,
  dot,
  fixed,
  grouped,
  largestMagnitude,
  matrix,
  percent,
  range,
  row,
} from "../../core/math.js";
import { marked } from "../../core/words.js";
import { colourLimit, pixels, strip, vectorRow } from "../../draw/pixels.js";
import { figure, figures, headFigures, shows } from "../naming.js";
import { quiz } from "../quiz.js";
import { table } from "../table.js";
import { cachedPerToken, prefixed, runningSoftmax } from "./arithmetic.js";
import { leadingTo } from "./sequence.js";
import { onMessage, showSliding } from "./stage.js";

const BLOCKS = 6;

/**
 * One head's keys or values, a column for each token, up to the newest.
 * @param {"k" | "v"} role
 * @param {Matrix} all [token, d_k]
 * @param {number} first the first that is computed in this step
 * @param {number} count
 */
function shelf(role, all, first, count) {
  const columns = matrix(all.cols, count, (r, c) => at(all, c, r));
  const share = (/** @type {number} */ tokens) => `${(100 * tokens) / all.rows}%`;
  return div(
    "vector-row",
    span(`vector-name role-${role}`, t(`matrix.${role}`)),
    div(
      `shelf role-${role}`,
      h(
        "div",
        { style: `width:${share(count)}` },
        pixels(columns, { limit: colourLimit(all.data) }),
      ),
      h("div", { class: "mark", style: `left:${share(first)};width:${share(count - first)}` }),
    ),
  );
}

/** @param {ChatSizes} sizes */
const sizeFigures = ({ layers, heads, kvHeads, width }) => [
  figure(t("size.layers"), "layers", layers),
  figure(t("costs.heads"), "heads", heads),
  figure(t("costs.kv-heads"), "shared", kvHeads),
  figure(t("heads.each"), "width", width),
];

/** @type {Scenes} */
export const SCENES = {
  cache: onMessage((scene, facts) => {
    const { prompt, arrays, sizes, place } = facts;
    const steps = arrays.k.rows - prompt + 1;
    /** @type {import("./stage.js").Dial} */
    const step = {
      ...{ label: t("player.step"), min: 0, max: steps - 1, value: scene.controls.run ?? 4 },
      set: (run) => ({ run }),
      format: (value) => `${value + 1} / ${steps}`,
    };
    showSliding(scene, null, [step], (index) => {
      const count = prompt + index;
      const first = index ? count - 1 : 0;
      return [
        leadingTo(facts, count - 1),
        div("rows shelves", shelf("k", arrays.k, first, count), shelf("v", arrays.v, first, count)),
        figures(span("quiet", t("cache.columns")), headFigures(place)),
        figures(
          figure(t("cache.kept"), "kept", first),
          figure(t("cache.computed"), "computed", count - first),
          figure(t("cache.size"), "size", prefixed(4 * count * cachedPerToken(sizes), "B")),
        ),
      ];
    });
  }),

  "shared-heads": onMessage((scene, { sizes, arrays, place, tokens }) => {
    const each = sizes.heads / sizes.kvHeads;
    const [queryLimit, keyLimit] = [arrays.queries, arrays.keys].map(({ data }) =>
      colourLimit(data),
    );
    /** @param {number} head */
    function reader(head) {
      const weights = row(arrays.weights, head);
      const key = 1 + argmax(weights.subarray(1));
      return div(
        "reader",
        span("role-q", `q ${head}`),
        strip(row(arrays.queries, head), "q", queryLimit),
        span("excerpt", `${marked(tokens[key])} ${percent(weights[key])}`),
      );
    }
    const group = (/** @type {number} */ index) =>
      div(
        "sharers",
        div(
          "reader",
          h("b", { class: "role-k" }, `k ${index}`),
          strip(row(arrays.keys, index * each), "k", keyLimit),
          span("excerpt quiet", marked(tokens[place.key])),
        ),
        div(
          "readers",
          range(each).map((i) => reader(index * each + i)),
        ),
      );
    scene.show(
      figures(
        figure(t("query"), "token", marked(tokens[place.query])),
        headFigures({ layer: place.layer }),
        span("quiet", t("cache.favourites")),
      ),
      div("groups", range(sizes.kvHeads).map(group)),
      figures(sizeFigures(sizes).slice(1, 3), figure(t("cache.saving"), "saving", `${each}×`)),
    );
  }),

  flash: onMessage((scene, { place, arrays, tokens }) => {
    const q = row(arrays.queries, place.head);
    const scores = range(place.query + 1).map((key) => dot(q, row(arrays.k, key)) * place.scale);
    const blocks = runningSoftmax(scores, arrays.v, Math.ceil(scores.length / BLOCKS));
    const limit = colourLimit(arrays.z.data);
    const start = scene.controls.blocks ?? 2; // the fewest that show z being carried over
    /** @type {import("./stage.js").Dial} */
    const done = {
      ...{ label: t("flash.blocks"), min: 1, max: blocks.length, value: start },
      set: (value) => ({ blocks: value }),
    };
    showSliding(scene, null, [done], (count) => {
      /**
       * @param {string} id
       * @param {(block: (typeof blocks)[number]) => Child} cell
       */
      const column = (id, cell) => ({
        id: `flash-${id}`,
        title: t(`flash.${id}`),
        cell: (/** @type {number} */ i) => (i < count ? cell(blocks[i]) : null),
      });
      const columns = [
        {
          ...column("keys", String),
          cell: (/** @type {number} */ i) => `${blocks[i].first}–${blocks[i].last}`,
        },
        column("top", ({ top }) => fixed(top)),
        column("total", ({ total }) => fixed(total)),
        column("stays", ({ stays }) => percent(stays)),
        column("z", ({ z }) => strip(z, "z", limit)),
      ];
      scene.decide({ finished: count === blocks.length });
      const gap = largestMagnitude(blocks[count - 1].z.map((value, i) => value - arrays.z.data[i]));
      return [
        table(columns, { shown: range(blocks.length), rest: [] }, count - 1),
        div("rows tight", vectorRow(t("flash.model"), arrays.z.data, "z", limit)),
        figures(
          figure(t("query"), "token", marked(tokens[place.query])),
          headFigures(place),
          figure(t("flash.gap"), "gap", fixed(gap, 4)),
        ),
      ];
    });
  }),

  "cache-quiz": onMessage((scene, { sizes }) => {
    const right = cachedPerToken(sizes);
    const { layers, heads, kvHeads, width } = sizes;
    const wrong = [2 * kvHeads * width, right / 2, (right * heads) / kvHeads];
    quiz(scene, {
      given: figures(sizeFigures(sizes)),
      choices: ascending(right, ...wrong).map(grouped),
      right: grouped(right),
      evidence: div("centre", shows("sum", `2 × ${layers} × ${kvHeads} × ${width}`)),
    });
  }),
};
