// Chapter 7: one token through Add & Norm and the feed-forward network.

import { t } from "../core/captions.js";
import { div, span } from "../core/dom.js";
import { fixed, mean, norm, row, variance } from "../core/math.js";
import { toolbar } from "../draw/controls.js";
import { colourLimit, strip, vectorRow } from "../draw/pixels.js";
import { figure, figures, says, shows } from "./naming.js";
import { placesThatAddUp } from "./numbers.js";
import { quiz, tokenLine } from "./quiz.js";

const EPSILON = 1e-5; // torch's LayerNorm
const FACTOR = 10; // by which the question enlarges a vector

/**
 * @param {Scene} scene
 * @param {string} sublayer
 * @param {string[]} names
 */
async function vectors(scene, sublayer, ...names) {
  const { id, info, token, name, tokenPicker, layerMenu } = await scene.focus("update");
  const arrays = await scene.trace.arrays(
    ...names.map((each) => `encoder/${id.layer}/${sublayer}/${each}`),
  );
  return {
    name,
    sentence: tokenLine(info.keys, token),
    rows: arrays.map((values) => row(values, token)),
    layer: id.layer,
    controls: toolbar(tokenPicker, layerMenu),
  };
}

/** @param {Float32Array} values */
function normalised(values) {
  const [centre, spread] = [mean(values), Math.sqrt(variance(values) + EPSILON)];
  return values.map((value) => (value - centre) / spread);
}

/** @param {Float32Array} values */
const statsOf = (values) => ({ mean: fixed(mean(values)), variance: fixed(variance(values)) });
const stats = (/** @type {Child} */ text) => span("stats quiet", text);
const step = (/** @type {Child} */ text) => span("flow-arrow", "↓ ", text);

/** @type {Scenes} */
export const SCENES = {
  async residual(scene) {
    const {
      rows: [input, update, added],
      name,
      controls,
    } = await vectors(scene, "attention", "input", "update", "added");
    const limit = colourLimit(added);
    // Rounded, −0.394 + −0.504 = −0.898 would read −0.39 + −0.50 = −0.90.
    const places = placesThatAddUp(input, update, added, 3);
    /** @param {(place: number) => Child} content */
    const columns = (content) =>
      span(
        "numbers columns",
        places.map((place) => span("", content(place))),
      );
    /**
     * @param {string} label
     * @param {Float32Array} values
     * @param {string} role
     */
    const line = (label, values, role) =>
      div(
        "vector-row",
        span(`vector-name role-${role}`, label),
        strip(values, role, limit),
        columns((place) => fixed(values[place])),
      );
    scene.show(
      controls,
      div(
        "rows large",
        div(
          "vector-row heading",
          span(""),
          span("quiet", t("position.dimension")),
          columns((place) => place),
        ),
        line("x", input, "x"),
        line(`+ ${t("sublayer.update")}`, update, "o"),
        line(`= ${t("sublayer.sum")}`, added, "z"),
      ),
      figures(
        figure(t("token"), "token", name),
        figure(t("sublayer.length", { name: "x" }), "input", fixed(norm(input), 1)),
        figure(
          t("sublayer.length", { name: t("sublayer.update") }),
          "update",
          fixed(norm(update), 1),
        ),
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
    const normal = normalised(added);
    const limit = colourLimit(added, normal);
    const [before, after] = [added, normal].map(statsOf);
    scene.show(
      controls,
      div(
        "rows tight",
        vectorRow(t("sublayer.sum"), added, "z", limit),
        stats(says("sublayer.stats", before)),
        vectorRow(t("sublayer.normal"), normal, "z", limit),
        stats(says("sublayer.stats", after, { mean: "newMean", variance: "newVariance" })),
        vectorRow(t("sublayer.gain"), gain.data, ""),
        vectorRow(t("sublayer.bias"), bias.data, ""),
        vectorRow(t("heads.output"), output, "x", limit),
        stats(t("sublayer.stats", statsOf(output))),
      ),
    );
  },

  async "feed-forward"(scene) {
    const {
      rows: [input, hidden, update, output],
      controls,
    } = await vectors(scene, "feed_forward", "input", "hidden", "update", "output");
    scene.show(
      controls,
      div(
        "rows tight",
        vectorRow(["x (", shows("width", input.length), ")"], input, "x"),
        step("× W₁ + b₁, ReLU"),
        vectorRow([t("sublayer.hidden"), " (", shows("hidden", hidden.length), ")"], hidden, ""),
        stats(t("sublayer.active", { count: hidden.filter((value) => value > 0).length })),
        step("× W₂ + b₂"),
        vectorRow(`FFN(x) (${update.length})`, update, "o"),
        step(t("part.norm")),
        vectorRow(t("heads.output"), output, "x"),
      ),
    );
  },

  async "sublayer-quiz"(scene) {
    const {
      rows: [added],
      sentence,
    } = await vectors(scene, "attention", "added");
    const larger = added.map((value) => FACTOR * value);
    const normal = normalised(larger);
    const limit = colourLimit(larger);
    quiz(scene, {
      given: [sentence, figures(figure(t("sublayer.factor"), "factor", FACTOR))],
      choices: [1 / FACTOR, 1, FACTOR, FACTOR ** 2].map((value) => fixed(value, 1)),
      right: fixed(variance(normal), 1),
      evidence: div(
        "rows tight",
        vectorRow(`${t("sublayer.sum")} × ${FACTOR}`, larger, "z", limit),
        stats(says("sublayer.stats", statsOf(larger))),
        vectorRow(t("sublayer.normal"), normal, "z", limit),
        stats(t("sublayer.stats", statsOf(normal))),
      ),
    });
  },
};
