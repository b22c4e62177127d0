// Chapter 3: self-attention, one word at a time.

import { t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import { argmax, columns, fixed, ranking, row, softmax, sum } from "../core/math.js";
import { group } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { segmented, slider, toolbar } from "../draw/controls.js";
import { pixels, preview, strip, vectorRow } from "../draw/pixels.js";
import { figure, figures, headFigures, says, shows } from "./naming.js";
import { strongest } from "./numbers.js";
import { pencil } from "./pencil.js";
import { optionName, quiz, tokenLine } from "./quiz.js";
import { barsWithRest } from "./table.js";
import { showWorking } from "./working.js";

// A score that is 1, 2 or 3 higher has e, e² or e³ times the weight.
const RATIOS = ["1–2.7 ×", "2.7–7.4 ×", "7.4–20 ×", "> 20 ×"];

/**
 * The chapter runs on the reader's sentence or on a two-word one.
 * @param {Scene} scene
 * @param {Point} [point]
 */
async function setUp(scene, point = "link") {
  const words = group(scene.trace.info.kinds.encoder.keys, { merge: true, hide: true }).filter(
    ({ label }) => /[\p{L}\p{N}]/u.test(label),
  );
  // A lone word has no other to attend to.
  const demo = scene.controls.demo ? scene.controls.demo === "1" : words.length < 2;
  const { model, short } = await scene.demos();
  const elsewhere = model === scene.trace.origin.model ? "" : ` (${model})`;
  if (demo) scene.trace = await scene.load({ text: short }, model);
  const focus = await scene.focus(point);
  const sentences = segmented(
    t("sentence"),
    [
      [false, t("attention.yours")],
      [true, short + elsewhere],
    ],
    demo,
    (value) => scene.adjust({ demo: value ? "1" : "0" }),
  );
  return {
    ...focus,
    head: await scene.trace.head(focus.id),
    controls: toolbar(sentences, focus.layerMenu, focus.headMenu, focus.tokenPicker),
  };
}

/**
 * @param {import("./working.js").Stage} stage
 * @returns {Scenes[string]}
 */
const upTo = (stage) => async (scene) => {
  const query = await setUp(scene);
  showWorking(scene, query.controls, query, stage);
};

/** @type {Scenes} */
export const SCENES = {
  async qkv(scene) {
    const { id, head, token, name, controls } = await setUp(scene);
    const [[x], weights] = await Promise.all([
      scene.trace.arrays(`encoder/${id.layer}/attention/input`),
      scene.weights(id.layer),
    ]);
    const width = head.q.cols;
    scene.show(
      controls,
      div("rows tight", vectorRow(says("attention.x", { token: name }), row(x, token), "x")),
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
              " ",
              span("quiet shape", shows("width", x.cols), " × ", shows("dk", width)),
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

  score: upTo("score"),
  scale: upTo("scale"),
  softmax: upTo("softmax"),
  values: upTo("values"),
  sum: upTo("sum"),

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
      figures(figure(t("widths.model"), "dk", scene.trace.info.kinds.encoder.width)),
    );
  },

  async saturation(scene) {
    const { head, token, keys, controls } = await setUp(scene);
    const dots = row(head.dots, token);
    const top = argmax(dots);
    const picture = div("");
    // The slider moves in doublings, with the model's own divisor in the middle.
    const divisor = (/** @type {number} */ doublings) => 2 ** doublings / head.scale;
    /** @param {number} rows */
    function weightBars(rows) {
      const by = divisor(scene.controls.doublings);
      const weights = softmax(dots.map((value) => value / by));
      const bar = (/** @type {number} */ value) => ({ value, text: fixed(value, 3) });
      return [
        figures(
          figure(t("attention.model"), "root", fixed(1 / head.scale)),
          figure(t("attention.here"), "divisor", fixed(by)),
        ),
        barsWithRest(
          strongest(dots, rows),
          (key) => ({
            ...bar(weights[key]),
            label: keys[key],
            ...(key === top && { lit: true, text: shows("largest", fixed(weights[key], 3)) }),
          }),
          (rest) => bar(sum(rest.map((key) => weights[key]))),
        ),
      ];
    }
    scene.show(
      controls,
      toolbar(
        slider(
          t("attention.divide"),
          { min: -4, max: 4, step: 0.25, value: scene.controls.doublings },
          (doublings) => {
            scene.adjustQuietly({ doublings });
            scene.redraw(picture, weightBars(rows));
          },
          (value) => fixed(divisor(value)),
        ),
      ),
      picture,
    );
    const rows = scene.fitRows(picture, weightBars);
  },

  pencil,

  async "attention-quiz"(scene) {
    const { id, info, head, token, keys } = await setUp(scene, "link-quiz");
    const [scores, weights] = [row(head.scores, token), row(head.weights, token)];
    const best = ranking(scores).slice(0, 2);
    // Of the scores as they are printed, which is what the reader works from.
    const gap = (Math.round(100 * scores[best[0]]) - Math.round(100 * scores[best[1]])) / 100;
    const names = best.map((key) => optionName(keys, key));
    const score = (/** @type {string} */ name, /** @type {number} */ i) =>
      figure(
        [t("attention.score"), " “", shows(name, names[i]), "”"],
        `${name}Score`,
        fixed(scores[best[i]]),
      );
    quiz(scene, {
      given: [
        tokenLine(info.keys, token),
        figures(headFigures(id), ["first", "second"].map(score)),
      ],
      choices: RATIOS,
      right: RATIOS[Math.min(Math.floor(gap), RATIOS.length - 1)],
      evidence: [
        bars(
          best.map((key, i) => ({
            label: names[i],
            value: weights[key],
            text: fixed(weights[key], 3),
            lit: !i,
          })),
        ),
        figures(
          figure(t("attention.gap"), "gap", fixed(gap)),
          figure(
            t("attention.ratio"),
            "ratio",
            gap < 9 ? fixed(Math.exp(gap), 1) : Math.exp(gap).toExponential(1),
          ),
        ),
      ],
    });
  },
};
