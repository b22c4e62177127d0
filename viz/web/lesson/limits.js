// Chapter 12: what attention does not tell you.

import { t } from "../core/captions.js";
import { div, panel, span } from "../core/dom.js";
import {
  argmax,
  ascending,
  column,
  fixed,
  largestMagnitude,
  mean,
  norm,
  percent,
  range,
  ranking,
  row,
} from "../core/math.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { toolbar } from "../draw/controls.js";
import { figure, figures, headFigures, shows } from "./naming.js";
import { strongest } from "./numbers.js";
import { exercise, optionName, quiz } from "./quiz.js";
import { barsWithRest, table } from "./table.js";

const OPTIONS = 3;
const CLEARLY_SHORT = 0.8; // of the mean length

/**
 * The head that shows a point best, whichever layer the reader chose to compare heads in.
 * @param {Scene} scene
 * @param {Point} point
 */
async function bestHead(scene, point) {
  const { token, ...id } = (await scene.anatomy()).openings[point];
  const { weights, v } = await scene.trace.head(id);
  const { keys } = scene.trace.info.kinds[id.kind];
  return { id, token, keys, weights, lengths: keys.map((_, key) => norm(row(v, key))) };
}

/** @type {Scenes} */
export const SCENES = {
  async explanations(scene) {
    const { id, layerMenu } = await scene.focus("translation");
    const { alignment, effects } = (await scene.ask("alignment-effects", { layer: id.layer }))
      .header;
    /**
     * @param {number[]} values
     * @param {string} name the text's name for the head that has the largest
     */
    const byHead = (values, name) =>
      bars(
        values.map((value, head) => {
          const lit = head === argmax(values);
          const label = [`${t("head")} `, lit ? shows(name, head) : head];
          return { label, value, text: fixed(value), lit };
        }),
        largestMagnitude(values) || 1,
      );
    const { shown, reveal } = exercise(scene);
    scene.decide({ same: argmax(alignment) === argmax(effects) });
    scene.show(
      toolbar(layerMenu),
      div(
        "panels",
        panel(t("limits.looks"), byHead(alignment, "clearest")),
        panel(t("limits.effect"), shown ? byHead(effects, "vital") : div("withheld", reveal)),
      ),
      figures(span("quiet", t("kind.cross")), headFigures({ layer: id.layer })),
    );
  },

  async sinks(scene) {
    const { id, keys, weights, lengths } = await bestHead(scene, "rest");
    const shares = keys.map((_, key) => mean(column(weights, key)));
    const filler = range(keys.length).filter(
      (key) => keys[key].special || !/[\p{L}\p{N}]/u.test(keys[key].label),
    );
    const resting = filler[argmax(filler.map((key) => shares[key]))];
    scene.decide({ short: lengths[resting] < CLEARLY_SHORT * mean(lengths) });
    /** @param {number} rows */
    function panels(rows) {
      const selection = strongest(shares, rows, [resting]);
      /**
       * @param {number[]} values
       * @param {(value: number) => string} format
       * @param {string} name the text's name for the resting place's value
       */
      const byToken = (values, format, name) =>
        barsWithRest(
          selection,
          (key) => {
            const [label, text] = [marked(keys[key]), format(values[key])];
            const named = { label: shows("token", label), text: shows(name, text), lit: true };
            return { label, text, value: values[key], ...(key === resting && named) };
          },
          (rest) => {
            const value = mean(rest.map((key) => values[key]));
            return { value, text: t("limits.each", { value: format(value) }) };
          },
          largestMagnitude(values),
        );
      return [
        panel(t("limits.received"), byToken(shares, percent, "share")),
        panel(t("limits.length"), byToken(lengths, fixed, "length")),
      ];
    }
    const part = div("panels");
    scene.show(
      figures(span("quiet", t(`kind.${id.kind}`)), headFigures(id)),
      part,
      figures(
        figure(t("limits.even"), "even", percent(1 / keys.length)),
        figure(t("limits.usual"), "usual", fixed(mean(lengths))),
      ),
    );
    scene.fitRows(part, panels);
  },

  async "limits-quiz"(scene) {
    const { id, token, keys, lengths, ...head } = await bestHead(scene, "outweighed");
    // Rounded first, so that each product is that of the printed numbers.
    const printed = (/** @type {number} */ value) => Number(value.toFixed(2));
    const weights = Array.from(row(head.weights, token), printed);
    const added = weights.map((weight, key) => weight * printed(lengths[key]));
    const best = argmax(added);
    const options = ascending(...[...new Set([best, ...ranking(weights)])].slice(0, OPTIONS));
    const name = (/** @type {number} */ key) => optionName(keys.map(marked), key);
    scene.decide({ heaviest: weights[best] === Math.max(...weights) });
    const columns = [
      { id: "", title: t("token"), cell: name },
      { id: "", title: t("weight"), cell: (/** @type {number} */ key) => fixed(weights[key]) },
      {
        id: "",
        title: t("limits.length"),
        cell: (/** @type {number} */ key) => fixed(lengths[key]),
      },
    ];
    const bar = (/** @type {number} */ key) => {
      const [text, lit] = [fixed(added[key]), key === best];
      return { label: name(key), value: added[key], text: lit ? shows("value", text) : text, lit };
    };
    quiz(scene, {
      given: [
        figures(headFigures(id), figure(t("query"), "token", marked(keys[token]))),
        table(columns, { shown: options, rest: [] }, -1),
      ],
      choices: options.map(name),
      right: name(best),
      evidence: bars(options.map(bar), added[best] || 1),
    });
  },
};
