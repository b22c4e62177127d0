// Chapter 7: one token through Add & Norm and the feed-forward network.

import { t } from "../core/captions.js";
import { div, span } from "../core/dom.js";
import { fixed, mean, norm, percent, row, variance } from "../core/math.js";
import { toolbar } from "../draw/controls.js";
import { colourLimit, vectorRow } from "../draw/pixels.js";
import { quiz } from "./quiz.js";

const EPSILON = 1e-5; // torch's LayerNorm

/**
 * @param {Scene} scene
 * @param {string} sublayer
 * @param {string[]} names
 */
async function vectors(scene, sublayer, ...names) {
  const { id, token, name, tokenPicker, layerMenu } = scene.focus("encoder");
  const arrays = await scene.trace.arrays(
    ...names.map((each) => `encoder/${id.layer}/${sublayer}/${each}`),
  );
  scene.facts({ token: name, layer: id.layer });
  return {
    rows: arrays.map((values) => row(values, token)),
    layer: id.layer,
    controls: toolbar(tokenPicker, layerMenu),
  };
}

/** @param {Scene} scene */
async function feedForward(scene) {
  const found = await vectors(scene, "feed_forward", "input", "hidden", "update", "output");
  const [input, hidden] = found.rows;
  const active = hidden.filter((value) => value > 0).length;
  scene.facts({
    width: input.length,
    hidden: hidden.length,
    active,
    share: percent(active / hidden.length),
  });
  return { ...found, share: active / hidden.length };
}

const step = (/** @type {Child} */ text) => span("flow-arrow", "↓ ", text);

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async residual(scene) {
    const {
      rows: [input, update, added],
      controls,
    } = await vectors(scene, "attention", "input", "update", "added");
    const limit = colourLimit(added);
    scene.facts({ input: fixed(norm(input), 1), update: fixed(norm(update), 1) });
    scene.show(
      controls,
      div(
        "rows large",
        vectorRow("x", input, "x", limit),
        span("flow-arrow", "+"),
        vectorRow(t("sublayer.update"), update, "o", limit),
        span("flow-arrow", "="),
        vectorRow(t("sublayer.sum"), added, "z", limit),
      ),
    );
  },

  async "layer-norm"(scene) {
    const {
      rows: [added, output],
      layer,
      controls,
    } = await vectors(scene, "attention", "added", "output");
    const { gain, bias } = await scene.weights(layer);
    const centre = mean(added);
    const spread = variance(added);
    const normal = added.map((value) => (value - centre) / Math.sqrt(spread + EPSILON));
    const limit = colourLimit(added, normal);
    const stats = (/** @type {Float32Array} */ values) =>
      span(
        "centre quiet",
        t("sublayer.stats", { mean: fixed(mean(values)), variance: fixed(variance(values)) }),
      );
    scene.facts({
      mean: fixed(centre),
      variance: fixed(spread),
      newMean: fixed(mean(normal)),
      newVariance: fixed(variance(normal)),
    });
    scene.show(
      controls,
      div(
        "rows",
        vectorRow(t("sublayer.sum"), added, "z", limit),
        stats(added),
        vectorRow(t("sublayer.normal"), normal, "z", limit),
        stats(normal),
        vectorRow(t("sublayer.gain"), gain.data, ""),
        vectorRow(t("sublayer.bias"), bias.data, ""),
        vectorRow(t("heads.output"), output, "x", limit),
        stats(output),
      ),
    );
  },

  async "feed-forward"(scene) {
    const {
      rows: [input, hidden, update, output],
      controls,
    } = await feedForward(scene);
    scene.show(
      controls,
      div(
        "rows",
        vectorRow(`x (${input.length})`, input, "x"),
        step("× W₁ + b₁, ReLU"),
        vectorRow(`${t("sublayer.hidden")} (${hidden.length})`, hidden, ""),
        step("× W₂ + b₂"),
        vectorRow(`FFN(x) (${update.length})`, update, "o"),
        step(t("part.norm")),
        vectorRow(t("heads.output"), output, "x"),
      ),
    );
  },

  async "sublayer-quiz"(scene) {
    const {
      rows: [, hidden],
      share,
    } = await feedForward(scene);
    const bands = ["0–25%", "25–50%", "50–75%", "75–100%"];
    quiz(
      scene,
      bands,
      bands[Math.min(3, Math.floor(4 * share))],
      vectorRow(t("sublayer.hidden"), hidden, ""),
    );
  },
};
