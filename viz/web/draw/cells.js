// What is drawn over a heatmap's cells, and recolouring them without a redraw.
// Plotly can do both, but its numbers and gaps take about 50 ms, and its axes 30 more.

import { fill, svg } from "../core/dom.js";
import { range } from "../core/math.js";
import { pixels } from "./pixels.js";

/**
 * The grid between the cells, and each cell's number.
 * @param {HTMLElement} host
 * @param {{left: number, top: number, width: number, height: number, rows: number, cols: number}}
 *   area one cell's width and height
 * @param {number} textSize
 * @param {(row: number, col: number) => [text: string, colour: string]} [label]
 */
export function annotateCells(host, { left, top, width, height, rows, cols }, textSize, label) {
  const layer = host.querySelector(".cells") ?? svg("svg", { class: "cells" });
  const grid = [
    ...range(rows + 1).map((r) => `M0 ${r * height}h${cols * width}`),
    ...range(cols + 1).map((c) => `M${c * width} 0v${rows * height}`),
  ];
  layer.setAttribute(
    "style",
    `left:${left}px;top:${top}px;width:${cols * width}px;height:${rows * height}px;font-size:${textSize}px`,
  );
  fill(
    layer,
    svg("path", { d: grid.join("") }),
    label &&
      range(rows).map((r) =>
        range(cols).map((c) => {
          const [text, colour] = label(r, c);
          return (
            text && svg("text", { x: (c + 0.5) * width, y: (r + 0.5) * height, fill: colour }, text)
          );
        }),
      ),
  );
  // Between Plotly's two layers: above the cells, and below the hover labels.
  if (!layer.isConnected) host.querySelector(".main-svg")?.after(layer);
}

/**
 * Give a drawn, unzoomed heatmap new values, for its picture and for its hover labels.
 * @param {any} plot
 * @param {unknown[]} z
 * @param {Matrix} values
 * @param {Parameters<typeof pixels>[1]} look
 */
export function swapValues(plot, z, values, look) {
  plot.data[0].z = plot._fullData[0].z = plot.calcdata[0][0].z = z;
  plot
    .querySelector(".hm image")
    .setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", pixels(values, look).toDataURL());
}
