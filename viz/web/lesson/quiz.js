// Questions and exercises: predict, then reveal. The right answer always comes from the live numbers.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { marked } from "../core/words.js";
import { button } from "../draw/controls.js";
import { says, shows } from "./naming.js";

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
 * An exercise keeps its answer back until this button, or Next, is pressed. The text has the
 * condition `shown`.
 * @param {Scene} scene
 */
export function exercise(scene) {
  const { shown } = scene.controls;
  const toggle = () => scene.adjust({ shown: !shown });
  scene.decide({ shown });
  scene.reveal = shown ? null : toggle;
  const look = { class: shown ? "" : "primary reveal", "data-key": "reveal" };
  return { shown, reveal: button(t(shown ? "exercise.hide" : "exercise.show"), toggle, look) };
}

/**
 * A repeated word needs its position, or two options would look the same.
 * @param {string[]} names
 * @param {number} i
 */
export const optionName = (names, i) =>
  names.indexOf(names[i]) === names.lastIndexOf(names[i]) ? names[i] : `${names[i]} (${i})`;

/**
 * @param {Scene} scene
 * @param {{given: Child, choices: (string | number)[], right: string | number, evidence: Child}}
 *   question `given` is what it is asked about; `evidence` shows once it is answered
 */
export function quiz(scene, { given, choices, right, evidence }) {
  const options = [...new Set([...choices, right].map(String))];
  const about = div("given", given);
  const { guesses } = scene.app.store;
  const { at, layer } = scene.state;
  // Another text, token or head makes it another question, even if it reads the same.
  const question = JSON.stringify([scene.trace.origin, scene.focused, layer, options, right]);
  const guess = guesses[at]?.[0] === question ? guesses[at][1] : null;
  /** @param {string} option */
  function answer(option) {
    guesses[at] = [question, option];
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
