// Chapter 14: temperature, top-k and top-p.

import { t } from "../../core/captions.js";
import { div, h, span } from "../../core/dom.js";
import { fixed, grouped, percent, range, sum } from "../../core/math.js";
import { bars } from "../../draw/bars.js";
import { figure, figures, shows } from "../naming.js";
import { exercise, quiz } from "../quiz.js";
import { table } from "../table.js";
import { clearTopP, sampling } from "./arithmetic.js";
import { leadingTo } from "./sequence.js";
import { onMessage, showSliding } from "./stage.js";

const TOY_LOGITS = Float32Array.of(2, 1, 0.5, 0, -1);
const SHOWN = 7;
const SHOWN_IN_QUESTION = 5;

/**
 * @param {Scene} scene
 * @returns {Record<string, import("./stage.js").Dial>}
 */
const dials = ({ controls: { temperature, top_k, top_p } }) => ({
  temperature: {
    ...{ label: t("flow.temperature"), min: 0.1, max: 3, step: 0.1, value: temperature },
    set: (value) => ({ temperature: value }),
    format: (value) => fixed(value, 1),
  },
  k: { label: "k", min: 1, max: 50, value: top_k, set: (value) => ({ top_k: value }) },
  p: {
    ...{ label: "p", min: 0.05, max: 1, step: 0.05, value: top_p },
    set: (value) => ({ top_p: value }),
    format: fixed,
  },
});

/**
 * The odds of a draw, beside what they were before any token was cut.
 * @param {ChatFacts} facts
 * @param {Parameters<typeof sampling>[1]} settings
 */
function odds({ choice, arrays }, settings, count = SHOWN) {
  const { before, after, kept, mass } = sampling(arrays.logits.data, settings);
  const cuts = kept < before.length;
  /**
   * @param {number} was
   * @param {Child} now
   */
  const change = (was, now) => [cuts && span("quiet", percent(was), " → "), now];
  const [restBefore, rest] = [before, after].map((all) => sum(all.subarray(count)));
  const picture = bars([
    ...choice.labels
      .slice(0, count)
      .map((label, i) => ({
        label: i ? span(i < kept ? "" : "cut", label) : shows("best", label),
        value: after[i],
        text: change(before[i], i ? percent(after[i]) : shows("probability", percent(after[i]))),
        lit: !i,
      })),
    {
      label: t("rest", { count: grouped(before.length - count) }),
      value: rest,
      text: change(restBefore, shows("rest", percent(rest))),
    },
  ]);
  const survivors = figures(
    figure(t("sampling.kept"), "kept", grouped(kept)),
    figure(t("sampling.mass"), "mass", percent(Math.min(1, mass))),
  );
  return { picture, survivors, kept };
}

/**
 * @param {string[]} names its sliders
 * @param {(...values: number[]) => Parameters<typeof sampling>[1]} settings
 */
const drawing = (names, settings) =>
  onMessage((scene, facts, { model, request: { text } }) => {
    showSliding(
      scene,
      leadingTo(facts, facts.choice.position),
      names.map((name) => dials(scene)[name]),
      (...values) => {
        const chosen = settings(...values);
        const { picture, survivors } = odds(facts, chosen);
        scene.leadsTo = { model, text, view: { chat: true, ...chosen } };
        return [picture, names.length > 1 && survivors];
      },
    );
  });

/** @type {Scenes} */
export const SCENES = {
  temperature: drawing(["temperature"], (temperature) => ({ temperature })),
  "top-k": drawing(["k", "temperature"], (top_k, temperature) => ({ top_k, temperature })),
  "top-p": drawing(["p", "temperature"], (top_p, temperature) => ({ top_p, temperature })),

  async "sampling-pencil"(scene) {
    const { temperature, k, p } = dials(scene);
    const { shown, reveal } = exercise(scene);
    const all = [temperature, { ...k, max: TOY_LOGITS.length }, p];
    showSliding(scene, span("toy-label", t("toy.numbers")), all, (heat, top_k, top_p) => {
      const { before, after, kept } = sampling(TOY_LOGITS, { temperature: heat, top_k, top_p });
      /**
       * @param {string} title
       * @param {(i: number) => Child} cell
       */
      const column = (title, cell) => ({ id: "", title, cell });
      const columns = [
        column(t("token"), (i) => span(i < kept || !shown ? "" : "cut", "ABCDE"[i])),
        column("logit", (i) => fixed(TOY_LOGITS[i], 1)),
        column("÷ T", (i) => fixed(TOY_LOGITS[i] / heat)),
        column("softmax", (i) => fixed(before[i], 3)),
        column(t("sampling.drawn"), (i) => (shown ? fixed(after[i], 3) : "?")),
      ];
      return [
        div("wide-table", table(columns, { shown: range(TOY_LOGITS.length), rest: [] }, 0)),
        figures(figure(t("sampling.kept"), "kept", shown ? kept : "?"), reveal),
      ];
    });
  },

  "sampling-quiz": onMessage((scene, facts) => {
    const { before } = sampling(facts.arrays.logits.data, {});
    const top_p = clearTopP(before);
    const { picture, kept } = odds(facts, { top_p }, SHOWN_IN_QUESTION - 2);
    const likeliest = facts.choice.labels.slice(0, SHOWN_IN_QUESTION);
    quiz(scene, {
      given: [
        figures(
          likeliest.map((label, i) => figure(h("b", {}, label), `top${i}`, percent(before[i]))),
        ),
        figures(
          figure(t("size.vocabulary"), "vocabulary", grouped(before.length)),
          figure(t("flow.temperature"), "temperature", 1),
          figure("p", "p", fixed(top_p)),
        ),
      ],
      choices: [1, 2, 3, 4, Math.round(top_p * before.length)].map(grouped),
      right: grouped(kept),
      evidence: picture,
    });
  }),
};
