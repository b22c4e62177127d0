// The tables on screen as the question that viz/answers/figure.py answers.

import { t } from "../core/captions.js";
import { labels } from "../views/attention.js";
import { COLOUR_NAMES } from "../views/shown.js";

/** @typedef {import("../views/attention.js").Table} Table */

export const MOST_CELLS = 150000; // as in viz/figures/marks.py
const LONGEST_TEXT = 200;
const MASKED = -1;

/** @param {string} text */
const cut = (text) => [...text].slice(0, LONGEST_TEXT).join("");

/**
 * Said before the cells are fetched.
 * @param {Table} table
 * @param {number} heads
 */
export function checkSize({ values }, heads) {
  const [count, limit] = [heads * values.data.length, MOST_CELLS];
  if (count <= limit) return;
  const [said, most] = [count, limit].map((each) => each.toLocaleString("en"));
  throw new Error(
    `This figure has ${said} cells, and the limit is ${most}. Choose fewer heads, or a shorter text.`,
  );
}

/** @param {Table[]} tables */
function encodeCells(tables) {
  const cells = Float32Array.from(
    tables.flatMap(({ values, mask }) =>
      Array.from(values.data, (value, i) => (mask && !mask.data[i] ? MASKED : value)),
    ),
  );
  return btoa(Array.from(new Uint8Array(cells.buffer), (b) => String.fromCharCode(b)).join(""));
}

/**
 * What the heatmaps share goes in the title, and the rest over each.
 * @param {Table[]} tables
 */
function titles(tables) {
  const [{ trace, choice, colour }] = tables;
  const kind = t(`kind.${choice.kind}`);
  const rollout = colour === "rollout";
  if (tables.length === 1) {
    const title = rollout ? `${kind}, rollout to layer ${choice.layer}` : trace.title(choice);
    return { title, names: [] };
  }
  const oneLayer = tables.every((table) => table.choice.layer === choice.layer);
  const names = tables.map(({ choice: each }) => {
    if (rollout) return `To layer ${each.layer}`;
    const name = each.head === "mean" ? "mean" : `head ${each.head}`;
    const place = oneLayer ? name[0].toUpperCase() + name.slice(1) : `Layer ${each.layer}, ${name}`;
    return place + trace.offMark(each);
  });
  return { title: oneLayer ? `${kind}, layer ${choice.layer}` : kind, names };
}

/**
 * @param {Table[]} tables of one trace and kind
 * @param {{size: string, titled: boolean}} wish
 */
export function figureQuestion(tables, { size, titled }) {
  const [{ rows, cols, colour, rescaled }] = tables;
  const axes = (/** @type {Table} */ each) => JSON.stringify([each.rows, each.cols]);
  if (tables.some((table) => axes(table) !== axes(tables[0]))) {
    throw new Error("These layers read different tokens. Choose heads that share theirs.");
  }
  const { title, names } = titles(tables);
  return {
    size,
    title: titled ? title : "",
    names,
    rows: labels(rows).map(cut),
    columns: labels(cols).map(cut),
    cells: encodeCells(tables),
    legend: (rescaled && colour === "weights" ? "rescaled " : "") + COLOUR_NAMES[colour],
  };
}
