// The static site: the app's pages, on a model that runs in the visitor's browser.

import { addressOf, recall } from "./core/address.js";
import { afterPaint, div, fillOnChange, h } from "./core/dom.js";
import { hasText } from "./core/store.js";
import { button, select } from "./draw/controls.js";
import { LocalFrame } from "./frame/local.js";
import { embedded, main, theme } from "./frame/packed.js";
import { DEFAULT_MODEL } from "./generated/limits.js";
import { Engine } from "./site/engine.js";
import { drawProgress, openAbout, pageLinks } from "./site/header.js";
import { keepOnly } from "./site/parts.js";
import { siteServer } from "./site/server.js";

/** @type {SiteData} */
const site = embedded;
const { pages, models, doubt, chatTexts } = site;
const names = models.map(({ about }) => about.name);
// The link follows the "#", so the host is never told a sentence, and every view is one cached page.
const link = () => new URLSearchParams(location.hash.slice(1) || location.search);
const OURS = "heedmap"; // the state of a history entry that this page wrote

const engine = new Engine(site);
const [links, progress, picker] = [h("nav"), div("site-progress"), div("heedmap-bar site-model")];
const about = button("About", () => frame.app && openAbout(frame.app), { class: "link" });
const top = div("heedmap site-top", h("h1", {}, "Heedmap"), links, progress, about);
let [loaded, isReturning] = ["", false];

/** @type {LocalFrame["describe"]} */
function describe({ page = pages[0], model = names[0] }) {
  const { about: found, otherScript } = models[names.indexOf(model)] ?? models[0];
  const lacks = [!pages.includes(page) && "page", !names.includes(model) && "model"].find(Boolean);
  return {
    ...{ about: found, otherScript, models: names, doubt, chatTexts, isSite: true },
    page: pages.includes(page) ? page : pages[0],
    substitution: lacks ? `The link's ${lacks} is not on this site. It needs the Heedmap app.` : "",
  };
}

/** @returns {string} */
function currentModel() {
  const { page, model } = frame.navigation.data;
  return page === "homework" ? DEFAULT_MODEL : model;
}

/** The picture goes first. A frame in a slide loads the model only if it has to. */
async function loadAhead() {
  if (loaded === currentModel() || frame.navigation.store.state.bare) return;
  loaded = currentModel();
  await frame.app?.drawing;
  await afterPaint();
  await engine.load(loaded).catch(() => {}); // the top row says why
}

/** @type {LocalFrame["host"]["reflect"]} */
function reflect(navigation) {
  const { page, model } = navigation.data;
  top.dataset.theme = picker.dataset.theme = theme();
  sentence.hidden = !hasText(page);
  fillOnChange(links, [page], () => pageLinks(page, (to) => frame.navigation.go({ page: to })));
  /** @type {[string, string][]} */
  const titles = models.map((each) => [each.about.name, each.title]);
  fillOnChange(picker, [model], () =>
    select("Model", titles, model, (to) => frame.navigation.go({ model: to })),
  );
  loadAhead();
  return addressOf("#", [["page", page], ...navigation.link], () => navigation.memory);
}

/** So that Back returns to the page that is being left. */
function onMove() {
  if (isReturning) return;
  frame.app?.reflect().write();
  history.pushState(OURS, "");
  scrollTo(0, 0);
}

const server = siteServer(site, engine, currentModel);
/** @type {import("./shell.js").Abilities} */
const can = { run: true, share: true, makeFiles: false, open: (page) => pages.includes(page) };
const frame = new LocalFrame(
  describe,
  { server, can, reflect, onMove },
  link(),
  recall(location.hash),
);
const sentence = div("site-sentence", frame.bar, picker);

function retry() {
  loaded = "";
  frame.show();
}

// As in the app, Back changes the page and keeps the text. A pasted link opens its whole view.
addEventListener("popstate", () => {
  isReturning = true;
  if (history.state === OURS) frame.navigation.go({ page: link().get("page") ?? pages[0] });
  else frame.open(link());
  isReturning = false;
  history.replaceState(OURS, "");
  frame.show();
});
history.replaceState(OURS, "");
engine.onChange = () => {
  const height = top.offsetHeight;
  drawProgress(progress, engine, retry);
  // Pictures are fitted to the room below. A page that is drawing may be what asked for the model.
  if (top.offsetHeight !== height && !frame.app?.drawing) frame.app?.refresh();
};
main.append(h("header", {}, top, sentence));
frame.show();
const recorded = site.recorded.map(([, , part]) => part);
keepOnly([...Object.values(site.runtime), ...models.map(({ part }) => part), ...recorded]);
