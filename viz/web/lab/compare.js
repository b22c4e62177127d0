// Two sentences, heads or models side by side, on one colour scale.

import { headName } from "../core/captions.js";
import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { at, largestMagnitude, matrix } from "../core/math.js";
import { initialOf } from "../core/store.js";
import { Trace } from "../core/trace.js";
import { group, marked, resolveToken } from "../core/words.js";
import { checkbox, headMenus, select, textBox, tokenMenu, toolbar } from "../draw/controls.js";
import { pointAt, weightLimit } from "../draw/heatmap.js";
import { attentionTable, labels } from "../views/attention.js";
import { drawPanels } from "../views/vectors.js";
import { matchTokens } from "./matching.js";
import { headRanking, kindMenu } from "./parts.js";

/**
 * @param {Token[]} tokens
 * @param {string} word
 */
const findWord = (tokens, word) =>
  group(tokens, { merge: true }).find(({ label }) => label === word)?.members[0] ?? null;

/**
 * Heads by how far one query's weight moves from one key in A to another key in B.
 * @param {App} app
 * @param {Trace} a
 * @param {Trace} b
 * @param {Kind} kind
 */
async function shifts({ store, server }, a, b, kind) {
  const { queries, keys } = a.info.kinds[kind];
  const other = b.info.kinds[kind];
  const { state } = store;
  const rows = matchTokens(queries.map(marked), other.queries.map(marked));
  const cols = matchTokens(keys.map(marked), other.keys.map(marked));
  const query = resolveToken(state.token ?? findWord(queries, "it"), queries);
  const [from, to] = [
    state.key ?? findWord(keys, "animal") ?? 0,
    state.key2 ?? findWord(keys, "street") ?? 1,
  ].map((key) => Math.min(key, keys.length - 1));
  const again = initialOf("layer", "head");
  const menus = toolbar(
    tokenMenu("Row", queries, query, (token) => store.set({ token, ...again })),
    tokenMenu("moves from", keys, from, (key) => store.set({ key, ...again })),
    tokenMenu("to", keys, to, (key2) => store.set({ key2, ...again })),
  );
  if (Math.min(rows[query], cols[from], cols[to]) < 0) {
    return {
      query,
      ranked: [],
      panel: [menus, hint("One of these tokens has no match in B. Choose others.")],
    };
  }

  /** @type {[Trace, number, number, number][]} */
  const terms = [
    [a, query, from, 1],
    [a, query, to, -1],
    [b, rows[query], cols[to], 1],
    [b, rows[query], cols[from], -1],
  ];
  const ranked = a.headsOf(kind).map((id) => ({ ...id, score: 0 }));
  for (const [trace, row, key, sign] of terms) {
    const { header } = await server.ask("links", { ...trace.origin, kind, query: row, key });
    for (const { layer, head, score } of header) {
      ranked[layer * other.heads + head].score += sign * score;
    }
  }
  return { query, ranked: ranked.sort((x, y) => y.score - x.score), panel: menus };
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const controls = div("compare-controls");
  const plots = div("picture");
  const below = div("compare-below");
  fill(root, div("card", controls, plots, below));

  async function update() {
    const { trace: a, context } = app;
    const { state } = store;
    const model = context.models.includes(state.model2) ? state.model2 : context.model;
    const text = state.text2 || context.text;
    let b = a;
    let problem = "";
    try {
      b = await Trace.load(app.server, model, {
        text,
        ...(!state.text2 && !state.model2 && context.pair && { pair: context.pair }),
      });
    } catch (error) {
      problem = messageOf(error);
    }
    const { kind } = a.resolve(state);
    const differ = JSON.stringify(a.origin) !== JSON.stringify(b.origin);
    const moved =
      differ && a.origin.model === b.origin.model ? await shifts(app, a, b, kind) : null;
    const first = a.resolve(state.layer === null && moved?.ranked.length ? moved.ranked[0] : state);
    const [own] = state.head2;
    const second = b.resolve(own ? { kind: own[0], layer: own[1], head: own[2] } : first);
    const chooseSecond = (/** @type {Partial<Choice>} */ changes) => {
      const next = { ...second, ...changes };
      store.set({ head2: [[next.kind, next.layer, next.head === "mean" ? 0 : next.head]] });
    };
    fill(
      controls,
      toolbar(
        h("b", {}, "A"),
        kindMenu(a, kind, (value) =>
          store.set({ kind: value, ...initialOf("token", "key", "key2") }),
        ),
        headMenus(a.info.kinds[kind], first, (changes) => store.set(changes), true),
      ),
      toolbar(
        h("b", {}, "B"),
        textBox("Text", state.text2, (text2) => store.set({ text2 }), {
          placeholder: "The same as A",
        }),
        select(
          "with",
          [...new Set([context.model, ...context.models])].map((each) => [each, each]),
          model,
          (value) => store.set({ model2: value === context.model ? "" : value }),
        ),
        checkbox("Same head", !own, (same) => (same ? store.set({ head2: [] }) : chooseSecond({}))),
        own && [
          kindMenu(b, second.kind, (value) => chooseSecond({ kind: value })),
          headMenus(b.info.kinds[second.kind], second, chooseSecond),
        ],
      ),
      state.model2 &&
        model !== state.model2 &&
        notice(`The link's second model is not open here, so B uses ${model}.`),
      problem && notice(problem, "error"),
    );

    const [left, right] = await Promise.all([attentionTable(a, first), attentionTable(b, second)]);
    const rows = matchTokens(labels(left.rows), labels(right.rows));
    const cols = matchTokens(labels(left.cols), labels(right.cols));
    const [keptRows, keptCols] = [rows, cols].map((partners) =>
      [...partners.keys()].filter((i) => partners[i] >= 0),
    );
    const comparable = 2 * keptRows.length > rows.length && 2 * keptCols.length > cols.length;
    const difference = matrix(
      keptRows.length,
      keptCols.length,
      (r, c) =>
        at(right.values, rows[keptRows[r]], cols[keptCols[c]]) -
        at(left.values, keptRows[r], keptCols[c]),
    );

    // For each picture: its rows and columns as A's.
    const asInA = [
      [[...rows.keys()], [...cols.keys()]],
      [right.rows.map((_, i) => rows.indexOf(i)), right.cols.map((_, i) => cols.indexOf(i))],
      [keptRows, keptCols],
    ];
    /** @param {number} origin */
    const link = (origin) => (/** @type {[number, number] | null} */ cell) =>
      plots.querySelectorAll(".plot").forEach((plot, other) => {
        if (other === origin) return;
        const shared = cell?.map((index, axis) => asInA[origin][axis][index]) ?? [-1];
        const [r, c] = shared.map((index, axis) => asInA[other][axis].indexOf(index));
        pointAt(/** @type {HTMLElement} */ (plot), Math.min(...shared, r, c) >= 0 ? [r, c] : null);
      });
    const limit = Math.max(weightLimit(left.values), weightLimit(right.values));
    const side = (/** @type {typeof left} */ table, /** @type {number} */ index) => ({
      values: table.values,
      mask: table.mask,
      rows: labels(table.rows),
      cols: labels(table.cols),
      limit,
      onHover: link(index),
      litRow: moved ? asInA[index][0].indexOf(moved.query) : -1,
    });
    const intact = Object.keys(a.origin.request).some((name) => !["text", "pair"].includes(name))
      ? " (intact)"
      : "";
    fill(
      below,
      moved && [
        div("", h("h3", {}, "Heads by how far attention moves, from A to B"), moved.panel),
        headRanking(moved.ranked, first, (id) => store.set(id), 4),
      ],
      !comparable && hint("Too few tokens match to draw a difference."),
      !differ && !own && hint("Give B another text, model or head."),
    );
    await drawPanels(
      plots,
      [
        { title: `A: ${headName(first)}`, spec: { ...side(left, 0), legend: null } },
        { title: `B${intact}: ${headName(second)}`, spec: side(right, 1) },
        ...(comparable
          ? [
              {
                title: "B − A",
                spec: {
                  values: difference,
                  rows: keptRows.map((i) => left.rows[i].label),
                  cols: keptCols.map((i) => left.cols[i].label),
                  scale: /** @type {const} */ ("signed"),
                  limit: largestMagnitude(difference.data) || 1,
                  onHover: link(2),
                },
              },
            ]
          : []),
      ],
      Math.max(app.heightBelow(plots, below.offsetHeight + 44), 330),
    );
    app.exportable = { picture: plots, title: "Comparison", choice: first };
  }
  return { update };
}
