// Vectors and matrices as small canvases, one pixel for each number, stretched by CSS.

import { div, h, span } from "../core/dom.js";
import { at, clamp, fixed, fromRows, largestMagnitude } from "../core/math.js";
import { rgb, theme } from "../core/theme.js";

/**
 * @typedef {{scale?: import("../core/theme.js").Scale, limit?: number, mask?: Matrix | null}} Style
 */

/**
 * The cell under the pointer.
 * @param {MouseEvent} event
 * @param {Element} element
 * @param {Matrix} values
 */
export function cellAt(event, element, values) {
  const box = element.getBoundingClientRect();
  return [
    clamp(Math.floor(((event.clientY - box.top) / box.height) * values.rows), 0, values.rows - 1),
    clamp(Math.floor(((event.clientX - box.left) / box.width) * values.cols), 0, values.cols - 1),
  ];
}

/**
 * A limit that a few outliers do not wash out.
 * @param {ArrayLike<number>[]} arrays
 */
export function colourLimit(...arrays) {
  return (
    Math.max(
      ...arrays.map((values) => {
        const stride = Math.ceil(values.length / 4000);
        const sizes = Float32Array.from({ length: Math.floor(values.length / stride) }, (_, i) =>
          Math.abs(values[i * stride]),
        )
          .filter(Number.isFinite)
          .sort();
        return sizes[Math.floor(sizes.length * 0.99)] || largestMagnitude(sizes);
      }),
    ) || 1
  );
}

/**
 * @param {Matrix} values
 * @param {Style} [style]
 */
export function pixels(
  values,
  { scale = "signed", limit = scale === "signed" ? colourLimit(values.data) : 1, mask } = {},
) {
  const canvas = h("canvas", { class: "pixels", width: values.cols, height: values.rows });
  const image = new ImageData(values.cols, values.rows);
  const grey = parseInt(theme.masked.slice(1, 3), 16);
  values.data.forEach((value, i) => {
    image.data.set(mask && !mask.data[i] ? [grey, grey, grey] : rgb(value, scale, limit), 4 * i);
    image.data[4 * i + 3] = 255;
  });
  // A canvas in ordinary memory is cheaper to make than one on the graphics card.
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * A vector as a strip of colour. Hovering tells the number.
 * @param {ArrayLike<number>} values
 * @param {string} role
 * @param {number} [limit]
 */
export function strip(values, role, limit) {
  const line = fromRows([values]);
  const canvas = pixels(line, { limit });
  canvas.addEventListener("mousemove", (event) => {
    const [, index] = cellAt(event, canvas, line);
    canvas.title = `[${index}] = ${fixed(at(line, 0, index), 4)}`;
  });
  return div(`strip role-${role}`, canvas);
}

/**
 * The first few numbers of a vector.
 * @param {ArrayLike<number>} values
 */
export function preview(values, count = 4) {
  const shown = Array.from(values)
    .slice(0, count)
    .map((value) => fixed(value));
  return `[${shown.join(", ")}${values.length > count ? ", …" : ""}]`;
}

/**
 * A named strip with its first numbers.
 * @param {Child} name
 * @param {ArrayLike<number>} values
 * @param {string} role
 * @param {number} [limit]
 */
export function vectorRow(name, values, role, limit) {
  return div(
    "vector-row",
    span(`vector-name role-${role}`, name),
    strip(values, role, limit),
    span("numbers", preview(values, 3)),
  );
}

/**
 * @param {import("../core/theme.js").Scale} scale
 * @param {number} limit
 */
export function legend(scale, limit) {
  const low = scale === "signed" ? -limit : 0;
  const ramp = fromRows([Array.from({ length: 48 }, (_, i) => low + ((limit - low) * i) / 47)]);
  return div(
    "legend",
    fixed(low, limit < 1 ? 2 : 1),
    pixels(ramp, { scale, limit }),
    fixed(limit, limit < 1 ? 2 : 1),
  );
}
