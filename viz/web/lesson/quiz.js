// Predict, then reveal. The right answer always comes from the live numbers.

import { t } from "../core/captions.js";
import { div, h } from "../core/dom.js";
import { ascending, ranking } from "../core/math.js";
import { bars } from "../draw/bars.js";
import { button } from "../draw/controls.js";

/**
 * @param {Scene} scene
 * @param {(string | number)[]} choices
 * @param {string | number} right
 * @param {Child} [evidence] shown once the reader has answered
 */
export function quiz(scene, choices, right, evidence) {
  const options = [...new Set([...choices, right].map(String))];
  const question = JSON.stringify([scene.state.at, scene.trace.origin, options]);
  const guess = scene.memory.question === question ? scene.memory.guess : null;
  /** @param {string} option */
  function answer(option) {
    Object.assign(scene.memory, { question, guess: option });
    scene.app.refresh();
  }
  scene.answered = guess !== null;
  scene.memory.reveal = () => answer("");
  /** @param {string} option */
  const look = (option) =>
    guess === null ? "" : option === String(right) ? "right" : option === guess ? "wrong" : "";
  scene.show(
    div(
      "quiz",
      h(
        "h3",
        {},
        t(
          guess === null ? "quiz.predict" : guess === String(right) ? "quiz.right" : "quiz.answer",
          { answer: right },
        ),
      ),
      div(
        "quiz-options",
        options.map((option) => button(option, () => answer(option), { class: look(option) })),
      ),
      scene.answered && evidence,
    ),
  );
}

/**
 * A question whose answer is the token with the largest value.
 * @param {Scene} scene
 * @param {string[]} names
 * @param {ArrayLike<number>} values
 * @param {(value: number) => string} format
 */
export function largestTokenQuiz(scene, names, values, format) {
  const top = ranking(values).slice(0, 5);
  // A repeated word needs its position, or two options would look the same.
  const label = (/** @type {number} */ i) =>
    names.indexOf(names[i]) === names.lastIndexOf(names[i]) ? names[i] : `${names[i]} (${i})`;
  scene.facts({ answer: names[top[0]], value: format(values[top[0]]) });
  quiz(
    scene,
    ascending(...top).map(label),
    label(top[0]),
    bars(
      top.map((i) => ({
        label: label(i),
        value: values[i],
        text: format(values[i]),
        lit: i === top[0],
      })),
      values[top[0]] || 1,
    ),
  );
}
