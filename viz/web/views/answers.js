// What a fine-tuned model predicts: classes, entities or replies, each with its probability.

import { div, h, span } from "../core/dom.js";
import { percent } from "../core/math.js";
import { bars, meter } from "../draw/bars.js";

const MOST_CHOICES = 3;

/** @param {Prediction} answer */
const nameOf = ({ label, text }) => (label && text ? `${text}: ${label}` : label || text);

/**
 * Entities are all found at once. Classes and replies compete, so the first is the answer.
 * @param {Prediction[]} answers
 */
const areEntities = (answers) => answers.every(({ label, text }) => label && text);

/**
 * The answers in a line, to stand in for the output's text. Null if the model gives none.
 * @param {Trace} trace
 */
export function answersLine({ info: { answers } }) {
  if (!answers.length) return null;
  const entities = areEntities(answers);
  const shown = entities ? answers : answers.slice(0, MOST_CHOICES);
  const others = answers.slice(shown.length);
  return span(
    "answers",
    shown.map(({ label, text, probability }, index) =>
      span(
        `answer ${entities || !index ? "lit" : ""}`,
        h("bdi", {}, text || label),
        text && label && span("chip", label),
        !entities && meter(probability),
        span("numbers", percent(probability)),
      ),
    ),
    others.length > 0 &&
      h(
        "span",
        {
          class: "answer",
          title: others.map((each) => `${nameOf(each)} ${percent(each.probability)}`).join("\n"),
        },
        `and ${others.length} more`,
      ),
  );
}

/**
 * Every answer as a bar.
 * @param {Prediction[]} answers
 */
export function answerBars(answers) {
  const entities = areEntities(answers);
  return div(
    "answer-bars",
    bars(
      answers.map((answer, index) => ({
        label: nameOf(answer),
        value: answer.probability,
        lit: entities || !index,
      })),
    ),
  );
}
