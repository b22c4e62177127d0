// Several heads of one layer as lines, each in a colour of its own.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { range } from "../core/math.js";
import { headColour } from "../core/theme.js";
import { groupOf } from "../core/words.js";
import { button, toolbar } from "../draw/controls.js";
import { drawLines } from "../draw/lines.js";
import { attentionTable, labels, landmarks } from "./attention.js";

/**
 * @param {number} count
 * @param {number[]} shown
 * @param {(heads: number[]) => void} onChange
 * @param {(head: number) => boolean} [isOff]
 */
export function headToggles(count, shown, onChange, isOff) {
  const all = shown.length === count;
  return toolbar(
    span("field-name", t("heads")),
    range(count).map((head) =>
      button(
        head,
        () =>
          onChange(shown.includes(head) ? shown.filter((each) => each !== head) : [...shown, head]),
        {
          class: `head-toggle ${isOff?.(head) ? "off" : ""}`,
          title: isOff?.(head) ? t("name.off") : null,
          style: `--head:${headColour(head)}`,
          "aria-pressed": shown.includes(head),
          "aria-label": `${t("head")} ${head}`,
        },
      ),
    ),
    button(t(all ? "heads.one" : "heads.all"), () => onChange(all ? [] : range(count)), {
      "data-key": "all-heads",
    }),
  );
}

/**
 * Which colour is which head, for a file. On the page the buttons say so.
 * @param {Choice["head"][]} heads
 */
export const headKey = (heads) =>
  div(
    "head-key",
    heads.map((head) =>
      h(
        "b",
        { style: `color:${headColour(head)}` },
        head === "mean" ? t("mean") : `${t("head")} ${head}`,
      ),
    ),
  );

/** @typedef {{height: number, only?: number, lit?: number[], onPick?: (token: number) => void}} Style */

/**
 * @param {HTMLElement} host
 * @param {import("./attention.js").Table[]} tables
 * @param {Style} style
 */
export function drawTables(host, tables, { height, only, lit, onPick }) {
  const [{ rows, cols }] = tables;
  const isolated = only === undefined ? -1 : groupOf(rows, only);
  drawLines(host, {
    rows: labels(rows),
    cols: labels(cols),
    ...landmarks(tables[0]),
    height,
    lit,
    only: isolated < 0 ? undefined : isolated,
    layers: tables.map(({ values, choice }) => ({
      weights: values,
      colour: headColour(choice.head),
    })),
    onClick: (row) => onPick?.(rows[row].members[0]),
  });
}

/**
 * @param {HTMLElement} host
 * @param {Trace} trace
 * @param {Choice[]} choices
 * @param {import("./attention.js").Options & Style} options
 */
export async function drawOverlay(host, trace, choices, options) {
  const tables = choices.map((choice) => attentionTable(trace, choice, options));
  drawTables(host, await Promise.all(tables), options);
}
