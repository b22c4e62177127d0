// Attention weights as curves, each from a key to the query that reads it.

import { svg } from "../core/dom.js";

export const FULL_WIDTH = 0.85; // in ems, for a weight of 1
export const FAINTEST = 0.02;

/** @typedef {import("./layout.js").Stack} Stack */
/** @typedef {import("./layout.js").Layout} Layout */
/** @typedef {import("./facts.js").Link} Link */

/**
 * @param {string} name "kind/layer"
 * @param {Link} link
 * @param {string} path
 * @param {number} em
 */
function curve(name, { query, key, weight }, path, em) {
  const [kind] = name.split("/");
  return svg("path", {
    class: "link",
    d: path,
    pathLength: 1,
    "stroke-width": weight * FULL_WIDTH * em,
    "data-link": `${name}/${query}/${key}`,
    // An encoder's token is followed by what it reads, and any other by who reads it.
    "data-follows":
      kind === "encoder" ? `encoder.${query}` : `${kind.replace("cross", "encoder")}.${key}`,
  });
}

const visible = (/** @type {Link} */ { weight }) => weight >= FAINTEST;

/**
 * Within a stack, from the foot of a layer up to its attention block.
 * @param {Stack} stack
 * @param {Stack["rows"][number]} row
 * @param {Link[]} links
 * @param {number} em
 */
export function selfLinks({ kind, columns }, row, links, em) {
  const [from, to] = [row.base - 0.3 * em, row.blocks[0].y + row.blocks[0].height / 2];
  return links.filter(visible).map((link) => {
    const [a, b] = [columns[link.key].x, columns[link.query].x];
    const middle = (from + to) / 2;
    const path =
      kind === "encoder"
        ? `M${a} ${from}C${a} ${middle} ${b} ${middle} ${b} ${to}`
        : `M${a} ${from}C${a} ${middle - 0.2 * em} ${b - (b - a) / 5} ${middle + 0.2 * em} ${b} ${to - 0.2 * em}`;
    return curve(`${kind}/${row.layer}`, link, path, em);
  });
}

/**
 * From the encoder's output, round its corner and along a cross-attention block. They end side by
 * side, as wide together as a weight of 1.
 * @param {Layout} layout
 * @param {Stack} encoder
 * @param {Stack["rows"][number]} row
 * @param {Link[]} links
 */
export function crossLinks({ main, abreast, em }, encoder, row, links) {
  const from = encoder.top - 0.55 * em;
  let filled = 0;
  return links.flatMap((link) => {
    const middle = (filled += link.weight) - link.weight / 2;
    if (!visible(link)) return [];
    const { x } = encoder.columns[link.key];
    const corner = abreast ? encoder.right : Math.min(x, main.left);
    const far = Math.abs(corner - x) / (encoder.right - encoder.left);
    const lane = from - (0.75 + (abreast ? 2 : 0.5) * far) * em;
    const y = row.blocks[1].y + (abreast ? 1 : -1) * (middle - 0.5) * FULL_WIDTH * em;
    const bend = abreast ? (corner + main.left) / 2 : (0.3 + 0.9 * (1 - far)) * em;
    const round = abreast
      ? `C${bend} ${lane} ${bend} ${y} ${main.left} ${y}`
      : `Q${bend} ${lane} ${bend} ${lane - em}V${y + em}Q${bend} ${y} ${main.left} ${y}`;
    const path = `M${x} ${from}Q${x} ${lane} ${corner} ${lane}${round}H${main.columns[link.query].x}`;
    return [curve(`cross/${row.layer}`, link, path, em)];
  });
}
