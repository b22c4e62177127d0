// Two sentences, heads or models side by side, on one colour scale.

import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { argmax, at, largestMagnitude, matrix } from "../core/math.js";
import { Trace } from "../core/trace.js";
import { group, marked, resolveToken } from "../core/words.js";
import { shorten } from "../draw/axes.js";
import { checkbox, headMenus, select, textBox, tokenMenu, toolbar } from "../draw/controls.js";
import { pointAt, weightLimit } from "../draw/heatmap.js";
import { attentionTable, labels } from "../views/attention.js";
import { weightSheet } from "../views/sheet.js";
import { drawPanels } from "../views/vectors.js";
import { firstDifference, matchTokens, pairNames } from "./matching.js";
import { BEST_HEAD, headRanking, kindMenu, shortName, showOnPhone } from "./parts.js";
import { modelsOnOffer, secondRequest } from "./second.js";

const SMALLEST_SHIFT = 0.005; // less would be listed as 0.00

/**
 * @param {Token[]} tokens
 * @param {string} word
 */
const findWord = (tokens, word) =>
  group(tokens, { merge: true }).find(({ label }) => label === word)?.members[0] ?? null;

/**
 * Keys worth opening on: those that lose and gain most in one row of the head that A opens on.
 * @param {Trace[]} sides
 * @param {Kind} kind
 * @param {number[]} rows the row in each side
 * @param {number[]} cols each of A's keys in B
 */
async function loserAndGainer(sides, kind, rows, cols) {
  if (rows[1] < 0) return [0, 1];
  const [a, b] = await Promise.all(sides.map((side) => side.map(sides[0].resolve({ kind }))));
  const gains = cols.map((j, i) => (j < 0 ? 0 : at(b, rows[1], j) - at(a, rows[0], i)));
  const [loser, gainer] = [argmax(gains.map((gain) => -gain)), argmax(gains)];
  return loser === gainer ? [0, 1] : [loser, gainer];
}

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
  if (Math.min(Math.max(...rows), Math.max(...cols)) < 0) return null;
  // Marked as special, a row that B lacks is not the one to open on.
  const shared = queries.map((token, i) => (rows[i] < 0 ? { ...token, special: true } : token));
  const query = resolveToken(state.token ?? findWord(queries, "it"), shared);
  const [loser, gainer] = await loserAndGainer([a, b], kind, [query, rows[query]], cols);
  const [from, to] = [
    state.key ?? findWord(keys, "animal") ?? loser,
    state.key2 ?? findWord(keys, "street") ?? gainer,
  ].map((key) => Math.min(key, keys.length - 1));
  const menus = toolbar(
    tokenMenu("Row", queries, query, (token) => store.set({ token, ...BEST_HEAD })),
    tokenMenu("moves from", keys, from, (key) => store.set({ key, ...BEST_HEAD })),
    tokenMenu("to", keys, to, (key2) => store.set({ key2, ...BEST_HEAD })),
  );
  const unranked = (/** @type {Child} */ why) => ({
    query,
    keys: [],
    ranked: [],
    panel: [menus, why],
  });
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
  if (ranked[0].score >= SMALLEST_SHIFT) return { query, keys: [from, to], ranked, panel: menus };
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
 * What B put out, as A's output stands above the page. And what it read, if that is in no box.
 * @param {Trace} b
 * @param {string} typed
 */
function outputOf({ info: { output, notes }, origin: { request } }, typed) {
  const quoted = (/** @type {string} */ text) => h("b", { dir: "auto" }, text);
  return hint(
    request.text !== typed && ["B reads ", quoted(request.text), " "],
    output.trim() && ["B gives ", quoted(output), " "],
    notes.length > 0 && `About B: ${notes[0]}`,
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
    const models = await modelsOnOffer(app);
    const model = models.has(state.model2) ? state.model2 : context.model;
    /** @type {Trace | null} */
    let b = null;
    let problem = "";
    try {
      const other = model === context.model ? null : await app.server.ask("about", { model });
      b = await Trace.load(app.server, model, secondRequest(context, state, other?.header));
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
        kindMenu(a, kind, (value) => store.set({ kind: value })),
        headMenus(a.info.kinds[kind], first, (changes) => store.set(changes), true),
      ),
      toolbar(
        h("b", {}, "B"),
        textBox("Text", state.text2, (text2) => store.set({ text2 }), {
          placeholder: "The same as A",
        }),
        select("with", [...models], model, (value) =>
          store.set({ model2: value === context.model ? "" : value }),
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
        notice(`The link's second model is not open here, so B uses ${models.get(model)}.`),
      problem && notice(problem, "error"),
      b && differ && outputOf(b, state.text2 || context.text),
    );

    const left = await attentionTable(a, first);
    const height = () => Math.max(app.heightBelow(plots, below.offsetHeight + 44), 300);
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
    const comparable = keptRows.length > 0 && keptCols.length > 0;
    const subtracts = comparable && (differ || !!own);
    const names = {
      rows: pairNames(labels(left.rows), labels(right.rows), rows),
      cols: pairNames(labels(left.cols), labels(right.cols), cols),
    };
    const cut = [...new Set([...names.rows, ...names.cols])].filter(
      (name) => shorten(name) !== name,
    );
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
    const litRow = (/** @type {number} */ index) =>
      moved ? asInA[index][0].indexOf(moved.query) : -1;
    const side = (/** @type {typeof left} */ table, /** @type {number} */ index) => ({
      ...specOf(table),
      limit,
      onHover: link(index),
      litRow: litRow(index),
      litCol: moved?.keys.length ? asInA[index][1].indexOf(moved.keys[index]) : -1,
    });
    const { switches, target, search } = a.origin.request;
    const intact = switches || target || search?.strategy ? " (intact)" : "";
    fill(
      below,
      moved && [
        div("", h("h3", {}, "Heads by how far attention moves, from A to B"), moved.panel),
        headRanking(
          moved.ranked.slice(0, 4),
          { trace: a, chosen: first },
          (id) => (app.chooseHead(id), showOnPhone(app, plots)),
        ),
      ],
      !comparable && hint("A and B share too few tokens for one to be subtracted from the other."),
      subtracts && cut.length > 0 && hint(`In full: ${cut.join("; ")}`),
      !differ && !own && hint("Give B another text, model or head."),
    );
    await drawPanels(
      plots,
      [
        { title: `A: ${a.title(first)}`, spec: side(left, 0) },
        { title: `B${intact}: ${b.title(second)}`, spec: side(right, 1) },
        ...(subtracts
          ? [
              {
                title: "B − A, before rounding",
                spec: {
                  values: difference,
                  ...names,
                  scale: /** @type {const} */ ("signed"),
                  limit: largestMagnitude(difference.data) || 1,
                  onHover: link(2),
                  litRow: litRow(2),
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
