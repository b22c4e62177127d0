// Break the model, run it again, and see what changed.

import { div, fill, h, hint, notice, panel, scroller, span } from "../core/dom.js";
import { SWITCH_NAMES } from "../core/experiment.js";
import { Trace } from "../core/trace.js";
import { resolveToken } from "../core/words.js";
import { meter } from "../draw/bars.js";
import { button, checkbox, tokenMenu, toolbar } from "../draw/controls.js";
import { printedChanges, ROWS_IN_ORDER } from "./changes.js";
import { commonTokens } from "./matching.js";
import { kindMenu, nothingPredicted, toggled, twoColumns } from "./parts.js";

const LOOK_FOR = /** @type {Record<string, string>} */ ({
  positions:
    "Look for words that swap, repeat or go missing: the model no longer knows their order.",
  scaling: "Scores grow, so weights harden towards 0 and 1. Compare the heatmaps in Explore.",
  causal:
    "The intact output is read in one pass, with later tokens in view. The model never learned to use them, so watch its guesses slip.",
});

const UNBROKEN = "Nothing is broken yet. Choose a switch.";

/** @param {App} app */
function switchPanel({ trace, store, context }) {
  const { state } = store;
  const { kind } = trace.resolve(state);
  const { numbers, heads, queries, keys } = trace.info.kinds[kind];
  const query = resolveToken(state.token, queries);
  const key = Math.min(state.key ?? 0, keys.length - 1);
  /** @type {[Kind, number, number]} */
  const link = [kind, query, key];
  const blocked = state.block.some((each) => String(each) === String(link));
  const refusals = context.about?.refusals ?? {};
  const reasons = new Set(Object.values(refusals));
  const parts = [
    toolbar(
      Object.keys(LOOK_FOR).map((name) =>
        checkbox(
          SWITCH_NAMES[name].replace("no", "No"),
          state.off.includes(name),
          () => store.set({ off: toggled(state.off, name) }),
          !!refusals[name],
        ),
      ),
    ),
    state.off.map((name) => hint(LOOK_FOR[name])),
    [...reasons].map((reason) => hint(`Not available: ${reason}.`)),
  ];
  return [
    h("h3", {}, "Remove a part"),
    parts,
    div(
      "detail-top",
      h("h3", {}, "Switch off heads"),
      toolbar(kindMenu(trace, kind, (value) => store.set({ kind: value }))),
    ),
    h(
      "div",
      { class: "head-grid", style: `grid-template-columns:2.2em repeat(${heads},minmax(0,2.4em))` },
      numbers.map((layer) => [
        span("tick", `L${layer}`),
        trace
          .headsIn({ kind, layer, head: "mean" })
          .map(({ head }) =>
            button(head, () => store.set({ ablate: toggled(state.ablate, [kind, layer, head]) }), {
              disabled: !!refusals.ablate,
              "aria-pressed": trace.isOff({ kind, layer, head }),
              "aria-label": `Switch off ${kind} layer ${layer}, head ${head}`,
            }),
          ),
      ]),
    ),
    !refusals.block && [
      h("h3", {}, `Block one link, in every ${kind} head`),
      toolbar(
        tokenMenu("From", queries, query, (token) => store.set({ token, key })),
        tokenMenu("to", keys, key, (picked) => store.set({ key: picked })),
        button(
          blocked ? "Unblock" : "Block",
          () => store.set({ block: toggled(state.block, link) }),
          { "data-key": "block" },
        ),
      ),
    ],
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
      "chips outcome",
      labels.map((label, i) => h(partners[i] < 0 ? "mark" : "span", { class: "chip" }, label)),
    ),
  );
}

/**
 * @param {"Token" | "Label"} what
 * @param {import("./changes.js").Change[]} changes
 */
function probabilityTable(what, changes) {
  const isSorted = changes.length > ROWS_IN_ORDER;
  const share = (/** @type {number} */ value, /** @type {string} */ text) =>
    h("td", {}, div("weight-cell", span("bar-value", text), meter(value)));
  const columns = [what, "Before", "After", "Points"];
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
          columns.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        {},
        printedChanges(changes).map(({ label, before, after, index, points, printed }) =>
          h(
            "tr",
            {},
            h(
              "th",
              { scope: "row" },
              isSorted &&
                what === "Token" &&
                h("bdi", { class: "preceding" }, changes[index - 1]?.label),
              h("bdi", {}, label),
            ),
            share(before, printed[0]),
            share(after, printed[1]),
            h("td", { class: Math.abs(points) >= 10 ? "warning" : "quiet" }, printed[2]),
          ),
        ),
      ),
    ),
  );
}

/**
 * @param {string[]} before
 * @param {string[]} after
 * @param {string} what
 */
const verdict = (before, after, what) =>
  JSON.stringify(before) === JSON.stringify(after)
    ? "The output is the same."
    : `Changed ${what} are marked.`;

/**
 * For a model that gives classes, entities or a reply.
 * @param {Prediction[]} before
 * @param {Prediction[]} after
 * @param {boolean} broken
 */
function answersChanged(before, after, broken) {
  const classifies = [...before, ...after].every((answer) => !answer.span);
  const [intact, changed] = [before, after].map((answers) =>
    answers
      .slice(0, classifies ? 1 : undefined)
      .map(({ text, label }) => [text, label].filter(Boolean).join(": ")),
  );
  const rows = before.flatMap(({ label, probability }) => {
    const now = after.find((each) => each.label === label);
    return now ? [{ label, before: probability, after: now.probability }] : [];
  });
  return [
    div(
      "panels",
      outputPanel("Intact", intact, changed),
      outputPanel("With your switches", changed, intact),
    ),
    hint(broken ? verdict(intact, changed, "answers") : UNBROKEN),
    classifies && probabilityTable("Label", rows),
  ];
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
    if (trace.info.answers.length) {
      const intact = await Trace.load(server, trace.origin.model, whole);
      return fill(picture, answersChanged(intact.info.answers, trace.info.answers, !!switches));
    }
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
    const forced = whole.target?.length ? ", output forced" : "";
    const before = intact.info.steps.map(({ chosen }) => chosen.label);
    const after = trace.info.steps.map(
      ({ chosen, candidates }) =>
        (guessing && candidates[0].id !== chosen.id ? candidates[0] : chosen).label,
    );
    const table = probabilityTable(
      "Token",
      intact.info.steps.map(({ chosen }, i) => ({
        label: chosen.label,
        before: chosen.probability,
        after: Math.exp(rescored.header[i]),
      })),
    );
    fill(
      picture,
      div(
        "panels",
        outputPanel(`Intact${forced}`, before, after),
        outputPanel(
          guessing ? "Best guesses without the mask" : `With your switches${forced}`,
          after,
          before,
        ),
      ),
      hint(
        forced && "Both outputs begin with the tokens that you forced in Steer. ",
        switches
          ? [
              verdict(before, after, "tokens"),
              " Below: each intact token's chance after the intact ones before it",
              before.length > ROWS_IN_ORDER ? ", largest change first." : ".",
            ]
          : UNBROKEN,
      ),
      table,
    );
    if (before.length > ROWS_IN_ORDER) table.style.maxHeight = `${app.heightBelow(table, 24)}px`;
  }
  return { update };
}
