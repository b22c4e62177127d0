// Chapter 6: position.

import { t } from "../core/captions.js";
import { div, h, hint, notice, span } from "../core/dom.js";
import { at, column, dot, fixed, matrix, norm, range, row } from "../core/math.js";
import { SHUFFLES } from "../core/store.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { button, segmented, slider, toolbar } from "../draw/controls.js";
import { curves } from "../draw/curves.js";
import { heatmap } from "../draw/heatmap.js";
import { drawPanels, drawPositions } from "../views/vectors.js";
import { quiz } from "./quiz.js";

const ROUNDING = 1e-3;
const SCHEMES = /** @type {Record<string, string[]>} */ ({
  learned: ["bert-base-uncased", "gpt2", "distilgpt2", "bert-base-multilingual-cased"],
  relative: ["t5-small"],
  rotary: ["SmolLM2-135M-Instruct"],
});

/**
 * The paper's formula.
 * @param {number} length
 * @param {number} width
 */
export function sinusoids(length, width, base = 10000, interleaved = true) {
  return matrix(length, width, (position, i) => {
    const pair = interleaved ? i >> 1 : i % (width / 2);
    const isSine = interleaved ? i % 2 === 0 : i < width / 2;
    return (isSine ? Math.sin : Math.cos)(position / base ** ((2 * pair) / width));
  });
}

/** @param {Scene} scene */
async function shuffled(scene) {
  const answer = await scene.ask("shuffle", { seed: scene.controls.shuffle });
  /** @type {number[]} */
  const order = answer.header;
  /** @param {string} mode */
  function compare(mode) {
    const [before, after] = ["original", "shuffled"].map(
      (name) => /** @type {Matrix} */ (answer.arrays.get(`${mode}/${name}`)),
    );
    const change = matrix(
      after.rows,
      after.cols,
      (r, c) => at(after, r, c) - at(before, order[r], c),
    );
    return {
      before,
      after,
      change,
      largest: Math.max(...range(change.rows).map((r) => norm(row(change, r)))),
    };
  }
  return { order, on: compare("on"), off: compare("off") };
}

const positions = (/** @type {number} */ count) => range(count).map(String);

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async shuffle(scene) {
    const { order, on, off } = await shuffled(scene);
    const { controls } = scene;
    const plot = scene.plot("panels");
    const { before, after, change } = controls.positions ? on : off;
    const names = scene.trace.info.kinds.encoder.keys.map(marked);
    const moved = order.map((index) => names[index]);
    scene.facts({ off: fixed(off.largest, 3), on: fixed(on.largest, 3) });
    scene.show(
      toolbar(
        segmented(
          t("part.position"),
          [
            [false, t("position.off")],
            [true, t("position.on")],
          ],
          controls.positions,
          (value) => scene.adjust({ positions: value }),
        ),
        button(t("position.shuffle"), () =>
          scene.adjust({ shuffle: (controls.shuffle + 1) % SHUFFLES }),
        ),
      ),
      plot,
    );
    // Any 24 dimensions tell the story, and few enough can be compared by eye.
    const look = (/** @type {Matrix} */ m, /** @type {string[]} */ rows) => ({
      values: matrix(m.rows, Math.min(24, m.cols), (r, c) => at(m, r, c)),
      rows,
      scale: /** @type {const} */ ("signed"),
      limit: 1.5,
      legend: null,
    });
    await drawPanels(
      plot,
      [
        { title: t("position.original"), spec: look(before, names) },
        { title: t("position.shuffled"), spec: look(after, moved) },
        { title: t("position.change"), spec: look(change, moved) },
      ],
      scene.room(plot, 1.4),
    );
  },

  async table(scene) {
    const plot = scene.plot("table");
    const values = sinusoids(6, 4);
    scene.facts({ width: (await scene.trace.arrays("encoder/sum"))[0].cols });
    scene.show(h("span", { class: "toy-label" }, t("toy.formula")), plot);
    await heatmap(plot, {
      values,
      rows: positions(6),
      cols: ["sin(p)", "cos(p)", "sin(p/100)", "cos(p/100)"],
      rowTitle: t("position.axis"),
      scale: "signed",
      limit: 1,
      height: scene.room(plot),
    });
  },

  async pattern(scene) {
    const plot = scene.plot("pattern");
    const shape = scene.controls;
    function draw() {
      const { length, width, log_base, layout } = scene.controls;
      return heatmap(plot, {
        values: sinusoids(length, width, 10 ** log_base, layout === "interleaved"),
        rows: positions(length),
        rowTitle: t("position.axis"),
        colTitle: t("position.dimension"),
        scale: "signed",
        limit: 1,
        height: scene.room(plot),
      });
    }
    const change = (/** @type {keyof typeof shape} */ name) => (/** @type {number} */ value) => {
      scene.adjustQuietly({ [name]: value });
      draw();
    };
    scene.show(
      toolbar(
        slider(t("position.length"), { min: 4, max: 128, value: shape.length }, change("length")),
        slider(
          t("position.width"),
          { min: 8, max: 512, step: 8, value: shape.width },
          change("width"),
        ),
        slider(
          t("position.base"),
          { min: 1, max: 5, step: 0.25, value: shape.log_base },
          change("log_base"),
          (value) => String(Math.round(10 ** value)),
        ),
        segmented(
          t("position.dimension"),
          ["interleaved", "concatenated"].map((name) => [name, t(`position.${name}`)]),
          shape.layout,
          (layout) => scene.adjust({ layout }),
        ),
      ),
      plot,
    );
    await draw();
  },

  async waves(scene) {
    const plot = scene.plot("waves");
    const width = (await scene.trace.arrays("encoder/sum"))[0].cols;
    const values = sinusoids(65, width);
    /** @param {number} first */
    function draw(first) {
      scene.facts({
        dimension: first,
        wavelength: fixed(2 * Math.PI * 10000 ** (first / width), 1),
      });
      const lines = ["sin", "cos"].map((name, i) => ({
        name: `${first + i}: ${name}`,
        x: range(65),
        y: [...column(values, first + i)],
      }));
      return curves(plot, {
        lines,
        xTitle: t("position.axis"),
        yTitle: t("position.value"),
        yRange: [-1.1, 1.1],
        height: scene.room(plot),
      });
    }
    const start = Math.min(width - 2, 2 * Math.round((scene.controls.dimension ?? width / 8) / 2));
    scene.show(
      toolbar(
        slider(
          t("position.dimension"),
          { min: 0, max: width - 2, step: 2, value: start },
          (dimension) => {
            scene.adjustQuietly({ dimension });
            draw(dimension);
          },
        ),
      ),
      plot,
    );
    await draw(start);
  },

  async similarity(scene) {
    const plot = scene.plot("similarity");
    const width = (await scene.trace.arrays("encoder/sum"))[0].cols;
    const encoding = sinusoids(32, width);
    const values = matrix(32, 32, (r, c) => dot(row(encoding, r), row(encoding, c)) / (width / 2));
    scene.facts({ near: fixed(at(values, 0, 1)), far: fixed(at(values, 0, 20)) });
    scene.show(plot);
    await heatmap(plot, {
      values,
      rows: positions(32),
      floor: Math.floor(10 * Math.min(...values.data)) / 10,
      limit: 1,
      rowTitle: t("position.axis"),
      colTitle: t("position.axis"),
      legend: t("position.cosine"),
      height: scene.room(plot),
    });
  },

  async index(scene) {
    const plot = scene.plot("index");
    const [embeddings] = await scene.trace.arrays("encoder/embeddings");
    const word = norm(row(embeddings, 0));
    const x = range(21);
    const encoding = sinusoids(21, embeddings.cols);
    scene.facts({
      word: fixed(word, 1),
      index: fixed(20 * Math.sqrt(embeddings.cols), 0),
      wave: fixed(norm(row(encoding, 20)), 1),
    });
    scene.show(plot);
    await curves(plot, {
      xTitle: t("position.axis"),
      yTitle: t("position.size"),
      height: scene.room(plot),
      lines: [
        { name: t("position.sinusoidal"), x, y: x.map((p) => norm(row(encoding, p))) },
        { name: t("position.index"), x, y: x.map((p) => p * Math.sqrt(embeddings.cols)) },
        { name: t("positions.embedding"), x, y: x.map(() => word) },
      ],
    });
  },

  async schemes(scene) {
    const { scheme } = scene.controls;
    const plot = scene.plot(scheme);
    const { models } = scene.app.context;
    const model =
      scheme === "sinusoidal"
        ? scene.trace.origin.model
        : SCHEMES[scheme].find((name) => models.includes(name));
    const choices = toolbar(
      segmented(
        t("part.position"),
        ["sinusoidal", ...Object.keys(SCHEMES)].map((name) => [name, t(`position.${name}`)]),
        scheme,
        (value) => scene.adjust({ scheme: value }),
      ),
      !!model && span("quiet", `${t("model")}: ${model}`),
    );
    const explanation = hint(t(`positions.${scheme}`));
    if (!model) {
      return scene.show(
        choices,
        explanation,
        notice(t("model.absent", { model: SCHEMES[scheme][0] })),
      );
    }
    const trace = await scene.load(scene.trace.origin.request, model);
    scene.show(choices, explanation, plot);
    await drawPositions(
      plot,
      trace,
      { kind: trace.kinds[0], layer: 0, head: 0 },
      scene.room(plot, 3),
    );
  },

  async "position-quiz"(scene) {
    const { on, off } = await shuffled(scene);
    const answers = ["quiz.unchanged", "quiz.slightly", "quiz.greatly"].map((key) => t(key));
    scene.facts({ off: fixed(off.largest, 3), on: fixed(on.largest, 3) });
    quiz(
      scene,
      answers,
      answers[off.largest < ROUNDING ? 0 : off.largest < 1 ? 1 : 2],
      div(
        "",
        h("h3", {}, t("position.change")),
        bars(
          [
            { label: t("position.off"), value: off.largest, text: fixed(off.largest, 3) },
            { label: t("position.on"), value: on.largest, text: fixed(on.largest, 3) },
          ],
          on.largest || 1,
        ),
      ),
    );
  },
};
