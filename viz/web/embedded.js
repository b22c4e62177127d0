// The views inside the Streamlit app. This module outlives page switches, and so does its store.

import { replaceAddress } from "./core/address.js";
import { liveServer } from "./core/server.js";
import { Store } from "./core/store.js";
import { loadPlotly } from "./draw/plotly.js";
import { App } from "./shell.js";

const store = new Store(new URLSearchParams(location.search));
/** @type {Server | undefined} */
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

/**
 * @param {Context} context
 * @param {string[][]} choices
 */
function writeLink({ model, text, pair }, choices) {
  replaceAddress("?", [
    ["model", model],
    ["text", text],
    ...(pair ? [["pair", pair]] : []),
    ...choices,
  ]);
}

/**
 * Streamlit sets its text colour on the page: light text means the dark theme.
 * @param {Element} element
 */
function themeOf(element) {
  const [red] = getComputedStyle(element).color.match(/\d+/g) ?? [];
  return Number(red) > 128 ? "dark" : "light";
}

/**
 * Called by Streamlit on each rerun.
 * @param {{data: Context & {root: string, visitor: string}, parentElement: HTMLElement,
 *   setTriggerValue(name: string, value: unknown): void}} component
 */
export async function render({ data, parentElement, setTriggerValue }) {
  await stylesLoaded;
  if (!parentElement.isConnected) return;
  const open = (/** @type {object} */ wish) => setTriggerValue("open", wish);
  if (app && parentElement.contains(app.root) && app.context.page === data.page) {
    app.host.open = open;
    return app.show(data);
  }
  app?.dispose();
  server ??= liveServer(data.root, data.visitor);
  app = new App(parentElement, data, {
    server,
    can: { run: true, share: true, makeFiles: true, open: () => true },
    store,
    open,
    theme: () => themeOf(parentElement),
    writeLink,
  });
}

// Streamlit changes theme by changing this element's class, and does not rerun.
new MutationObserver(() => app?.refresh()).observe(
  document.querySelector(".stApp") ?? document.body,
  { attributeFilter: ["class"] },
);
