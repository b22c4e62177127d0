// Small matrices with their tokens along the edges, at a cell size that the step chooses.

import { div, h, svg, textWidth } from "../core/dom.js";
import { at, fixed } from "../core/math.js";
import { cellAt, pixels } from "../draw/pixels.js";

const LONGEST_LABEL = 11;
const SMALLEST_TYPE = 10;
const SLANT = 55;

/** @param {string} label */
const short = (label) =>
  [...label].length > LONGEST_LABEL ? `${[...label].slice(0, LONGEST_LABEL - 1).join("")}…` : label;

/**
 * An outline around a row or a column of a framed matrix.
 * @param {number} index
 * @param {number} count
 * @param {"row" | "column"} along
 */
export function band(index, count, along) {
  const [from, size] = along === "row" ? ["top", "height"] : ["left", "width"];
  return `${from}:${(100 * index) / count}%;${size}:${100 / count}%;`;
}

/** Token labels for the edges of matrices: all of them if they fit, else only the lit one. */
export class Edges {
  /**
   * @param {Element} host whose type they are set in
   * @param {number} size the largest type, in pixels
   */
  constructor(host, size) {
    this.size = size;
    /** Set when there is no room for every label, whatever the cells' size. */
    this.sparse = false;
    this.family = getComputedStyle(host).fontFamily;
  }

  /** @param {string[]} labels */
  widest(labels) {
    const font = `600 ${this.size}px ${this.family}`;
    return Math.ceil(Math.max(...labels.map((label) => textWidth(short(label), font)))) + 6;
  }

  /**
   * Which labels there is room for, and how large.
   * @param {string[]} labels
   * @param {number} cell
   * @param {number} lit
   */
  chosen(labels, cell, lit) {
    const all = !this.sparse && cell >= SMALLEST_TYPE;
    // With no token to single out, every few labels say which way the sentence runs.
    const every = all ? 1 : lit < 0 ? Math.ceil((1.15 * this.size) / cell) : Infinity;
    return {
      all,
      size: all ? Math.min(this.size, cell) : this.size,
      indices: [...labels.keys()].filter((i) => (every === Infinity ? i === lit : i % every === 0)),
    };
  }

  /**
   * @param {string[]} labels
   * @param {number} cell
   * @param {number} lit
   */
  left(labels, cell, lit = -1) {
    const { size, indices } = this.chosen(labels, cell, lit);
    const width = this.widest(labels);
    return svg(
      "svg",
      { class: "edge", width, height: cell * labels.length, "font-size": size },
      indices.map((i) =>
        svg(
          "text",
          {
            x: width - 4,
            y: (i + 0.5) * cell,
            "text-anchor": "end",
            class: i === lit ? "lit" : "",
          },
          short(labels[i]),
        ),
      ),
    );
  }

  /**
   * The height that `top` takes, at most.
   * @param {string[]} labels
   */
  topHeight(labels) {
    return Math.ceil(this.widest(labels) * Math.sin((SLANT * Math.PI) / 180) + this.size / 3);
  }

  /**
   * @param {string[]} labels
   * @param {number} cell
   * @param {number} lit
   * @param {number} height
   */
  top(labels, cell, lit = -1, height = this.topHeight(labels)) {
    const { all, size, indices } = this.chosen(labels, cell, lit);
    const width = cell * labels.length;
    const widthOf = (/** @type {number} */ i) =>
      (this.widest([labels[i]]) - 6) * (size / this.size);
    const level = (!all && indices.length === 1) || indices.every((i) => widthOf(i) <= cell);
    const label = (/** @type {number} */ i) => {
      const [x, y, own] = [(i + 0.5) * cell, height - 0.55 * size, widthOf(i)];
      // A single character, such as a Chinese one, stays upright among slanted words.
      const place =
        level || [...labels[i]].length === 1
          ? { x: Math.max(own / 2, Math.min(width - own / 2, x)), y, "text-anchor": "middle" }
          : { transform: `translate(${x} ${height - 0.3 * size}) rotate(-${SLANT})` };
      return svg("text", { ...place, class: i === lit ? "lit" : "" }, short(labels[i]));
    };
    return svg("svg", { class: "edge", width, height, "font-size": size }, indices.map(label));
  }
}

/**
 * Attention weights in cells of a given size. Pointing at one tells its number.
 * @param {{values: Matrix, mask?: Matrix | null, rows: string[], cols: string[]}} map
 * @param {number} cell
 * @param {number} [litRow]
 */
export function weightMap({ values, mask, rows, cols }, cell, litRow) {
  const canvas = pixels(values, { scale: "weight", mask });
  canvas.addEventListener("mousemove", (event) => {
    const [r, c] = cellAt(event, canvas, values);
    canvas.title = `${rows[r]} → ${cols[c]}: ${fixed(at(values, r, c), 3)}`;
  });
  const frame = div(
    "weight-map",
    canvas,
    litRow !== undefined && h("div", { class: "mark", style: band(litRow, values.rows, "row") }),
  );
  frame.style.cssText = `width:${cell * values.cols}px;height:${cell * values.rows}px`;
  return frame;
}
