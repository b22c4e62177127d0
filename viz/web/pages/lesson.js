// The lesson: one step to a screen, with its text beside a live picture.

import { languageTag, t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import { clamp } from "../core/math.js";
import { readLink } from "../core/store.js";
import { button, select, textBox } from "../draw/controls.js";
import { LANGUAGE_NAMES } from "../fields/lesson.js";
import { SCENES as attention } from "../lesson/attention.js";
import { SCENES as blackbox } from "../lesson/blackbox.js";
import { SCENES as block } from "../lesson/chat/block.js";
import { SCENES as cache } from "../lesson/chat/cache.js";
import { SCENES as circuits } from "../lesson/chat/circuits.js";
import { SCENES as costs } from "../lesson/chat/costs.js";
import { SCENES as rotary } from "../lesson/chat/rotary.js";
import { SCENES as sampling } from "../lesson/chat/sampling.js";
import { SCENES as sequence } from "../lesson/chat/sequence.js";
import { needsChatModel, recordedInstead } from "../lesson/chat/stage.js";
import { openCode } from "../lesson/code.js";
import { SCENES as decoder } from "../lesson/decoder.js";
import { SCENES as heads } from "../lesson/heads.js";
import { SCENES as limits } from "../lesson/limits.js";
import { youAreHere } from "../lesson/map.js";
import { SCENES as matrices } from "../lesson/matrices.js";
import {
  applyConditions,
  keepToTheIdea,
  leaveGaps,
  linkByPointer,
  quote,
} from "../lesson/naming.js";
import { SCENES as output } from "../lesson/output.js";
import { SCENES as position } from "../lesson/position.js";
import { Scene } from "../lesson/scene.js";
import { SCENES as sublayers } from "../lesson/sublayers.js";
import { SCENES as tokens } from "../lesson/tokens.js";

const PART_TWO = { ...sequence, ...sampling, ...cache, ...costs, ...rotary, ...block, ...circuits };
const SCENES = {
  ...blackbox,
  ...tokens,
  ...attention,
  ...matrices,
  ...heads,
  ...position,
  ...sublayers,
  ...decoder,
  ...output,
  ...limits,
  ...PART_TWO,
};

const PATIENCE_MS = 200; // after this, a step's text goes ahead of its picture

/**
 * The lesson's own Markdown is the only HTML. Facts, which may quote the reader, go in as text.
 * @param {string} className
 * @param {string} html
 */
const markdown = (className, html) => Object.assign(div(className), { innerHTML: html });

/**
 * Shrink the type a little, if that is what it takes to fit.
 * @param {HTMLElement} element
 */
function shrinkToFit(element) {
  for (const size of ["", "92%", "85%", "78%"]) {
    element.style.fontSize = size;
    if (
      element.scrollHeight <= element.clientHeight + 1 &&
      element.scrollWidth <= element.clientWidth + 1
    ) {
      return;
    }
  }
}

/**
 * Presenting hides the sentence bar, yet steps ask the class for another sentence.
 * @param {App} app
 */
function presentedSentence(app) {
  if (!app.can.run) return span("lesson-sentence quiet", app.context.text);
  /** @param {import("../draw/controls.js").ControlEvent} event */
  function onchange({ currentTarget: box }) {
    if (/[^\s\p{C}]/u.test(box.value)) app.open({ text: box.value });
    else box.value = app.context.text; // the slides need a sentence, so the last one stays
    box.blur(); // so that arrows turn pages
  }
  const name = t("sentence");
  return div(
    "lesson-sentence",
    textBox(name, app.context.text, () => {}, { "aria-label": name, onchange }),
  );
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const nav = div("lesson-nav");
  const map = div("");
  const stage = h("div", { class: "stage-area picture", tabindex: 0, role: "group" });
  const prose = h("div", { class: "prose", tabindex: 0, role: "group" });
  const working = div("lesson-working");
  // On a phone the text is below the picture, and its title stays above.
  const heading = h("div", { class: "lesson-title", "aria-hidden": true });
  const columns = div("lesson-columns", heading, div("card", stage, working), prose);
  const lesson = div("lesson", nav, columns, map);
  fill(root, lesson);
  /** @type {Record<string, any>} */
  const memory = {};
  /** @type {Chapter[]} */
  let chapters = [];
  /** @type {(LessonStep & {chapter: number})[]} */
  let steps = [];
  /** @type {Scene | undefined} the last one drawn */
  let scene;
  /** The sentence, and the step at which it was given. */
  let given = { text: "", at: "" };
  let isTextStale = false;

  linkByPointer(prose, stage);
  prose.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link) return;
    event.preventDefault(); // the lesson links to other pages, which keep the sentence
    const [page, query] = (link.getAttribute("href") ?? "").split("?");
    const { choices } = readLink(new URLSearchParams(query));
    const { view, ...destination } = scene?.leadsTo ?? {};
    app.open({ page, experiment: true, ...destination }, { ...choices, ...view });
  });

  // Read from the store, since a quick second press can come before the first is drawn.
  const place = (name = store.state.at) =>
    Math.max(
      0,
      steps.findIndex((step) => step.scene === name),
    );
  /** @param {string} name */
  function go(name) {
    const { chapter } = steps[place(name)];
    const enters = chapter !== steps[place()].chapter;
    store.set({ at: name, ...(enters && { "lesson.chapter": chapter }) });
  }
  const move = (/** @type {number} */ by) =>
    go(steps[clamp(place() + by, 0, steps.length - 1)].scene);
  /** On a question, the first press gives the answer and the second moves on. */
  function forward() {
    const reveal = scene?.state.at === store.state.at && scene.reveal;
    if (!scene || !reveal) return move(1);
    scene.reveal = null;
    reveal();
  }
  const keys = {
    ArrowRight: forward,
    PageDown: forward,
    ArrowLeft: () => move(-1),
    PageUp: () => move(-1),
    Escape: () => store.set({ present: false }),
  };

  /**
   * @param {number} index
   * @param {boolean} finished
   */
  function drawNav(index, finished) {
    const { lang, present } = store.state;
    const step = steps[index];
    fill(
      nav,
      div(
        "turning",
        button("‹", () => move(-1), { "aria-label": t("lesson.previous"), disabled: index === 0 }),
        button(`${t("lesson.next")} ›`, forward, {
          class: "primary",
          "data-key": "next",
          disabled: finished,
        }),
        select(
          t("lesson.chapter"),
          chapters.map(({ title }, i) => [i, `${i + 1}. ${title}`]),
          step.chapter,
          (i) => go(chapters[i].steps[0].scene),
        ),
      ),
      div(
        "dots",
        chapters[step.chapter].steps.map(({ scene: name, title }) =>
          button("", () => go(name), {
            "aria-label": title,
            title,
            "aria-current": name === step.scene ? "step" : null,
          }),
        ),
      ),
      present
        ? presentedSentence(app)
        : [
            lang !== "en" && span("quiet", t("lesson.translated")),
            select(t("lesson.language"), LANGUAGE_NAMES, lang, (value) =>
              store.set({ lang: value }),
            ),
          ],
      button(
        t(present ? "lesson.leave" : "lesson.present"),
        () => store.set({ present: !present }),
        { "data-key": "present" },
      ),
    );
  }

  /**
   * @param {LessonStep} step
   * @param {Scene} drawn
   * @param {Excerpt[]} code
   */
  function drawText(step, drawn, code) {
    const text = div(
      "",
      markdown("lesson-text", step.html),
      drawn.answered && markdown("lesson-text solution", step.answer),
    );
    if (drawn.withoutPicture) keepToTheIdea(text);
    applyConditions(text, drawn.conditions);
    const decided = JSON.stringify(drawn.conditions);
    drawn.onRedraw = () =>
      JSON.stringify(drawn.conditions) === decided
        ? quote(prose, stage)
        : drawText(step, drawn, code);
    fill(
      prose,
      h("h2", {}, step.title),
      [...text.children],
      code.length > 0 &&
        button(t("code.show"), () => openCode(root, step.title, code), { class: "show-code" }),
    );
    quote(prose, stage);
    if (!app.narrow) shrinkToFit(prose);
  }

  /**
   * @param {LessonStep} step
   * @param {Scene} awaited
   */
  function drawTextAhead(step, awaited) {
    const text = markdown("lesson-text", step.html);
    leaveGaps(text, awaited.conditions);
    fill(prose, h("h2", {}, step.title), text);
  }

  async function update() {
    const [text, code] = await Promise.all([
      app.server.ask("chapters", { language: store.state.lang }),
      app.server.ask("code", {}),
    ]);
    chapters = text.header;
    steps = chapters.flatMap((each, chapter) => each.steps.map((step) => ({ ...step, chapter })));
    const { lang, at, present } = store.state;
    const { bare, narrow, context } = app;
    const index = place();
    const step = steps[index];
    if (at && step.scene !== at) app.drawNotices([t("lesson.lost")]);
    const recorded = needsChatModel(SCENES[step.scene]) && recordedInstead(context);
    if (recorded) app.drawNotices([t("chat.recorded", { text: recorded })]);

    const [isNewStep, isNewText] = [
      stage.dataset.scene !== step.scene,
      given.text !== context.text,
    ];
    if (isNewText) given = { text: context.text, at: step.scene };

    app.keys = bare ? {} : keys; // a frame in a slide holds one step
    app.root.classList.toggle("presenting", present && !bare);
    lesson.classList.toggle("moved-on", given.at !== step.scene);
    lesson.classList.toggle("narrow", narrow);
    lesson.classList.toggle("question", !!step.answer);
    heading.textContent = step.title;
    working.textContent = t("lesson.working");
    app.notices.lang = root.lang = languageTag(lang);
    drawNav(index, false);
    fill(
      map,
      youAreHere(
        steps.slice(0, index + 1).map((each) => each.scene),
        go,
      ),
    );
    const isFitted = bare || !narrow;
    const below = bare ? 6 : map.offsetHeight + 14;
    columns.style.height = isFitted ? `${app.heightBelow(columns, below)}px` : "";

    const turnsPage = isNewStep && !!stage.dataset.scene;
    if (isNewStep) {
      memory.player?.dispose();
      root.querySelector("dialog")?.close();
      fill(stage);
    }
    stage.ariaLabel = prose.ariaLabel = step.title;
    stage.dataset.scene = step.scene;
    stage.style.fontSize = "";
    const next = new Scene(app, stage, memory);
    isTextStale ||= isNewStep || isNewText;
    const patience = setTimeout(() => isTextStale && drawTextAhead(step, next), PATIENCE_MS);
    try {
      await SCENES[step.scene](next);
    } catch (error) {
      if (app.outdated) return;
      // The text quotes the picture's values, so only the title can be shown.
      fill(stage);
      fill(prose, h("h2", {}, step.title));
      throw error;
    } finally {
      clearTimeout(patience);
      scene = next;
    }
    drawText(step, next, code.header[step.scene] ?? []);
    isTextStale = false;
    if (index === steps.length - 1 && !next.reveal) drawNav(index, true);
    if (isFitted && !stage.querySelector(".plot")) shrinkToFit(stage);
    if (turnsPage && !isFitted) columns.scrollIntoView();
    app.exportable = { picture: stage, title: step.title };
  }
  return {
    update,
    dispose: () => memory.player?.dispose(),
    showsAnotherModel: () => Object.hasOwn(PART_TWO, store.state.at),
  };
}
