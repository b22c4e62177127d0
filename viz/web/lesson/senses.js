// Chapter 1: why attention is needed, shown on one word that has two senses.

import { t } from "../core/captions.js";
import { div, h, span, svg } from "../core/dom.js";
import { fixed, percent } from "../core/math.js";
import { marked } from "../core/words.js";
import { bars, meter } from "../draw/bars.js";
import { segmented, toolbar } from "../draw/controls.js";
import { figure, figures, headFigures, shows } from "./naming.js";

const FAINT = 0.02; // a lighter link is not drawn
const WIDEST = 0.75; // in em, for a weight of 1

/** @param {Scene} scene */
async function example(scene) {
  const [{ header: facts }, { model }] = await Promise.all([
    scene.app.server.ask("senses", { model: scene.app.context.model }),
    scene.demos(),
  ]);
  const names = facts.sentences.map(({ tokens }) => tokens.map(marked));
  return { facts, names, label: span("example-label", t("senses.fixed", { model })) };
}
/** @typedef {Awaited<ReturnType<typeof example>>} Example */

/**
 * Lines that stretch with their box, while their strokes keep their widths.
 * @param {string} className
 * @param {string} size of the box, in the paths' units
 * @param {{path: string, weight: number, look?: string}[]} lines
 */
const links = (className, size, lines) =>
  svg(
    "svg",
    { class: `sense-links ${className}`, viewBox: `0 0 ${size}`, preserveAspectRatio: "none" },
    lines.map(({ path, weight, look }) =>
      svg("path", { d: path, class: look, style: `stroke-width:${0.06 + WIDEST * weight}em` }),
    ),
  );

/**
 * An arc from the word to each token that it reads.
 * @param {number} word
 * @param {number[]} weights
 * @param {number | null} cut
 */
function arcs(word, weights, cut) {
  const lines = weights.map((weight, key) => {
    const [from, to, top] = [word + 0.5, key + 0.5, 0.35 - 0.2 * Math.abs(key - word)];
    const path = `M${from} 1C${from} ${top} ${to} ${top} ${to} 1`;
    return { path, weight, look: key === cut ? "cut" : "" };
  });
  const drawn = lines.filter(({ weight, look }, key) => key !== word && (weight >= FAINT || look));
  return links("arcs", `${weights.length} 1`, drawn);
}

/**
 * Both sentences, each beside its translation.
 * @param {Example} example
 * @param {SenseOutcome} outcome
 * @param {{linked?: boolean, cut?: number | null}} [options]
 */
function pair({ facts, names }, { readings }, { linked = false, cut = null } = {}) {
  const { word, clue } = facts;
  const sentence = (/** @type {SenseReading} */ { weights, output }, /** @type {number} */ i) => {
    const order = ["first", "second"][i];
    // The intact translation's word for it stays marked wherever it turns up.
    const sense = facts.intact.readings.find((each) => output.includes(each.sense))?.sense ?? "";
    const at = output.indexOf(sense);
    const token = (/** @type {string} */ name, /** @type {number} */ key) =>
      div(
        `sense-token ${key === word ? "the-word" : ""} ${linked && key === clue ? "clue" : ""}`,
        key === word ? shows("word", name) : key === clue ? shows(`${order}Clue`, name) : name,
      );
    const note = (/** @type {number} */ weight, /** @type {number} */ key) =>
      key === cut
        ? span("warning", t("senses.blocked"))
        : span("", cut === null && key === clue && shows(`${order}Weight`, percent(weight)));
    return div(
      "sense",
      div(
        "sense-source",
        linked && arcs(word, weights, cut),
        div("sense-tokens", names[i].map(token)),
        linked && div("sense-tokens notes", weights.map(note)),
      ),
      span("flow-arrow", "→"),
      h(
        "div",
        { class: "sense-output", lang: "fr" },
        output.slice(0, at),
        shows(order, sense),
        output.slice(at + sense.length),
      ),
    );
  };
  return div(`senses ${linked ? "linked" : ""}`, readings.map(sentence));
}

/**
 * How far apart the word's two vectors are. Every step draws them to one scale.
 * @param {Example} example
 * @param {[string, number][]} distances each under the text's name for it
 */
const apart = ({ facts, names }, distances) =>
  div(
    "sense-distances",
    h("h3", {}, t("senses.apart", { word: names[0][facts.word] })),
    bars(
      distances.map(([name, value], i) => ({
        label: t(`senses.${name}`),
        value,
        text: shows(name, fixed(value, 1)),
        lit: i === distances.length - 1,
      })),
      Math.max(...[facts.intact, ...facts.cut].map((outcome) => outcome.apart)),
    ),
  );

/** @type {Scenes} */
export const SCENES = {
  async senses(scene) {
    const shown = await example(scene);
    const { facts } = shown;
    scene.show(
      toolbar(shown.label),
      pair(shown, facts.intact),
      apart(shown, [["before", facts.apart]]),
    );
  },

  async clue(scene) {
    const shown = await example(scene);
    const { facts } = shown;
    scene.show(
      toolbar(headFigures(facts), shown.label),
      pair(shown, facts.intact, { linked: true }),
      apart(shown, [
        ["before", facts.apart],
        ["after", facts.intact.apart],
      ]),
    );
  },

  async cut(scene) {
    const shown = await example(scene);
    const { facts, names } = shown;
    const keys = [...facts.cut.keys()].filter((key) => key !== facts.word);
    const cut = keys.find((key) => key === scene.controls.cut) ?? facts.clue;
    const outcome = facts.cut[cut];
    const [first, second] = outcome.readings;
    scene.decide({ merged: first.output === second.output });
    const title = t("senses.block", { word: names[0][facts.word] });
    scene.show(
      toolbar(
        span("field-name", title),
        segmented(
          title,
          keys.map((key) => [key, [...new Set(names.map((each) => each[key]))].join(" / ")]),
          cut,
          (key) => scene.adjust({ cut: key }),
        ),
        shown.label,
      ),
      pair(shown, outcome, { linked: true, cut }),
      apart(shown, [
        ["after", facts.intact.apart],
        ["without", outcome.apart],
      ]),
    );
  },

  async roles(scene) {
    const { facts, names, label } = await example(scene);
    const { sense: chosen } = scene.controls;
    const { weights, sense } = facts.intact.readings[chosen];
    const [word, count] = [names[chosen][facts.word], weights.length];
    /**
     * A line between the middle of one side and each token's row on the other.
     * @param {string} role
     * @param {number} hub 0 for the left side, 1 for the right
     * @param {number[]} widths
     */
    const fan = (role, hub, widths) =>
      div(
        `fan role-${role}`,
        links(
          "",
          `1 ${count}`,
          widths.map((weight, key) => ({
            path: `M${hub} ${count / 2}C.5 ${count / 2} .5 ${key + 0.5} ${1 - hub} ${key + 0.5}`,
            weight,
          })),
        ),
      );
    const heading = (/** @type {string} */ role) =>
      div(`role-heading role-${role}`, h("b", {}, t(`roles.${role}`)), t(`roles.${role}-does`));
    const key = (/** @type {number} */ weight, /** @type {number} */ i) =>
      i === facts.clue
        ? div(
            "role-key clue",
            shows("clue", names[chosen][i]),
            meter(weight),
            shows("weight", percent(weight)),
          )
        : div("role-key", span("", names[chosen][i]), meter(weight));
    scene.show(
      toolbar(
        segmented(
          t("sentence"),
          facts.sentences.map(({ text }, i) => [i, text]),
          chosen,
          (i) => scene.adjust({ sense: i }),
        ),
        label,
      ),
      div(
        "roles",
        ["q", "k", "v"].map(heading),
        div(
          "role-side",
          div("sense-token the-word", shows("word", word)),
          fan("q", 0, Array(count).fill(0)),
        ),
        div("role-keys", weights.map(key)),
        div("role-side", fan("v", 1, weights), div("sense-token informed", word)),
      ),
      figures(headFigures(facts), figure(t("roles.written"), "sense", sense)),
    );
  },
};
