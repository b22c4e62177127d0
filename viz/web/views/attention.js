// One head, or a layer's mean, as a labelled heatmap.

import { t } from "../core/captions.js";
import { group, groupOf, hiddenShare, marked, regroup } from "../core/words.js";
import { heatmap } from "../draw/heatmap.js";

/** @typedef {{merge?: boolean, hide?: boolean, colour?: string}} Options */

/**
 * The weights with the switches applied.
 * @param {Trace} trace
 * @param {Choice} choice
 * @param {Options} [options]
 */
export async function attentionTable(trace, choice, options = {}) {
  const info = trace.layer(choice);
  const rows = group(info.queries, options);
  const cols = group(info.keys, options);
  const [weights, mask] = await Promise.all([
    trace.map(choice, options.colour),
    trace.mask(choice.kind, choice.layer),
  ]);
  return {
    info,
    rows,
    cols,
    values: regroup(weights, rows, cols),
    // In a rollout, a blocked link can still carry weight by way of other tokens.
    mask:
      mask && (options.colour !== "rollout" || choice.kind === "decoder")
        ? regroup(mask, rows, cols)
        : null,
    hidden: options.hide ? hiddenShare(weights, rows, cols) : 0,
  };
}

/** @typedef {Awaited<ReturnType<typeof attentionTable>>} Table */

/** @param {{label: string}[]} groups */
export const labels = (groups) => groups.map(({ label }) => label);

/**
 * @param {HTMLElement} host
 * @param {Table} table
 * @param {Partial<import("../draw/heatmap.js").HeatmapSpec> & {height: number, token?: number,
 *   onPick?: (query: number, key: number) => void}} extra
 */
export function drawAttention(
  host,
  { info, rows, cols, values, mask },
  { token, onPick, ...extra },
) {
  const { reads } = info;
  return heatmap(host, {
    values,
    mask,
    rows: labels(rows),
    cols: labels(cols),
    asides: reads
      ? rows.map(({ members }) => t("reads", { token: marked(reads[members[0]]) }))
      : undefined,
    rowTitle: t(reads ? "axis.predicts" : "axis.query"),
    colTitle: t("axis.key"),
    litRow: token === undefined ? -1 : groupOf(rows, token),
    onClick: (r, c) => onPick?.(rows[r].members[0], cols[c].members[0]),
    ...extra,
  });
}
