// One head, or a layer's mean, as a table of what is shown, and that table as a heatmap.

import { t } from "../core/captions.js";
import { arrange, boundary, groupOf, hiddenShare, marked, regroup } from "../core/words.js";
import { heatmap } from "../draw/heatmap.js";

/** @typedef {import("../core/words.js").Grouping & {colour?: string}} Options */

/**
 * The weights with the switches applied.
 * @param {Trace} trace
 * @param {Choice} choice
 * @param {Options} [options]
 */
export async function attentionTable(trace, choice, options = {}) {
  const { colour = "weights" } = options;
  const info = trace.layer(choice);
  const { rows, cols, hides, rescaled, cells } = arrange(choice.kind, info, options);
  const [whole, mask] = await Promise.all([
    trace.map(choice, colour),
    trace.mask(choice.kind, choice.layer),
  ]);
  const values = cells(whole);
  const allowed = mask && regroup(mask, rows, cols);
  return {
    trace,
    choice,
    options,
    colour,
    info,
    rows,
    cols,
    /** Token by token, before any is merged or hidden. */
    whole,
    values,
    // In a rollout, a link that this layer masks can still carry weight by way of other tokens.
    mask:
      allowed && colour === "rollout"
        ? { ...allowed, data: allowed.data.map((open, i) => open || values.data[i]) }
        : allowed,
    hides,
    /** The share of attention that goes to hidden tokens. */
    hidden: hides ? hiddenShare(whole, rows, cols) : 0,
    rescaled,
  };
}

/** @typedef {Awaited<ReturnType<typeof attentionTable>>} Table */

/** @param {{label: string}[]} groups */
export const labels = (groups) => groups.map(({ label }) => label);

/**
 * What each row reads, when rows are named after what they predict.
 * @param {Table} table
 */
export function readings({ info: { reads }, rows }) {
  if (!reads) return undefined;
  return rows.map(({ members }) => t("reads", { token: marked(reads[members[0]]) }));
}

/**
 * Which rows and columns a chat template wrote, and where the prompt ends among them.
 * @param {Table} table
 */
export function landmarks({ trace: { promptLength }, info, rows, cols }) {
  return {
    dimmed: {
      rows: rows.map(({ members }) => info.queries[members[0]].template),
      cols: cols.map(({ members }) => info.keys[members[0]].template),
    },
    divide: { row: boundary(rows, promptLength), col: boundary(cols, promptLength) },
  };
}

/**
 * @param {HTMLElement} host
 * @param {Table} table
 * @param {Partial<import("../draw/heatmap.js").HeatmapSpec> & {height: number, token?: number,
 *   onPick?: (query: number, key: number) => void}} extra
 */
export function drawAttention(host, table, { token, onPick, ...extra }) {
  const { choice, info, rows, cols, values, mask } = table;
  return heatmap(host, {
    values,
    mask,
    flagNaN: true,
    rows: labels(rows),
    cols: labels(cols),
    asides: readings(table),
    // Without them a causal mask would seem to hide each token from itself.
    quietAsides: choice.kind !== "decoder",
    ...landmarks(table),
    rowTitle: t(info.reads ? "axis.predicts" : "axis.query"),
    colTitle: t("axis.key"),
    litRow: token === undefined ? -1 : groupOf(rows, token),
    onClick: onPick && ((r, c) => onPick(rows[r].members[0], cols[c].members[0])),
    ...extra,
  });
}
