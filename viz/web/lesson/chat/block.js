// Chapter 17: today's block beside the paper's, and the residual stream.

import { t } from "../../core/captions.js";
import { div, h, span } from "../../core/dom.js";
import { fixed, grouped, mean, norm, percent, range, row } from "../../core/math.js";
import { marked } from "../../core/words.js";
import { segmented, toolbar } from "../../draw/controls.js";
import { curves } from "../../draw/curves.js";
import { colourLimit, vectorRow } from "../../draw/pixels.js";
import { figure, figures, says, shows } from "../naming.js";
import { quiz } from "../quiz.js";
import { onMessage } from "./stage.js";

const MOST_GUESSES = 6;
const QUIZ_FACTOR = 10;

const step = (/** @type {Child} */ text) => span("flow-arrow", "↓ ", text);
const rms = (/** @type {Float32Array} */ x) => norm(x) / Math.sqrt(x.length);

/**
 * One of the blocks that were recorded whole, at the token that the lesson follows.
 * @param {Scene} scene
 * @param {ChatFacts} facts
 */
function chosenBlock(scene, { opened, arrays, tokens, place }) {
  const wanted = scene.state.layer;
  const layer = opened.find((each) => each === wanted) ?? opened[opened.length >> 1];
  const names = opened.map(
    (each) => /** @type {[number, string]} */ ([each, `${t("layer")} ${each}`]),
  );
  return {
    get: (/** @type {string} */ name) => arrays[`${layer}/${name}`].data,
    controls: toolbar(
      segmented(t("layer"), names, layer, (value) => scene.app.store.set({ layer: value })),
      figure(t("token"), "token", marked(tokens[place.query])),
    ),
  };
}

/**
 * A block from the bottom up: the stream on the left, and each sublayer on a branch from it.
 * @param {string} title
 * @param {[branch: [string, number][], stream: [string, number, string?][]][]} sublayers
 * @param {number} input
 * @param {string} name the text's name for the input's length
 */
function blockDiagram(title, sublayers, input, name) {
  /**
   * @param {string} className
   * @param {[string, number, string?]} part
   */
  const box = (className, [label, length, fact]) =>
    div(
      `part ${className}`,
      span("", label),
      h("b", {}, fact ? shows(fact, fixed(length, 1)) : fixed(length, 1)),
    );
  return div(
    "block-diagram",
    div(
      "stream-line",
      box("on-stream", ["x", input, name]),
      sublayers.map(([branch, stream]) => [
        div(
          "off-stream",
          branch.map((part) => box("", part)),
        ),
        stream.map((part) => box("on-stream", part)),
      ]),
    ),
    h("h3", {}, title),
  );
}

/**
 * The guess changes at few layers. These are the last of them.
 * @param {Candidate[]} guesses
 */
const changesOf = (guesses) =>
  range(guesses.length)
    .filter((layer) => guesses[layer].id !== guesses[layer - 1]?.id)
    .slice(-MOST_GUESSES);

/** @param {ChatFacts} facts */
function guessLine({ guesses }) {
  const changes = changesOf(guesses);
  return div(
    "guesses",
    changes.map((layer) => {
      const last = layer === changes.at(-1);
      const { label, probability } = guesses[layer];
      return div(
        "piece",
        span("quiet", `${t("layer")} `, last ? shows("settled", layer) : layer),
        h("b", {}, last ? shows("word", label) : label),
        span("quiet", percent(probability)),
      );
    }),
  );
}

/** @type {Scenes} */
export const SCENES = {
  "pre-norm": onMessage(async (scene, facts) => {
    const { get, controls } = chosenBlock(scene, facts);
    const now = (/** @type {string} */ name) => norm(get(name));
    const names = ["attention", "feed_forward"].flatMap((sublayer) =>
      ["input", "update", "added", "output"].map((name) => `encoder/0/${sublayer}/${name}`),
    );
    const then = (await scene.trace.arrays(...names)).map((values) => norm(row(values, 0)));
    const [attention, feed] = [t("block.attention"), t("part.feed")];
    scene.show(
      controls,
      div(
        "block-diagrams",
        blockDiagram(
          t("block.paper"),
          [
            [
              [[attention, then[1]]],
              [
                ["+", then[2]],
                ["LayerNorm", then[3]],
              ],
            ],
            [
              [[feed, then[5]]],
              [
                ["+", then[6]],
                ["LayerNorm", then[7]],
              ],
            ],
          ],
          then[0],
          "paper",
        ),
        blockDiagram(
          t("block.today"),
          [
            [
              [
                ["RMSNorm", now("normed")],
                [attention, now("attended")],
              ],
              [["+", now("middle")]],
            ],
            [
              [
                ["RMSNorm", now("normed_middle")],
                [feed, now("fed")],
              ],
              [["+", now("output"), "output"]],
            ],
          ],
          now("input"),
          "input",
        ),
      ),
      figures(
        span(
          "quiet",
          t("block.lengths", { token: marked(scene.trace.info.kinds.encoder.keys[0]) }),
        ),
      ),
    );
  }),

  "rms-norm": onMessage((scene, facts) => {
    const { get, controls } = chosenBlock(scene, facts);
    const x = get("input");
    const size = rms(x);
    const scaled = x.map((value) => value / size);
    const stats = (/** @type {Float32Array} */ values, names = {}) =>
      span(
        "stats quiet",
        says("block.stats", { mean: fixed(mean(values)), rms: fixed(rms(values)) }, names),
      );
    scene.show(
      controls,
      div(
        "rows large",
        vectorRow("x", x, "x"),
        stats(x),
        vectorRow("x ÷ RMS", scaled, "z"),
        stats(scaled, { mean: "newMean", rms: "newRms" }),
        vectorRow(t("sublayer.gain"), get("gain"), ""),
        vectorRow(t("heads.output"), get("normed"), "x"),
      ),
    );
  }),

  gated: onMessage((scene, facts) => {
    const { get, controls } = chosenBlock(scene, facts);
    const [x, gate, up, gated, fed] = ["normed_middle", "gate", "up", "gated", "fed"].map(get);
    const limit = colourLimit(gate, up);
    scene.show(
      controls,
      div(
        "rows large",
        vectorRow(["x (", shows("width", x.length), ")"], x, "x"),
        step(t("block.two-ways")),
        vectorRow(t("block.gate"), gate, "", limit),
        vectorRow(t("block.content"), up, "", limit),
        vectorRow(
          [t("block.product"), " (", shows("hidden", grouped(gated.length)), ")"],
          gated,
          "",
          limit,
        ),
        step("× W₃"),
        vectorRow(`FFN(x) (${fed.length})`, fed, "o"),
      ),
    );
  }),

  stream: onMessage(async (scene, facts) => {
    const { lengths } = facts;
    const plot = scene.plot("stream");
    const x = range(lengths.output.length);
    const stream = [lengths.input[0], ...lengths.output]; // on entering each layer, and at the top
    scene.show(
      figures(
        figure(t("token"), "token", marked(facts.tokens[facts.place.query])),
        figure(t("block.bottom"), "bottom", fixed(stream[0], 1)),
        figure(t("block.top"), "top", fixed(stream[x.length], 1)),
      ),
      plot,
      guessLine(facts),
    );
    await curves(plot, {
      lines: [
        { name: t("block.stream"), x: range(stream.length), y: stream },
        { name: t("block.attention"), x, y: lengths.attended },
        { name: t("part.feed"), x, y: lengths.fed },
      ],
      ...{ xTitle: t("layer"), yTitle: t("position.size"), height: scene.room(plot) },
    });
  }),

  "block-quiz": onMessage((scene, facts) => {
    const { get } = chosenBlock(scene, facts);
    const [x, gain] = [get("input"), get("gain")];
    /** @param {number} factor */
    function lengthsAt(factor) {
      const stream = x.map((value) => factor * value);
      const size = rms(stream);
      return [norm(stream), size, norm(stream.map((value, i) => (value / size) * gain[i]))];
    }
    /** @type {(length: number, power: number) => number} */
    const scaled = (length, power) => Number((length * QUIZ_FACTOR ** power).toPrecision(2));
    const [[length, size, read], [, newSize, newRead]] = [1, QUIZ_FACTOR].map(lengthsAt);
    quiz(scene, {
      given: figures(
        figure("‖x‖", "length", fixed(length, 1)),
        figure("‖RMSNorm(x)‖", "read", scaled(read, 0)),
        figure(t("block.factor"), "factor", QUIZ_FACTOR),
      ),
      choices: [-1, 0, 1, 2].map((power) => scaled(read, power)),
      right: scaled(newRead, 0),
      evidence: figures(
        figure("RMS(x)", "rms", fixed(size)),
        figure(`RMS(${QUIZ_FACTOR} x)`, "newRms", fixed(newSize)),
      ),
    });
  }),
};
