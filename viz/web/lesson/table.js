// Tables and bars that never scroll: the strongest rows, and one for the rest.

import { t } from "../core/captions.js";
import { h } from "../core/dom.js";
import { bars } from "../draw/bars.js";

/**
 * @typedef {object} Column
 * @property {string} id its cells' class
 * @property {Child} title
 * @property {(index: number) => Child} cell
 * @property {(indices: number[]) => Child} [rest] stands for the rows left out
 * @property {Child} [above] in a row before the others
 * @property {Child} [total] in a row after them
 * @property {boolean} [toCome] it keeps its place, empty, so the table does not jump when it comes
 */
/** @typedef {ReturnType<typeof import("./numbers.js").strongest>} Selection */

/** @param {number[]} rest */
const restName = (rest) => t("rest", { count: rest.length });

/**
 * @param {Column[]} columns the first names the rows
 * @param {Selection} selection
 * @param {number} lit
 */
export function table(columns, { shown, rest }, lit) {
  /**
   * @param {string} className
   * @param {(column: Column, place: number) => Child} content
   */
  const line = (className, content, isHeading = false) =>
    h(
      "tr",
      { class: className },
      columns.map((column, place) =>
        h(
          isHeading || !place ? "th" : "td",
          { class: column.id, scope: isHeading ? "col" : place ? null : "row" },
          column.toCome ? null : content(column, place),
        ),
      ),
    );
  return h(
    "table",
    { class: "steps-table" },
    h(
      "thead",
      {},
      line("", ({ title }) => title, true),
      columns.some(({ above }) => above) && line("above", ({ above }) => above),
    ),
    h(
      "tbody",
      {},
      shown.map((index) => line(index === lit ? "lit" : "", ({ cell }) => cell(index))),
      rest.length > 0 &&
        line("rest", (column, place) => (place ? column.rest?.(rest) : restName(rest))),
    ),
    columns.some(({ total }) => total) &&
      h(
        "tfoot",
        {},
        line("", ({ total }) => total),
      ),
  );
}

/**
 * @param {Selection} selection
 * @param {(index: number) => import("../draw/bars.js").Bar} bar
 * @param {(indices: number[]) => {value: number, text: string}} restBar
 * @param {number} [limit]
 */
export const barsWithRest = ({ shown, rest }, bar, restBar, limit) =>
  bars(
    [...shown.map(bar), ...(rest.length ? [{ label: restName(rest), ...restBar(rest) }] : [])],
    limit,
  );
