// What a picture shows, as CSV.

import { at, range } from "../core/math.js";

const PAIR_COLUMNS = "kind layer head query_position query key_position key".split(" ");
const MEASURES = /** @type {Record<string, [column: string, holds: string]>} */ ({
  weights: ["weight", "weights"],
  value: ["value_weighted", "weights × ‖value‖"],
  rollout: ["rollout", "rollout values"],
});

/**
 * A label without the dot that only says it continues a word.
 * @param {Group} group
 * @param {Token[]} tokens
 */
const bare = ({ label, members }, tokens) =>
  members.length > 1 ? label : tokens[members[0]].label;

/**
 * One row for each cell of these tables. A merged word has the position of its first piece.
 * @param {import("./attention.js").Table[]} tables
 * @returns {Sheet}
 */
export function weightSheet(tables) {
  const [column, holds] = MEASURES[tables[0].colour];
  return {
    holds: `These ${holds}, one row for each query and key`,
    file: "heedmap-weights.csv",
    columns: [...PAIR_COLUMNS, column],
    *rows() {
      for (const { choice, info, rows, cols, values } of tables) {
        const { kind, layer, head } = choice;
        for (const [r, query] of rows.entries()) {
          for (const [c, key] of cols.entries()) {
            yield [
              ...[kind, layer, head],
              ...[query.members[0], bare(query, info.queries)],
              ...[key.members[0], bare(key, info.keys)],
              at(values, r, c),
            ];
          }
        }
      }
    },
  };
}

/**
 * One row for each number in these matrices.
 * @param {import("./vectors.js").Panel[]} panels
 * @returns {Sheet}
 */
export function matrixSheet(panels) {
  return {
    holds: "These matrices, one row for each number",
    file: "heedmap-matrices.csv",
    columns: ["matrix", "position", "token", "column", "value"],
    *rows() {
      for (const { name, title, spec } of panels) {
        for (const [r, label] of spec.rows.entries()) {
          for (const c of range(spec.values.cols)) {
            yield [name ?? title, r, label, c, at(spec.values, r, c)];
          }
        }
      }
    },
  };
}

/**
 * Text that a spreadsheet would take for a formula or a value gets an apostrophe in front.
 * @param {string | number} value
 */
function csvField(value) {
  if (typeof value === "number") return Number.isInteger(value) ? String(value) : value.toFixed(8);
  const text = /^[\s=+\-@'#]|\p{Nd}|^(true|false)$/iu.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {Sheet} sheet */
export function toCsv(sheet) {
  const lines = Array.from(sheet.rows(), (row) => row.map(csvField).join(","));
  // Without the mark in front, Excel guesses the encoding.
  return `\uFEFF${[sheet.columns.join(","), ...lines].join("\r\n")}\r\n`;
}
