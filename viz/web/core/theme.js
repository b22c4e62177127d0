// Colour scales. The roles' colours (query, key, value…) are in styles/base.css.

import { WEIGHT_SCALE } from "../generated/limits.js";

const SCALES = {
  // Lightness runs one way along each scale, so they read without colour vision too.
  light: {
    weight: WEIGHT_SCALE.colours,
    signed: ["#1c5aa6", "#79b1d9", "#f5f5f3", "#ee9a72", "#b3202c"],
    text: "#17222e",
    muted: "#526170",
    line: "#d5dde5",
    card: "#ffffff",
    masked: WEIGHT_SCALE.masked,
    broken: "#c81e5b",
    accent: "#c2410c",
    heads: [
      "#0072b2",
      "#c85200",
      "#00835f",
      "#b0437f",
      "#6a51c9",
      "#8a6d00",
      "#00808f",
      "#c22f3c",
      "#4d7c0f",
      "#7c4a21",
      "#1e3a8a",
      "#52606d",
    ],
  },
  dark: {
    weight: ["#131c27", "#1d4468", "#1f6f96", "#269ab0", "#55c2bb", "#a6e3c8", "#f2fbdd"],
    signed: ["#7cc0ff", "#2f6ba5", "#1a222c", "#b5533a", "#ffa583"],
    text: "#e8eef4",
    muted: "#a3b1c0",
    line: "#2f3c4b",
    card: "#161f29",
    masked: "#33363b",
    broken: "#c81e5b",
    accent: "#ffb454",
    heads: [
      "#56b4e9",
      "#ff9a4d",
      "#3fd0a0",
      "#f08cc0",
      "#b3a1ff",
      "#e3cb4a",
      "#59dbe6",
      "#ff8080",
      "#a3e635",
      "#d6a77a",
      "#8fa8ff",
      "#b8c2cc",
    ],
  },
};
// Most weights are small, so the weight scale spends more of its colours near zero.
const STOPS = { weight: WEIGHT_SCALE.stops, signed: [0, 0.25, 0.5, 0.75, 1] };

/** @typedef {"weight" | "signed"} Scale */

export const theme = { name: "light", ...SCALES.light };
/** @type {Partial<Record<Scale, number[][]>>} */
let tables = {};

/** @param {"light" | "dark"} name */
export function useTheme(name) {
  if (name !== theme.name) tables = {};
  Object.assign(theme, SCALES[name], { name });
}

/** @param {string} hex */
const channels = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));

/**
 * For Plotly.
 * @param {Scale} scale
 */
export const colorscale = (scale) =>
  theme[scale].map((colour, index) => [STOPS[scale][index], colour]);

/**
 * Red, green and blue for a value in [0, limit], or [-limit, limit] if signed.
 * @param {number} value
 * @param {Scale} scale
 */
export function rgb(value, scale, limit = 1) {
  if (Number.isNaN(value)) return channels(theme.broken);
  const table = (tables[scale] ??= Array.from({ length: 257 }, (_, level) => {
    const stops = STOPS[scale];
    const above = Math.max(
      1,
      stops.findIndex((stop) => stop >= level / 256),
    );
    const share = (level / 256 - stops[above - 1]) / (stops[above] - stops[above - 1]);
    const [low, high] = [above - 1, above].map((index) => channels(theme[scale][index]));
    return low.map((channel, i) => Math.round(channel + (high[i] - channel) * share));
  }));
  const share = scale === "signed" ? (value / (limit || 1) + 1) / 2 : value / (limit || 1);
  return table[Math.round(256 * Math.max(0, Math.min(1, share || 0)))];
}

/**
 * Black or white, whichever reads better on a value's colour.
 * @param {number} value
 * @param {Scale} scale
 * @param {number} limit
 */
export function ink(value, scale, limit) {
  const [r, g, b] = rgb(value, scale, limit).map((channel) => (channel / 255) ** 2.2);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b > 0.18 ? "#000" : "#fff";
}

/**
 * CSS that fills an element with a value's colour.
 * @param {number} value
 * @param {Scale} [scale]
 */
export const tint = (value, scale = "weight", limit = 1) =>
  `background:rgb(${rgb(value, scale, limit)});color:${ink(value, scale, limit)}`;

/** @param {Choice["head"]} head */
export const headColour = (head) =>
  head === "mean" ? theme.text : theme.heads[head % theme.heads.length];
