// The task above the view that it opened, with the way back.

import { div, h } from "../core/dom.js";
import { readLink } from "../core/store.js";
import { button } from "../draw/controls.js";
import { DEFAULT_MODEL } from "../generated/limits.js";
import { openTask } from "./kept.js";

/** @param {string[]} words every other one is the student's own number or word */
export const wording = (words) => words.map((part, i) => (i % 2 ? h("b", {}, part) : part));

/**
 * On the intact model, whatever was being tried before.
 * @param {App} app
 * @param {string} view
 */
export function openView(app, view) {
  const link = new URLSearchParams(view);
  const [page, text] = [String(link.get("page")), link.get("text") ?? ""];
  app.open({ page, text, model: DEFAULT_MODEL, experiment: true }, readLink(link).choices);
}

/** @param {App} app */
export function taskBanner(app) {
  const { page, model, text } = app.context;
  const isAway = page !== "homework" && app.can.open("homework");
  const task = isAway && !app.bare && !app.store.state.present && openTask.get();
  if (!task) return null;
  const own = new URLSearchParams(task.view).get("text");
  const hasStrayed = !!own && (own !== text || model !== DEFAULT_MODEL);
  const { back, dismiss, strayed } = task.labels;
  const goBack = () => {
    openTask.set({ ...task, done: true });
    app.open({ page: "homework" }, {});
  };
  const hide = () => {
    openTask.set(null);
    app.refresh();
  };
  return div(
    `notice open-task ${hasStrayed ? "" : "calm"}`,
    h("p", {}, h("strong", {}, task.name), " ", wording(task.words)),
    div(
      "actions",
      hasStrayed && button(strayed, () => openView(app, task.view)),
      button(back, goBack, { class: "primary" }),
      button("×", hide, { "aria-label": dismiss, title: dismiss }),
    ),
  );
}
