// Horizontal bars with a label and a number.

import { div, h, span } from "../core/dom.js";
import { clamp, percent } from "../core/math.js";

/**
 * @typedef {{label: Child, value: number, text?: Child, lit?: boolean, onClick?: () => void}} Bar
 */

/** @param {number} share */
export const meter = (share) =>
  span("meter", h("span", { style: `width:${100 * clamp(share, 0, 1)}%` }));

/**
 * @param {Bar[]} items
 * @param {number} [limit] the value of a full bar
 */
export function bars(items, limit = 1) {
  return div(
    "bars",
    items.map(({ label, value, text, lit, onClick }, index) =>
      h(
        onClick ? "button" : "div",
        {
          class: `bar ${lit ? "lit" : ""}`,
          onclick: onClick,
          "data-key": onClick && `bar${index}`,
        },
        span("bar-label", label),
        meter(value / limit),
        span("bar-value", text ?? percent(value)),
      ),
    ),
  );
}

/**
 * A step's likeliest tokens, with the chosen one lit.
 * @param {Step} step
 * @param {(candidate: Candidate) => void} [onPick]
 */
export function candidateBars({ candidates, chosen }, onPick, count = candidates.length) {
  const top = candidates.slice(0, count);
  const shown = top.some(({ id }) => id === chosen.id) ? top : [...top.slice(0, -1), chosen];
  return bars(
    shown.map((each) => ({
      label: each.label,
      value: each.probability,
      lit: each.id === chosen.id,
      onClick: onPick && (() => onPick(each)),
    })),
  );
}
