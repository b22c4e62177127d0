// The answer that Test every head measures: its rival, and its place in the output.

import { group } from "../core/words.js";

/** In a link, `against=-`. With nothing there, a classifier's rival is its runner-up. */
export const NO_RIVAL = "-";

/**
 * A sure classifier's log-probability is 0 with or without any one head, so it needs a rival.
 * @param {Prediction[]} answers best first
 * @param {string} answer
 */
export function runnerUp(answers, answer) {
  const total = answers.reduce((sum, { probability }) => sum + probability, 0);
  if (Math.abs(total - 1) > 1e-4) return ""; // the labels do not compete
  return answers.find(({ label }) => label !== (answer || answers[0].label))?.label ?? "";
}

/**
 * The words that an answer can take the place of. A language's code, forced first, is not one.
 * @param {Pick<TraceHeader, "predicted" | "steps">} info
 */
export const outputWords = ({ predicted, steps }) =>
  group(predicted, { merge: true }).filter(
    ({ members: [first] }) => first || !(predicted[0].special && steps[0].forced),
  );

/**
 * The steps of the word that has this step, from and up to.
 * @param {Group[]} words
 * @param {number | null} step
 * @returns {[number, number] | null}
 */
export function placeOf(words, step) {
  const members = words.find((word) => word.members.includes(step ?? -1))?.members;
  return members ? [members[0], members[0] + members.length] : null;
}
