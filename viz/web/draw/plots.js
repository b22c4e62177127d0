// The Plotly pictures: heatmaps and curves.

import { t } from "../core/captions.js";
import { em, textWidth } from "../core/dom.js";
import { at, clamp, fixed, largestMagnitude, range, row } from "../core/math.js";
import { colorscale, ink, theme } from "../core/theme.js";
import { annotateCells, swapValues } from "./cells.js";
import { colourLimit } from "./pixels.js";

const CONFIG = {
  displayModeBar: false,
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  doubleClick: "reset",
};
const LONGEST_LABEL = 18;
const LONG_AXIS = 64;

/** @type {Promise<unknown>} */
let plotlyLoaded = Promise.resolve();
/** @type {Set<HTMLElement>} */
const drawn = new Set();
/** @type {WeakMap<HTMLElement, HeatmapSpec>} */
const specs = new WeakMap();
/**
 * All that a heatmap was last drawn with, apart from its values.
 * @type {WeakMap<HTMLElement, string>}
 */
const settings = new WeakMap();

/** @param {string} url */
export function loadPlotly(url) {
  plotlyLoaded = new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("Plotly could not be loaded. Reload the page."));
    document.head.append(
      Object.assign(document.createElement("script"), { src: url, onload: resolve, onerror }),
    );
  });
}

/**
 * Plotly reads labels as HTML, and "$" as the start of a formula.
 * @param {string} text
 */
const escape = (text) =>
  (text || " ").replace(/[&<>$%]/g, (character) => `&#${character.charCodeAt(0)};`);

/** @param {string} text */
const shorten = (text) =>
  [...text].length > LONGEST_LABEL ? `${[...text].slice(0, LONGEST_LABEL - 1).join("")}…` : text;

/**
 * @param {HTMLElement} host
 * @param {object[]} data
 * @param {object} layout
 */
async function draw(host, data, layout) {
  await plotlyLoaded;
  for (const old of drawn) {
    if (!old.isConnected && old !== host && drawn.delete(old)) Plotly.purge(old);
  }
  const font = {
    family: getComputedStyle(host).fontFamily,
    size: 0.875 * em(host),
    color: theme.text,
  };
  const clear = "rgba(0,0,0,0)";
  const isNew = !drawn.has(host);
  drawn.add(host);
  await Plotly.react(
    host,
    data,
    {
      font,
      paper_bgcolor: clear,
      plot_bgcolor: clear,
      hoverlabel: { font: { size: font.size } },
      ...layout,
    },
    CONFIG,
  );
  return isNew;
}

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

/**
 * Positions are categories named "0", "1"… with the tokens as aliases. Repeated words then stay
 * apart, digits do not become a scale, and zooming into a long axis brings back every label.
 * @param {string[]} labels
 * @param {string | undefined} title
 * @param {boolean} zooms
 * @param {number} size
 */
function axis(labels, title, zooms, size) {
  return {
    type: "category",
    categoryorder: "array",
    categoryarray: labels.map((_, i) => String(i)),
    labelalias: { ...labels },
    title: { text: title ?? "", font: { color: theme.muted, size }, standoff: 6 },
    showgrid: false,
    zeroline: false,
    ticks: "",
    fixedrange: !zooms,
  };
}

/**
 * Margins and cell size, worked out here because Plotly's automatic ones draw twice.
 * @param {HTMLElement} host
 * @param {HeatmapSpec} spec
 */
function measure(host, spec) {
  const { values, rowTitle, colTitle } = spec;
  const size = 0.875 * em(host);
  const font = `${size}px ${getComputedStyle(host).fontFamily}`;
  const widest = (/** @type {string[]} */ labels) =>
    Math.max(
      ...[...labels, ...(spec.roomFor ?? []).map(shorten)].map((label) => textWidth(label, font)),
    );
  const available = host.clientWidth || 600;
  const narrow = available < 30 * size;
  const asides = available > 44 * size && values.rows <= LONG_AXIS ? spec.asides : undefined;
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
  const angle = !spec.cols || colWidth + 4 <= cellWidth ? 0 : cellWidth > 1.9 * size ? -40 : -90;
  const labelHeight =
    angle === 0 ? 1.3 * size : angle === -90 ? colWidth + 4 : 0.65 * colWidth + size;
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
    margin,
    cellWidth: across / values.cols,
    cellHeight: down / values.rows,
    width: margin.l + across + margin.r,
    height: margin.t + down + margin.b,
  };
}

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
  if (setting && setting === settings.get(host) && drawn.has(host)) {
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
  if (!drawn.has(host)) return;
  if (cell) Plotly.Fx.hover(host, { xval: cell[1], yval: cell[0] }, "xy");
  else Plotly.Fx.unhover(host);
}

/**
 * @param {HTMLElement} host
 * @param {{lines: {name: string, x: number[], y: number[]}[], xTitle: string, yTitle: string,
 *   height: number, xRange?: number[], yRange?: number[], marker?: number, yFormat?: string}} spec
 */
export async function curves(
  host,
  { lines, xTitle, yTitle, height, xRange, yRange, marker, yFormat },
) {
  const size = em(host);
  const style = (/** @type {string} */ text) => ({
    title: { text, font: { color: theme.muted }, standoff: 6 },
    gridcolor: theme.line,
    zerolinecolor: theme.line,
    fixedrange: true,
  });
  host.setAttribute("role", "img");
  host.setAttribute("aria-label", `${yTitle} / ${xTitle}`);
  await draw(
    host,
    lines.map(({ name, x, y }, index) => ({
      type: "scatter",
      mode: "lines",
      name: escape(name),
      x,
      y,
      line: { color: theme.heads[index], width: 2.5 },
    })),
    {
      width: host.clientWidth,
      height,
      margin: { l: 4 * size, r: size, t: (lines.length > 1 ? 2.2 : 0.6) * size, b: 2.8 * size },
      showlegend: lines.length > 1,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      hovermode: "x",
      xaxis: { ...style(xTitle), range: xRange },
      yaxis: {
        ...style(yTitle),
        range: yRange,
        tickformat: yFormat,
        hoverformat: yFormat ?? ".3f",
      },
      shapes:
        marker === undefined
          ? []
          : [
              {
                type: "line",
                x0: marker,
                x1: marker,
                yref: "paper",
                y0: 0,
                y1: 1,
                line: { color: theme.accent, width: 2 },
              },
            ],
    },
  );
}
