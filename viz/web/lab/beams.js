// The tree that beam search explored, growing a step at a time.

import { prefersStillness, scroller, svg, textWidth } from "../core/dom.js";
import { fixed } from "../core/math.js";

const GAP = 26;
const NUMBER_ROOM = 52;
const ROW = 29;
const STEP_MS = 550;

/**
 * The search scores only what it chose. Here the forced tokens come first, and are in every total.
 * @param {Pick<TraceHeader, "beams" | "steps">} info
 * @returns {Branch[][]}
 */
export function fromTheStart({ beams, steps }) {
  let total = 0;
  const forced = steps
    .filter((step) => step.forced)
    .map(({ chosen: { label, probability } }, depth) => {
      total += Math.log(probability);
      const fate = /** @type {const} */ ("kept");
      return [{ parent: depth ? 0 : -1, label, log_probability: total, fate, winner: true }];
    });
  const searched = beams.map((level) =>
    level.map((branch) => ({
      ...branch,
      parent: forced.length ? Math.max(0, branch.parent) : branch.parent,
      log_probability: total + branch.log_probability,
    })),
  );
  return [...forced, ...searched];
}

/**
 * @param {Branch[][]} levels
 * @param {string} family the page's font
 * @param {number} step the chosen one
 * @param {boolean} animated
 */
export function beamTree(levels, family, step, animated) {
  const y = (/** @type {number} */ index) => 16 + index * ROW;
  const widths = levels.map(
    (level) =>
      NUMBER_ROOM + Math.max(...level.map(({ label }) => textWidth(label, `600 14px ${family}`))),
  );
  const starts = [2];
  widths.forEach((width, depth) => starts.push(starts[depth] + width + GAP));
  const columns = levels.map((level, depth) =>
    svg(
      "g",
      {
        transform: `translate(${starts[depth]} 0)`,
        class: depth === step && !animated ? "chosen" : null,
      },
      level.map(({ parent, label, log_probability, fate, winner }, index) =>
        svg(
          "g",
          { class: `branch ${fate} ${winner ? "winner" : ""}` },
          svg("title", {}, `${label}: ${fate}, log-probability ${fixed(log_probability, 3)}`),
          parent >= 0 &&
            svg("path", {
              d: `M${-GAP},${y(parent)}C-10,${y(parent)} -16,${y(index)} 0,${y(index)}`,
            }),
          svg("rect", {
            y: y(index) - 12,
            width: widths[depth],
            height: 24,
            rx: fate === "finished" ? 12 : 4,
          }),
          svg("text", { x: 6, y: y(index) }, label),
          svg(
            "text",
            { x: widths[depth] - 5, y: y(index), "text-anchor": "end", "font-size": 12 },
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
        width: starts[levels.length],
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
        box.scrollTo({ left: starts[depth + 1] + GAP - box.clientWidth, behavior: "smooth" });
    });
  }
  return box;
}
