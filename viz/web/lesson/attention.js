// Chapter 3: self-attention, one word at a time.

import { t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import {
  argmax,
  at,
  columns,
  fixed,
  largestMagnitude,
  row,
  softmax,
  topIndices,
} from "../core/math.js";
import { bars } from "../draw/bars.js";
import { segmented, slider, toolbar } from "../draw/controls.js";
import { pixels, preview, strip, vectorRow } from "../draw/pixels.js";
import { calculation, STAGES } from "../views/calculation.js";
import { pencil } from "./pencil.js";
import { largestTokenQuiz } from "./quiz.js";

const DEMO = "Thinking Machines";

/**
 * The chapter runs on the reader's sentence or on a two-word one.
 * @param {Scene} scene
 */
async function setUp(scene) {
  const { demo } = scene.controls;
  if (demo) scene.trace = await scene.load({ text: DEMO }, "en-fr");
  const focus = scene.focus("encoder");
  const head = await scene.trace.head(focus.id);
  const weights = row(head.weights, focus.token);
  const top = argmax(weights);
  scene.facts({
    token: focus.name,
    top: focus.keys[top],
    dk: head.q.cols,
    root: fixed(1 / head.scale),
    dot: fixed(at(head.dots, focus.token, top)),
    scaled: fixed(at(head.scores, focus.token, top)),
    weight: fixed(weights[top]),
  });
  const sentences = segmented(
    t("sentence"),
    [
      [false, t("attention.yours")],
      [true, DEMO],
    ],
    demo,
    (value) => {
      scene.adjust({ demo: value });
      scene.app.store.set({ token: null });
    },
  );
  return {
    ...focus,
    head,
    weights,
    controls: [toolbar(sentences, focus.layerMenu, focus.headMenu), toolbar(focus.tokenPicker)],
  };
}

/**
 * @param {number} stage
 * @returns {(scene: Scene) => Promise<void>}
 */
const upTo = (stage) => async (scene) => {
  const { head, token, name, keys, controls } = await setUp(scene);
  scene.show(controls, calculation(head, token, name, keys, { stage }));
};

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async qkv(scene) {
    const { id, head, token, name, controls } = await setUp(scene);
    const [[x], weights] = await Promise.all([
      scene.trace.arrays(`encoder/${id.layer}/attention/input`),
      scene.weights(id.layer),
    ]);
    const width = head.q.cols;
    scene.facts({ width: x.cols });
    scene.show(
      controls,
      vectorRow(t("attention.x", { token: name }), row(x, token), "x"),
      div(
        "projections",
        /** @type {const} */ (["q", "k", "v"]).map((role) =>
          div(
            `projection role-${role}`,
            h(
              "b",
              {},
              "× W",
              h("sub", {}, role.toUpperCase()),
              span("quiet", `  ${x.cols} × ${width}`),
            ),
            div("framed", pixels(columns(weights[`w_${role}`], id.head * width, width))),
            h("b", {}, `= ${role}`),
            strip(row(head[role], token), role),
            span("numbers", preview(row(head[role], token), 2)),
          ),
        ),
      ),
    );
  },

  score: upTo(STAGES.score),
  scale: upTo(STAGES.scale),
  softmax: upTo(STAGES.softmax),
  values: upTo(STAGES.values),
  sum: upTo(STAGES.sum),

  async widths(scene) {
    const [q, k, v] = scene.controls.widths;
    const sizes = { q, k, v };
    const picture = div("rows shapes");
    /**
     * @param {string} role
     * @param {number} count
     */
    const cells = (role, count, paired = count) =>
      div(
        "shape-row",
        h("b", { class: `role-${role}` }, role),
        Array.from({ length: count }, (_, i) =>
          span(`cell role-${role} ${i < paired ? "" : "unpaired"}`, i < paired ? "" : "?"),
        ),
      );
    function draw() {
      const paired = Math.min(sizes.q, sizes.k);
      const works = sizes.q === sizes.k;
      fill(
        picture,
        cells("q", sizes.q, paired),
        cells("k", sizes.k, paired),
        h(
          "p",
          { class: works ? "" : "warning" },
          t(works ? "widths.match" : "widths.mismatch", { count: paired }),
        ),
        cells("v", sizes.v),
        works && [cells("z", sizes.v), h("p", {}, t("widths.value", { count: sizes.v }))],
      );
    }
    draw();
    scene.facts({ dk: scene.trace.info.kinds.encoder.width });
    scene.show(
      span("toy-label", t("toy.shapes")),
      toolbar(
        /** @type {const} */ (["q", "k", "v"]).map((role) =>
          slider(role, { min: 1, max: 8, value: sizes[role] }, (value) => {
            sizes[role] = value;
            scene.adjustQuietly({ widths: Object.values(sizes) });
            draw();
          }),
        ),
      ),
      picture,
    );
  },

  async saturation(scene) {
    const { head, token, keys, controls } = await setUp(scene);
    const dots = row(head.dots, token);
    const picture = div("");
    const shown = topIndices(dots, 8);
    /** @param {number} divisor */
    function draw(divisor) {
      const weights = softmax(dots.map((value) => value / divisor));
      scene.facts({ divisor: fixed(divisor), largest: fixed(largestMagnitude(weights)) });
      fill(
        picture,
        bars(
          shown.map((key) => ({
            label: keys[key],
            value: weights[key],
            text: fixed(weights[key], 3),
            lit: key === argmax(weights),
          })),
        ),
      );
    }
    // The slider moves in doublings, with the model's own divisor in the middle.
    const divisor = (/** @type {number} */ doublings) => 2 ** doublings / head.scale;
    draw(divisor(scene.controls.doublings));
    scene.show(
      controls,
      toolbar(
        slider(
          t("attention.divide"),
          { min: -4, max: 4, step: 0.25, value: scene.controls.doublings },
          (doublings) => {
            scene.adjustQuietly({ doublings });
            draw(divisor(doublings));
          },
          (value) => fixed(divisor(value)),
        ),
      ),
      picture,
    );
  },

  pencil,

  async "attention-quiz"(scene) {
    const { id, name, keys, weights } = await setUp(scene);
    scene.facts({ token: name, layer: id.layer, head: id.head });
    largestTokenQuiz(scene, keys, weights, fixed);
  },
};
