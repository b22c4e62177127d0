// The views inside the Streamlit app. This module outlives page switches and server restarts, so
// it holds the text and the choices. Streamlit holds the page and the model.

import { openedLink, addressOf } from "./core/address.js";
import { div } from "./core/dom.js";
import { liveServer } from "./core/server.js";
import { Store } from "./core/store.js";
import { loadPlotly } from "./draw/plotly.js";
import { drawBar } from "./frame/bar.js";
import { Input } from "./frame/input.js";
import { impliedVocabulary } from "./frame/vocabulary.js";
import { App } from "./shell.js";

const link = openedLink();
const store = new Store(link);
const bar = div("heedmap-bar");
/** @type {FrameData} the last that was shown */
let data;
/** @type {Input} */
let input;
/** @type {Server} */
let server;
/** @type {App | undefined} */
let app;
/** @type {(wish: object) => void} */
let tellStreamlit;
/** @type {(Wish & {number: number, session: string, origin: Input["origin"]}) | null} */
let pending = null;
let wishes = 0;
let dismissed = "";

loadPlotly(new URL("plotly.min.js", import.meta.url).href);
const stylesLoaded = new Promise((onload) => {
  const href = new URL("styles.css", import.meta.url).href;
  document.head.append(
    Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload }),
  );
});

function context() {
  const news = data.substitution && data.substitution !== dismissed ? [data.substitution] : [];
  return { ...data, ...input.readBy(data.about), notes: [...news, ...data.notes] };
}

/**
 * @param {Wish} wish
 * @param {Input["origin"]} origin
 */
function takeText({ text, pair }, origin) {
  if (text !== undefined) input.set({ text, ...(pair !== undefined && { pair }) }, origin);
}

/**
 * A text that comes with another page or model waits for Streamlit, so that they change together.
 * @param {Wish} wish
 * @param {Input["origin"]} origin
 */
function pursue(wish, origin, session = data.session) {
  if (wish.page || wish.model) {
    pending = { ...wish, origin, session, number: ++wishes };
    const { page, model, number } = pending;
    const isReturning = session !== data.session && model === data.chosen;
    return tellStreamlit({ page, model, number, ...(isReturning && { source: data.source }) });
  }
  if (wish.text !== undefined) delete pending?.text; // this one is newer
  takeText(wish, origin);
  dismissed = data.substitution;
  app?.show(context());
}

/** @type {import("./frame/bar.js").BarActions} */
const actions = {
  type: (texts) => pursue(texts, "typed"),
  choose(choices) {
    store.forgetText(); // the tokens are no longer the same
    store.set(choices);
  },
  pickExample(text) {
    input.keep(text, data.chosen, {});
    pursue({ text }, "example");
  },
  restore() {
    if (!input.displaced || !app) return;
    const { wish, choices } = input.displaced;
    input.displaced = null;
    app.chooseOnArrival(wish, choices);
    const { model, ...texts } = wish;
    pursue(model === data.chosen ? texts : wish, "typed"); // a text alone needs no server
  },
};

/** @type {import("./shell.js").Host["open"]} */
function open(wish, replaced = {}) {
  const { chat, languages } = store.state;
  input.wantsPrefix ||= !!wish.prefixed;
  input.keep(wish.text, data.chosen, { chat, languages, ...replaced });
  // A text with no choices was typed into a box of the page's own.
  pursue(wish, wish.model || Object.keys(replaced).length ? "given" : "typed");
}

/** @type {import("./shell.js").Host["reflect"]} */
function reflect({ model, text, pair }, choices) {
  bar.dataset.theme = app?.root.dataset.theme;
  drawBar(bar, context(), store.state, input, actions);
  const texts = [["text", text], ...(pair ? [["pair", pair]] : [])];
  return addressOf("?", [["model", model], ...texts, ...choices]);
}

/**
 * Streamlit sets its text colour on the page: light text means the dark theme.
 * @param {Element} element
 */
function themeOf(element) {
  const [red] = getComputedStyle(element).color.match(/\d+/g) ?? [];
  return Number(red) > 128 ? "dark" : "light";
}

/** @param {FrameData} first */
function begin(first) {
  input = new Input(link, first.about);
  server = liveServer(new URL("../", import.meta.url).href, first.session);
  if (first.about.chats && !link.has("model") && !link.has("text")) {
    store.setQuietly({ chat: true });
  }
  if (!store.state.vocab && store.state.forced.length) {
    store.setQuietly({ vocab: impliedVocabulary(first.chosen, !!first.substitution) });
  }
}

/**
 * Whether this is to be shown. A server that has restarted is first told what it has forgotten.
 * @param {FrameData} next
 */
function accept(next) {
  if (!data) begin(next);
  else if (next.session !== data.session && next.session !== pending?.session) {
    pursue({ model: data.chosen, ...pending }, pending?.origin ?? "given", next.session);
    return false;
  } else if (pending && next.answered === pending.number) {
    takeText(pending, pending.origin);
    pending = null;
  } else if (next.session !== data.session) return false;
  if (data && next.chosen !== data.chosen) {
    if (store.state.text2 || store.state.other) input.pin(data.about);
    store.setQuietly({ chat: next.about.chats, languages: [] });
  }
  if (data) input.follow(data.model, next.model, next.stronger);
  data = next;
  return true;
}

// The theme changes with a class on some element above ours, and with no rerun.
const themeWatcher = new MutationObserver(() => {
  if (app && app.host.theme() !== app.root.dataset.theme) app.refresh();
});

/**
 * Called by Streamlit on each rerun.
 * @param {{data: FrameData, parentElement: HTMLElement,
 *   setTriggerValue(name: string, value: unknown): void}} component
 */
export async function renderView({ data: next, parentElement, setTriggerValue }) {
  await stylesLoaded;
  if (!parentElement.isConnected) return;
  tellStreamlit = (wish) => setTriggerValue("open", wish);
  if (!accept(next)) return;
  if (app && parentElement.contains(app.root) && app.context.page === data.page) {
    return app.show(context());
  }
  app?.dispose();
  app = new App(parentElement, context(), {
    server,
    can: { run: true, share: true, makeFiles: true, open: () => true },
    store,
    open,
    theme: () => themeOf(parentElement),
    reflect,
  });
  themeWatcher.disconnect();
  for (let above = parentElement.parentElement; above; above = above.parentElement) {
    themeWatcher.observe(above, { attributeFilter: ["class"] });
  }
}

/** @param {{parentElement: HTMLElement}} component */
export async function renderBar({ parentElement }) {
  await stylesLoaded;
  if (parentElement.isConnected && !parentElement.contains(bar)) parentElement.append(bar);
}

// Pictures are fitted to the room below the bar, which grows with its text.
let barHeight = 0;
new ResizeObserver(() => {
  if (!bar.offsetHeight) return;
  if (barHeight && bar.offsetHeight !== barHeight) app?.refresh();
  barHeight = bar.offsetHeight;
}).observe(bar);
