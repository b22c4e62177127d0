// The task above the view that it opened, with the way back.

import { div, h } from "../core/dom.js";
import { button } from "../draw/controls.js";
import { openTask } from "./kept.js";

/** @param {string[]} words every other one is the student's own number or word */
export const wording = (words) => words.map((part, i) => (i % 2 ? h("b", {}, part) : part));

/** @param {App} app */
export function taskBanner(app) {
  const isAway = app.context.page !== "homework" && app.can.open("homework");
  const task = isAway && !app.bare && !app.store.state.present && openTask.get();
  function dismiss() {
    openTask.set(null);
    app.refresh();
  }
  return (
    task &&
    div(
      "notice calm open-task",
      h("p", {}, h("strong", {}, task.name), " ", wording(task.words)),
      div(
        "actions",
        button(task.back, () => app.open({ page: "homework" }, {}), { class: "primary" }),
        button("×", dismiss, { "aria-label": task.dismiss, title: task.dismiss }),
      ),
    )
  );
}
