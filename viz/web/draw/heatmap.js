// A matrix as a labelled Plotly heatmap.

import { t } from "../core/captions.js";
import { isTouch } from "../core/dom.js";
import { at, clamp, fixed, largestMagnitude, range, row } from "../core/math.js";
import { colorscale, ink, theme } from "../core/theme.js";
import { axis, LONG_AXIS, measure, shorten } from "./axes.js";
import { annotateCells, cellAlong, cellSize, markCells } from "./cells.js";
import { colourLimit, pixels } from "./pixels.js";
import { draw, escape, isDrawn } from "./plotly.js";
import { frameOf, hover, swapValues } from "./plotly-internals.js";
import { onTaps } from "./taps.js";

// Past this, hundreds of small weights in print hide the large ones, and are slow to lay out.
const CROWDED_CELLS = 256;

/**
 * @typedef {object} HeatmapSpec
 * @property {Matrix} values a NaN is left blank, unless `flagNaN`
 * @property {string[]} rows
 * @property {string[]} [cols] numbered if absent
 * @property {string[]} [asides] said after each row's label, more quietly
 * @property {boolean} [quietAsides] say them only in the hover label
 * @property {{rows: boolean[], cols: boolean[]}} [dimmed] labels that matter less
 * @property {string} [rowTitle]
 * @property {string} [colTitle]
 * @property {import("../core/theme.js").Scale} [scale]
 * @property {number} [limit] the value at the end of the colour scale
 * @property {number} [floor] the value at its start, if not 0 or minus the limit
 * @property {string | null} [legend] the colour bar's title; null leaves the bar out
 * @property {Matrix | null} [mask] cells that are 0 here are drawn as masked
 * @property {boolean} [flagNaN]
 * @property {boolean} [shapeOnly] print nothing in the cells
 * @property {number} [shown] draw only this many rows, leaving room for the rest
 * @property {string[]} [roomFor] labels still to come, so that the picture does not shift when they
 *   do
 * @property {number} [litRow]
 * @property {number} [litCol]
 * @property {[number, number]} [litCell]
 * @property {[number, number][]} [struck] cells with a stroke through them
 * @property {{row?: number, col?: number}} [divide] dashed lines before these
 * @property {number} height the most that it may take
 * @property {(row: number, col: number) => void} [onClick]
 * @property {(row: number) => void} [onLabelClick]
 * @property {(cell: [number, number] | null) => void} [onHover]
 */

/** @typedef {{x: number[], y: number[]}} Zoom each axis's range, as Plotly has it */

/**
 * What each heatmap was last drawn from. `setting` is all that Plotly was given but the values.
 * @type {WeakMap<HTMLElement, {spec: HeatmapSpec, room: ReturnType<typeof measure>, limit: number,
 *   setting: string, zoom?: Zoom}>}
 */
const drawings = new WeakMap();

/**
 * The end of the weight scale: 1, or the largest weight in a long text, where all may be small.
 * A faulty network's weights may also pass 1.
 * @param {Matrix} values
 */
export function weightLimit(values) {
  const largest = largestMagnitude(values.data);
  return values.cols > LONG_AXIS || largest > 1.01 ? largest || 1 : 1;
}

/** @param {string} text */
const plain = (text) => escape(shorten(text));

/** @param {string} text */
const quiet = (text) => `<span style="color:${theme.muted}">${text}</span>`;

/**
 * @param {string[]} labels
 * @param {boolean[]} [dimmed]
 */
const tickLabels = (labels, dimmed) =>
  labels.map((label, i) => (dimmed?.[i] ? quiet(`<i>${plain(label)}</i>`) : plain(label)));

/**
 * A NaN under the mask is a fault of the network, and is not to be covered up.
 * @param {HeatmapSpec} spec
 * @param {number} r
 * @param {number} c
 */
const isMasked = ({ values, mask, flagNaN }, r, c) =>
  !!mask && !at(mask, r, c) && !(flagNaN && Number.isNaN(at(values, r, c)));

/**
 * Plotly's traces: the values, then flat colours over masked cells and those that are no number.
 * @param {HeatmapSpec} spec
 * @param {ReturnType<typeof measure>} room
 * @param {number} limit
 */
function layersOf(spec, { narrow, size }, limit) {
  const { values, mask, asides, scale = "weight", shown = values.rows } = spec;
  const masked = (/** @type {number} */ r, /** @type {number} */ c) => isMasked(spec, r, c);
  const broken = (/** @type {number} */ r, /** @type {number} */ c) =>
    !masked(r, c) && !Number.isFinite(at(values, r, c));
  const hasGaps = !values.data.every(Number.isFinite);
  /**
   * @template T
   * @param {(r: number, c: number) => T} value
   */
  const grid = (value) =>
    range(values.rows).map((r) => range(values.cols).map((c) => (r < shown ? value(r, c) : null)));
  const named = asides?.map((aside, r) => `${plain(spec.rows[r])} (${escape(aside)})`);
  const common = {
    type: "heatmap",
    x: range(values.cols).map(String),
    y: range(values.rows).map(String),
    text: named && grid((r) => named[r]),
    hoverongaps: false,
  };
  // Without the left-to-right marks, two Arabic words would swap sides of the arrow.
  const where = `\u200e${named ? "%{text}" : "%{y}"}\u200e ${spec.cols ? "→ %{x}" : "[%{x}]"}<br>`;
  /**
   * @param {typeof masked} covers
   * @param {string} colour
   * @param {string} meaning
   */
  const flat = (covers, colour, meaning) => ({
    ...common,
    z: grid((r, c) => (covers(r, c) ? 0 : null)),
    zmin: 0,
    zmax: 1,
    showscale: false,
    colorscale: [0, 1].map((stop) => [stop, colour]),
    hovertemplate: `${where}${meaning}<extra></extra>`,
  });
  const legend = spec.legend ?? (scale === "weight" ? t("weight") : "");
  return {
    hasGaps,
    z:
      mask || hasGaps || shown < values.rows
        ? grid((r, c) => (masked(r, c) || broken(r, c) ? null : at(values, r, c)))
        : range(values.rows).map((r) => row(values, r)),
    cells: {
      ...common,
      zmin: spec.floor ?? (scale === "signed" ? -limit : 0),
      zmax: limit,
      colorscale: colorscale(scale),
      showscale: spec.legend !== null,
      colorbar: {
        title: { text: narrow ? "" : legend, side: "right" },
        thickness: 10,
        outlinewidth: 0,
        xpad: 6,
        ypad: 0,
        x: 1,
        nticks: 5,
        exponentformat: "none",
        ticklabeloverflow: "allow",
        tickfont: { size: 0.86 * size },
      },
      hovertemplate: `${where}<b>%{z:.4f}</b><extra></extra>`,
    },
    covers: [
      ...(mask ? [flat(masked, theme.masked, t("masked"))] : []),
      ...(hasGaps && spec.flagNaN ? [flat(broken, theme.broken, "NaN")] : []),
    ],
  };
}

/**
 * @param {HeatmapSpec} spec
 * @param {ReturnType<typeof measure>} room
 * @param {Zoom} [zoom]
 */
function layoutOf(spec, { width, height, margin, size, zooms, angle, ...room }, zoom) {
  const { values, dimmed, litCell } = spec;
  const { x, y } = zoom ?? { x: [-0.5, values.cols - 0.5], y: [values.rows - 0.5, -0.5] };
  const cellWidth = (room.cellWidth * values.cols) / (x[1] - x[0]);
  const cellHeight = (room.cellHeight * values.rows) / (y[0] - y[1]);
  const numbers = (/** @type {number} */ count) => range(count).map(String);
  const rows = tickLabels(spec.rows, dimmed?.rows).map((label, r) =>
    room.asides ? `${label}  ${quiet(`(${plain(room.asides[r])})`)}` : label,
  );
  const cols = spec.cols ? tickLabels(spec.cols, dimmed?.cols) : numbers(values.cols);
  return {
    width,
    height,
    margin,
    // A finger that moves over the whole map is scrolling the page.
    dragmode: isTouch() ? !!zoom && "pan" : zooms && "zoom",
    // Where a tap chooses a cell and the page says its number, a label would only cover its row.
    hovermode: isTouch() && litCell ? false : "closest",
    xaxis: {
      ...axis(cols, spec.cols ? cellWidth : Infinity, zooms, size, litCell?.[1] ?? spec.litCol),
      side: "top",
      tickangle: angle,
      range: [...x],
      ...(!spec.cols && {
        dtick: 2 ** Math.max(0, Math.ceil(Math.log2((3.2 * size) / cellWidth))),
      }),
    },
    yaxis: {
      ...axis(rows.length ? rows : numbers(values.rows), cellHeight, zooms, size, spec.litRow),
      showticklabels: rows.length > 0,
      range: [...y],
    },
  };
}

/**
 * Resolves to whether a drag zooms in.
 * @param {HTMLElement} host
 * @param {HeatmapSpec} spec
 */
export async function heatmap(host, spec) {
  const before = drawings.get(host);
  const { values, scale = "weight", shown = values.rows } = spec;
  const limit = spec.limit ?? (scale === "weight" ? weightLimit(values) : colourLimit(values.data));
  const room = measure(host, spec);
  const { z, cells, covers, hasGaps } = layersOf(spec, room, limit);
  const sameShape =
    values.rows === before?.spec.values.rows && values.cols === before.spec.values.cols;
  const zoom = room.zooms && sameShape ? before.zoom : undefined;
  const layout = layoutOf(spec, room, zoom);
  const swaps = !(room.zooms || spec.floor || hasGaps || shown < values.rows);
  const setting = swaps ? JSON.stringify([cells, covers, layout]) : "";
  const unchanged = swaps && setting === before?.setting && isDrawn(host);
  drawings.set(host, { spec, room, limit, setting, zoom });
  host.setAttribute("role", "img");
  host.setAttribute("aria-label", t("heatmap.label", { rows: values.rows, cols: values.cols }));
  host.classList.toggle("upright", room.upright);
  if (unchanged) swapValues(host, z, pixels(values, { scale, limit }));
  else if (await draw(host, [{ ...cells, z }, ...covers], layout)) listen(host);
  annotate(host);
  return room.zooms;
}

/**
 * Where the cells lie in the plot, at its present zoom.
 * @param {any} host
 */
function viewOf({ layout: { width, height, margin, font, xaxis, yaxis } }) {
  /**
   * @param {number} start
   * @param {number} end
   * @param {{range: number[], dtick: number}} axis
   */
  const span = (start, end, { range: ends, dtick: stride }) => ({
    stride,
    start,
    length: end - start,
    from: Math.min(...ends) + 0.5,
    to: Math.max(...ends) + 0.5,
  });
  return {
    width,
    height,
    family: font.family,
    x: span(margin.l, width - margin.r, xaxis),
    y: span(margin.t, height - margin.b, yaxis),
  };
}

/** @param {HTMLElement} host */
function annotate(host) {
  const drawing = drawings.get(host);
  if (!drawing || !isDrawn(host)) return;
  const { spec, room, limit } = drawing;
  const { values, scale = "weight", shown = values.rows } = spec;
  const view = viewOf(host);
  const cellsInView = (view.x.to - view.x.from) * (view.y.to - view.y.from);
  const digits = scale === "weight" ? 2.5 : 3;
  const textSize = Math.min(room.size, cellSize(view.x) / digits, cellSize(view.y) / 1.25);
  /**
   * @param {number} r
   * @param {number} c
   * @returns {[string, string]}
   */
  function printed(r, c) {
    const value = at(values, r, c);
    if (isMasked(spec, r, c)) return ["×", theme.muted];
    if (!Number.isFinite(value)) return [spec.flagNaN ? fixed(value) : "", "#fff"];
    const isCrowded = cellsInView > CROWDED_CELLS && r !== spec.litRow;
    const weight = Math.abs(value) >= (isCrowded ? 0.1 : 0.005) ? fixed(value) : "";
    return [
      scale === "signed" ? fixed(value, limit < 5 ? 2 : 1) : weight,
      ink(value, scale, limit),
    ];
  }
  markCells(host, view, spec, room.size);
  const size = { rows: shown, cols: values.cols };
  annotateCells(
    host,
    view,
    size,
    textSize,
    textSize >= 10 && !spec.shapeOnly ? printed : undefined,
  );
}

/**
 * Draw again, as a zoom changes which labels have room.
 * @param {HTMLElement} host
 * @param {Zoom} [zoom]
 */
function zoomTo(host, zoom) {
  const drawing = drawings.get(host);
  if (!drawing) return;
  drawing.zoom = zoom;
  heatmap(host, drawing.spec);
}

/**
 * A zoom that gives the cells around this one room for their labels.
 * @param {{spec: HeatmapSpec, room: ReturnType<typeof measure>}} drawing
 * @param {number[]} cell
 * @returns {Zoom}
 */
function zoomAround({ spec: { values }, room }, [r, c]) {
  /** @type {(middle: number, count: number, cell: number) => number[]} */
  const around = (middle, count, cell) => {
    const length = clamp(Math.floor((count * cell) / (2 * room.size)), 1, count);
    const first = clamp(middle - Math.floor(length / 2), 0, count - length);
    return [first - 0.5, first + length - 0.5];
  };
  return {
    x: around(c, values.cols, room.cellWidth),
    y: around(r, values.rows, room.cellHeight).reverse(),
  };
}

/**
 * The cell under a press, if there is one. Column -1 is the rows' labels.
 * @param {HTMLElement} host
 * @param {PointerEvent} press
 */
function cellUnder(host, press) {
  if (!isDrawn(host)) return null;
  const { x, y } = viewOf(host);
  const { left, top } = frameOf(host);
  const [across, r] = [press.clientX - left, cellAlong(y, press.clientY - top)];
  const isDrawnRow = r >= 0 && r < (drawings.get(host)?.spec.shown ?? Infinity);
  return isDrawnRow && across >= 0 && across < x.start + x.length
    ? [r, cellAlong(x, across)]
    : null;
}

/** @type {WeakSet<HTMLElement>} */
const listening = new WeakSet();

/** @param {any} host */
function listen(host) {
  const spec = () => drawings.get(host)?.spec;
  host.on("plotly_relayout", (/** @type {object} */ changes) => {
    if (!Object.keys(changes).length) return; // a tap ends in one that changes nothing
    const { xaxis, yaxis } = host.layout;
    zoomTo(host, { x: [...xaxis.range], y: [...yaxis.range] });
  });
  host.on(
    "plotly_hover",
    (/** @type {any} */ event) => event.event && spec()?.onHover?.(event.points[0].pointNumber),
  );
  if (listening.has(host)) return; // purging a plot drops Plotly's listeners, but not these
  listening.add(host);
  onTaps(host, (press) => {
    const [drawing, cell] = [drawings.get(host), cellUnder(host, press)];
    if (!drawing || !cell) return null;
    if (cell[1] < 0) return { once: () => spec()?.onLabelClick?.(cell[0]) };
    const doubles = drawing.zoom || (drawing.room.zooms && isTouch());
    return {
      once: () => spec()?.onClick?.(cell[0], cell[1]),
      twice: doubles
        ? () => zoomTo(host, drawing.zoom ? undefined : zoomAround(drawing, cell))
        : undefined,
    };
  });
  host.addEventListener("mouseleave", () => spec()?.onHover?.(null));
}

/**
 * Show a cell's hover label as if the pointer were on it.
 * @param {HTMLElement} host
 * @param {[number, number] | null} cell
 */
export function pointAt(host, cell) {
  if (isDrawn(host)) hover(host, cell);
}
