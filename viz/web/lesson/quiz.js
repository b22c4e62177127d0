// Predict, then reveal. The right answer always comes from the live numbers.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { ascending, ranking } from "../core/math.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { button } from "../draw/controls.js";
import { says, shows } from "./naming.js";

const TOKEN_OPTIONS = 5;

/**
 * A sentence as its tokens, of which the text can quote one as {{token}}.
 * @param {Token[]} tokens
 * @param {number} [index]
 */
export const tokenLine = (tokens, index) =>
  div(
    "token-line",
    tokens.map((token, i) => [
      i === index ? shows("token", marked(token)) : span("", marked(token)),
      " ",
    ]),
  );

/**
 * @param {Scene} scene
 * @param {{given: Child, choices: (string | number)[], right: string | number, evidence: Child}}
 *   question `given` is what it is asked about; `evidence` shows once it is answered
 */
export function quiz(scene, { given, choices, right, evidence }) {
  const options = [...new Set([...choices, right].map(String))];
  const about = div("given", given);
  const { at, token, layer, head } = scene.state;
  // Anything that makes it another question: two tokens can share their options and their name.
  const asked = [at, token, layer, head, scene.trace.origin, about.textContent, options, right];
  const question = JSON.stringify(asked);
  const guess = scene.memory.question === question ? scene.memory.guess : null;
  /** @param {string} option */
  function answer(option) {
    Object.assign(scene.memory, { question, guess: option });
    scene.app.refresh();
  }
  scene.answered = guess !== null;
  scene.reveal = scene.answered ? null : () => answer("");
  /** @param {string} option */
  const look = (option) =>
    guess === null ? "" : option === String(right) ? "right" : option === guess ? "wrong" : "";
  const verdict = guess === String(right) ? "quiz.right" : "quiz.answer";
  scene.show(
    div(
      "quiz",
      about,
      h("h3", {}, scene.answered ? says(verdict, { answer: right }) : t("quiz.predict")),
      div(
        "quiz-options",
        options.map((option) =>
          // The first guess stands. A second, made with the answer in view, would always be right.
          button(option, () => scene.answered || answer(option), { class: look(option) }),
        ),
      ),
      scene.answered && evidence,
    ),
  );
}

/**
 * A question whose answer is the token with the largest value.
 * @param {Scene} scene
 * @param {Child} given
 * @param {string[]} names
 * @param {ArrayLike<number>} values
 * @param {(value: number) => string} format
 */
export function largestTokenQuiz(scene, given, names, values, format) {
  const top = ranking(values).slice(0, TOKEN_OPTIONS);
  // A repeated word needs its position, or two options would look the same.
  const label = (/** @type {number} */ i) =>
    names.indexOf(names[i]) === names.lastIndexOf(names[i]) ? names[i] : `${names[i]} (${i})`;
  const evidence = bars(
    top.map((i, place) => ({
      label: label(i),
      value: values[i],
      text: place ? format(values[i]) : shows("value", format(values[i])),
      lit: !place,
    })),
    values[top[0]] || 1,
  );
  quiz(scene, { given, choices: ascending(...top).map(label), right: label(top[0]), evidence });
}
