// A matrix as a labelled Plotly heatmap.

import { t } from "../core/captions.js";
import { at, fixed, largestMagnitude, range, row } from "../core/math.js";
import { colorscale, ink, theme } from "../core/theme.js";
import { axis, LONG_AXIS, measure, shorten } from "./axes.js";
import { annotateCells, swapValues } from "./cells.js";
import { colourLimit } from "./pixels.js";
import { draw, escape, isDrawn } from "./plotly.js";

/**
 * @typedef {object} HeatmapSpec
 * @property {Matrix} values
 * @property {string[]} rows
 * @property {string[]} [cols] numbered if absent
 * @property {string[]} [asides] said after each row's label, more quietly
 * @property {string} [rowTitle]
 * @property {string} [colTitle]
 * @property {import("../core/theme.js").Scale} [scale]
 * @property {number} [limit] the value at the end of the colour scale
 * @property {number} [floor] the value at its start, if not 0 or minus the limit
 * @property {string | null} [legend] the colour bar's title; null leaves the bar out
 * @property {Matrix | null} [mask] cells that are 0 here are drawn as masked
 * @property {number} [shown] draw only this many rows, leaving room for the rest
 * @property {string[]} [roomFor] labels still to come, so that the picture does not shift when they
 *   do
 * @property {number} [litRow]
 * @property {number} [litCol]
 * @property {number} height the most that it may take
 * @property {(row: number, col: number) => void} [onClick]
 * @property {(cell: [number, number] | null) => void} [onHover]
 */

/** @type {WeakMap<HTMLElement, HeatmapSpec>} */
const specs = new WeakMap();
/**
 * All that a heatmap was last drawn with, apart from its values.
 * @type {WeakMap<HTMLElement, string>}
 */
const settings = new WeakMap();

/**
 * The end of the weight scale: 1, or the largest weight in a long text, where all may be small.
 * @param {Matrix} values
 */
export function weightLimit(values) {
  return values.cols > LONG_AXIS ? largestMagnitude(values.data) || 1 : 1;
}

/**
 * @param {HTMLElement} host
 * @param {HeatmapSpec} spec
 */
export async function heatmap(host, spec) {
  const { values, mask, scale = "weight", shown = values.rows } = spec;
  const limit = spec.limit ?? (scale === "weight" ? weightLimit(values) : colourLimit(values.data));
  const { size, narrow, asides, angle, cellWidth, cellHeight, ...frame } = measure(host, spec);
  const hidden = (/** @type {number} */ r, /** @type {number} */ c) => !!mask && !at(mask, r, c);
  /**
   * @template T
   * @param {(r: number, c: number) => T} value
   */
  const grid = (value) =>
    range(values.rows).map((r) => range(values.cols).map((c) => (r < shown ? value(r, c) : null)));
  const x = range(values.cols).map(String);
  const y = range(values.rows).map(String);
  const common = { type: "heatmap", x, y, hoverongaps: false };
  const z =
    mask || shown < values.rows
      ? grid((r, c) => (hidden(r, c) ? null : at(values, r, c)))
      : range(values.rows).map((r) => row(values, r));
  const cells = {
    ...common,
    zmin: spec.floor ?? (scale === "signed" ? -limit : 0),
    zmax: limit,
    colorscale: colorscale(scale),
    showscale: spec.legend !== null,
    colorbar: {
      title: {
        text: narrow ? "" : (spec.legend ?? (scale === "weight" ? t("weight") : "")),
        side: "right",
      },
      thickness: 10,
      outlinewidth: 0,
      xpad: 6,
      ypad: 0,
      x: 1,
      nticks: 5,
      tickfont: { size: 0.86 * size },
    },
    hovertemplate: `%{y} ${spec.cols ? "→ %{x}" : "[%{x}]"}<br><b>%{z:.4f}</b><extra></extra>`,
  };
  const masked = mask
    ? [
        {
          ...common,
          z: grid((r, c) => (hidden(r, c) ? 0 : null)),
          zmin: 0,
          zmax: 1,
          showscale: false,
          colorscale: [
            [0, theme.masked],
            [1, theme.masked],
          ],
          hovertemplate: `%{y} → %{x}<br>${t("masked")}<extra></extra>`,
        },
      ]
    : [];
  const zooms = Math.min(cellHeight, spec.cols ? cellWidth : Infinity) < size;
  const rowLabels = y.map(
    (_, i) =>
      escape(shorten(spec.rows[i] ?? "")) +
      (asides ? `  <span style="color:${theme.muted}">(${escape(shorten(asides[i]))})</span>` : ""),
  );
  const everyLabel = (/** @type {number} */ cell) => (cell >= 0.85 * size ? { dtick: 1 } : {});
  const outline = { type: "rect", line: { color: theme.accent, width: 3 } };
  const { litRow = -1, litCol = -1 } = spec;
  specs.set(host, spec);
  host.setAttribute("role", "img");
  host.setAttribute("aria-label", t("heatmap.label", { rows: values.rows, cols: values.cols }));
  const layout = {
    ...frame,
    dragmode: zooms ? "zoom" : false,
    uirevision: `${values.rows} ${values.cols}`,
    xaxis: {
      ...axis(spec.cols?.map((label) => escape(shorten(label))) ?? x, spec.colTitle, zooms, size),
      side: "top",
      tickangle: angle,
      range: [-0.5, values.cols - 0.5],
      ...(spec.cols
        ? everyLabel(cellWidth)
        : { dtick: 2 ** Math.max(0, Math.ceil(Math.log2((3.2 * size) / cellWidth))) }),
    },
    yaxis: {
      ...axis(spec.rows.length ? rowLabels : y, spec.rowTitle, zooms, size),
      showticklabels: spec.rows.length > 0,
      range: [values.rows - 0.5, -0.5],
      ...everyLabel(cellHeight),
    },
    shapes: [
      ...(litRow >= 0
        ? [{ ...outline, x0: -0.5, x1: values.cols - 0.5, y0: litRow - 0.5, y1: litRow + 0.5 }]
        : []),
      ...(litCol >= 0
        ? [{ ...outline, y0: -0.5, y1: values.rows - 0.5, x0: litCol - 0.5, x1: litCol + 0.5 }]
        : []),
    ],
  };
  const setting =
    zooms || spec.floor || shown < values.rows ? "" : JSON.stringify([cells, masked, layout]);
  if (setting && setting === settings.get(host) && isDrawn(host)) {
    swapValues(host, z, values, { scale, limit });
  } else if (await draw(host, [{ ...cells, z }, ...masked], layout)) listen(host);
  settings.set(host, setting);

  const textSize = Math.min(size, cellWidth / (scale === "weight" ? 2.5 : 3), cellHeight / 1.25);
  /**
   * @param {number} r
   * @param {number} c
   * @returns {[string, string]}
   */
  function printed(r, c) {
    const value = at(values, r, c);
    if (hidden(r, c)) return ["×", theme.muted];
    return [
      scale === "signed" ? fixed(value, limit < 5 ? 2 : 1) : value >= 0.005 ? fixed(value) : "",
      ink(value, scale, limit),
    ];
  }
  if (zooms || cellWidth < 12) host.querySelector(".cells")?.remove();
  else {
    annotateCells(
      host,
      {
        left: frame.margin.l,
        top: frame.margin.t,
        width: cellWidth,
        height: cellHeight,
        rows: shown,
        cols: values.cols,
      },
      textSize,
      textSize >= 10 ? printed : undefined,
    );
  }
}

/** @param {any} host */
function listen(host) {
  /**
   * @param {any} event
   * @returns {[number, number]}
   */
  const cell = (event) => event.points[0].pointNumber;
  host.on("plotly_click", (/** @type {any} */ event) => specs.get(host)?.onClick?.(...cell(event)));
  host.on(
    "plotly_hover",
    (/** @type {any} */ event) => event.event && specs.get(host)?.onHover?.(cell(event)),
  );
  host.addEventListener("mouseleave", () => specs.get(host)?.onHover?.(null));
}

/**
 * Show a cell's hover label as if the pointer were on it.
 * @param {HTMLElement} host
 * @param {[number, number] | null} cell
 */
export function pointAt(host, cell) {
  if (!isDrawn(host)) return;
  if (cell) Plotly.Fx.hover(host, { xval: cell[1], yval: cell[0] }, "xy");
  else Plotly.Fx.unhover(host);
}
