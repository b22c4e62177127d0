// The lesson: one step to a screen, with its text beside a live picture.

import { t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import { NO_EXPERIMENT } from "../core/experiment.js";
import { clamp } from "../core/math.js";
import { initialOf, readLink } from "../core/store.js";
import { button, select, textBox } from "../draw/controls.js";
import { SCENES as attention } from "../lesson/attention.js";
import { SCENES as blackbox, youAreHere } from "../lesson/blackbox.js";
import { SCENES as decoder } from "../lesson/decoder.js";
import { SCENES as heads } from "../lesson/heads.js";
import { SCENES as limits } from "../lesson/limits.js";
import { SCENES as matrices } from "../lesson/matrices.js";
import { SCENES as output } from "../lesson/output.js";
import { SCENES as position } from "../lesson/position.js";
import { Scene } from "../lesson/scene.js";
import { SCENES as sublayers } from "../lesson/sublayers.js";
import { SCENES as tokens } from "../lesson/tokens.js";

/** @typedef {{scene: string, title: string, html: string, answer: string}} LessonStep */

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
};
/** @type {[string, string][]} */
const LANGUAGES = [
  ["en", "English"],
  ["zh", "简体中文"],
  ["ko", "한국어"],
];
// The parts of the map that each chapter is about.
const PLACES = [
  [],
  ["embedding"],
  ["self"],
  ["self"],
  ["self"],
  ["position"],
  ["encoder-feed", "decoder-feed"],
  ["masked"],
  ["cross"],
  ["softmax"],
  ["masked", "softmax"],
  ["self", "masked", "cross"],
];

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
  if (!app.server.live) return span("lesson-sentence quiet", app.context.text);
  return div(
    "lesson-sentence",
    textBox(
      t("sentence"),
      app.context.text,
      (text) => {
        /** @type {HTMLElement | null} */ (document.activeElement)?.blur(); // so that arrows turn pages
        app.open({ text });
      },
      { "aria-label": t("sentence") },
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
  const nav = div("lesson-nav");
  const map = div("");
  const stage = h("div", { class: "stage-area picture", tabindex: 0, role: "group" });
  const prose = h("div", { class: "prose", tabindex: 0, role: "group" });
  const columns = div("lesson-columns", div("card", stage), prose);
  fill(root, div("lesson", nav, columns, map));
  /** @type {Record<string, any>} */
  const memory = {};
  let shown = "";

  prose.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link) return;
    event.preventDefault(); // the lesson links to other pages, which keep the sentence
    const [page, query] = (link.getAttribute("href") ?? "").split("?");
    app.open({ page }, { ...NO_EXPERIMENT, ...readLink(new URLSearchParams(query)).choices });
  });

  async function update() {
    const { lang, at, present } = store.state;
    /** @type {{title: string, steps: LessonStep[]}[]} */
    const chapters = (await app.server.ask("chapters", { language: lang })).header;
    const steps = chapters.flatMap((each, chapter) =>
      each.steps.map((step) => ({ ...step, chapter })),
    );
    const index = Math.max(
      0,
      steps.findIndex(({ scene }) => scene === at),
    );
    const step = steps[index];
    if (at && step.scene !== at) app.drawNotices([t("lesson.lost")]);

    /** @param {string} scene */
    function go(scene) {
      const sameChapter = steps.find((each) => each.scene === scene)?.chapter === step.chapter;
      store.set({ at: scene, ...(!sameChapter && initialOf("layer", "head", "token", "step")) });
    }
    // Counted from the store, since a quick second press can come before the first is drawn.
    const move = (/** @type {number} */ by) =>
      go(
        steps[
          clamp(
            Math.max(
              0,
              steps.findIndex(({ scene }) => scene === store.state.at),
            ) + by,
            0,
            steps.length - 1,
          )
        ].scene,
      );

    app.root.classList.toggle("presenting", present);
    root.lang = lang === "zh" ? "zh-Hans" : lang;
    fill(
      nav,
      button("‹", () => move(-1), { "aria-label": t("lesson.previous"), disabled: index === 0 }),
      button(`${t("lesson.next")} ›`, () => move(1), {
        class: "primary",
        "data-key": "next",
        disabled: index === steps.length - 1,
      }),
      select(
        t("lesson.chapter"),
        chapters.map(({ title }, i) => [i, `${i + 1}. ${title}`]),
        step.chapter,
        (i) => go(chapters[i].steps[0].scene),
      ),
      div(
        "dots",
        chapters[step.chapter].steps.map(({ scene, title }) =>
          button("", () => go(scene), {
            "aria-label": title,
            title,
            "aria-current": scene === step.scene ? "step" : null,
          }),
        ),
      ),
      present
        ? presentedSentence(app)
        : [
            lang !== "en" && span("quiet", t("lesson.translated")),
            select(t("lesson.language"), LANGUAGES, lang, (value) => store.set({ lang: value })),
          ],
      button(
        t(present ? "lesson.leave" : "lesson.present"),
        () => store.set({ present: !present }),
        { "data-key": "present" },
      ),
    );
    fill(map, youAreHere(PLACES[step.chapter], go));
    const height = app.heightBelow(columns, map.offsetHeight + 14);
    columns.style.height = app.narrow ? "" : `${height}px`;

    if (shown !== step.scene) {
      memory.player?.dispose();
      fill(stage);
      shown = step.scene;
    }
    // The lesson's own Markdown is the only HTML. Facts, which may quote the reader, go in as text.
    const [text, answer] = [step.html, step.answer].map((html) =>
      Object.assign(div("lesson-text"), { innerHTML: html }),
    );
    if (!app.server.live) {
      for (const link of text.querySelectorAll("a")) link.replaceWith(...link.childNodes);
    }
    const slots = [text, answer].flatMap((part) => [...part.querySelectorAll("[data-fact]")]);
    const scene = new Scene(app, stage, height - 18, memory, (facts) => {
      for (const slot of slots) {
        slot.textContent = String(facts[slot.getAttribute("data-fact") ?? ""] ?? slot.textContent);
      }
    });
    const forward = () =>
      step.answer.trim() && !scene.answered && store.state.at === step.scene
        ? memory.reveal()
        : move(1);
    app.keys = {
      ArrowRight: forward,
      PageDown: forward,
      ArrowLeft: () => move(-1),
      PageUp: () => move(-1),
      Escape: () => store.set({ present: false }),
    };
    stage.ariaLabel = prose.ariaLabel = step.title;
    stage.dataset.scene = step.scene;
    stage.style.fontSize = "";
    try {
      await SCENES[step.scene](scene);
    } finally {
      answer.classList.add("answer");
      fill(prose, h("h2", {}, step.title), text, scene.answered && answer);
    }
    if (!app.narrow) {
      [prose, ...(stage.querySelector(".js-plotly-plot") ? [] : [stage])].forEach(shrinkToFit);
    }
    app.exportable = { picture: stage, title: step.title };
  }
  return { update, dispose: () => memory.player?.dispose() };
}
