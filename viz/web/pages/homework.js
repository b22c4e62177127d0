// Homework: a name, the tasks that it seeds, and the file to hand in.

import { languageTag, t, translated } from "../core/captions.js";
import { div, fill, h, hint, messageOf, notice, span } from "../core/dom.js";
import { button, select, textBox, toolbar } from "../draw/controls.js";
import { LANGUAGE_NAMES } from "../fields/lesson.js";
import { DEFAULT_MODEL, LONGEST_NAME } from "../generated/limits.js";
import { canBeMarked } from "../homework/answer.js";
import { taskCard } from "../homework/card.js";
import { answersTo, kept, openTask } from "../homework/kept.js";
import { save } from "../share/save.js";

/** @param {string} name */
const fileName = (name) =>
  `homework-${name.match(/[\p{L}\p{M}\p{N}]+/gu)?.join("-") ?? "answers"}.json`;

/** The student's own clock, to the minute. */
const now = () => new Date().toLocaleString("sv").slice(0, 16);

/**
 * The numbers of the tasks that have no answer, or one that cannot be read.
 * @param {Server} server
 * @param {Homework} sheet
 */
async function lacking(server, sheet) {
  const answers = answersTo(sheet);
  const checks = sheet.tasks.map((task) => canBeMarked(server, task, answers[task.name]));
  return (await Promise.all(checks)).flatMap((isFine, index) => (isFine ? [] : [index + 1]));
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
  if (openTask.get()?.done) openTask.set(null); // after the browser's Back, Forward still needs it
  /** The sheet, name and language that the tasks are drawn for. They then keep themselves. */
  let drawn = "";
  addEventListener("storage", () => ((drawn = ""), app.refresh()), {
    signal: app.listeners.signal,
  });

  /** @param {string} name */
  function start(name) {
    kept.set({ ...kept.get(), name: name.trim() });
    openTask.set(null);
    app.refresh();
  }

  function clear() {
    kept.set(null);
    openTask.set(null);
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
      const numbers = (await lacking(server, sheet)).join(", ");
      save(fileName(name), await server.bytes("hand-in", { work }));
      fill(
        result,
        numbers && notice(t("homework.lacking", { numbers }), "error"),
        notice(t("homework.saved", { file: fileName(name) })),
      );
    } catch (error) {
      fill(result, notice(translated(messageOf(error)), "error"));
    }
    result.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} name */
  function drawTop(name) {
    const { lang } = store.state;
    const options = { type: "text", maxlength: LONGEST_NAME, autocomplete: "off" };
    /** @param {Event} event leaving the box is not enough, as that would swap a half-done sheet */
    function onsubmit(event) {
      event.preventDefault();
      start(top.querySelector("input")?.value ?? "");
    }
    fill(
      top,
      toolbar(
        h("h2", {}, t("homework.title")),
        lang !== "en" && span("quiet", t("lesson.translated")),
        select(t("lesson.language"), LANGUAGE_NAMES, lang, (value) => store.set({ lang: value })),
      ),
      h("p", {}, t("homework.intro")),
      h(
        "form",
        { class: "toolbar", onsubmit },
        textBox(t("homework.name"), name, () => {}, options),
        h("button", { class: name ? "" : "primary", "data-key": "start" }, t("homework.start")),
      ),
    );
  }

  /**
   * @param {string} [name]
   * @param {Homework} [sheet]
   */
  function drawFoot(name = "", sheet = undefined) {
    const hasAny = !!kept.get().name || Object.keys(kept.get().sheets).length > 0;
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

  /** @param {Homework} sheet */
  async function recount(sheet) {
    const total = sheet.tasks.length;
    const answered = total - (await lacking(server, sheet)).length;
    count.textContent = t("homework.answered", { count: answered, total });
  }

  /**
   * An empty sheet may mean that the name was typed differently before.
   * @param {Homework} sheet
   */
  function otherNames({ digest }) {
    const { sheets } = kept.get();
    const names = digest in sheets ? [] : Object.values(sheets).map(({ name }) => name);
    const buttons = names.map((name) => button(name, () => start(name)));
    return names.length > 0 && div("notice calm", toolbar(t("homework.others"), buttons));
  }

  async function update() {
    const [{ name }, { lang }] = [kept.get(), store.state];
    app.notices.lang = root.lang = languageTag(lang);
    drawTop(name);
    if (drawn === JSON.stringify([name, lang])) return;
    drawn = "";
    fill(tasks, name && hint(t("homework.setting")));
    drawFoot();
    if (!name) return;
    const asked = server.ask("homework", { model: DEFAULT_MODEL, name });
    const { header: sheet } = await app.unlessOutdated(asked).finally(() => fill(tasks));
    tasks.onchange = () => recount(sheet);
    const cards = sheet.tasks.map((_, index) => taskCard(app, sheet, index));
    fill(tasks, otherNames(sheet), cards);
    drawFoot(name, sheet);
    drawn = JSON.stringify([name, lang]);
    const left = cards.find((card) => card.ariaLabel === cameFrom);
    left?.scrollIntoView({ block: "center" });
    /** @type {HTMLElement | null | undefined} */ (left?.querySelector("input, select"))?.focus();
    cameFrom = undefined;
    await recount(sheet);
  }
  return { update };
}
