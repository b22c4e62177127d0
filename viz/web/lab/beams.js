// The tree that beam search explored, growing a step at a time.

import { prefersStillness, scroller, svg } from "../core/dom.js";
import { fixed } from "../core/math.js";

const COLUMN = 138;
const BOX = 112;
const ROW = 29;
const STEP_MS = 550;

/**
 * @param {Branch[][]} levels
 * @param {boolean} animated
 */
export function beamTree(levels, animated) {
  const y = (/** @type {number} */ index) => 16 + index * ROW;
  const columns = levels.map((level, depth) =>
    svg(
      "g",
      { transform: `translate(${depth * COLUMN + 2} 0)` },
      level.map(({ parent, label, log_probability, fate, winner }, index) =>
        svg(
          "g",
          { class: `branch ${fate} ${winner ? "winner" : ""}` },
          svg("title", {}, `${label}: ${fate}, log-probability ${fixed(log_probability, 3)}`),
          parent >= 0 &&
            svg("path", {
              d: `M${BOX - COLUMN},${y(parent)}C-10,${y(parent)} -16,${y(index)} 0,${y(index)}`,
            }),
          svg("rect", {
            y: y(index) - 12,
            width: BOX,
            height: 24,
            rx: fate === "finished" ? 12 : 4,
          }),
          svg(
            "text",
            { x: 6, y: y(index) },
            [...label].length > 9 ? `${[...label].slice(0, 8).join("")}…` : label,
          ),
          svg(
            "text",
            { x: BOX - 5, y: y(index), "text-anchor": "end", "font-size": 12 },
            fixed(log_probability, 1),
          ),
        ),
      ),
    ),
  );
  const height = y(Math.max(...levels.map((level) => level.length)) - 0.4);
  const box = scroller(
    "Beam search tree",
    svg(
      "svg",
      {
        class: "beams",
        width: levels.length * COLUMN,
        height,
        role: "img",
        "aria-label": "Beams kept and dropped at each step",
      },
      columns,
    ),
  );
  if (animated && !prefersStillness()) {
    columns.forEach((column, depth) => {
      const appearing = column.animate(
        { opacity: [0, 1] },
        { delay: depth * STEP_MS, duration: STEP_MS / 2, fill: "backwards" },
      );
      appearing.onfinish = () =>
        box.scrollTo({ left: (depth + 2) * COLUMN - box.clientWidth, behavior: "smooth" });
    });
  }
  return box;
}
