// Which head does this? Rank the heads by a pattern, or by a link between two tokens.

import { fill, h, hint, messageOf, notice } from "../core/dom.js";
import { fixed } from "../core/math.js";
import { marked, resolveToken } from "../core/words.js";
import { button, segmented, select, tokenButtons, toolbar } from "../draw/controls.js";
import { weightSheet } from "../views/sheet.js";
import { closeUp } from "./closeup.js";
import { BEST_HEAD, headRanking, kindMenu, revealChosen, shortName, twoColumns } from "./parts.js";
import { survey } from "./survey.js";

/** @typedef {{ranked: HeadScore[], settings: Child, query?: number, key?: number}} Found */

/** @param {App} app */
function patternOf({ trace, store: { state } }) {
  return Object.hasOwn(trace.info.patterns, state.sort) ? state.sort : "previous-token";
}

/** @param {State} state */
const sourceOf = (state) =>
  state["lab.many"] ? "many" : state["lab.built_in"] ? "built-in" : "own";

/** @param {App} app */
function patternControls(app) {
  const { store } = app;
  const { patterns } = app.trace.info;
  return [
    toolbar(
      segmented(
        "Text",
        [
          ["own", "This sentence"],
          ["built-in", "Built-in text"],
          ["many", "Many sentences"],
        ],
        sourceOf(store.state),
        (source) =>
          store.set({ "lab.built_in": source === "built-in", "lab.many": source === "many" }),
      ),
      select(
        "Pattern",
        Object.keys(patterns).map((name) => [name, name]),
        patternOf(app),
        (sort) => store.set({ sort }),
      ),
    ),
    hint(patterns[patternOf(app)][1]),
  ];
}

/**
 * @param {App} app
 * @returns {Promise<Found>}
 */
async function byPattern(app) {
  const { trace, store, server } = app;
  const [pattern, settings] = [patternOf(app), patternControls(app)];
  if (sourceOf(store.state) === "own") {
    const ranked = trace.ranked(pattern);
    const none = "No head can show this pattern on this sentence. Try the built-in text.";
    return { ranked, settings: [settings, !ranked.length && notice(none)] };
  }
  try {
    const { header } = await server.ask("find-heads", { model: trace.origin.model, pattern });
    return { ranked: header, settings };
  } catch (error) {
    return { ranked: [], settings: [settings, notice(messageOf(error))] };
  }
}

/**
 * @param {App} app
 * @param {number} wanted
 * @returns {Promise<Found>}
 */
async function byLink({ trace, store, server }, wanted) {
  const { kind } = trace.resolve(store.state);
  const { queries, keys } = trace.info.kinds[kind];
  const query = resolveToken(store.state.token, queries);
  const key = Math.min(wanted, keys.length - 1);
  const [from, to] = [queries[query], keys[key]].map((token) => `“${marked(token)}”`);
  const ranked = (await server.ask("links", { ...trace.origin, kind, query, key })).header;
  const linked = ranked[0].score > 0;
  const why = kind === "decoder" && key > query ? ": a decoder cannot see later tokens" : "";
  return {
    query,
    key,
    ranked: linked ? ranked : [],
    settings: [
      toolbar(kindMenu(trace, kind, (value) => store.set({ kind: value, key: 0 }))),
      h("h3", { class: "role-q" }, "From"),
      tokenButtons("From", queries, query, (token) => store.set({ token })),
      h("h3", { class: "role-k" }, "To"),
      tokenButtons("To", keys, key, (picked) => store.set({ key: picked })),
      linked
        ? hint(`Heads by their weight from ${from} to ${to}.`)
        : notice(`No head looks from ${from} to ${to}${why}.`),
    ],
  };
}

/**
 * A remark for when the picture is not of the ranking's text, or of a head that is listed.
 * @param {App} app
 * @param {HeadScore[]} ranked
 * @param {Choice} choice
 * @param {number} listed
 */
function remarkOn({ store }, ranked, choice, listed) {
  const place = ranked.findIndex((each) => shortName(each) === shortName(choice));
  const builtIn = store.state.key === null && sourceOf(store.state) === "built-in";
  const standing =
    place < 0
      ? "it is not in the ranking"
      : `it ranks ${place + 1} of ${ranked.length}, with ${fixed(ranked[place].score)}`;
  const remarks = [
    builtIn && "The ranking is from built-in text; this picture is of your sentence. ",
    ranked.length > 0 &&
      (place < 0 || place >= listed) && [
        `You chose this head earlier, and ${standing}. `,
        button("Show the best", () => store.set(BEST_HEAD), { class: "link" }),
      ],
  ].filter(Boolean);
  return remarks.length > 0 && remarks;
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const { controls, picture } = twoColumns(root);
  const [head, many] = [closeUp(app), survey(app)];
  picture.append(head.element, many.element);

  const modes = () =>
    toolbar(
      segmented(
        "Find by",
        [
          [false, "By pattern"],
          [true, "Which heads link these?"],
        ],
        store.state.key !== null,
        (value) => store.set({ key: value ? 0 : null }),
      ),
    );

  async function showMany() {
    const { controls: own, draw } = await many.prepare(patternOf(app));
    fill(controls, modes(), patternControls(app), own);
    [head.element.hidden, many.element.hidden] = [true, false];
    [picture.hidden, app.exportable] = [!draw, null];
    await draw?.();
  }

  async function showOne() {
    const { trace } = app;
    const { state } = store;
    many.stop();
    const found = await (state.key === null ? byPattern(app) : byLink(app, state.key));
    const { ranked, settings, query, key } = found;
    const chosen = trace.resolve(state.layer === null && ranked.length ? ranked[0] : state);
    const listed = state.key === null ? 10 : 5;
    fill(
      controls,
      modes(),
      settings,
      headRanking(
        ranked.slice(0, listed),
        { trace, chosen },
        (id) => (app.chooseHead(id), head.reveal()),
      ),
    );
    revealChosen(controls);
    [picture.hidden, many.element.hidden] = [false, true];
    const title = trace.title(chosen);
    const explore = () => app.open({ page: "explore" }, { ...chosen, token: query, key });
    const table = await head.draw(trace, chosen, {
      title,
      actions: button("Open in Explore", explore, { class: "link" }),
      remark: remarkOn(app, ranked, chosen, listed),
      token: query,
      key,
    });
    app.exportable = { picture: head.plot, title, sheet: weightSheet([table]), tables: [table] };
  }

  const isMany = () => store.state.key === null && sourceOf(store.state) === "many";
  return { update: () => (isMany() ? showMany() : showOne()), dispose: many.stop };
}
