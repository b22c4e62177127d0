// Any picture on the page as a true vector SVG, and from that a PNG.

import { svg, textWidth } from "../core/dom.js";
import { rgb } from "../core/theme.js";
import { vectorise } from "../draw/plotly-internals.js";

const MARGIN = 16;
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
  "font-style",
  "writing-mode",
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
 * @type {Parameters<typeof vectorise>[2]}
 */
function heatmapCells({ z, zmin, zmax, colorscale }, x, y) {
  const cells = new Cells();
  const flat = colorscale.length === 2 && colorscale[0][1];
  for (let r = 0; r < z.length; r++) {
    for (let c = 0; c < z[r].length; c++) {
      if (z[r][c] === null) continue;
      const [left, top] = [x(c - 0.5), y(r - 0.5)];
      cells.add(
        flat ||
          `rgb(${zmin === -zmax ? rgb(z[r][c], "signed", zmax) : rgb(z[r][c] - zmin, "weight", zmax - zmin)})`,
        left,
        top,
        x(c + 0.5) - left,
        y(r + 0.5) - top,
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
  vectorise(original, copy, heatmapCells);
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
  // A line may break between any two Chinese or Japanese characters.
  for (const word of node.data.matchAll(/(\s*)([\u3000-\u9fff]|[^\s\u3000-\u9fff]+)/g)) {
    span.setStart(node, word.index + word[1].length);
    span.setEnd(node, word.index + word[0].length);
    const { left, right, top, height } = span.getBoundingClientRect();
    const last = lines.at(-1);
    if (last && Math.abs(last.middle - top - height / 2) < 3) {
      Object.assign(last, {
        text: `${last.text}${word[1] && " "}${word[2]}`,
        left: Math.min(left, last.left),
        right: Math.max(right, last.right),
      });
    } else lines.push({ text: word[2], left, right, middle: top + height / 2 });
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
        "font-style": style.fontStyle === "normal" ? null : style.fontStyle,
        opacity: style.opacity === "1" ? null : style.opacity,
      },
      text,
    ),
  );
}

/**
 * An element's background and border, then each side of the border that differs from the top.
 * @param {DOMRect} box
 * @param {CSSStyleDeclaration} style
 */
function copyBox({ left, top, right, bottom, width, height }, style) {
  /** @param {string} side */
  const pen = (side) => ({
    stroke: style.getPropertyValue(`border-${side}-color`),
    "stroke-width": parseFloat(style.getPropertyValue(`border-${side}-width`)),
    "stroke-dasharray": style.getPropertyValue(`border-${side}-style`) === "dashed" ? "5 3" : null,
  });
  const sides = Object.entries({
    top: `M${left} ${top}H${right}`,
    left: `M${left} ${top}V${bottom}`,
    right: `M${right} ${top}V${bottom}`,
    bottom: `M${left} ${bottom}H${right}`,
  }).filter(([side]) => pen(side)["stroke-width"] > 0);
  const all = sides.length === 4 ? pen("top") : null;
  const rx = parseFloat(style.borderTopLeftRadius);
  const shape = { x: left, y: top, width, height, rx, fill: style.backgroundColor };
  return [
    ...(all || shape.fill !== "rgba(0, 0, 0, 0)" ? [svg("rect", { ...shape, ...all })] : []),
    ...sides
      .filter(([side]) => JSON.stringify(pen(side)) !== JSON.stringify(all))
      .map(([side, d]) => svg("path", { d, ...pen(side) })),
  ];
}

/**
 * Outlines lie over their neighbours, so they are copied last. The focus ring is left out.
 * @param {HTMLElement} picture
 */
function copyOutlines(picture) {
  return [...picture.querySelectorAll(":not(svg *, :focus-visible)")].map((element) => {
    const { outlineStyle, outlineWidth, outlineColor } = getComputedStyle(element);
    if (outlineStyle === "none" || !element.checkVisibility()) return null;
    const { left, top, width, height } = element.getBoundingClientRect();
    const pen = parseFloat(outlineWidth);
    return svg("rect", {
      class: "outline",
      ...{ x: left - pen / 2, y: top - pen / 2, width: width + pen, height: height + pen, rx: 3 },
      ...{ fill: "none", stroke: outlineColor, "stroke-width": pen },
    });
  });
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
  return [
    ...copyBox(box, style),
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
 * Text in lines of at most this width.
 * @param {string} text
 * @param {string} font
 * @param {number} width
 */
function wrap(text, font, width) {
  /** @type {string[]} */
  const lines = [];
  for (const word of text.split(" ").filter(Boolean)) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer, font) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines.map((line) => ({ line, length: textWidth(line, font) }));
}

/**
 * The title and the caption above a picture, and the height that they take.
 * @param {Exportable} shown
 * @param {number} width
 */
function heading({ picture, title, caption = "" }, width) {
  const style = getComputedStyle(picture);
  const parts = [
    { text: title, size: 17, weight: 600, fill: style.color },
    { text: caption, size: 14, weight: 400, fill: style.getPropertyValue("--muted") },
  ];
  let y = MARGIN;
  const lines = parts.flatMap(({ text, size, weight, fill }) =>
    wrap(text, `${weight} ${size}px ${style.fontFamily}`, width).map(({ line, length }) =>
      svg(
        "text",
        {
          ...{ x: MARGIN, y: (y += 1.3 * size) - 0.3 * size, fill },
          ...{ "font-size": size, "font-weight": weight },
          ...{ textLength: length, lengthAdjust: "spacingAndGlyphs" },
        },
        line,
      ),
    ),
  );
  return { lines, top: y + 8 };
}

/** @param {Exportable} shown */
export function toSvg(shown) {
  const { picture, title } = shown;
  picture.classList.add("unrolled"); // what is scrolled out of sight belongs in the file too
  picture.getAnimations({ subtree: true }).forEach((animation) => animation.finish());
  const box = picture.getBoundingClientRect();
  const content = [copyElement(picture), copyOutlines(picture)];
  const { lines, top } = heading(shown, picture.scrollWidth);
  const width = Math.ceil(picture.scrollWidth + 2 * MARGIN);
  const height = Math.ceil(top + box.height + MARGIN);
  picture.classList.remove("unrolled");
  const document = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT },
    svg("title", {}, title),
    svg("rect", { width, height, fill: getComputedStyle(picture).getPropertyValue("--card") }),
    lines,
    svg("g", { transform: `translate(${MARGIN - box.left} ${top - box.top})` }, content),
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
