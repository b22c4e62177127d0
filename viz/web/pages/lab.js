// The Lab: ready experiments first, then the tools that they are made from.

import { div, fill, h, span } from "../core/dom.js";
import { NO_EXPERIMENT } from "../core/experiment.js";
import { BERT, pronounSentence } from "../core/pronoun.js";
import { initialOf } from "../core/store.js";
import { button, segmented } from "../draw/controls.js";
import * as breaking from "../lab/break.js";
import * as compare from "../lab/compare.js";
import * as find from "../lab/find.js";
import * as steer from "../lab/steer.js";
import * as sweep from "../lab/sweep.js";

/** @type {Record<string, {mount(root: HTMLElement, app: App): Page}>} */
const TOOLS = { find, break: breaking, sweep, steer, compare };
/** @type {[string, string][]} */
const NAMES = [
  ["", "Experiments"],
  ["find", "Find heads"],
  ["break", "Break it"],
  ["sweep", "Test every head"],
  ["steer", "Steer"],
  ["compare", "Compare"],
];
const FRESH = {
  ...NO_EXPERIMENT,
  ...initialOf("kind", "layer", "head", "token", "key", "key2", "step", "text2", "model2", "head2"),
};

/**
 * Each is fitted to the model at hand.
 * @param {App} app
 */
function experiments(app) {
  const { trace, context } = app;
  const { about } = context;
  const masked =
    !trace.info.steps.length &&
    about?.examples.find((text) => about.mask_token && text.includes(about.mask_token));
  const predicting = masked ? { text: masked } : trace.info.steps.length ? {} : { model: "en-fr" };
  const strongest = [...trace.ranked("alignment"), ...trace.ranked("previous-token")].slice(0, 12);
  const hasBert = context.owner || context.models.includes(BERT);
  /**
   * @param {string} title
   * @param {string} question
   * @param {Parameters<App["open"]>[0]} wish
   * @param {Partial<State>} choices
   */
  const card = (title, question, wish, choices) =>
    h(
      "button",
      { class: "experiment-card", onclick: () => app.open(wish, { ...FRESH, ...choices }) },
      h("b", {}, title),
      span("", question),
      span("go", "Run it →"),
    );
  return div(
    "experiments",
    about?.refusals.positions
      ? card(
          "Switch off a dozen heads",
          "Lose the heads that best follow the word order. Does the output survive?",
          masked ? predicting : {},
          { tool: "break", ablate: strongest.map(({ kind, layer, head }) => [kind, layer, head]) },
        )
      : card(
          "Take away word order",
          "Remove the positional encoding. What happens to the output?",
          {},
          { tool: "break", off: ["positions"] },
        ),
    card(
      "Which heads matter?",
      "Switch off every head in turn, and map how much this output needs each.",
      predicting,
      { tool: "sweep" },
    ),
    card(
      "Watch beam search",
      "Keep four outputs alive at once, and see which are dropped.",
      trace.info.predicted.length ? {} : { model: "en-fr" },
      { tool: "steer", strategy: "beam" },
    ),
    card(
      "Tired or wide?",
      `Change one word, and “it” means something else. Does any head ${hasBert ? "of BERT" : "of this model"} notice?`,
      { text: pronounSentence("tired"), ...(hasBert && { model: BERT }) },
      { tool: "compare", kind: "encoder", text2: pronounSentence("wide") },
    ),
  );
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const tabs = div("tabs lab-tabs");
  const body = div("");
  fill(root, tabs, body);
  /** @type {Page | null} */
  let page = null;
  let shown = "";

  async function update() {
    const { tool } = store.state;
    const choose = (/** @type {string} */ value) => store.set({ tool: value });
    if (tool !== shown) {
      page?.dispose?.();
      [page, shown, app.exportable] = [tool ? TOOLS[tool].mount(body, app) : null, tool, null];
    }
    fill(tabs, tool && segmented("Tool", NAMES, tool, choose));
    if (page) await page.update();
    else {
      fill(
        body,
        experiments(app),
        div(
          "toolbar lab-tools",
          span("field-name", "Or start from a tool:"),
          NAMES.slice(1).map(([value, name]) => button(name, () => choose(value))),
        ),
      );
    }
  }
  return { update, dispose: () => page?.dispose?.() };
}
