// The tables on screen as the question that viz/answers/figure.py answers.

import { t } from "../core/captions.js";
import { mean } from "../core/math.js";
import { capitalized, groupOf, marked } from "../core/words.js";
import { LONGEST_FIGURE_TEXT, MOST_FIGURE_CELLS } from "../generated/limits.js";
import { labels } from "../views/attention.js";
import { COLOUR_NAMES } from "../views/shown.js";

/** @typedef {import("../views/attention.js").Table} Table */

const MASKED = -1;

/** @param {string} text */
const cut = (text) => [...text].slice(0, LONGEST_FIGURE_TEXT).join("");

/**
 * Refuse a figure that is too large, before its cells are fetched.
 * @param {Table} table
 * @param {number} heads
 */
export function checkSize({ values }, heads) {
  const [count, limit] = [heads * values.data.length, MOST_FIGURE_CELLS];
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
      Array.from(values.data, (value, i) =>
        mask && !mask.data[i] && !Number.isNaN(value) ? MASKED : value,
      ),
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
    const place = oneLayer ? capitalized(name) : `Layer ${each.layer}, ${name}`;
    return place + trace.offMark(each);
  });
  return { title: oneLayer ? `${kind}, layer ${choice.layer}` : kind, names };
}

/** @param {Table[]} tables */
function hiddenNote(tables) {
  const [{ info, cols }] = tables;
  const gone = info.keys.filter((_, key) => groupOf(cols, key) < 0);
  if (!gone.length) return "";
  const what = gone.length > 1 ? `${gone.length} tokens` : `“${marked(gone[0])}”`;
  const share = Math.round(100 * mean(tables.map(({ hidden }) => hidden)));
  return `, without ${what} (${share}% of the weight)`;
}

/**
 * @param {Table[]} tables of one trace and kind
 * @param {{size: string, titled: boolean, numbers: boolean}} settings
 */
export function figureQuestion(tables, { size, titled, numbers }) {
  const [{ rows, cols, colour, rescaled }] = tables;
  const axes = (/** @type {Table} */ each) => JSON.stringify([each.rows, each.cols]);
  if (tables.some((table) => axes(table) !== axes(tables[0]))) {
    throw new Error("These layers read different tokens. Choose heads that share theirs.");
  }
  const { title, names } = titles(tables);
  return {
    size,
    numbers,
    title: titled ? cut(title + hiddenNote(tables)) : "",
    names,
    rows: labels(rows).map(cut),
    columns: labels(cols).map(cut),
    cells: encodeCells(tables),
    legend: (rescaled && colour === "weights" ? "rescaled " : "") + COLOUR_NAMES[colour],
  };
}
