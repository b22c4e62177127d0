// What is drawn over a heatmap: its grid, numbers, outlines and axis titles.
// Plotly can draw them all, but only along with everything else, and its titles stay put in a zoom.

import { t } from "../core/captions.js";
import { fill, svg, textWidth } from "../core/dom.js";
import { clamp, range } from "../core/math.js";
import { insertLayer } from "./plotly-internals.js";

/**
 * One axis: where it lies in the plot, and the cells in view, which a zoom changes.
 * @typedef {{start: number, length: number, from: number, to: number, stride: number}} Span one cell
 *   in `stride` has a label
 * @typedef {{width: number, height: number, family: string, x: Span, y: Span}} Frame
 */

/**
 * The pixel at an edge. Cell n lies between edges n and n + 1.
 * @param {Span} span
 * @param {number} edge
 */
const place = ({ start, length, from, to }, edge) =>
  start + (length * (clamp(edge, from, to) - from)) / (to - from);

/**
 * The cell at a pixel, or -1.
 * @param {Span} span
 * @param {number} pixel
 */
export function cellAlong({ start, length, from, to }, pixel) {
  const share = (pixel - start) / length;
  return share >= 0 && share < 1 ? Math.floor(from + share * (to - from)) : -1;
}

/** @param {Span} span */
export const cellSize = ({ length, from, to }) => length / (to - from);

/**
 * The cells that are wholly in view, of the first `count`.
 * @param {Span} span
 * @param {number} count
 */
const inView = ({ from, to }, count) =>
  range(count).filter((cell) => cell >= from && cell + 1 <= to);

/**
 * @param {HTMLElement} host
 * @param {"cells" | "marks"} name
 * @param {Frame} frame
 * @param {number} textSize
 */
function layerOf(host, name, { width, height, family }, textSize) {
  const layer = host.querySelector(`.${name}`) ?? svg("svg", { class: name });
  layer.setAttribute("style", `width:${width}px;height:${height}px;font:${textSize}px ${family}`);
  if (!layer.isConnected) insertLayer(host, layer);
  return layer;
}

/**
 * The grid between the cells, and each cell's number.
 * @param {HTMLElement} host
 * @param {Frame} frame
 * @param {{rows: number, cols: number}} size how many cells are drawn
 * @param {number} textSize
 * @param {(row: number, col: number) => [text: string, colour: string]} [label]
 */
export function annotateCells(host, frame, size, textSize, label) {
  const { x, y } = frame;
  const [rows, cols] = [inView(y, size.rows), inView(x, size.cols)];
  const ruled = Math.min(cellSize(x), cellSize(y)) >= 12;
  const grid = [
    ...rows.map((r) => `M${x.start} ${place(y, r + 1)}h${x.length}`),
    ...cols.map((c) => `M${place(x, c + 1)} ${y.start}V${place(y, size.rows)}`),
  ];
  fill(
    layerOf(host, "cells", frame, textSize),
    ruled && svg("path", { d: grid.join("") }),
    label &&
      rows.map((r) =>
        cols.map((c) => {
          const [text, colour] = label(r, c);
          return (
            text && svg("text", { x: place(x, c + 0.5), y: place(y, r + 0.5), fill: colour }, text)
          );
        }),
      ),
  );
}

/**
 * @param {HTMLElement} host
 * @param {Frame} frame
 * @param {import("./heatmap.js").HeatmapSpec} spec
 * @param {number} textSize
 */
export function markCells(host, frame, spec, textSize) {
  const { x, y } = frame;
  const { values, litRow = -1, litCol = -1, litCell, struck = [], divide, shown } = spec;
  /**
   * Nothing, if a zoom has put it out of view.
   * @param {string} name
   * @param {number[]} edges top, left, bottom, right
   * @param {(top: number, left: number, bottom: number, right: number) => string} path
   */
  function mark(name, [top, left, bottom, right], path) {
    if (bottom <= y.from || top >= y.to || right <= x.from || left >= x.to) return null;
    const d = path(place(y, top), place(x, left), place(y, bottom), place(x, right));
    return svg("path", { class: name, d });
  }
  /** @type {Parameters<typeof mark>[2]} */
  const box = (top, left, bottom, right) => `M${left} ${top}H${right}V${bottom}H${left}z`;
  /** @type {Parameters<typeof mark>[2]} */
  const stroke = (top, left, bottom, right) => `M${left} ${bottom}L${right} ${top}`;
  const edgesOf = (/** @type {number[]} */ [r, c]) => [r, c, r + 1, c + 1];
  const [across, down] = [x.start + x.length / 2, y.start + y.length / 2];
  const edge = 0.75 * textSize;
  const { row, col } = divide ?? {};
  /**
   * Beside a short axis, "Key: the token looked at" is just "Key". Either says if labels are left out.
   * @param {string} title
   * @param {Span} span
   */
  function fitted(title, { length, stride: count }) {
    const [whole, short] = [title, title.split(/[:：]/)[0]].map((each) =>
      count > 1 ? t("axis.thinned", { title: each, count }) : each,
    );
    return textWidth(whole, `${textSize}px ${frame.family}`) < length + textSize ? whole : short;
  }

  fill(
    layerOf(host, "marks", frame, textSize),
    spec.colTitle && svg("text", { x: across, y: edge }, fitted(spec.colTitle, x)),
    spec.rowTitle &&
      svg(
        "text",
        { transform: `translate(${edge} ${down}) rotate(-90)` },
        fitted(spec.rowTitle, y),
      ),
    row !== undefined && mark("divide", [row, 0, row, values.cols], stroke),
    col !== undefined && mark("divide", [0, col, shown ?? values.rows, col], stroke),
    litRow >= 0 && mark("lit-row", [litRow, 0, litRow + 1, values.cols], box),
    litCol >= 0 && mark("lit-col", [0, litCol, values.rows, litCol + 1], box),
    litCell && mark("lit-cell", edgesOf(litCell), box),
    struck.map((cell) => mark("struck", edgesOf(cell), stroke)),
  );
}
