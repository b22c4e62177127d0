// Chapters 8 and 9: the decoder's mask, and cross-attention.

import { t } from "../core/captions.js";
import { div, em, h, span, widthOf } from "../core/dom.js";
import { argmax, ascending, fixed, grouped, row, sum } from "../core/math.js";
import { marked } from "../core/words.js";
import { segmented, toolbar } from "../draw/controls.js";
import { heatmap } from "../draw/heatmap.js";
import { pixels } from "../draw/pixels.js";
import { attentionTable, drawAttention } from "../views/attention.js";
import { Edges, weightMap } from "./labelled.js";
import { figure, figures, headFigures, says, shows } from "./naming.js";
import { strongest } from "./numbers.js";
import { quiz, tokenLine } from "./quiz.js";
import { barsWithRest } from "./table.js";
import { showWorking } from "./working.js";

/**
 * @param {Scene} scene
 * @param {Point} point
 */
async function crossHead(scene, point) {
  const focus = await scene.focus(point);
  const head = await scene.trace.head(focus.id);
  return { ...focus, head, weights: row(head.weights, focus.token) };
}

/**
 * The three kinds with cells of one size, so that a square looks square.
 * @param {Scene} scene
 * @param {HTMLElement} host
 * @param {HeadId} place the layer and head, for every kind
 */
async function drawKinds(scene, host, place) {
  const maps = await Promise.all(
    scene.trace.kinds.map(async (kind) => {
      const id = { ...place, kind };
      const { values, mask, info } = await attentionTable(scene.trace, id);
      return { id, values, mask, rows: info.queries.map(marked), cols: info.keys.map(marked) };
    }),
  );
  const size = em(scene.stage);
  const edges = new Edges(scene.stage, 0.8 * size);
  const top = Math.max(...maps.map(({ cols }) => edges.topHeight(cols)));
  const margins = maps.map(({ rows }) => edges.widest(rows) + 0.8 * size);
  const free = widthOf(host) - (parseFloat(getComputedStyle(host).paddingRight) || 0);
  const cell = scene.app.narrow
    ? Math.min(...maps.map(({ cols }, i) => (free - margins[i]) / cols.length))
    : Math.min(
        (free - sum(margins)) / sum(maps.map(({ cols }) => cols.length)),
        ...maps.map(({ rows }) => (scene.room(host, 5) - top) / rows.length),
      );
  const side = Math.min(cell, 3 * size);
  const lengths = { encoder: ["n", "n"], decoder: ["m", "m"], cross: ["m", "n"] };
  scene.redraw(
    host,
    maps.map((map) => {
      const { id, rows, cols } = map;
      const { kind } = id;
      return div(
        "kind",
        h("h3", {}, t(`kind.${kind}`)),
        span("quiet", t(`kinds.${kind}`)),
        span("", shows(lengths[kind][0], rows.length), " × ", shows(lengths[kind][1], cols.length)),
        div(
          "labelled",
          span(""),
          edges.top(cols, side, -1, top),
          edges.left(rows, side),
          weightMap(map, side),
        ),
      );
    }),
  );
}

/** @type {Scenes} */
export const SCENES = {
  async mask(scene) {
    const { id, info, keys, layerMenu, headMenu } = await scene.focus("triangle");
    const head = await scene.trace.head(id);
    const { stage } = scene.controls;
    const plot = scene.plot("mask");
    scene.show(
      toolbar(
        segmented(
          t("calc.mask"),
          ["scores", "masked", "weights"].map((name) => [name, t(`mask.${name}`)]),
          stage,
          (value) => scene.adjust({ stage: value }),
        ),
        layerMenu,
        headMenu,
      ),
      plot,
    );
    await heatmap(plot, {
      rows: info.queries.map(marked),
      cols: keys,
      rowTitle: t("axis.predicts"),
      height: scene.room(plot),
      mask: stage === "scores" ? null : head.mask,
      ...(stage === "weights"
        ? { values: head.weights }
        : { values: head.scores, scale: "signed" }),
    });
  },

  async leak(scene) {
    const { header, arrays } = await scene.ask("leak");
    const { layer, head, row: token } = header;
    const plot = scene.plot("leak");
    const { masked } = scene.controls;
    const intact = await attentionTable(scene.trace, { kind: "decoder", layer, head });
    const values = masked ? intact.values : /** @type {Matrix} */ (arrays.get("weights"));
    // The next column reads what this row predicts.
    const answer = row(values, token)[token + 1] ?? 0;
    const name = marked(intact.info.queries[token]);
    scene.decide({ masked });
    scene.show(
      toolbar(
        segmented(
          t("calc.mask"),
          [
            [false, t("mask.off")],
            [true, t("mask.on")],
          ],
          masked,
          (value) => scene.adjust({ masked: value }),
        ),
        headFigures({ layer, head }),
      ),
      plot,
      figures(figure(says("mask.answer", { token: name }), "answer", fixed(answer))),
    );
    await drawAttention(plot, masked ? intact : { ...intact, values, mask: null }, {
      height: scene.room(plot),
      asides: undefined,
      colTitle: undefined,
      token,
      ...(token + 1 < values.cols && { litCol: token + 1, litCell: [token, token + 1] }),
    });
  },

  async "mask-quiz"(scene) {
    const { id } = await scene.focus("triangle");
    const { weights, mask } = await scene.trace.head(id);
    const m = weights.rows;
    const hidden = mask ? mask.data.filter((allowed) => !allowed).length : 0;
    quiz(scene, {
      given: figures(figure(t("tokens"), "m", m), figure(t("mask.cells"), "cells", grouped(m * m))),
      choices: ascending(m, hidden, (m * (m + 1)) / 2, m * m - m),
      right: hidden,
      evidence: div("framed square", pixels(weights, { scale: "weight", mask })),
    });
  },

  async cross(scene) {
    const query = await crossHead(scene, "translation");
    const { info, token, tokenPicker, layerMenu, headMenu } = query;
    const read = marked((info.reads ?? info.queries)[token]);
    const controls = [
      toolbar(tokenPicker, layerMenu, headMenu),
      figures(
        span("role-q", t("cross.q"), " (", says("reads", { token: read }, { token: "read" }), ")"),
        span("role-k", t("cross.kv")),
      ),
    ];
    showWorking(scene, controls, query, "cross");
  },

  async alignment(scene) {
    const query = await crossHead(scene, "reordering");
    const { id, token, name, keys, weights, pick } = query;
    const top = argmax(weights);
    const plot = scene.plot("alignment");
    scene.show(
      toolbar(query.layerMenu, query.headMenu),
      plot,
      figures(
        headFigures(id),
        span("figure", shows("token", name), " → ", shows("top", keys[top])),
        figure(t("weight"), "weight", fixed(weights[top])),
      ),
    );
    await drawAttention(plot, await attentionTable(scene.trace, id), {
      height: scene.room(plot),
      token,
      litCol: top,
      onPick: pick,
    });
  },

  async "three-kinds"(scene) {
    const { id, layerMenu, headMenu } = await scene.focus("translation");
    const host = scene.plot("kinds");
    host.className = "kinds";
    scene.show(toolbar(layerMenu, headMenu), host);
    await drawKinds(scene, host, id);
  },

  async "cross-quiz"(scene) {
    const { info, token, keys, weights } = await crossHead(scene, "translation");
    const [n, m, read] = [keys.length, info.queries.length, token + 1];
    const bar = (/** @type {number} */ value) => ({ value, text: fixed(value, 3) });
    quiz(scene, {
      given: [
        tokenLine(info.queries, token),
        figures(figure(t("cross.source"), "n", n), figure(t("cross.read"), "read", read)),
      ],
      choices: ascending(1, read, n, m, n + read),
      right: weights.length,
      evidence: barsWithRest(
        strongest(weights, 5),
        (key) => ({ ...bar(weights[key]), label: keys[key] }),
        (rest) => bar(sum(rest.map((key) => weights[key]))),
      ),
    });
  },
};
