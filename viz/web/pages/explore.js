// Explore: every head at a glance, and one of them in detail.

import { div, fill, fillOnChange, h, hint, notice, span } from "../core/dom.js";
import { at, fixed, percent } from "../core/math.js";
import { marked } from "../core/words.js";
import { button, checkbox, segmented, select, toolbar } from "../draw/controls.js";
import { DOT } from "../views/arithmetic.js";
import { drawAttention, readings } from "../views/attention.js";
import { calculation, dotName, revealLitKey } from "../views/calculation.js";
import { drawTables, headKey, headToggles } from "../views/overlay.js";
import { createOverview } from "../views/overview.js";
import { drawPassage } from "../views/passage.js";
import { COLOUR_NAMES, coloursOf, describeView } from "../views/shown.js";
import { drawPanels, rotationAngles } from "../views/vectors.js";

/** @typedef {import("../views/shown.js").Shown} Shown */

/** @type {[string, string][]} */
const VIEWS = [
  ["heatmap", "Heatmap"],
  ["lines", "Lines"],
  ["qkv", "Q K V"],
  ["positions", "Positions"],
  ["text", "Text"],
];
const GESTURES = /** @type {Record<string, string>} */ ({
  heatmap: "Click a cell for its arithmetic.",
  lines: "Hover a token to isolate it, and click to keep it.",
  qkv: "Click a row of Q, then read its calculation from left to right.",
  text: "Click another token to follow that one.",
});
const ZOOM_GESTURE = "Drag to zoom, double-click to zoom out.";

/**
 * @param {App} app
 * @param {Shown} shown
 */
function arithmeticLine({ store }, { tables: [table], row, col, stages }) {
  const { choice, info, rows, cols, whole } = table;
  const [token, key] = rows[row].members
    .flatMap((query) => cols[col].members.map((each) => [query, each]))
    .reduce((best, pair) =>
      at(whole, pair[0], pair[1]) > at(whole, best[0], best[1]) ? pair : best,
    );
  const reading = readings(table)?.[row];
  return div(
    "cell-calculation",
    h(
      "b",
      {},
      h("bdi", {}, rows[row].label),
      reading && span("quiet", ` (${reading})`),
      " → ",
      h("bdi", {}, cols[col].label),
    ),
    stages.map(({ name, value, digits }, index) => [
      index > 0 && span("quiet", "→"),
      span("stage", name === DOT ? dotName() : name, " ", h("b", {}, fixed(value, digits))),
    ]),
    choice.head !== "mean" &&
      info.scale !== null &&
      button("Whole calculation", () => store.set({ view: "qkv", token, key }), { class: "link" }),
  );
}

/**
 * Each view draws its description. The heatmap says whether it can be zoomed.
 * @type {Record<string, (app: App, shown: Shown, room: {height: number, top: HTMLElement, bottom:
 *   HTMLElement}) => Promise<boolean | void> | void>}
 */
const DRAW = {
  heatmap(app, shown, { height, top, bottom }) {
    const { tables, row, col } = shown;
    fill(bottom, arithmeticLine(app, shown));
    return drawAttention(top, tables[0], {
      height: height - Math.max(36, bottom.offsetHeight + 8),
      litRow: row,
      litCell: [row, col],
      legend: COLOUR_NAMES[tables[0].colour],
      onPick: (token, key) => app.store.set({ token, key }),
    });
  },

  lines({ trace, store }, { tables, row, isolated }, { height, top, bottom }) {
    const [{ choice, colour, info, rows }] = tables;
    const heads = tables.map((table) => table.choice.head);
    fill(
      top,
      colour !== "rollout" && [
        headToggles(
          info.heads,
          heads.filter((head) => head !== "mean"),
          (next) => store.set({ head: next[0] ?? choice.head, overlay: next.slice(1) }),
          (head) => trace.isOff({ ...choice, head }),
        ),
        heads.length > 1 && headKey(heads),
      ],
    );
    const only = isolated ? rows[row].members[0] : undefined;
    drawTables(bottom, tables, {
      height: height - top.offsetHeight - 6,
      only,
      onPick: (token) => store.set({ token: token === only ? null : token, key: null }),
    });
  },

  async qkv({ trace, store }, { tables, panels, head, row, col }, { height, top, bottom }) {
    if (!head) return;
    const [{ choice, info }] = tables;
    const angles = await rotationAngles(trace, choice.kind);
    const name = marked((info.reads ?? info.queries)[row]);
    const keys = info.keys.map(marked);
    fill(bottom, calculation(head, row, name, keys, { angles, litKey: col }));
    revealLitKey(bottom);
    const [q, ...others] = panels;
    const onClick = (/** @type {number} */ token) => store.set({ token, key: null });
    const longest = Math.max(head.q.rows, head.k.rows);
    await drawPanels(
      top,
      [{ ...q, spec: { ...q.spec, onClick } }, ...others],
      Math.max(0.33 * height, Math.min(400, 34 + 13 * longest)),
    );
  },

  positions: (_, { panels }, { height, top }) => drawPanels(top, panels, height - 26),

  text({ store }, { tables, row }, { height, top }) {
    drawPassage(top, tables[0], row, (token) => store.set({ token, key: null }), height);
  },
};

/**
 * What there is to hide in this table, and whatever a link has hidden.
 * @param {App} app
 * @param {import("../views/attention.js").Table} table
 */
function hideable({ trace, store }, { choice, info }) {
  const tokens = [...info.queries, ...info.keys];
  const restsOnFirst = choice.kind === "decoder" && !trace.kinds.includes("cross");
  /** @type {["hide" | "hide_first" | "hide_template", string, boolean][]} */
  const all = [
    ["hide", "special tokens", tokens.some((token) => token.special)],
    ["hide_first", "first token", restsOnFirst && info.keys.length > 1],
    ["hide_template", "template", tokens.some((token) => token.template)],
  ];
  return all
    .map(([field, name, present]) => ({ field, name, present, on: store.state[field] }))
    .filter(({ present, on }) => present || on);
}

/**
 * The menus and switches that do something for this view of this text.
 * @param {HTMLElement} host
 * @param {App} app
 * @param {Shown} shown
 */
function drawSwitches(host, app, { view, tables: [table], row, isolated, sheet }) {
  if (!table || !sheet) return fillOnChange(host, [], () => null);
  const { store } = app;
  const { choice, colour, rows, hides, hidden } = table;
  const { merge } = store.state;
  const token = view === "lines" && !isolated ? null : rows[row].members[0];
  const hidings = hideable(app, table);
  const share = hides && `${percent(hidden)} hidden`;
  const colours = coloursOf(app.trace, choice.kind);
  /** @param {(typeof hidings)[number]} hiding */
  function hidingBox({ field, name, on }) {
    const box = checkbox(name, on, (value) => store.set({ [field]: value }));
    box.querySelector("input")?.setAttribute("aria-label", `Hide ${name}`);
    return box;
  }
  fillOnChange(host, [view, rows, token, colours, colour, merge, hidings, share], () => {
    /** @type {[number | null, string][]} */
    const tokens = rows.map(({ label, members: [first] }) => [first, `${first}  ${label}`]);
    if (view === "lines") tokens.unshift([null, "all"]);
    return [
      select("Token", tokens, token, (picked) => store.set({ token: picked, key: null })),
      view !== "qkv" && [
        select(
          "Colour",
          colours.map((name) => [name, COLOUR_NAMES[name]]),
          colour,
          (value) => store.set({ colour: value }),
        ),
        checkbox("Merge pieces", merge, (value) => store.set({ merge: value })),
        hidings.length > 0 && span("hidings", span("field-name", "Hide"), hidings.map(hidingBox)),
        share && span("hidden-share", share),
      ],
    ];
  });
}

/**
 * @param {HTMLElement} host
 * @param {App} app
 */
function drawSorting(host, { trace, store }) {
  const patterns = Object.keys(trace.info.patterns).filter((name) =>
    trace.kinds.some((kind) => trace.info.kinds[kind].scores[name]),
  );
  fillOnChange(host, [patterns, store.state.sort], () => [
    h("h2", {}, "All heads"),
    select(
      "Sort",
      ["", ...patterns].map((name) => [name, name || "by layer"]),
      store.state.sort,
      (sort) => store.set({ sort }),
    ),
  ]);
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const sorting = toolbar();
  const thumbnails = div("thumbnails");
  const title = h("h2");
  const summary = h("p", { class: "summary" });
  const tabs = div("tabs");
  const switches = toolbar();
  const absence = div("absence");
  const caption = hint();
  const picture = div("picture");
  let top = div("plot");
  let bottom = div("plot");
  let drawnView = "";
  fill(
    root,
    div(
      "explore",
      h("section", { class: "card overview", "aria-label": "All heads" }, sorting, thumbnails),
      h(
        "section",
        { class: "card detail" },
        div("detail-top", title, tabs),
        summary,
        switches,
        absence,
        picture,
        caption,
      ),
    ),
  );

  const overview = createOverview(thumbnails, (choice) => {
    const sameRows =
      (choice.kind === "encoder") === (app.trace.resolve(store.state).kind === "encoder");
    store.set({ ...choice, key: null, ...(!sameRows && { token: null }) });
  });
  const move = (/** @type {number} */ down, /** @type {number} */ across) => () =>
    overview.move(app.trace.resolve(store.state), down, across);
  app.keys = {
    ArrowUp: move(-1, 0),
    ArrowDown: move(1, 0),
    ArrowLeft: move(0, -1),
    ArrowRight: move(0, 1),
  };

  async function update() {
    const { trace } = app;
    const { state } = store;
    const shown = await describeView(trace, state);
    const { sheet, tables, choices } = shown;
    const view = sheet ? shown.view : "";
    const explain = (/** @type {string[]} */ ...gestures) =>
      (caption.textContent = [shown.caption, ...gestures].filter(Boolean).join(" "));

    drawSorting(sorting, app);
    title.textContent = shown.title;
    summary.textContent = shown.summary;
    fillOnChange(tabs, [shown.view], () =>
      segmented("View", VIEWS, shown.view, (chosen) => store.set({ view: chosen })),
    );
    drawSwitches(switches, app, shown);
    fillOnChange(absence, [shown.absent], () => shown.absent && notice(shown.absent));
    explain(GESTURES[view]);
    if (view !== drawnView) {
      [top, bottom, drawnView] = [div("plot"), div("plot"), view];
      fill(picture, top, bottom);
    }
    overview.update(trace, state, trace.resolve(state));

    const height = app.heightBelow(picture, Math.max(20, caption.offsetHeight) + 22);
    const listHeight = app.heightBelow(thumbnails, 20);
    picture.style.minHeight = app.narrow ? "" : `${height}px`;
    thumbnails.style.maxHeight = app.narrow ? "" : `${listHeight}px`;
    overview.reveal();
    if (await DRAW[view]?.(app, shown, { height, top, bottom })) {
      explain(GESTURES[view], ZOOM_GESTURE);
    }
    const said = view ? shown.caption : shown.absent;
    app.exportable = { picture, title: shown.title, caption: said, sheet, tables, choices };
  }
  return { update };
}
