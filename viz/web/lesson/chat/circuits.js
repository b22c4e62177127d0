// Chapter 18: the sink, previous-token heads, and induction.

import { t } from "../../core/captions.js";
import { div, messageOf, notice, span } from "../../core/dom.js";
import { fixed, matrix, mean, percent, range, row } from "../../core/math.js";
import { marked } from "../../core/words.js";
import { bars } from "../../draw/bars.js";
import { segmented, textBox, toolbar } from "../../draw/controls.js";
import { curves } from "../../draw/curves.js";
import { heatmap } from "../../draw/heatmap.js";
import { figure, figures, headFigures, shows } from "../naming.js";
import { largestTokenQuiz, tokenLine } from "../quiz.js";
import { factsOf, needsModel, onMessage } from "./stage.js";

/**
 * A step about a phrase that the model reads twice. One that is refused gives way to the usual one.
 * @param {(scene: Scene, facts: CopyingFacts, controls: Child) => Promise<void> | void} draw
 */
const onPhrase = (draw) =>
  needsModel(async (scene, { model }) => {
    const usual = (await scene.demos()).phrase;
    const { run } = scene.app.can;
    const phrase = (run && scene.controls.phrase.trim()) || usual;
    const ask = (/** @type {string} */ text) =>
      factsOf(scene, "copying", { model, request: { text } });
    let problem = "";
    const facts = await ask(phrase).catch((error) => {
      problem = messageOf(error);
      return ask(usual);
    });
    const edit = (/** @type {string} */ text) => scene.adjust({ phrase: text });
    await draw(scene, facts, [
      run && toolbar(textBox(t("copying.phrase"), phrase, edit)),
      problem && notice(problem, "error"),
    ]);
  });

/** @param {"previous" | "induction"} name */
const headPicture = (name) =>
  onPhrase(async (scene, { tokens, best, arrays }, controls) => {
    const [plot, labels, values] = [scene.plot(name), tokens.map(marked), arrays[name]];
    const score = figure(t(`copying.${name}-score`), "score", percent(best[name].score));
    scene.show(controls, plot, figures(headFigures(best[name]), score));
    const mask = matrix(values.rows, values.cols, (r, c) => Number(c <= r));
    await heatmap(plot, {
      values,
      mask,
      rows: labels,
      cols: labels,
      limit: 1,
      height: scene.room(plot),
    });
  });

/** @type {Scenes} */
export const SCENES = {
  "first-token": onMessage(async (scene, { sink, tokens }) => {
    const plot = scene.plot("sink");
    const x = range(sink.shares.length);
    scene.show(
      plot,
      figures(
        figure(t("copying.first"), "token", marked(tokens[0])),
        figure(t("limits.received"), "share", percent(mean(sink.shares))),
        figure(t("limits.even"), "even", percent(sink.even)),
        figure(t("copying.value"), "value", fixed(sink.value)),
      ),
    );
    await curves(plot, {
      lines: [
        { name: t("copying.first"), x, y: sink.shares },
        { name: t("limits.even"), x, y: x.map(() => sink.even) },
      ],
      ...{ xTitle: t("layer"), yTitle: t("weight"), yRange: [0, 1], yFormat: ".0%" },
      height: scene.room(plot),
    });
  }),

  "previous-token": headPicture("previous"),
  induction: headPicture("induction"),

  "knock-out": onPhrase((scene, { tokens, counts, without }, controls) => {
    const index = Math.max(0, counts.indexOf(scene.controls.heads_off));
    const once = (tokens.length - 1) / 2;
    // The first token of the repeat cannot be foreseen, and the one after it barely.
    const second = (/** @type {number[]} */ all) => mean(all.slice(once + 1));
    const [intact] = without.induction;
    /**
     * @param {string} name
     * @param {number} value
     */
    const bar = (name, value) => ({
      label: t(`copying.${name}`),
      value,
      text: shows(name, percent(value)),
      lit: name === "induction",
    });
    const sorts = /** @type {const} */ (["induction", "previous", "others"]);
    scene.show(
      controls,
      toolbar(
        span("field-name", t("copying.off")),
        segmented(
          t("copying.off"),
          counts.slice(1).map((count) => [count, String(count)]),
          counts[index],
          (heads_off) => scene.adjust({ heads_off }),
        ),
      ),
      div(
        "centred",
        tokenLine(tokens.slice(1)),
        span("centre quiet", t("copying.measure")),
        bars([
          bar("unread", mean(intact.slice(1, once))),
          bar("intact", second(intact)),
          ...sorts.map((name) => bar(name, second(without[name][index]))),
        ]),
      ),
    );
  }),

  "copying-quiz": onPhrase((scene, { tokens, arrays, best }) => {
    const query = tokens.length - 3;
    const given = [
      tokenLine(tokens.slice(0, query + 1), query),
      figures(headFigures(best.induction)),
    ];
    const weights = row(arrays.induction, query).slice(0, query + 1);
    largestTokenQuiz(scene, given, tokens.slice(0, query + 1).map(marked), weights, percent);
  }),
};
