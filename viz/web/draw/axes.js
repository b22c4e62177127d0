// A heatmap's axes, and how much room they leave for its cells.

import { em, textWidth, widthOf } from "../core/dom.js";
import { clamp } from "../core/math.js";

const LONGEST_LABEL = 18;
const SMALLEST_LABEL = 9.5;
const STANDS_UPRIGHT = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}]/u;
export const LONG_AXIS = 64;

/** @param {string} text */
export const shorten = (text) =>
  [...text].length > LONGEST_LABEL ? `${[...text].slice(0, LONGEST_LABEL - 1).join("")}…` : text;

/**
 * Positions are categories named "0", "1"… with the tokens as aliases. Repeated words then stay
 * apart, digits do not become a scale, and zooming into a long axis brings back every label.
 * Labels shrink a little before any is left out, and the chosen one never is.
 * @param {string[]} labels
 * @param {number} cell the room that each has
 * @param {boolean} zooms
 * @param {number} size
 */
export function axis(labels, cell, zooms, size, chosen = 0) {
  const fitting = Math.min(size, 1.05 * cell);
  const stride = fitting >= SMALLEST_LABEL ? 1 : Math.ceil((1.05 * size) / cell);
  return {
    type: "category",
    categoryorder: "array",
    categoryarray: labels.map((_, i) => String(i)),
    labelalias: { ...labels },
    showgrid: false,
    zeroline: false,
    ticks: "",
    fixedrange: !zooms,
    tick0: Math.max(0, chosen) % stride,
    dtick: stride,
    tickfont: { size: stride > 1 ? size : fitting },
  };
}

/**
 * Margins and cell size, worked out here because Plotly's automatic ones draw twice.
 * @param {HTMLElement} host
 * @param {import("./heatmap.js").HeatmapSpec} spec
 */
export function measure(host, spec) {
  const { values, rowTitle, colTitle } = spec;
  const size = 0.875 * em(host);
  const font = `${size}px ${getComputedStyle(host).fontFamily}`;
  const widest = (/** @type {string[]} */ labels) =>
    Math.max(
      ...[...labels, ...(spec.roomFor ?? []).map(shorten)].map((label) => textWidth(label, font)),
    );
  const available = widthOf(host);
  const narrow = available < 30 * size;
  const asides =
    available > 44 * size && values.rows <= LONG_AXIS && !spec.quietAsides
      ? spec.asides
      : undefined;
  const rows = spec.rows.map(
    (label, i) => shorten(label) + (asides ? `  (${shorten(asides[i])})` : ""),
  );
  const colWidth = spec.cols ? widest(spec.cols.map(shorten)) : 0;
  const l = (rows.length ? widest(rows) : 0) + 8 + (rowTitle ? 1.7 * size : 0);
  const r = spec.legend === null ? 6 : (narrow ? 3.4 : 5) * size;
  const cellWidth = Math.min(
    (available - l - r) / values.cols,
    spec.cols ? Math.max(5 * size, colWidth + 8) : Infinity,
  );
  const level = !spec.cols || colWidth + 4 <= cellWidth;
  const standing = spec.cols?.filter((label) => STANDS_UPRIGHT.test(label)).length ?? 0;
  const upright = !level && standing > values.cols / 3;
  const angle = level || upright ? 0 : cellWidth > 1.9 * size ? -40 : -90;
  const labelHeight = level ? 1.3 * size : angle === -40 ? 0.65 * colWidth + size : colWidth + 4;
  const top = labelHeight + 6 + (colTitle ? 1.7 * size : 0);
  const cellHeight = clamp((spec.height - top - 8) / values.rows, 60 / values.rows, 3.4 * size);
  const lean =
    angle === -40 && spec.cols
      ? 0.77 * widest(spec.cols.slice(-1).map(shorten)) - cellWidth / 2
      : 0;
  const margin = {
    l: Math.round(l),
    r: Math.round(Math.max(r, lean)),
    t: Math.round(top),
    b: 8,
    pad: 2,
    autoexpand: false,
  };
  const across = Math.floor(Math.min(available - margin.l - margin.r, cellWidth * values.cols));
  const down = Math.floor(cellHeight * values.rows);
  return {
    size,
    narrow,
    asides,
    angle,
    upright,
    zooms: Math.min(down / values.rows, spec.cols ? across / values.cols : Infinity) < size,
    margin,
    cellWidth: across / values.cols,
    cellHeight: down / values.rows,
    width: margin.l + across + margin.r,
    height: margin.t + down + margin.b,
  };
}
