// Homework: a name, the tasks that it seeds, and the file to hand in.

import { t, translated, withSlots } from "../core/captions.js";
import { div, fill, h, hint, messageOf, notice, span } from "../core/dom.js";
import { readLink } from "../core/store.js";
import { button, select, textBox, toolbar } from "../draw/controls.js";
import { LANGUAGE_NAMES } from "../fields/lesson.js";
import { DEFAULT_MODEL, LONGEST_NAME } from "../generated/limits.js";
import { headAnswer, isAnswered, numberAnswer } from "../homework/answer.js";
import { wording } from "../homework/banner.js";
import { kept, openTask } from "../homework/kept.js";
import { save } from "../share/save.js";

/** @param {Homework} sheet */
const answersTo = ({ digest }) => kept.get().answers[digest] ?? {};

/** @param {string} name */
const fileName = (name) =>
  `homework-${name.match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-") ?? "answers"}.json`;

/** The student's own clock, to the minute. */
const now = () => new Date().toLocaleString("sv").slice(0, 16);

/**
 * @param {App} app
 * @param {Homework} sheet
 * @param {number} index
 * @param {() => void} onAnswer
 */
function taskCard(app, sheet, index, onAnswer) {
  const task = sheet.tasks[index];
  const name = t("homework.task", { number: index + 1 });
  const words = withSlots(`task.${task.name}`, task.slots);
  const link = new URLSearchParams(task.view);
  const page = String(link.get("page"));
  /** @type {import("../homework/answer.js").Slot} */
  const slot = {
    get: () => answersTo(sheet)[task.name] ?? "",
    set(answer) {
      const all = kept.get();
      all.answers[sheet.digest] = { ...answersTo(sheet), [task.name]: answer };
      kept.set(all);
      onAnswer();
    },
  };
  function open() {
    openTask.set({ name, words, back: t("homework.back"), dismiss: t("homework.dismiss") });
    const destination = { page, model: DEFAULT_MODEL, text: task.slots.text ?? "" };
    app.open({ ...destination, experiment: true }, readLink(link).choices);
  }
  const remark = div("");
  const opens =
    page === "lesson"
      ? t("homework.open-lesson")
      : t("homework.open", { page: page[0].toUpperCase() + page.slice(1) });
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

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store, server } = app;
  const [top, tasks, foot, result] = ["homework-top", "tasks", "homework-foot", ""].map((name) =>
    div(name),
  );
  const count = h("span", { "aria-live": "polite" });
  fill(root, div("homework", top, tasks, foot, result));
  let cameFrom = openTask.get()?.name;
  openTask.set(null);
  /** The sheet, name and language that the tasks are drawn for. They then keep themselves. */
  let drawn = "";
  addEventListener("storage", () => ((drawn = ""), app.refresh()), {
    signal: app.listeners.signal,
  });

  /** @param {string} name */
  function start(name) {
    kept.set({ ...kept.get(), name: name.trim() });
    app.refresh();
  }

  function clear() {
    kept.set(null);
    server.forget("homework");
    app.refresh();
  }

  function askToClear() {
    const cancel = button(t("homework.cancel"), () => fill(result));
    const sure = toolbar(t("homework.sure"), button(t("homework.remove"), clear), cancel);
    fill(result, div("notice", sure));
    cancel.focus();
  }

  /**
   * @param {string} name
   * @param {Homework} sheet
   */
  async function handIn(name, sheet) {
    const { weights, digest } = sheet;
    const work = { name, saved: now(), weights, tasks: digest, answers: answersTo(sheet) };
    try {
      save(fileName(name), await server.bytes("hand-in", { work }));
      fill(result, notice(t("homework.saved", { file: fileName(name) })));
    } catch (error) {
      fill(result, notice(translated(messageOf(error)), "error"));
    }
    result.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} name */
  function drawTop(name) {
    const { lang } = store.state;
    const options = { type: "text", maxlength: LONGEST_NAME, autocomplete: "off" };
    const press = () => start(top.querySelector("input")?.value ?? "");
    fill(
      top,
      toolbar(
        h("h2", {}, t("homework.title")),
        lang !== "en" && span("quiet", t("lesson.translated")),
        select(t("lesson.language"), LANGUAGE_NAMES, lang, (value) => store.set({ lang: value })),
      ),
      h("p", {}, t("homework.intro")),
      toolbar(
        textBox(t("homework.name"), name, start, options),
        button(t("homework.start"), press, { class: name ? "" : "primary" }),
      ),
    );
  }

  /**
   * @param {string} [name]
   * @param {Homework} [sheet]
   */
  function drawFoot(name = "", sheet = undefined) {
    const hasAny = !!kept.get().name || Object.keys(kept.get().answers).length > 0;
    fill(result);
    fill(
      foot,
      sheet && [
        button(t("homework.hand-in"), () => handIn(name, sheet), { class: "primary" }),
        count,
      ],
      kept.lasts ? hasAny && hint(t("homework.kept")) : notice(t("homework.not-kept")),
      hasAny && button(t("homework.clear"), askToClear),
    );
  }

  async function update() {
    const [{ name }, { lang }] = [kept.get(), store.state];
    app.notices.lang = root.lang = lang === "zh" ? "zh-Hans" : lang;
    drawTop(name);
    if (drawn === JSON.stringify([name, lang])) return;
    drawn = "";
    fill(tasks, name && hint(t("homework.setting")));
    drawFoot();
    if (!name) return;
    const asked = server.ask("homework", { model: DEFAULT_MODEL, name });
    const { header: sheet } = await app.unlessOutdated(asked).finally(() => fill(tasks));
    function recount() {
      const done = sheet.tasks.filter((task) =>
        isAnswered(task, answersTo(sheet)[task.name] ?? ""),
      );
      count.textContent = t("homework.answered", { count: done.length, total: sheet.tasks.length });
    }
    const cards = sheet.tasks.map((_, index) => taskCard(app, sheet, index, recount));
    fill(tasks, cards);
    drawFoot(name, sheet);
    recount();
    drawn = JSON.stringify([name, lang]);
    const left = cards.find((card) => card.ariaLabel === cameFrom);
    left?.scrollIntoView({ block: "center" });
    /** @type {HTMLElement | null | undefined} */ (left?.querySelector("input, select"))?.focus();
    cameFrom = undefined;
  }
  return { update };
}
