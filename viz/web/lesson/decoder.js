// Chapters 8 and 9: the decoder's mask, and cross-attention.

import { t } from "../core/captions.js";
import { div, h } from "../core/dom.js";
import { argmax, ascending, at, fixed, mean, percent, range, row, sum } from "../core/math.js";
import { marked } from "../core/words.js";
import { segmented, toolbar } from "../draw/controls.js";
import { pixels } from "../draw/pixels.js";
import { heatmap } from "../draw/heatmap.js";
import { attentionTable, drawAttention } from "../views/attention.js";
import { calculation } from "../views/calculation.js";
import { drawPanels } from "../views/vectors.js";
import { largestTokenQuiz, quiz } from "./quiz.js";

/** @param {Scene} scene */
async function crossHead(scene) {
  const focus = scene.focus("cross");
  const head = await scene.trace.head(focus.id);
  const weights = row(head.weights, focus.token);
  scene.facts({
    token: focus.name,
    layer: focus.id.layer,
    head: focus.id.head,
    top: focus.keys[argmax(weights)],
    weight: fixed(weights[argmax(weights)]),
    read: marked((focus.info.reads ?? focus.info.queries)[focus.token]),
    m: head.q.rows,
    n: head.k.rows,
  });
  return { ...focus, head, weights };
}

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async mask(scene) {
    const { id, info, keys, layerMenu, headMenu } = scene.focus("decoder");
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
    const open = await scene.load({ ...scene.trace.origin.request, switches: { causal: false } });
    const plot = scene.plot("leak");
    // For each head, the weight that a row puts on the very token it is about to predict.
    const leaks = await Promise.all(
      open.headsOf("decoder").map(async (id) => {
        const weights = await open.map(id);
        const rows = range(Math.max(1, weights.rows - 1));
        return {
          id,
          answer: mean(rows.map((r) => (r + 1 < weights.cols ? at(weights, r, r + 1) : 0))),
          future: mean(range(weights.rows).map((r) => sum(row(weights, r).subarray(r + 1)))),
        };
      }),
    );
    const worst = leaks[argmax(leaks.map(({ answer }) => answer))];
    const { masked } = scene.controls;
    scene.facts({
      layer: worst.id.layer,
      head: worst.id.head,
      answer: percent(worst.answer),
      future: percent(mean(leaks.map(({ future }) => future))),
    });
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
      ),
      plot,
    );
    await drawAttention(plot, await attentionTable(masked ? scene.trace : open, worst.id), {
      height: scene.room(plot),
      asides: undefined,
      colTitle: undefined,
    });
  },

  async "mask-quiz"(scene) {
    const { id } = scene.focus("decoder");
    const { weights, mask } = await scene.trace.head(id);
    const m = weights.rows;
    const hidden = mask ? mask.data.filter((allowed) => !allowed).length : 0;
    scene.facts({ m, cells: m * m, hidden });
    quiz(
      scene,
      ascending(m, hidden, (m * (m + 1)) / 2, m * m - m),
      hidden,
      div("framed square", pixels(weights, { scale: "weight", mask })),
    );
  },

  async cross(scene) {
    const { head, token, name, keys, tokenPicker, layerMenu, headMenu } = await crossHead(scene);
    scene.show(
      toolbar(tokenPicker),
      toolbar(
        layerMenu,
        headMenu,
        h("b", { class: "role-q" }, t("cross.q")),
        h("b", { class: "role-k" }, t("cross.kv")),
      ),
      calculation(head, token, name, keys),
    );
  },

  async alignment(scene) {
    const { id, token, pick, layerMenu, headMenu } = await crossHead(scene);
    const plot = scene.plot("alignment");
    scene.show(toolbar(layerMenu, headMenu), plot);
    await drawAttention(plot, await attentionTable(scene.trace, id), {
      height: scene.room(plot),
      token,
      onPick: pick,
    });
  },

  async "three-kinds"(scene) {
    const { id, layerMenu, headMenu } = await crossHead(scene);
    const plot = scene.plot("kinds");
    const panels = await Promise.all(
      scene.trace.kinds.map(async (kind) => {
        const { values, mask, info } = await attentionTable(scene.trace, { ...id, kind });
        return {
          title: `${t(`kind.${kind}`)}\n${t(`kinds.${kind}`)}`,
          spec: {
            values,
            mask,
            rows: info.queries.map(marked),
            cols: info.keys.map(marked),
            legend: null,
          },
        };
      }),
    );
    scene.show(toolbar(layerMenu, headMenu), plot);
    await drawPanels(plot, panels, Math.min(scene.room(plot, 5.5), 380));
  },

  async "cross-quiz"(scene) {
    const { keys, weights } = await crossHead(scene);
    largestTokenQuiz(scene, keys, weights, fixed);
  },
};
