// Chapter 6: position.

import { t } from "../core/captions.js";
import { div, h, hint, notice, span } from "../core/dom.js";
import { at, column, dot, fixed, matrix, norm, range, row } from "../core/math.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { button, segmented, slider, toolbar } from "../draw/controls.js";
import { curves } from "../draw/curves.js";
import { heatmap } from "../draw/heatmap.js";
import { SHUFFLES } from "../generated/limits.js";
import { drawPanels, positionPanels } from "../views/vectors.js";
import { figure, figures, shows } from "./naming.js";
import { sinusoids } from "./numbers.js";
import { quiz, tokenLine } from "./quiz.js";

const ROUNDING = 1e-3;
const SCHEMES = /** @type {Record<string, string[]>} */ ({
  learned: ["bert-base-uncased", "gpt2", "distilgpt2", "bert-base-multilingual-cased"],
  relative: ["t5-small"],
  rotary: ["SmolLM2-135M-Instruct"],
});

/**
 * A sentence of one word cannot be shuffled, so the server may have borrowed another.
 * @param {Scene} scene
 */
async function shuffled(scene) {
  const { header, arrays } = await scene.ask("shuffle", { seed: scene.controls.shuffle });
  scene.decide({ borrowed: !!header.borrowed });
  return { ...header, arrays };
}

const modelWidth = async (/** @type {Scene} */ scene) => (await scene.anatomy()).ours.d_model;

const positions = (/** @type {number} */ count) => range(count).map(String);

/** @type {Scenes} */
export const SCENES = {
  async shuffle(scene) {
    const { tokens, order, largest, arrays } = await shuffled(scene);
    const { controls } = scene;
    const plot = scene.plot("panels");
    const [before, after, change] = ["original", "shuffled", "change"].map(
      (name) => /** @type {Matrix} */ (arrays.get(`${controls.positions ? "on" : "off"}/${name}`)),
    );
    const names = tokens.map(marked);
    const moved = order.map((index) => names[index]);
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
      figures(
        span("", t("position.largest")),
        ["off", "on"].map((mode) => figure(t(`position.${mode}`), mode, fixed(largest[mode], 3))),
      ),
    );
    const look = (/** @type {Matrix} */ values, /** @type {string[]} */ rows) => ({
      values,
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
    const width = await modelWidth(scene);
    scene.show(
      span("toy-label", t("toy.formula")),
      plot,
      figures(figure(t("position.model"), "width", width)),
    );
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
    const width = await modelWidth(scene);
    const values = sinusoids(65, width);
    const readout = figures();
    /** @param {number} first */
    function draw(first) {
      const wavelength = fixed(2 * Math.PI * 10000 ** (first / width), 1);
      scene.redraw(
        readout,
        figure(t("position.dimension"), "dimension", first),
        figure(t("position.wavelength"), "wavelength", wavelength),
      );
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
      readout,
    );
    await draw(start);
  },

  async similarity(scene) {
    const plot = scene.plot("similarity");
    const width = await modelWidth(scene);
    const encoding = sinusoids(32, width);
    const values = matrix(32, 32, (r, c) => dot(row(encoding, r), row(encoding, c)) / (width / 2));
    const apart = (/** @type {string} */ name, /** @type {number} */ count) =>
      figure(t("position.apart", { count }), name, fixed(at(values, 0, count)));
    scene.show(plot, figures(apart("near", 1), apart("far", 20)));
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
    scene.show(
      plot,
      figures(
        span("", t("position.twenty")),
        figure(t("position.index"), "index", fixed(20 * Math.sqrt(embeddings.cols), 0)),
        figure(t("positions.embedding"), "word", fixed(word, 1)),
        figure(t("position.sinusoidal"), "wave", fixed(norm(row(encoding, 20)), 1)),
      ),
    );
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
    // An exported file holds no other model, so it has nothing to compare.
    const compares = scene.app.can.run;
    const scheme = compares ? scene.controls.scheme : "sinusoidal";
    const plot = scene.plot(scheme);
    const { models } = scene.app.context;
    const model =
      scheme === "sinusoidal"
        ? scene.trace.origin.model
        : SCHEMES[scheme].find((name) => models.includes(name));
    const choices = toolbar(
      compares &&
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
      // Only whoever runs the app can open another model, and not from inside Present.
      const canOpen = scene.app.context.owner && !scene.state.present;
      const absent = t(canOpen ? "model.absent" : "model.away", { model: SCHEMES[scheme][0] });
      return scene.show(choices, explanation, notice(absent));
    }
    const trace = await scene.load(scene.trace.origin.request, model);
    scene.show(choices, explanation, plot);
    const panels = await positionPanels(trace, { kind: trace.kinds[0], layer: 0, head: 0 });
    // With a colour bar each, four panels in a row would be slivers.
    if (panels.length > 3) for (const { spec } of panels) spec.legend = null;
    await drawPanels(plot, panels, scene.room(plot, 2.8));
  },

  async "position-quiz"(scene) {
    const { tokens, order, largest } = await shuffled(scene);
    const choices = ["quiz.unchanged", "quiz.slightly", "quiz.greatly"].map((key) => t(key));
    const bar = (/** @type {string} */ mode) => ({
      label: t(`position.${mode}`),
      value: largest[mode],
      text: shows(mode, fixed(largest[mode], 3)),
    });
    quiz(scene, {
      given: tokenLine(order.map((index) => tokens[index])),
      choices,
      right: choices[largest.off < ROUNDING ? 0 : largest.off < 1 ? 1 : 2],
      evidence: div(
        "",
        h("h3", {}, t("position.largest")),
        bars(["off", "on"].map(bar), largest.on || 1),
      ),
    });
  },
};
