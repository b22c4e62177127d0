// Explore's menus and switches, which stay behind one button until they are wanted.

import { t } from "../core/captions.js";
import { fillOnChange, span } from "../core/dom.js";
import { percent } from "../core/math.js";
import { checkbox, headMenus, hidingBox, select } from "../draw/controls.js";
import { readings } from "./attention.js";
import { COLOUR_NAMES, coloursOf } from "./shown.js";

/**
 * Whether any of them is in use.
 * @param {State} state
 */
export const isSwitched = ({ merge, hide, hide_first, hide_template, colour, sort }) =>
  merge || hide || hide_first || hide_template || colour !== "weights" || !!sort;

/**
 * What there is to hide in this table, and whatever a link has hidden.
 * @param {App} app
 * @param {import("./attention.js").Table} table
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
 * @param {import("./shown.js").Shown} shown
 */
export function drawSwitches(host, app, { view, tables: [table], row, isolated, sheet }) {
  if (!table || !sheet) return fillOnChange(host, [], () => null);
  const { store } = app;
  const { choice, colour, rows, hides, hidden } = table;
  const { merge } = store.state;
  const token = view === "lines" && !isolated ? null : rows[row].members[0];
  const hidings = hideable(app, table);
  const share = hides && `${percent(hidden)} hidden`;
  const colours = coloursOf(app.trace, choice.kind);
  /** @param {(typeof hidings)[number]} hiding */
  const boxOf = ({ field, name, on }) =>
    hidingBox(name, on, (value) => store.set({ [field]: value }));
  fillOnChange(host, [view, rows, token, colours, colour, merge, hidings, share], () => {
    const reads = view === "qkv" && readings(table); // the rows of Q are named after these
    /** @type {[number | null, string][]} */
    const tokens = rows.map(({ label, members: [first] }, r) => [
      first,
      `${first}  ${label}${reads ? ` (${reads[r]})` : ""}`,
    ]);
    if (view === "lines") tokens.unshift([null, "all"]);
    return [
      select("Token", tokens, token, (picked) => store.set({ token: picked })),
      view !== "qkv" && [
        select(
          "Colour",
          colours.map((name) => [name, COLOUR_NAMES[name]]),
          colour,
          (value) => store.set({ colour: value }),
        ),
        checkbox("Merge pieces", merge, (value) => store.set({ merge: value })),
        hidings.length > 0 && span("hidings", span("field-name", "Hide"), hidings.map(boxOf)),
        share && span("hidden-share", share),
      ],
    ];
  });
}

/**
 * @param {HTMLElement} host
 * @param {App} app
 */
export function drawSorting(host, { trace, store }) {
  const patterns = Object.keys(trace.info.patterns).filter((name) =>
    trace.kinds.some((kind) => trace.info.kinds[kind].scores[name]),
  );
  fillOnChange(host, [patterns, store.state.sort], () =>
    select(
      "Sort",
      ["", ...patterns].map((name) => [name, name || "by layer"]),
      store.state.sort,
      (sort) => store.set({ sort }),
    ),
  );
}

/**
 * Menus in place of the thumbnails, for which a bare picture has no room.
 * @param {App} app
 */
export function headPicker(app) {
  const { trace, store } = app;
  const choice = trace.resolve(store.state);
  /** @param {Partial<Choice>} changes */
  const choose = (changes) => app.chooseHead(trace.resolve({ ...choice, ...changes }));
  /** @type {[Kind, string][]} */
  const kinds = trace.kinds.map((kind) => [kind, t(`kind.${kind}`)]);
  return [
    select("Attention", kinds, choice.kind, (kind) => choose({ kind })),
    headMenus(trace.info.kinds[choice.kind], choice, choose, true),
  ];
}
