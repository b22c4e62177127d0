// Line charts.

import { em, widthOf } from "../core/dom.js";
import { theme } from "../core/theme.js";
import { draw, escape } from "./plotly.js";

/**
 * `band` is a pale area between two more curves. `points` marks each value, at whole numbers of x.
 * @typedef {{name: string, x: number[], y: number[], band?: [low: number[], high: number[]],
 *   points?: boolean}} Line
 */

/**
 * @param {Line} line
 * @param {number} index
 */
function bandOf({ x, band }, index) {
  if (!band) return [];
  return {
    type: "scatter",
    mode: "none",
    x: [...x, ...x.toReversed()],
    y: [...band[0], ...band[1].toReversed()],
    fill: "toself",
    fillcolor: `${theme.heads[index]}2e`,
    hoverinfo: "skip",
    showlegend: false,
  };
}

/**
 * @param {HTMLElement} host
 * @param {{lines: Line[], xTitle: string, yTitle: string,
 *   height: number, xRange?: number[], yRange?: number[], marker?: number, yFormat?: string}} spec
 */
export async function curves(
  host,
  { lines, xTitle, yTitle, height, xRange, yRange, marker, yFormat },
) {
  const size = em(host);
  const counted = lines.find(({ points }) => points);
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
    [
      ...lines.map(({ name, x, y, points }, index) => ({
        type: "scatter",
        mode: points ? "lines+markers" : "lines",
        name: escape(name),
        x,
        y,
        line: { color: theme.heads[index], width: 2.5 },
      })),
      ...lines.flatMap(bandOf),
    ],
    {
      width: widthOf(host),
      height,
      margin: { l: 4 * size, r: size, t: (lines.length > 1 ? 2.2 : 0.6) * size, b: 2.8 * size },
      showlegend: lines.length > 1,
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      hovermode: "x",
      xaxis: {
        ...style(xTitle),
        range: xRange,
        ...(counted && { dtick: Math.ceil(counted.x.length / 16) }),
      },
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
