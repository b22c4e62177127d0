// One task on the sheet: its wording, the view that it opens, and its answer.

import { t, withSlots } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { capitalized } from "../core/words.js";
import { button } from "../draw/controls.js";
import { headAnswer, numberAnswer } from "./answer.js";
import { openView, wording } from "./banner.js";
import { answersTo, kept, openTask } from "./kept.js";

/**
 * @param {App} app
 * @param {Homework} sheet
 * @param {number} index
 */
export function taskCard(app, sheet, index) {
  const task = sheet.tasks[index];
  const name = t("homework.task", { number: index + 1 });
  const words = withSlots(`task.${task.name}`, task.slots);
  const page = String(new URLSearchParams(task.view).get("page"));
  /** @type {import("./answer.js").Slot} */
  const slot = {
    get: () => answersTo(sheet)[task.name] ?? "",
    set(answer) {
      const all = kept.get();
      all.sheets[sheet.digest] = {
        name: all.name,
        answers: { ...answersTo(sheet), [task.name]: answer },
      };
      kept.set(all);
    },
  };
  function open() {
    const labels = ["back", "dismiss", "strayed"].map((key) => [key, t(`homework.${key}`)]);
    openTask.set({ name, words, view: task.view, labels: Object.fromEntries(labels) });
    openView(app, task.view);
  }
  const remark = div("");
  const opens =
    page === "lesson" ? t("homework.open-lesson") : t("homework.open", { page: capitalized(page) });
  return h(
    "section",
    { class: "card task", "aria-label": name },
    h(
      "h3",
      {},
      `${index + 1}. ${t(`task.${task.name}.title`)}`,
      !task.slots.text && [" ", span("toy-label", t("homework.toy"))],
    ),
    h("p", {}, wording(words)),
    div(
      "task-foot",
      button(`${opens} →`, open, { class: "link", "data-key": `open-${task.name}` }),
      task.kinds.length ? headAnswer(sheet, task, slot) : numberAnswer(app.server, slot, remark),
    ),
    remark,
  );
}
