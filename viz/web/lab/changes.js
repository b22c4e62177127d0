// How probabilities change when the model is broken, as they are printed.

import { fixed } from "../core/math.js";

/** More rows than this do not fit on a screen, so the largest changes go first. */
export const ROWS_IN_ORDER = 12;

/** @typedef {{label: string, before: number, after: number}} Change */

/**
 * The change is that of the printed numbers, so that the three agree.
 * @param {Change[]} changes
 */
export function printedChanges(changes) {
  const rows = changes.map((change, index) => {
    const [from, to] = [change.before, change.after].map((share) => Math.round(1000 * share) / 10);
    const printed = [
      `${fixed(from, 1)}%`,
      `${fixed(to, 1)}%`,
      (to > from ? "+" : "") + fixed(to - from, 1),
    ];
    return { ...change, index, points: to - from, printed };
  });
  if (rows.length <= ROWS_IN_ORDER) return rows;
  return rows.sort((a, b) => Math.abs(b.points) - Math.abs(a.points));
}
