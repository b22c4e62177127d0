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
import { leadingTo } from "./sequence.js";
import { onMessage } from "./stage.js";

const MOST_GUESSES = 6;

const step = (/** @type {Child} */ text) => span("flow-arrow", "↓ ", text);
const rms = (/** @type {Float32Array} */ x) => norm(x) / Math.sqrt(x.length);

/**
 * One of the blocks that were recorded whole, at the token that the lesson follows.
 * @param {Scene} scene
 * @param {ChatFacts} facts
 */
function chosenBlock(scene, { opened, arrays, tokens, place }) {
  const wish = scene.state.layer;
  const layer = opened.find((each) => each === wish) ?? opened[opened.length >> 1];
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
    scene.show(
      figures(
        figure(t("token"), "token", marked(facts.tokens[facts.place.query])),
        figure(t("block.bottom"), "bottom", fixed(lengths.input[0], 1)),
        figure(t("block.top"), "top", fixed(lengths.output[x.length - 1], 1)),
      ),
      plot,
      guessLine(facts),
    );
    await curves(plot, {
      lines: [
        { name: t("block.stream"), x, y: lengths.output },
        { name: t("block.attention"), x, y: lengths.attended },
        { name: t("part.feed"), x, y: lengths.fed },
      ],
      ...{ xTitle: t("layer"), yTitle: t("position.size"), height: scene.room(plot) },
    });
  }),

  "block-quiz": onMessage((scene, facts) => {
    const { lengths, place } = facts;
    const count = lengths.fed.length;
    const wins = lengths.fed.filter((length, layer) => length > lengths.attended[layer]).length;
    const bands = ["0–25%", "25–50%", "50–75%", "75–100%"];
    quiz(scene, {
      given: [leadingTo(facts, place.query), figures(figure(t("size.layers"), "layers", count))],
      choices: bands,
      right: bands[Math.min(3, Math.floor((4 * wins) / count))],
      evidence: figures(
        figure(t("part.feed"), "feed", wins),
        figure(t("block.attention"), "attention", count - wins),
      ),
    });
  }),
};
