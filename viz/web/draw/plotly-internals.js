// Every use of what Plotly does not document: its private fields and the insides of its SVG.
// tests/browser/test_plotly_internals.py fails when a new release changes any of them.

const XLINK = "http://www.w3.org/1999/xlink";
// Vertical writing stands Chinese and Japanese upright, and turns other scripts on their side.
const STYLES = `
.heedmap .plot .svg-container { margin-inline: auto; }
.heedmap .upright .xtick text {
  writing-mode: vertical-rl; text-anchor: end; dominant-baseline: central;
}`;

export function addPlotStyles() {
  document.head.append(Object.assign(document.createElement("style"), { textContent: STYLES }));
}

/**
 * The plot's own box, which may be narrower than its host.
 * @param {HTMLElement} plot
 */
export const frameOf = (plot) =>
  /** @type {Element} */ (plot.querySelector(".svg-container")).getBoundingClientRect();

/**
 * Put a layer between Plotly's two: above the cells, and below the hover labels.
 * @param {HTMLElement} plot
 * @param {Element} layer
 */
export function insertLayer(plot, layer) {
  plot.querySelector(".main-svg")?.after(layer);
}

/**
 * Give a drawn, unzoomed heatmap new values, for its picture and for its hover labels. Plotly's own
 * way redraws the axes too, which takes several times as long.
 * @param {any} plot
 * @param {unknown[]} z
 * @param {HTMLCanvasElement} picture one pixel for each cell
 */
export function swapValues(plot, z, picture) {
  plot.data[0].z = plot._fullData[0].z = plot.calcdata[0][0].z = z;
  plot.querySelector(".hm image").setAttributeNS(XLINK, "xlink:href", picture.toDataURL());
}

/**
 * Show a cell's hover label as if the pointer were on it.
 * @param {HTMLElement} plot
 * @param {[number, number] | null} cell
 */
export function hover(plot, cell) {
  if (cell) Plotly.Fx.hover(plot, { xval: cell[1], yval: cell[0] }, "xy");
  else Plotly.Fx.unhover(plot);
}

/**
 * Make a copy of one of Plotly's SVGs fit for a file: without what is there for the pointer, and
 * with each heatmap's bitmap replaced by shapes.
 * @param {SVGSVGElement} original
 * @param {SVGSVGElement} copy
 * @param {(heatmap: any, x: (col: number) => number, y: (row: number) => number) => Element} shapes
 */
export function vectorise(original, copy, shapes) {
  const plot = /** @type {any} */ (original.closest(".js-plotly-plot"));
  copy.querySelectorAll(".hm image").forEach((image, index) => {
    const { xaxis, yaxis } = plot._fullLayout;
    image.replaceWith(shapes(plot.data[index], xaxis.l2p, yaxis.l2p));
  });
  copy.querySelectorAll(".draglayer, .hoverlayer, .zoomlayer").forEach((layer) => layer.remove());
}
