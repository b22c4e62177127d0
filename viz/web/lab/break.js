// Break the model, run it again, and see what changed.

import { div, fill, h, hint, notice, panel, scroller, span } from "../core/dom.js";
import { SWITCH_NAMES } from "../core/experiment.js";
import { percent, range } from "../core/math.js";
import { Trace } from "../core/trace.js";
import { resolveToken } from "../core/words.js";
import { meter } from "../draw/bars.js";
import { button, checkbox, tokenMenu, toolbar } from "../draw/controls.js";
import { commonTokens } from "./matching.js";
import { kindMenu, nothingPredicted, toggled, twoColumns } from "./parts.js";

const LOOK_FOR = /** @type {Record<string, string>} */ ({
  positions:
    "Look for words that swap, repeat or go missing: the model no longer knows their order.",
  scaling: "Scores grow, so weights harden towards 0 and 1. Compare the heatmaps in Explore.",
  causal:
    "The intact output is read in one pass, with later tokens in view. The model never learned to use them, so watch its guesses slip.",
});

/** @param {App} app */
function switchPanel({ trace, store, context }) {
  const { state } = store;
  const { kind } = trace.resolve(state);
  const { layers, heads, queries, keys } = trace.info.kinds[kind];
  const query = resolveToken(state.token, queries);
  const key = Math.min(state.key ?? 0, keys.length - 1);
  /** @type {[Kind, number, number]} */
  const link = [kind, query, key];
  const blocked = state.block.some((each) => String(each) === String(link));
  const parts = Object.keys(LOOK_FOR).map((name) => {
    const refusal = context.about?.refusals[name];
    const on = state.off.includes(name);
    return div(
      "",
      checkbox(
        SWITCH_NAMES[name].replace("no", "No"),
        on,
        () => store.set({ off: toggled(state.off, name) }),
        !!refusal,
      ),
      refusal ? hint(`Not available: ${refusal}.`) : on && hint(LOOK_FOR[name]),
    );
  });
  return [
    h("h3", {}, "Remove a part"),
    parts,
    div(
      "detail-top",
      h("h3", {}, "Switch off heads"),
      toolbar(kindMenu(trace, kind, (value) => store.set({ kind: value, token: null, key: null }))),
    ),
    h(
      "div",
      { class: "head-grid", style: `grid-template-columns:2.2em repeat(${heads},minmax(0,2.4em))` },
      range(layers).map((layer) => [
        span("tick", `L${layer}`),
        range(heads).map((head) =>
          button(head, () => store.set({ ablate: toggled(state.ablate, [kind, layer, head]) }), {
            "aria-pressed": trace.isOff({ kind, layer, head }),
            "aria-label": `Switch off ${kind} layer ${layer}, head ${head}`,
          }),
        ),
      ]),
    ),
    h("h3", {}, `Block one link, in every ${kind} head`),
    toolbar(
      tokenMenu("From", queries, query, (token) => store.set({ token })),
      tokenMenu("to", keys, key, (picked) => store.set({ key: picked })),
      button(
        blocked ? "Unblock" : "Block",
        () => store.set({ block: toggled(state.block, link) }),
        { "data-key": "block" },
      ),
    ),
  ];
}

/**
 * @param {string} title
 * @param {string[]} labels
 * @param {string[]} others
 */
function outputPanel(title, labels, others) {
  const partners = commonTokens(labels, others);
  return panel(
    title,
    div(
      "chips",
      labels.map((label, i) => h(partners[i] < 0 ? "mark" : "span", { class: "chip" }, label)),
    ),
  );
}

/**
 * @param {Step[]} steps
 * @param {number[]} logProbabilities
 */
function probabilityTable(steps, logProbabilities) {
  const share = (/** @type {number} */ value) =>
    h("td", {}, div("weight-cell", meter(value), span("bar-value", percent(value))));
  return scroller(
    "Probabilities",
    h(
      "table",
      { class: "changes" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          ["Token", "Before", "After", "Change"].map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        {},
        steps.map(({ chosen }, i) => {
          const after = Math.exp(logProbabilities[i]);
          const points = Math.round(100 * (after - chosen.probability));
          return h(
            "tr",
            {},
            h("th", { scope: "row" }, chosen.label),
            share(chosen.probability),
            share(after),
            h(
              "td",
              { class: Math.abs(points) >= 10 ? "warning" : "quiet" },
              `${points > 0 ? "+" : points < 0 ? "−" : ""}${Math.abs(points)} points`,
            ),
          );
        }),
      ),
    ),
  );
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { controls, picture } = twoColumns(root);

  async function update() {
    const { trace, server } = app;
    const { switches, ...whole } = trace.origin.request;
    fill(controls, switchPanel(app));
    app.exportable = { picture, title: "Before and after" };
    if (!trace.info.steps.length) {
      return fill(
        picture,
        notice(nothingPredicted(app)),
        hint("The switches still apply: see their effect in Explore, or under Compare."),
      );
    }
    const [intact, rescored] = await Promise.all([
      Trace.load(server, trace.origin.model, whole),
      server.ask("rescore", trace.origin),
    ]);
    const guessing = switches?.causal === false;
    const before = intact.info.steps.map(({ chosen }) => chosen.label);
    const after = trace.info.steps.map(
      ({ chosen, candidates }) =>
        (guessing && candidates[0].id !== chosen.id ? candidates[0] : chosen).label,
    );
    const table = probabilityTable(intact.info.steps, rescored.header);
    fill(
      picture,
      div(
        "panels",
        outputPanel("Intact", before, after),
        outputPanel(
          guessing ? "Best guesses without the mask" : "With your switches",
          after,
          before,
        ),
      ),
      hint(
        switches
          ? "Changed tokens are marked. Below is the chance of each intact token, given the intact ones before it."
          : "Nothing is broken yet. Choose a switch.",
      ),
      table,
    );
    table.style.maxHeight = `${app.heightBelow(table, 24)}px`;
  }
  return { update };
}
