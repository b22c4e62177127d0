// Any picture on the page as a true vector SVG, and from that a PNG.

import { svg } from "../core/dom.js";
import { rgb } from "../core/theme.js";

const MARGIN = 16;
const TITLE_HEIGHT = 30;
const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-opacity",
  "stroke-dasharray",
  "opacity",
  "font-size",
  "font-weight",
  "text-anchor",
  "dominant-baseline",
];
const FONT = "'Source Sans 3', 'Source Sans Pro', 'Segoe UI', 'Helvetica Neue', Arial, sans-serif";

/** Rectangles of one colour make one path, which keeps large heatmaps small. */
class Cells {
  constructor() {
    /** @type {Map<string, string[]>} */
    this.byColour = new Map();
  }

  /**
   * @param {string} colour
   * @param {number[]} box x, y, width, height
   */
  add(colour, ...box) {
    const [x, y, width, height] = box.map((value) => Number(value.toFixed(2)));
    const paths = this.byColour.get(colour) ?? [];
    paths.push(`M${x} ${y}h${width}v${height}h${-width}z`);
    this.byColour.set(colour, paths);
  }

  group() {
    return svg(
      "g",
      { "shape-rendering": "crispEdges" },
      [...this.byColour].map(([fill, paths]) => svg("path", { fill, d: paths.join("") })),
    );
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {DOMRect} box
 */
function canvasCells(canvas, box) {
  const cells = new Cells();
  const width = box.width / canvas.width;
  const height = box.height / canvas.height;
  const data = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
  for (let i = 0; i < data.length / 4; i++) {
    cells.add(
      `rgb(${data.slice(4 * i, 4 * i + 3)})`,
      box.left + (i % canvas.width) * width,
      box.top + Math.floor(i / canvas.width) * height,
      width,
      height,
    );
  }
  return cells.group();
}

/**
 * Plotly paints a heatmap as a bitmap, so its cells are drawn again from the data.
 * @param {any} plot
 * @param {any} heatmap
 */
function heatmapCells(plot, { z, zmin, zmax, colorscale }) {
  const { xaxis, yaxis } = plot._fullLayout;
  const cells = new Cells();
  const flat = colorscale.length === 2 && colorscale[0][1];
  for (let r = 0; r < z.length; r++) {
    for (let c = 0; c < z[r].length; c++) {
      if (z[r][c] === null) continue;
      const x = xaxis.l2p(c - 0.5);
      const y = yaxis.l2p(r - 0.5);
      cells.add(
        flat ||
          `rgb(${zmin === -zmax ? rgb(z[r][c], "signed", zmax) : rgb(z[r][c] - zmin, "weight", zmax - zmin)})`,
        x,
        y,
        xaxis.l2p(c + 0.5) - x,
        yaxis.l2p(r + 0.5) - y,
      );
    }
  }
  return cells.group();
}

/**
 * @param {SVGSVGElement} original
 * @param {DOMRect} box
 */
function copySvg(original, box) {
  const copy = /** @type {SVGSVGElement} */ (original.cloneNode(true));
  const twins = copy.querySelectorAll("*");
  original.querySelectorAll("*").forEach((element, index) => {
    if (!element.matches("text, tspan, path, rect, circle")) return;
    const style = getComputedStyle(element);
    const paint = PAINT.map(
      (name) => `${name}:${style.getPropertyValue(name).replace(/url\(".*#/, 'url("#')}`,
    );
    twins[index].setAttribute("style", `${paint.join(";")};white-space:pre`);
    if (element instanceof SVGTextElement && element.textContent?.trim()) {
      twins[index].setAttribute("textLength", element.getComputedTextLength().toFixed(1));
      twins[index].setAttribute("lengthAdjust", "spacingAndGlyphs");
    }
  });
  const plot = /** @type {any} */ (original.closest(".js-plotly-plot"));
  copy
    .querySelectorAll(".hm image")
    .forEach((image, index) => image.replaceWith(heatmapCells(plot, plot.data[index])));
  copy.querySelectorAll(".draglayer, .hoverlayer, .zoomlayer").forEach((layer) => layer.remove());
  for (const [name, value] of Object.entries({
    x: box.left,
    y: box.top,
    width: box.width,
    height: box.height,
    style: "overflow:visible",
  })) {
    copy.setAttribute(name, String(value));
  }
  return copy;
}

/**
 * One <text> for each line that the node takes on screen.
 * @param {Text} node
 * @param {CSSStyleDeclaration} style
 */
function copyText(node, style) {
  const span = document.createRange();
  /** @type {{text: string, left: number, right: number, middle: number}[]} */
  const lines = [];
  for (const word of node.data.matchAll(/\S+/g)) {
    span.setStart(node, word.index);
    span.setEnd(node, word.index + word[0].length);
    const { left, right, top, height } = span.getBoundingClientRect();
    const last = lines.at(-1);
    if (last && Math.abs(last.middle - top - height / 2) < 3) {
      Object.assign(last, {
        text: `${last.text} ${word[0]}`,
        left: Math.min(left, last.left),
        right: Math.max(right, last.right),
      });
    } else lines.push({ text: word[0], left, right, middle: top + height / 2 });
  }
  // textLength keeps the layout whatever font the viewer has.
  return lines.map(({ text, left, right, middle }) =>
    svg(
      "text",
      {
        x: left,
        y: middle,
        textLength: right - left,
        lengthAdjust: "spacingAndGlyphs",
        "dominant-baseline": "central",
        fill: style.color,
        "font-size": style.fontSize,
        "font-weight": style.fontWeight,
      },
      text,
    ),
  );
}

/**
 * @param {Element} element
 * @returns {SVGElement[]}
 */
function copyElement(element) {
  const style = getComputedStyle(element);
  const box = element.getBoundingClientRect();
  if (
    style.display === "none" ||
    style.visibility === "hidden" ||
    element.matches("select, input, button.link")
  ) {
    return [];
  }
  if (element instanceof SVGSVGElement) return [copySvg(element, box)];
  if (element instanceof HTMLCanvasElement) return [canvasCells(element, box)];
  const bordered = parseFloat(style.borderLeftWidth) > 0 && parseFloat(style.borderTopWidth) > 0;
  const frame =
    bordered || style.backgroundColor !== "rgba(0, 0, 0, 0)"
      ? [
          svg("rect", {
            x: box.left,
            y: box.top,
            width: box.width,
            height: box.height,
            rx: parseFloat(style.borderTopLeftRadius),
            fill: style.backgroundColor,
            stroke: bordered ? style.borderTopColor : "none",
          }),
        ]
      : [];
  return [
    ...frame,
    ...[...element.childNodes].flatMap((node) =>
      node instanceof Text
        ? copyText(node, style)
        : node instanceof Element
          ? copyElement(node)
          : [],
    ),
  ];
}

/**
 * @param {HTMLElement} picture
 * @param {string} title
 */
export function toSvg(picture, title) {
  picture.classList.add("unrolled"); // what is scrolled out of sight belongs in the file too
  picture.getAnimations({ subtree: true }).forEach((animation) => animation.finish());
  const style = getComputedStyle(picture);
  const box = picture.getBoundingClientRect();
  const content = copyElement(picture);
  const width = Math.ceil(picture.scrollWidth + 2 * MARGIN);
  const height = Math.ceil(box.height + 2 * MARGIN + TITLE_HEIGHT);
  picture.classList.remove("unrolled");
  const document = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT },
    svg("rect", { width, height, fill: style.getPropertyValue("--card") }),
    svg(
      "text",
      { x: MARGIN, y: MARGIN + 14, "font-size": 17, "font-weight": 600, fill: style.color },
      title,
    ),
    svg(
      "g",
      { transform: `translate(${MARGIN - box.left} ${MARGIN + TITLE_HEIGHT - box.top})` },
      content,
    ),
  );
  return { text: new XMLSerializer().serializeToString(document), width, height };
}

/**
 * @param {ReturnType<typeof toSvg>} drawing
 * @param {number} zoom
 * @param {{width: number, height: number}} [frame]
 */
export async function toCanvas(drawing, zoom, frame = drawing) {
  const image = Object.assign(new Image(), {
    src: `data:image/svg+xml,${encodeURIComponent(drawing.text)}`,
  });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), {
    width: frame.width * zoom,
    height: frame.height * zoom,
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.drawImage(image, 0, 0, 1, 1, 0, 0, canvas.width, canvas.height); // the background, to the edges
  pen.drawImage(image, 0, 0, drawing.width * zoom, drawing.height * zoom);
  return canvas;
}
