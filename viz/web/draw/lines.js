// Lines between two columns of tokens.

import { t } from "../core/captions.js";
import { centre, em, fill, scroller, svg, textWidth, widthOf } from "../core/dom.js";
import { clamp, fixed } from "../core/math.js";

const FAINTEST = 0.02;
const MOST_LINES = 2500;

/**
 * @param {HTMLElement} host
 * @param {{rows: string[], cols: string[], layers: {weights: Matrix, colour: string}[], height:
 *   number, only?: number, lit?: number[], onClick?: (row: number) => void} &
 *   Pick<import("./heatmap.js").HeatmapSpec, "dimmed" | "divide">} spec `lit` is the query and
 *   the key to keep in view
 */
export function drawLines(host, spec) {
  const { rows, cols, layers, height, only, onClick, dimmed, divide } = spec;
  const [litRow, litCol] = spec.lit ?? [only];
  const size = em(host);
  const font = `${size}px ${getComputedStyle(host).fontFamily}`;
  const width = Math.min(widthOf(host) - 16, 46 * size);
  const top = 1.6 * size;
  const pitch = clamp(
    (height - top - 6) / Math.max(rows.length, cols.length),
    1.05 * size,
    2.4 * size,
  );
  const room = (/** @type {string[]} */ labels) =>
    clamp(
      Math.max(...labels.map((label) => textWidth(label, font))) + 12,
      3.5 * size,
      0.34 * width,
    );
  const left = room(rows);
  const right = width - room(cols) - 2.6 * size;
  const middle = (left + right) / 2;
  // Where the two are too far apart to be seen at once, one column slides down to meet the other.
  const apart = (litRow ?? 0) - (litCol ?? litRow ?? 0);
  const slide = (Math.abs(apart) + 2) * pitch > height ? apart : 0;
  const rowY = (/** @type {number} */ r) => top + (r + 0.5 + Math.max(0, -slide)) * pitch;
  const colY = (/** @type {number} */ c) => top + (c + 0.5 + Math.max(0, slide)) * pitch;

  const links = layers
    .flatMap(({ weights, colour }, index) => {
      // Overlaid heads run side by side, since on top of each other their colours would mix.
      const found = [];
      const shift = ((index + 0.5) / layers.length - 0.5) * 0.7 * pitch;
      for (let i = 0; i < weights.data.length; i++) {
        if (weights.data[i] >= FAINTEST) {
          found.push({
            row: Math.floor(i / weights.cols),
            col: i % weights.cols,
            weight: weights.data[i],
            colour,
            shift,
          });
        }
      }
      return found;
    })
    .sort((a, b) => b.weight - a.weight);
  const strokes = svg("g", { fill: "none", "stroke-linecap": "round" });

  /** @param {{row?: number, col?: number}} focus */
  function isolate({ row, col }) {
    const shown = links
      .filter((link) => (row ?? link.row) === link.row && (col ?? link.col) === link.col)
      .slice(0, MOST_LINES);
    const numbers = row !== undefined && layers.length === 1 ? shown : [];
    fill(
      strokes,
      shown.map((link) =>
        svg("path", {
          d: `M${left},${rowY(link.row)}C${middle},${rowY(link.row)} ${middle},${colY(link.col)} ${right},${colY(link.col)}`,
          transform: `translate(0 ${link.shift})`,
          stroke: link.colour,
          opacity: 0.15 + 0.85 * link.weight ** 0.7,
          "stroke-width": 1 + (Math.min(1, link.weight) * 0.3 * pitch) / Math.sqrt(layers.length),
          "data-link": `${link.row},${link.col}`,
          "data-weight": link.weight,
        }),
      ),
      numbers.map((link) =>
        svg(
          "text",
          { x: width, y: colY(link.col), class: "quiet", "text-anchor": "end" },
          fixed(link.weight),
        ),
      ),
    );
  }

  /**
   * @param {string} label
   * @param {number} index
   * @param {boolean} isQuery
   */
  function token(label, index, isQuery) {
    const enter = () => isolate(isQuery ? { row: index } : { col: index });
    const leave = () => isolate({ row: only });
    const y = isQuery ? rowY : colY;
    return svg(
      "g",
      {
        class: `line-token ${index === (isQuery ? litRow : litCol) ? "lit" : ""}`,
        onmouseenter: enter,
        onmouseleave: leave,
        onclick: () => isQuery && onClick?.(index),
      },
      svg("rect", {
        x: isQuery ? 0 : right,
        y: y(index) - pitch / 2,
        width: isQuery ? left : width - right,
        height: pitch,
        fill: "transparent",
      }),
      svg(
        "text",
        {
          x: isQuery ? left - 8 : right + 8,
          y: y(index),
          "text-anchor": isQuery ? "end" : "start",
          class: dimmed?.[isQuery ? "rows" : "cols"][index] ? "template" : null,
        },
        label,
      ),
    );
  }

  const picture = svg(
    "svg",
    {
      class: "lines",
      width,
      height: Math.max(rowY(rows.length - 0.5), colY(cols.length - 0.5)),
      role: "img",
      "aria-label": t("lines.label"),
    },
    svg("text", { x: left - 8, y: 0.7 * size, "text-anchor": "end", class: "role-q" }, t("query")),
    svg("text", { x: right + 8, y: 0.7 * size, class: "role-k" }, t("key")),
    divide?.row && svg("path", { class: "divide", d: `M0 ${rowY(divide.row - 0.5)}H${left}` }),
    divide?.col &&
      svg("path", { class: "divide", d: `M${right} ${colY(divide.col - 0.5)}H${width}` }),
    strokes,
    rows.map((label, i) => token(label, i, true)),
    cols.map((label, i) => token(label, i, false)),
  );
  isolate({ row: only });
  const box = scroller(t("lines.label"), picture);
  const scrolled = host.firstElementChild?.scrollTop ?? 0;
  box.style.maxHeight = `${height}px`;
  fill(host, box);
  box.scrollTop = scrolled;
  if (litRow !== undefined) centre(box, ...box.querySelectorAll(".lit"));
}
