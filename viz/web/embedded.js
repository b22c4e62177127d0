// The views inside the Streamlit app. This module outlives page switches and server restarts.

import { addressOf, recall } from "./core/address.js";
import { div } from "./core/dom.js";
import { liveServer, Unreachable } from "./core/server.js";
import { loadPlotly } from "./draw/plotly.js";
import { drawBar } from "./frame/bar.js";
import { Navigation } from "./frame/navigation.js";
import { replyOf } from "./frame/turns.js";
import { App } from "./shell.js";

const opened = location.search;
const bar = div("heedmap-bar");
/** @type {Navigation} */
let navigation;
/** @type {Server} */
let server;
/** @type {App | undefined} */
let app;

loadPlotly(new URL("plotly.min.js", import.meta.url).href);
const stylesLoaded = new Promise((onload) => {
  const href = new URL("styles.css", import.meta.url).href;
  document.head.append(
    Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload }),
  );
});

/** @type {import("./shell.js").Host["reflect"]} */
function reflect() {
  bar.dataset.theme = app?.root.dataset.theme;
  drawBar(bar, navigation);
  return addressOf("?", navigation.link, () => navigation.memory);
}

/**
 * A restarted server has forgotten the models that were opened by name. The page asks again until
 * this one is back.
 * @param {Server} live
 * @returns {Server}
 */
function reopening(live) {
  /** @type {Server["ask"]} */
  const ask = (question, args) =>
    live.ask(question, args).catch((error) => {
      const { chosen, source, notOpen } = navigation.data;
      const isChosen = /** @type {{model?: string}} */ (args).model === chosen;
      if (!source || !isChosen || error.message !== notOpen) throw error;
      navigation.wake();
      throw Object.assign(new Unreachable(), { message: `${chosen} is opening after a restart.` });
    });
  return { ...live, ask };
}

/**
 * Streamlit sets its text colour on the page: light text means the dark theme.
 * @param {Element} element
 */
function themeOf(element) {
  const [red] = getComputedStyle(element).color.match(/\d+/g) ?? [];
  return Number(red) > 128 ? "dark" : "light";
}

// The theme changes with a class on some element above ours, and with no rerun.
const themeWatcher = new MutationObserver(() => {
  if (app && app.host.theme() !== app.root.dataset.theme) app.refresh();
});

// Pictures are fitted to the room below Streamlit's widgets and the bar, which come and grow in
// their own time. Whatever moves the view also resizes some element that holds it.
let room = 0;
const roomNow = () => app?.heightBelow(app.root.parentElement ?? app.root, 0) ?? 0;
const roomWatcher = new ResizeObserver(() => {
  if (!app?.root.isConnected || Math.abs(roomNow() - room) <= 1) return;
  room = roomNow();
  app.refresh();
});
addEventListener("resize", () => (room = roomNow())); // the app redraws for that by itself

/**
 * Called by Streamlit on each rerun.
 * @param {{data: FrameData, parentElement: HTMLElement,
 *   setTriggerValue(name: string, value: unknown): void}} component
 */
export async function renderView({ data, parentElement, setTriggerValue }) {
  await stylesLoaded;
  if (!parentElement.isConnected) return;
  server ??= reopening(liveServer(new URL("../", import.meta.url).href, data.session));
  navigation ??= new Navigation(new URLSearchParams(opened), data, recall(opened));
  navigation.tellServer = (request) => setTriggerValue("open", request);
  navigation.onChange = () => app?.show(navigation.context);
  navigation.reply = () => replyOf(app);
  if (!navigation.accept(data)) return;
  if (app && parentElement.contains(app.root) && app.context.page === data.page) {
    return navigation.onChange();
  }
  app?.dispose();
  app = new App(parentElement, navigation.context, {
    server,
    can: { run: true, share: true, makeFiles: true, open: () => true },
    store: navigation.store,
    open: (destination, view) => navigation.open(destination, view),
    theme: () => themeOf(parentElement),
    reflect,
  });
  room = roomNow();
  themeWatcher.disconnect();
  roomWatcher.disconnect();
  for (let above = parentElement.parentElement; above; above = above.parentElement) {
    themeWatcher.observe(above, { attributeFilter: ["class"] });
    roomWatcher.observe(above, { box: "border-box" });
  }
}

/** @param {{parentElement: HTMLElement}} component */
export async function renderBar({ parentElement }) {
  await stylesLoaded;
  if (parentElement.isConnected && !parentElement.contains(bar)) parentElement.append(bar);
}
