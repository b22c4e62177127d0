// Several heads of one layer as lines, each in a colour of its own.

import { t } from "../core/captions.js";
import { span } from "../core/dom.js";
import { range } from "../core/math.js";
import { headColour } from "../core/theme.js";
import { groupOf } from "../core/words.js";
import { button, toolbar } from "../draw/controls.js";
import { drawLines } from "../draw/lines.js";
import { attentionTable, labels } from "./attention.js";

/**
 * @param {number} count
 * @param {number[]} shown
 * @param {(heads: number[]) => void} onChange
 */
export function headToggles(count, shown, onChange) {
  const all = shown.length === count;
  return toolbar(
    span("field-name", t("heads")),
    range(count).map((head) =>
      button(
        head,
        () =>
          onChange(shown.includes(head) ? shown.filter((each) => each !== head) : [...shown, head]),
        {
          class: "head-toggle",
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
 * @param {HTMLElement} host
 * @param {Trace} trace
 * @param {Choice[]} choices
 * @param {import("./attention.js").Options & {height: number, only?: number, onPick?: (token:
 *   number) => void}} options
 */
export async function drawOverlay(host, trace, choices, { height, only, onPick, ...options }) {
  /** @type {import("./attention.js").Table[]} */
  const tables = [];
  for (const choice of choices) tables.push(await attentionTable(trace, choice, options));
  const [{ rows, cols }] = tables;
  const isolated = only === undefined ? -1 : groupOf(rows, only);
  drawLines(host, {
    rows: labels(rows),
    cols: labels(cols),
    height,
    only: isolated < 0 ? undefined : isolated,
    layers: choices.map(({ head }, index) => ({
      weights: tables[index].values,
      colour: headColour(head === "mean" ? 0 : head),
    })),
    onClick: (row) => onPick?.(rows[row].members[0]),
  });
}
