// The site's top row: its pages, how the model is coming along, and what the app adds.

import { translated } from "../core/captions.js";
import { div, fillOnChange, h, hint, notice, span } from "../core/dom.js";
import { button } from "../draw/controls.js";
import { pageNames } from "../frame/packed.js";

/**
 * @param {string} current
 * @param {(page: string) => void} go
 */
export const pageLinks = (current, go) =>
  pageNames.map(([page, name]) => {
    /** @param {MouseEvent} event */
    function onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab
      event.preventDefault();
      go(page);
    }
    const attributes = { href: `#page=${page}`, "aria-current": page === current ? "page" : null };
    return h("a", { ...attributes, onclick }, name);
  });

/**
 * @param {HTMLElement} root
 * @param {import("./engine.js").Engine} engine
 * @param {() => void} retry
 */
export function drawProgress(root, { loading, problem, obstacle }, retry) {
  const [done, total] = [loading.done, loading.total].map((bytes) => Math.round(bytes / 1e6));
  const [isLoading, hasAll] = [loading.models > 0, loading.done >= loading.total];
  root.ariaBusy = String(isLoading);
  root.classList.toggle("failed", !isLoading && !!problem);
  fillOnChange(root, [isLoading, hasAll, done, total, problem], () => {
    if (!isLoading) {
      return (
        problem && [
          notice(translated(problem), "error"),
          !obstacle && button(translated("Try again"), retry),
        ]
      );
    }
    const words = hasAll ? "Starting the model…" : `Loading the model: ${done} of ${total} MB`;
    const amount = hasAll ? {} : { value: done, max: total };
    return [
      h("progress", { "aria-label": "Loading the model", ...amount }),
      span("", translated(words)),
    ];
  });
}

/** @param {App} app */
export async function openAbout(app) {
  const { showDialog } = await import("../share/dialogs.js");
  const extras = [
    "Train: watch attention form in a model that learns as you look",
    "BERT, GPT-2 and other Hugging Face models, and your own PyTorch code",
    "Part two of the lesson on your own sentence",
    "Clean figures for a paper, GIFs, and saved traces",
  ];
  showDialog(
    app,
    "About this site",
    h("p", {}, "The model runs in your browser. What you type is sent nowhere."),
    div(
      "",
      "The Heedmap app adds:",
      h(
        "ul",
        {},
        extras.map((each) => h("li", {}, each)),
      ),
    ),
    h(
      "p",
      {},
      "To get it, ask whoever gave you this link for Heedmap's folder, and run ",
      h("code", {}, "make run"),
      " in it. It needs Python 3.11 or later.",
    ),
    hint(h("a", { href: "licences.txt" }, "Licences, and credits for the models' data")),
  );
}
