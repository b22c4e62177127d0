// Explore: every head at a glance, and one of them in detail.

import { headName, t } from "../core/captions.js";
import { div, fill, fillOnChange, h, hint, span } from "../core/dom.js";
import { argmax, percent, row } from "../core/math.js";
import { marked, resolveToken } from "../core/words.js";
import { button, checkbox, segmented, select, tokenMenu, toolbar } from "../draw/controls.js";
import { attentionTable, drawAttention } from "../views/attention.js";
import { calculation, cellCalculation } from "../views/calculation.js";
import { drawOverlay, headToggles } from "../views/overlay.js";
import { createOverview } from "../views/overview.js";
import { drawPassage } from "../views/passage.js";
import { drawPositions, drawQKV } from "../views/vectors.js";

/** @type {[string, string][]} */
const VIEWS = [
  ["heatmap", "Heatmap"],
  ["lines", "Lines"],
  ["qkv", "Q K V"],
  ["positions", "Positions"],
  ["text", "Text"],
];
const MEASURES = /** @type {Record<string, [string, string]>} */ ({
  weights: ["weight", ""],
  value: [
    "weight × ‖value‖",
    "Each weight is multiplied by the length of the value it carries, then rows are scaled to sum to 1.",
  ],
  rollout: [
    "rollout",
    "Rollout multiplies the mean attention of every layer up to this one, with half left for the residual path.",
  ],
});

/**
 * What a view needs to draw. It returns the line that says how to read it.
 * @typedef {{app: App, choice: Choice, id: HeadId, token: number, colour: string, table:
 *   import("../views/attention.js").Table, height: number, top: HTMLElement, bottom: HTMLElement}}
 *   Frame
 * @type {Record<string, (frame: Frame) => Promise<string>>}
 */
const DRAW = {
  async heatmap({ app: { trace, store }, choice, id, token, colour, table, height, top, bottom }) {
    const { queries, keys } = table.info;
    if (choice.head === "mean" || colour === "rollout") fill(bottom);
    else {
      const head = await trace.head(id);
      const picked = store.state.key;
      const key =
        picked !== null && picked < keys.length
          ? picked
          : argmax(
              row(head.weights, token).map((weight, i) =>
                store.state.hide && keys[i].special ? -1 : weight,
              ),
            );
      fill(
        bottom,
        div(
          "cell-calculation",
          h("b", {}, `${marked(queries[token])} → ${marked(keys[key])}`),
          cellCalculation(head, token, key),
          button("Whole calculation", () => store.set({ view: "qkv" }), { class: "link" }),
        ),
      );
    }
    await drawAttention(top, table, {
      height: height - 40,
      token,
      legend: MEASURES[colour][0],
      onPick: (query, key) => store.set({ token: query, key }),
    });
    return `Each row shows where one token looks, and sums to 1.${table.mask ? " Grey cells are masked." : ""} ${queries.length > 24 ? "Drag to zoom, double-click to zoom out." : "Click a cell for its arithmetic."}`;
  },

  async lines({ app: { trace, store }, choice, colour, table, height, top, bottom }) {
    const { state } = store;
    const { heads } = table.info;
    const shown = [...new Set([choice.head, ...state.overlay.filter((head) => head < heads)])];
    const numbers = shown.filter((head) => head !== "mean");
    fill(
      top,
      colour !== "rollout" &&
        headToggles(heads, numbers, (next) =>
          store.set({ head: next[0] ?? choice.head, overlay: next.slice(1) }),
        ),
    );
    await drawOverlay(
      bottom,
      trace,
      (colour === "rollout" ? [choice.head] : shown).map((head) => ({ ...choice, head })),
      {
        ...state,
        colour,
        height: height - 38,
        only: state.token ?? undefined,
        onPick: (token) => store.set({ token: token === state.token ? null : token, key: null }),
      },
    );
    return "A thicker line is a larger weight; those under 0.02 are left out. Hover a token to isolate it, and click to keep it.";
  },

  async qkv({ app: { trace, store }, choice, id, token, table: { info }, height, top, bottom }) {
    const head = await trace.head(id);
    const [angles] =
      trace.info.decoder?.scheme === "rotary" ? await trace.arrays("decoder/positions") : [];
    fill(
      bottom,
      calculation(head, token, marked(info.queries[token]), info.keys.map(marked), {
        angles,
        withMask: true,
        litKey: store.state.key,
      }),
    );
    await drawQKV(
      top,
      head,
      info,
      token,
      (picked) => store.set({ token: picked, key: null }),
      Math.max(0.33 * height, Math.min(320, 24 + 13 * Math.max(head.q.rows, head.k.rows))),
    );
    const shared =
      info.kvHeads < info.heads
        ? ` Each ${info.heads / info.kvHeads} heads share one K and V.`
        : "";
    return `${choice.head === "mean" ? "A mean has no Q, K or V, so this is head 0. " : ""}Click a row of Q, then read its calculation from left to right.${shared}`;
  },

  async positions({ app, id, height, top }) {
    return t(await drawPositions(top, app.trace, id, height - 26));
  },

  async text({ app, token, table, height, top }) {
    drawPassage(top, table, token, (picked) => app.store.set({ token: picked, key: null }), height);
    return "The tint shows where the outlined token looks. Click another token to follow that one.";
  },
};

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
  const tabs = div("tabs");
  const switches = toolbar();
  const caption = hint();
  const picture = div("picture");
  let top = div("plot");
  let bottom = div("plot");
  let shownView = "";
  fill(
    root,
    div(
      "explore",
      h("section", { class: "card overview", "aria-label": "All heads" }, sorting, thumbnails),
      h(
        "section",
        { class: "card detail" },
        div("detail-top", title, tabs),
        switches,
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
    const choice = trace.resolve(state);
    const info = trace.info.kinds[choice.kind];
    const token = resolveToken(state.token, info.queries);
    const measures = [
      "weights",
      ...(info.hasNorms ? ["value"] : []),
      ...(choice.kind === "cross" ? [] : ["rollout"]),
    ];
    const colour = measures.includes(state.colour) ? state.colour : "weights";
    const showsWeights = !["qkv", "positions"].includes(state.view);
    const table = await attentionTable(trace, choice, { ...state, colour });
    const id = { ...choice, head: choice.head === "mean" ? 0 : choice.head };

    const patterns = Object.keys(trace.info.patterns).filter((name) =>
      trace.kinds.some((kind) => trace.info.kinds[kind].scores[name]),
    );
    fillOnChange(sorting, [patterns, state.sort], () => [
      h("h2", {}, "All heads"),
      select(
        "Sort",
        [
          ["", "by layer"],
          ...patterns.map((name) => /** @type {[string, string]} */ ([name, name])),
        ],
        state.sort,
        (sort) => store.set({ sort }),
      ),
    ]);
    title.textContent =
      state.view === "positions"
        ? `What the ${choice.kind === "decoder" ? "decoder" : "encoder"} is given`
        : headName(colour === "rollout" && showsWeights ? { ...choice, head: "mean" } : choice) +
          (choice.head !== "mean" && trace.isOff(id) ? " (off)" : "");
    fillOnChange(tabs, [state.view], () =>
      segmented("View", VIEWS, state.view, (view) => store.set({ view })),
    );
    fillOnChange(
      switches,
      [
        trace.origin,
        choice.kind,
        token,
        measures,
        colour,
        state.view,
        state.merge,
        state.hide,
        table.hidden,
      ],
      () => [
        state.view !== "positions" &&
          tokenMenu("Token", info.queries, token, (picked) =>
            store.set({ token: picked, key: null }),
          ),
        showsWeights && [
          select(
            "Colour",
            measures.map((name) => [name, MEASURES[name][0]]),
            colour,
            (value) => store.set({ colour: value }),
          ),
          checkbox("Merge pieces", state.merge, (merge) => store.set({ merge })),
          checkbox("Hide special tokens", state.hide, (hide) => store.set({ hide })),
          state.hide && span("hidden-share", `${percent(table.hidden)} of attention hidden`),
        ],
      ],
    );
    if (state.view !== shownView) {
      [top, bottom, shownView] = [div("plot"), div("plot"), state.view];
      fill(picture, top, bottom);
    }
    const height = app.heightBelow(picture, 42);
    picture.style.minHeight = app.narrow ? "" : `${height}px`;
    thumbnails.style.maxHeight = app.narrow ? "" : `${app.heightBelow(thumbnails, 16)}px`;
    overview.update(trace, state, choice);
    const reading = await DRAW[state.view]({
      app,
      choice,
      id,
      token,
      colour,
      table,
      height,
      top,
      bottom,
    });
    caption.textContent = (showsWeights && MEASURES[colour][1]) || reading;
    app.exportable = { picture, title: title.textContent, choice };
  }
  return { update };
}
