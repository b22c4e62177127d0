// Chapter 12: what attention does not tell you.

import { t } from "../core/captions.js";
import { div, panel, span } from "../core/dom.js";
import { argmax, fixed, largestMagnitude, mean, percent, range, sum } from "../core/math.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { segmented, toolbar } from "../draw/controls.js";
import { figure, figures, headFigures, shows } from "./naming.js";
import { strongest } from "./numbers.js";
import { largestTokenQuiz, tokenLine } from "./quiz.js";
import { barsWithRest } from "./table.js";

/** @type {Scenes} */
export const SCENES = {
  async explanations(scene) {
    const { id, layerMenu } = await scene.focus("translation");
    /** @type {{looks: number[], effects: number[]}} */
    const { looks, effects } = (await scene.ask("looks", { layer: id.layer })).header;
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
    scene.decide({ same: argmax(looks) === argmax(effects) });
    scene.show(
      toolbar(layerMenu),
      div(
        "panels",
        panel(t("limits.looks"), byHead(looks, "clearest")),
        panel(t("limits.effect"), byHead(effects, "vital")),
      ),
      figures(span("quiet", t("kind.cross")), headFigures({ layer: id.layer })),
    );
  },

  async sinks(scene) {
    const kind = scene.controls.sinks;
    const { keys } = scene.trace.info.kinds[kind];
    const { shares, lengths } = (await scene.anatomy()).received[kind];
    const end = keys.length - 1;
    const filler = range(keys.length).filter(
      (key) => keys[key].special || /^\p{P}+$/u.test(keys[key].label),
    );
    /** @param {number} rows */
    function panels(rows) {
      const selection = strongest(shares, rows, [end]);
      /**
       * @param {number[]} values
       * @param {(value: number) => string} format
       */
      const byToken = (values, format) =>
        barsWithRest(
          selection,
          (key) => ({
            label: marked(keys[key]),
            value: values[key],
            text:
              values === lengths && key === end
                ? shows("end", format(values[key]))
                : format(values[key]),
            lit: filler.includes(key),
          }),
          (rest) => {
            const value = mean(rest.map((key) => values[key]));
            return { value, text: t("limits.each", { value: format(value) }) };
          },
          largestMagnitude(values),
        );
      return [
        panel(t("limits.received"), byToken(shares, percent)),
        panel(t("limits.length"), byToken(lengths, fixed)),
      ];
    }
    const part = div("panels");
    scene.show(
      toolbar(
        segmented(
          t("heads"),
          /** @type {Kind[]} */ (["encoder", "cross"]).map((each) => [each, t(`kind.${each}`)]),
          kind,
          (sinks) => scene.adjust({ sinks }),
        ),
      ),
      part,
      figures(
        figure(t("limits.filler"), "share", percent(sum(filler.map((key) => shares[key])))),
        figure(t("limits.even"), "even", percent(filler.length / keys.length)),
        figure(t("limits.usual"), "usual", fixed(mean(lengths))),
      ),
    );
    scene.fitRows(part, panels);
  },

  async "limits-quiz"(scene) {
    const { keys } = scene.trace.info.kinds.decoder;
    const { shares } = (await scene.anatomy()).received.decoder;
    largestTokenQuiz(scene, tokenLine(keys), keys.map(marked), shares, percent);
  },
};
