// The chosen cell as one plain sentence, which Explore leads with.

import { at, percent } from "../core/math.js";
import { marked } from "../core/words.js";

/**
 * A piece of the sentence: plain words, or a token or a share that stands out.
 * @typedef {string | {role: "q" | "k" | "share", text: string}} Part
 * @typedef {import("./attention.js").Table} Table
 */

/**
 * @param {Table} table
 * @param {boolean} amongOthers
 */
function whoTakes({ trace, choice, colour }, amongOthers) {
  if (colour === "rollout") return [`the layers up to ${choice.layer}`, "take"];
  if (choice.head === "mean") return ["this layer's heads", "take on average"];
  const isOff = trace.isOff({ ...choice, head: choice.head });
  return [amongOthers ? `head ${choice.head}` : "this head", isOff ? "would take" : "takes"];
}

/**
 * @param {Table[]} tables the first has the cell
 * @param {{row: number, col: number}} cell
 * @param {boolean} [namesInput] also say what a translator's row reads, as its q is made from that
 * @returns {Part[]} nothing, if the cell is no share
 */
export function leadOf(tables, { row, col }, namesInput) {
  const [table] = tables;
  const { choice, colour, info, rows, cols, values, mask, rescaled } = table;
  const share = at(values, row, col);
  if (!(share >= 0 && share < 1.005)) return [];
  const [who, takes] = whoTakes(table, tables.length > 1);
  const [position] = rows[row].members;
  const query = /** @type {const} */ ({ role: "q", text: `“${rows[row].label}”` });
  const key = /** @type {const} */ ({ role: "k", text: `“${cols[col].label}”` });
  /** @type {Part[]} */
  const opening = [info.reads ? "To write " : "Reading ", query];
  if (info.reads && namesInput) {
    opening.push(" after ", { role: "q", text: `“${marked(info.reads[position])}”` });
  }
  if (mask && !at(mask, row, col) && !share) {
    return [...opening, `, ${who} cannot see `, key, ": it is masked."];
  }
  const isSelf = choice.kind !== "cross" && !info.reads && cols[col].members[0] === position;
  const whole = rescaled ? " of what is shown" : colour === "value" ? " of its output" : "";
  return [
    ...opening,
    `, ${who} ${takes} `,
    { role: "share", text: percent(share) },
    `${whole} from `,
    key,
    isSelf ? " itself." : ".",
  ];
}
