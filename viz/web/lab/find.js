// Which head does this? Rank the heads by a pattern, or by a link between two tokens.

import { headName } from "../core/captions.js";
import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { initialOf } from "../core/store.js";
import { marked, resolveToken } from "../core/words.js";
import { button, segmented, select, tokenButtons, toolbar } from "../draw/controls.js";
import { attentionTable, drawAttention } from "../views/attention.js";
import { headRanking, kindMenu, twoColumns } from "./parts.js";

const UNCHOSEN = initialOf("layer", "head");

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store, server } = app;
  const { controls, picture } = twoColumns(root);
  const title = div("detail-top");
  const plot = div("plot");
  picture.append(title, plot);

  /** @returns {Promise<{ranked: HeadScore[], settings: Child}>} */
  async function byPattern() {
    const { trace } = app;
    const { patterns } = trace.info;
    const builtIn = store.state.lab.built_in;
    const pattern = Object.hasOwn(patterns, store.state.sort) ? store.state.sort : "previous-token";
    let ranked = trace.ranked(pattern);
    let problem = ranked.length
      ? ""
      : "No head can show this pattern on this sentence. Try the built-in text.";
    if (builtIn) {
      try {
        [ranked, problem] = [
          (await server.ask("probe", { model: trace.origin.model, text: pattern })).header,
          "",
        ];
      } catch (error) {
        [ranked, problem] = [[], messageOf(error)];
      }
    }
    return {
      ranked,
      settings: [
        toolbar(
          select(
            "Pattern",
            Object.keys(patterns).map((name) => [name, name]),
            pattern,
            (sort) => store.set({ sort, ...UNCHOSEN }),
          ),
          segmented(
            "Text",
            [
              [false, "This sentence"],
              [true, "Built-in text"],
            ],
            builtIn,
            (value) => {
              store.adjust("lab", { built_in: value });
              store.set(UNCHOSEN);
            },
          ),
        ),
        hint(patterns[pattern][1]),
        problem && notice(problem),
      ],
    };
  }

  /**
   * @param {number} wanted
   * @returns {Promise<{ranked: HeadScore[], settings: Child, query: number, key: number}>}
   */
  async function byLink(wanted) {
    const { trace } = app;
    const { kind } = trace.resolve(store.state);
    const { queries, keys } = trace.info.kinds[kind];
    const query = resolveToken(store.state.token, queries);
    const key = Math.min(wanted, keys.length - 1);
    return {
      query,
      key,
      ranked: (await server.ask("links", { ...trace.origin, kind, query, key })).header,
      settings: [
        toolbar(
          kindMenu(trace, kind, (value) =>
            store.set({ kind: value, token: null, key: 0, ...UNCHOSEN }),
          ),
        ),
        h("h3", { class: "role-q" }, "From"),
        tokenButtons("From", queries, query, (token) => store.set({ token, ...UNCHOSEN })),
        h("h3", { class: "role-k" }, "To"),
        tokenButtons("To", keys, key, (picked) => store.set({ key: picked, ...UNCHOSEN })),
        hint(`Heads by their weight from “${marked(queries[query])}” to “${marked(keys[key])}”.`),
      ],
    };
  }

  async function update() {
    const { trace } = app;
    const { state } = store;
    const linking = state.key !== null;
    const link = state.key === null ? null : await byLink(state.key);
    const { ranked, settings } = link ?? (await byPattern());
    const choice = trace.resolve(state.layer === null && ranked.length ? ranked[0] : state);
    fill(
      controls,
      toolbar(
        segmented(
          "Find by",
          [
            [false, "By pattern"],
            [true, "Which heads link these?"],
          ],
          linking,
          (value) => store.set({ key: value ? 0 : null, ...UNCHOSEN }),
        ),
      ),
      settings,
      headRanking(ranked, choice, (id) => store.set(id), linking ? 5 : 10),
    );
    fill(
      title,
      h("h2", {}, headName(choice)),
      button("Open in Explore", () => app.open({ page: "explore" }, choice), { class: "link" }),
    );
    await drawAttention(plot, await attentionTable(trace, choice), {
      height: app.heightBelow(plot, 24),
      token: link?.query,
      litCol: link?.key,
    });
    app.exportable = { picture: plot, title: headName(choice), choice };
  }
  return { update };
}
