// A first visit's guide: one line above the page, and a ring (in guide.css) on what it speaks of.

import { div, fill, h, span } from "../core/dom.js";
import { button } from "../draw/controls.js";

const SEEN = "heedmap-guide-seen";
const STEPS = [
  ["sentence", "A real Transformer has just read this sentence. Type your own, and press Enter."],
  [
    "row",
    "Each row is a word, or a ·piece of one, and shows how it shares out its attention. Click another.",
  ],
  [
    "heads",
    "Each small picture under All heads is a head, with its own way of looking. Click one.",
  ],
  ["lesson", "The lesson explains why attention is needed, and how it works, on your sentence."],
];

/** A link that names a view was shared to show that view. */
function isFirstVisit() {
  const [loaded] = performance.getEntriesByType("navigation");
  const { search, hash } = new URL(loaded.name);
  const names = [...new URLSearchParams(hash.slice(1) || search).keys()];
  if (names.some((name) => name !== "model")) return false;
  try {
    const isFirst = !localStorage.getItem(SEEN);
    localStorage.setItem(SEEN, "1");
    return isFirst;
  } catch {
    return false; // with no storage, it would come at every visit
  }
}

/**
 * @param {App} app
 * @param {HTMLElement} page
 * @param {HTMLElement} heads the thumbnails' card
 */
export function createGuide(app, page, heads) {
  const element = h("aside", { class: "guide", "aria-label": "Guide", hidden: true });
  let [current, text] = [-1, app.context.text];

  /**
   * Show a step that the reader asked for, with what it speaks of in view.
   * @param {number} index
   */
  async function visit(index) {
    show(index);
    const { points } = element.dataset;
    if (points === "row") app.store.set({ view: "heatmap" });
    // On a phone the thumbnails are a screen further down.
    const parent = app.narrow && points === "heads" ? heads : page;
    if (element.parentElement !== parent) parent.prepend(element);
    await app.refresh(); // the picture is fitted to the room that is left
    element.querySelector("button")?.focus({ preventScroll: true });
    if (app.narrow) element.scrollIntoView({ block: "center" });
  }

  /** @param {number} index the step to show, or -1 for none */
  function show(index) {
    const [target = "", words] = STEPS[index] ?? [];
    const isLast = index === STEPS.length - 1;
    current = index;
    element.hidden = !target;
    element.dataset.points = target;
    fill(
      element,
      span("guide-count", `${index + 1} of ${STEPS.length}`),
      h("p", { "aria-live": "polite" }, words),
      div(
        "actions",
        button(
          isLast ? "Open the lesson" : "Next",
          isLast ? () => app.open({ page: "lesson" }, {}) : () => visit(index + 1),
          { class: "primary", "data-key": "guide-next" },
        ),
        button("Close", () => visit(-1), { "aria-label": "Close the guide" }),
      ),
    );
  }

  /** Typing a sentence is the first step done. */
  function update() {
    if (!current && text !== app.context.text && app.store.state.view === "heatmap") show(1);
    text = app.context.text;
  }

  if (isFirstVisit()) show(0);
  const opener = button("What am I looking at?", () => visit(0), { class: "link" });
  return { element, opener, update };
}
