// Explore: every head at a glance, and one of them in detail.

import { div, fill, fillOnChange, h, hint, isTouch, notice, span } from "../core/dom.js";
import { at, fixed } from "../core/math.js";
import { marked } from "../core/words.js";
import { button, segmented, toolbar } from "../draw/controls.js";
import { DOT } from "../views/arithmetic.js";
import { drawAttention, readings } from "../views/attention.js";
import { calculation, dotName, fitCalculation } from "../views/calculation.js";
import { createGuide } from "../views/guide.js";
import { drawTables, headKey, headToggles } from "../views/overlay.js";
import { createOverview } from "../views/overview.js";
import { drawPassage } from "../views/passage.js";
import { COLOUR_NAMES, describeView } from "../views/shown.js";
import { drawSorting, drawSwitches, headPicker, isSwitched } from "../views/switches.js";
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
  lines: "Hover a token to isolate it, and click to keep it.",
  qkv: "Click a row of Q for its calculation.",
  text: "Click another token to follow that one.",
});
const zoomGesture = () =>
  `For every label, ${isTouch() ? "double-tap to zoom" : "drag to zoom; a double click zooms out"}.`;

/** Whether the reader has opened Options, or closed them. It outlasts a visit to another page. */
let /** @type {boolean | undefined} */ wantsOptions;

/**
 * @param {App} app
 * @param {Shown} shown
 */
function arithmeticLine({ store }, { tables: [table], row, col, stages }) {
  if (store.state.key === null) {
    return div("cell-calculation quiet", "Click any cell to see how its number is reached.");
  }
  const { choice, info, rows, cols, whole } = table;
  const [token, key] = rows[row].members
    .flatMap((query) => cols[col].members.map((each) => [query, each]))
    .reduce((best, pair) =>
      at(whole, pair[0], pair[1]) > at(whole, best[0], best[1]) ? pair : best,
    );
  const reading = readings(table)?.[row];
  // A merged cell has no calculation of its own, so the link says what it opens.
  const merged = rows[row].members.length * cols[col].members.length > 1;
  const opens = merged ? "Calculate its strongest pair of pieces" : "Whole calculation";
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
      button(opens, () => store.set({ view: "qkv", token, key }), { class: "link" }),
  );
}

/**
 * Each view draws its description. Those with heatmaps say whether these can be zoomed.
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
      onLabelClick: (r) => app.store.set({ token: tables[0].rows[r].members[0], key: null }),
      onPick: (token, key) => app.store.set({ token, key }),
    });
  },

  lines({ trace, store }, { tables, row, col, isolated }, { height, top, bottom }) {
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
      lit: [row, col],
      onPick: (token) => store.set({ token: token === only ? null : token }),
    });
  },

  async qkv({ trace, store, narrow }, { tables, panels, head, row, col }, { height, top, bottom }) {
    if (!head) return;
    const [{ choice, info }] = tables;
    const angles = await rotationAngles(trace, choice.kind);
    const name = marked((info.reads ?? info.queries)[row]);
    const keys = info.keys.map(marked);
    fill(bottom, calculation(head, row, name, keys, { angles, litKey: col }));
    const [q, ...others] = panels;
    const onClick = (/** @type {number} */ token) => store.set({ token });
    const longest = Math.max(head.q.rows, head.k.rows);
    const most = Math.min(400, 34 + 13 * longest);
    const zooms = await drawPanels(
      top,
      [{ ...q, spec: { ...q.spec, onClick, onLabelClick: onClick } }, ...others],
      narrow ? Math.max(140, most) : Math.min(0.34 * height, Math.max(110, most)),
    );
    fitCalculation(bottom, narrow ? Infinity : height - top.offsetHeight);
    return zooms;
  },

  positions: (_, { panels }, { height, top }) => drawPanels(top, panels, height - 26),

  text({ store }, { tables, row, col }, { height, top }) {
    drawPassage(top, tables[0], [row, col], (token) => store.set({ token }), height);
  },
};

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const sorting = div("sorting");
  const thumbnails = div("thumbnails");
  const title = h("h2");
  const lead = h("p", { class: "lead", "aria-live": "polite" });
  const summary = h("p", { class: "summary" });
  const tabs = div("tabs");
  const switches = toolbar();
  const absence = div("absence");
  const caption = hint();
  const picture = div("picture");
  const hasOptions = () => wantsOptions ?? (!app.bare && isSwitched(store.state));
  const options = button("Options", () => {
    wantsOptions = !hasOptions();
    app.refresh();
  });
  const headMenu = toolbar();
  let top = div("plot");
  let bottom = div("plot");
  let drawnView = "";
  let zooms = false;
  const firstView = store.state.view;
  const heads = h(
    "section",
    { class: "card overview", "aria-label": "All heads" },
    toolbar(h("h2", {}, "All heads"), sorting),
    thumbnails,
  );
  const guide = app.can.share ? createGuide(app, root, heads) : undefined;
  const foot = div("detail-foot", div("", summary, " ", caption), guide?.opener);
  const detail = h(
    "section",
    { class: "card detail" },
    div("detail-top", title, headMenu, div("view-controls", tabs, options)),
    lead,
    switches,
    absence,
    picture,
    foot,
  );
  const explore = div("explore", heads, detail);
  fill(root, guide?.element, explore);

  const overview = createOverview(thumbnails, (choice) => {
    app.chooseHead(choice);
    if (app.narrow) detail.scrollIntoView({ block: "nearest" }); // it is above the thumbnails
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

    const choice = trace.resolve(state);
    // Once they are open, undoing the last switch does not close them under the pointer.
    if (hasOptions()) wantsOptions = true;
    options.ariaExpanded = String(hasOptions());
    explore.classList.toggle("plain", !hasOptions());
    explore.classList.toggle("moved-on", shown.view !== firstView); // a frame then shows its tabs
    guide?.update();
    drawSorting(sorting, app);
    title.textContent = shown.title;
    fillOnChange(lead, [shown.lead], () =>
      shown.lead.map((part) =>
        typeof part === "string" ? part : h("bdi", { class: `role-${part.role}` }, part.text),
      ),
    );
    summary.textContent = shown.summary;
    fillOnChange(headMenu, [app.bare && [choice, trace.origin]], () => app.bare && headPicker(app));
    fillOnChange(tabs, [shown.view], () =>
      segmented("View", VIEWS, shown.view, (chosen) => store.set({ view: chosen })),
    );
    drawSwitches(switches, app, shown);
    fillOnChange(absence, [shown.absent], () => shown.absent && notice(shown.absent));
    explain(GESTURES[view], zooms ? zoomGesture() : "");
    if (view !== drawnView) {
      [top, bottom, drawnView] = [div("plot"), div("plot"), view];
      fill(picture, top, bottom);
    }
    overview.update(trace, state, choice);

    const footHeight = foot.offsetHeight;
    const height = app.heightBelow(picture, footHeight + (app.bare ? 4 : 18));
    const listHeight = app.heightBelow(thumbnails, 20);
    picture.style.minHeight = app.narrow ? "" : `${height}px`;
    thumbnails.style.maxHeight = app.narrow ? "" : `${listHeight}px`;
    overview.reveal();
    zooms = !!(await DRAW[view]?.(app, shown, { height, top, bottom }));
    explain(GESTURES[view], zooms ? zoomGesture() : "");
    // That gesture may have taken a line more.
    if (foot.offsetHeight > footHeight && !app.narrow) app.refresh();
    const said = view ? shown.caption : shown.absent;
    app.exportable = { picture, title: shown.title, caption: said, sheet, tables, choices };
  }
  return { update };
}
