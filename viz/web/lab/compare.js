// Two sentences, heads or models side by side, on one colour scale.

import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { NO_EXPERIMENT, requestOf } from "../core/experiment.js";
import { at, largestMagnitude, matrix } from "../core/math.js";
import { initialOf } from "../core/store.js";
import { Trace } from "../core/trace.js";
import { group, marked, resolveToken } from "../core/words.js";
import { checkbox, headMenus, select, textBox, tokenMenu, toolbar } from "../draw/controls.js";
import { pointAt, weightLimit } from "../draw/heatmap.js";
import { attentionTable, labels } from "../views/attention.js";
import { weightSheet } from "../views/sheet.js";
import { drawPanels } from "../views/vectors.js";
import { firstDifference, matchTokens } from "./matching.js";
import { headRanking, kindMenu, shortName, UNCHOSEN } from "./parts.js";

const SMALLEST_SHIFT = 0.005; // less would be listed as 0.00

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
  const menus = toolbar(
    tokenMenu("Row", queries, query, (token) => store.set({ token, ...UNCHOSEN })),
    tokenMenu("moves from", keys, from, (key) => store.set({ key, ...UNCHOSEN })),
    tokenMenu("to", keys, to, (key2) => store.set({ key2, ...UNCHOSEN })),
  );
  const unranked = (/** @type {Child} */ why) => ({ query, ranked: [], panel: [menus, why] });
  if (Math.min(rows[query], cols[from], cols[to]) < 0) {
    return unranked(hint("One of these tokens has no match in B. Choose others."));
  }
  if (from === to) return unranked(hint("Choose two different tokens for it to move between."));

  /** @type {[Trace, number, number, number][]} */
  const terms = [
    [a, query, from, 1],
    [a, query, to, -1],
    [b, rows[query], cols[to], 1],
    [b, rows[query], cols[from], -1],
  ];
  const heads = new Map(a.headsOf(kind).map((id) => [shortName(id), { ...id, score: 0 }]));
  for (const [trace, row, key, sign] of terms) {
    const { header } = await server.ask("links", { ...trace.origin, kind, query: row, key });
    for (const link of header) {
      const head = heads.get(shortName(link));
      if (head) head.score += sign * link.score;
    }
  }
  const ranked = [...heads.values()].sort((x, y) => y.score - x.score);
  if (ranked[0].score >= SMALLEST_SHIFT) return { query, ranked, panel: menus };
  const name = `“${marked(queries[query])}”`;
  const change = firstDifference(keys.map(marked), other.keys.map(marked));
  const blind = kind === "decoder" && !a.kinds.includes("cross") && change > query;
  return unranked(
    notice(
      blind
        ? `${name} cannot see later words in this model, and A and B are the same up to there. So no head can tell them apart in this row.`
        : `No head's attention from ${name} moves this way.`,
    ),
  );
}

/** @param {import("../views/attention.js").Table} table */
const specOf = ({ values, mask, rows, cols }) => ({
  values,
  mask,
  rows: labels(rows),
  cols: labels(cols),
});

/**
 * @param {import("../views/attention.js").Table[]} tables
 * @returns {Sheet}
 */
function bothSides(...tables) {
  const sheets = tables.map((table) => weightSheet([table]));
  return {
    ...sheets[0],
    holds: "The weights of A and of B, one row for each query and key",
    columns: ["side", ...sheets[0].columns],
    rows: () => sheets.flatMap((sheet, i) => [...sheet.rows()].map((row) => ["AB"[i], ...row])),
  };
}

/**
 * B is never broken or steered. On A's model it keeps A's chat, languages and length.
 * @param {App} app
 * @param {string} model
 * @returns {ModelRequest}
 */
function secondRequest({ context, store: { state } }, model) {
  const text = state.text2 || context.text;
  if (model !== context.model) return { text };
  const pair = state.text2 ? "" : context.pair;
  return requestOf(
    { ...context, text, pair },
    { ...state, ...NO_EXPERIMENT, length: state.length, prompt_only: state.prompt_only },
  );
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
    /** @type {Trace | null} */
    let b = null;
    let problem = "";
    try {
      b = await Trace.load(app.server, model, secondRequest(app, model));
    } catch (error) {
      problem = `There is no B. ${messageOf(error)}`;
    }
    const { kind } = a.resolve(state);
    const differ = JSON.stringify(a.origin) !== JSON.stringify(b?.origin);
    const moved =
      differ && a.origin.model === b?.origin.model ? await shifts(app, a, b, kind) : null;
    const first = a.resolve(state.layer === null && moved?.ranked.length ? moved.ranked[0] : state);
    const [own] = state.head2;
    const second = (b ?? a).resolve(own ? { kind: own[0], layer: own[1], head: own[2] } : first);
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
        own &&
          b && [
            kindMenu(b, second.kind, (value) => chooseSecond({ kind: value })),
            headMenus(b.info.kinds[second.kind], second, chooseSecond),
          ],
      ),
      state.model2 &&
        model !== state.model2 &&
        notice(`The link's second model is not open here, so B uses ${model}.`),
      problem && notice(problem, "error"),
    );

    const left = await attentionTable(a, first);
    const height = () => Math.max(app.heightBelow(plots, below.offsetHeight + 44), 330);
    if (!b) {
      fill(below);
      const title = `A: ${a.title(first)}`;
      await drawPanels(plots, [{ title, spec: specOf(left) }], height());
      app.exportable = { picture: plots, title, sheet: weightSheet([left]), tables: [left] };
      return;
    }
    const right = await attentionTable(b, second);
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
      ...specOf(table),
      limit,
      onHover: link(index),
      litRow: moved ? asInA[index][0].indexOf(moved.query) : -1,
    });
    const { switches, target, search } = a.origin.request;
    const intact = switches || target || search?.strategy ? " (intact)" : "";
    fill(
      below,
      moved && [
        div("", h("h3", {}, "Heads by how far attention moves, from A to B"), moved.panel),
        headRanking(moved.ranked.slice(0, 4), { trace: a, chosen: first }, (id) => store.set(id)),
      ],
      !comparable && hint("Too few tokens match to draw a difference."),
      !differ && !own && hint("Give B another text, model or head."),
    );
    await drawPanels(
      plots,
      [
        { title: `A: ${a.title(first)}`, spec: { ...side(left, 0), legend: null } },
        { title: `B${intact}: ${b.title(second)}`, spec: side(right, 1) },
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
      height(),
    );
    app.exportable = {
      picture: plots,
      title: "Comparison",
      sheet: bothSides(left, right),
      tables: [left, right],
    };
  }
  return { update };
}
