// Chapter 1: the model as a box that opens.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { fixed, grouped } from "../core/math.js";
import { bars } from "../draw/bars.js";
import { showFlow } from "./flow.js";
import { figure, figures, says, shows } from "./naming.js";
import { quiz } from "./quiz.js";
import { SCENES as senses } from "./senses.js";

const LONG_SENTENCE = 60; // in characters

const arrow = (direction = "→") => span("flow-arrow", direction);

/**
 * @param {Scene} scene
 * @param {number} depth 0 is the closed box; 2 shows one layer's sublayers
 */
async function diagram(scene, depth) {
  const { trace } = scene;
  const { ours } = await scene.anatomy();
  const n = trace.info.kinds.encoder.keys.length;
  const m = trace.info.steps.length;
  const deeper = () => scene.app.store.set({ at: ["senses", "stacks", "box"][depth] });
  /**
   * @param {string} name
   * @param {string} note
   */
  const block = (name, note, role = "") =>
    div(`part ${role}`, h("b", {}, name), span("quiet", note));
  const count = (/** @type {number} */ value) => t("box.parameters", { count: grouped(value) });

  /** @param {"encoder" | "decoder"} stack */
  function half(stack) {
    const shape = () =>
      stack === "encoder"
        ? [shows("n", n), " × ", shows("width", ours.d_model)]
        : `${m} × ${ours.d_model}`;
    const sublayers = [...(stack === "encoder" ? ["self"] : ["masked", "cross"]), "feed"];
    const inside = [
      [],
      [span("quiet", count(ours.layers * ours[`${stack}_layer`]))],
      sublayers.map((name) => [
        block(
          t(`part.${name}`),
          grouped(name === "feed" ? ours.feed_forward : ours.attention),
          name,
        ),
        block(t("part.norm"), grouped(ours.norm), "thin"),
      ]),
    ][depth];
    return h(
      "button",
      { class: "box", onclick: deeper, "data-key": stack },
      h(
        "b",
        { class: "box-name" },
        t(`part.${stack}`),
        depth > 1 && [" × ", shows("layers", ours.layers)],
      ),
      depth > 1 && span("shape role-x", shape(), " ↓"),
      inside,
      span("shape role-z", "↓ ", shape()),
    );
  }

  const texts = [trace.info.request.text, trace.info.output];
  const isLong = depth > 0 && texts.some((text) => text.length > LONG_SENTENCE);

  scene.show(
    div(
      `diagram depth-${depth} ${isLong ? "long" : ""}`,
      div("sentence-box", texts[0]),
      arrow("↓"),
      depth === 0
        ? h(
            "button",
            { class: "box closed", onclick: deeper, "data-key": "encoder" },
            h("b", { class: "box-name" }, "Transformer"),
            span("", says("box.parameters", { count: grouped(ours.total) })),
            t("box.open"),
          )
        : div("halves", half("encoder"), arrow(), half("decoder")),
      arrow("↓"),
      div("sentence-box out", texts[1]),
      depth === 1 &&
        span("quiet", t("box.table", { count: grouped(ours.vocab_size * ours.d_model) })),
    ),
  );
}

/** @type {Scenes} */
export const SCENES = {
  box: (scene) => diagram(scene, 0),
  ...senses,
  halves: (scene) => diagram(scene, 1),
  stacks(scene) {
    const { layers } = scene.trace.info.kinds.encoder;
    return showFlow(scene, figures(figure(t("box.layers"), "layers", layers)), scene.trace, true);
  },
  sublayers: (scene) => diagram(scene, 2),

  async sizes(scene) {
    const { ours, paper } = await scene.anatomy();
    /** @type {[string, (size: Record<string, number>) => string][]} */
    const rows = [
      ["size.layers", (size) => `${size.layers} + ${size.layers}`],
      ["size.width", (size) => grouped(size.d_model)],
      ["size.heads", (size) => `${size.heads} × ${size.d_k}`],
      ["size.feed", (size) => grouped(size.d_ff)],
      ["size.vocabulary", (size) => grouped(size.vocab_size)],
      ["size.total", (size) => grouped(size.total)],
    ];
    const ratio = paper.total / ours.total;
    const times = ["(", shows("ratio", fixed(ratio, ratio < 10 ? 1 : 0)), " ×)"];
    scene.decide({ smaller: ratio > 1.5 });
    scene.show(
      h(
        "table",
        { class: "facts" },
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            h("td"),
            h("th", { scope: "col" }, t("size.ours")),
            h("th", { scope: "col" }, t("size.paper")),
          ),
        ),
        h(
          "tbody",
          {},
          rows.map(([key, value]) =>
            h(
              "tr",
              {},
              h("th", { scope: "row" }, t(key)),
              h("td", {}, value(ours)),
              h("td", {}, value(paper), key === "size.total" && span("times", times)),
            ),
          ),
        ),
      ),
    );
  },

  async "box-quiz"(scene) {
    const { layers, heads } = scene.trace.info.kinds.encoder;
    const counts = scene.trace.kinds.map((kind) => ({
      label: t(`kind.${kind}`),
      value: scene.trace.headsOf(kind).length,
    }));
    const total = counts.reduce((soFar, { value }) => soFar + value, 0);
    quiz(scene, {
      given: figures(
        figure(t("box.heads"), "heads", heads),
        figure(t("box.layers"), "layers", layers),
      ),
      choices: [1, 2, 3, 4].map((kinds) => kinds * layers * heads),
      right: total,
      evidence: bars(
        counts.map((each) => ({ ...each, text: String(each.value) })),
        total,
      ),
    });
  },
};
