// Chapter 18: the sink, previous-token heads, and induction.

import { t, translated } from "../../core/captions.js";
import { div, notice, span } from "../../core/dom.js";
import { argmax, ascending, fixed, matrix, mean, percent, range, row } from "../../core/math.js";
import { Unanswered } from "../../core/server.js";
import { marked } from "../../core/words.js";
import { bars } from "../../draw/bars.js";
import { segmented, textBox, toolbar } from "../../draw/controls.js";
import { curves } from "../../draw/curves.js";
import { heatmap } from "../../draw/heatmap.js";
import { figure, figures, headFigures, shows } from "../naming.js";
import { quiz, tokenLine } from "../quiz.js";
import { factsOf, needsModel, onMessage } from "./stage.js";

/**
 * A step about a phrase that the model reads twice. If it is refused, the usual one is used.
 * @param {(scene: Scene, facts: CopyingHeader & Pick<ChatFacts, "arrays">, controls: Child) => Promise<void> | void} draw
 */
const onPhrase = (draw) =>
  needsModel(async (scene, { model }) => {
    const usual = (await scene.demos()).phrase;
    const { live } = scene.conditions;
    const phrase = (live && scene.controls.phrase.trim()) || usual;
    const ask = (/** @type {string} */ text) =>
      factsOf(scene, "copying", { model, request: { text } });
    let problem = "";
    const facts = await ask(phrase).catch((error) => {
      if (!(error instanceof Unanswered && error.refused)) throw error;
      problem = translated(error.message);
      return ask(usual);
    });
    const edit = (/** @type {string} */ text) => scene.adjust({ phrase: text });
    await draw(scene, facts, [
      live && toolbar(textBox(t("copying.phrase"), phrase, edit)),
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
    scene.decide({ off: index > 0 });
    const sorts = /** @type {const} */ (["induction", "previous", "others"]);
    scene.show(
      controls,
      toolbar(
        span("field-name", t("copying.off")),
        segmented(
          t("copying.off"),
          counts.map((count) => [count, String(count)]),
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
          ...(index ? sorts : []).map((name) => bar(name, second(without[name][index]))),
        ]),
      ),
    );
  }),

  "copying-quiz": onPhrase((scene, { tokens, arrays, best }) => {
    const once = (tokens.length - 1) / 2; // after the line break, the phrase stands twice
    // Of the words with a neighbour on each side, the one that the head follows most clearly.
    const inner = range(once - 2).map((i) => i + 2);
    const word = inner[argmax(inner.map((i) => row(arrays.induction, i + once)[i + 1]))];
    const query = word + once;
    const weights = row(arrays.induction, query);
    const top = argmax(weights);
    const keys = ascending(...new Set([0, word - 1, word, word + 1, top]));
    const label = (/** @type {number} */ i) => marked(tokens[i]) + (i > once ? ` (${i})` : "");
    scene.decide({ follows: top === word + 1 });
    quiz(scene, {
      given: [tokenLine(tokens.slice(0, query + 1), query), figures(headFigures(best.induction))],
      choices: keys.map(label),
      right: label(top),
      evidence: bars(
        keys.map((i) => ({
          label: label(i),
          value: weights[i],
          text: i === top ? shows("value", percent(weights[i])) : percent(weights[i]),
          lit: i === top,
        })),
      ),
    });
  }),
};
