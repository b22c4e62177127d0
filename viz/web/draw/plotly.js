// Loading Plotly, and drawing with it in the page's font and colours.

import { em } from "../core/dom.js";
import { theme } from "../core/theme.js";
import { addPlotStyles } from "./plotly-internals.js";

const CONFIG = {
  displayModeBar: false,
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  doubleClick: false,
};

/** @type {Promise<unknown>} */
let plotlyLoaded = Promise.resolve();
/** @type {Set<HTMLElement>} */
const drawn = new Set();
/**
 * Plotly is still at work on these, and would fail if they were purged.
 * @type {Set<HTMLElement>}
 */
const unfinished = new Set();

/** @param {HTMLElement} host */
export const isDrawn = (host) => drawn.has(host);

/**
 * Load Plotly, unless the start page has begun to.
 * @param {string} url
 */
export function loadPlotly(url) {
  addPlotStyles();
  if ("Plotly" in window) return;
  const script =
    document.getElementById("heedmap-plotly") ??
    document.head.appendChild(Object.assign(document.createElement("script"), { src: url }));
  plotlyLoaded = new Promise((resolve, reject) => {
    script.onload = resolve;
    script.onerror = () => reject(new Error("Plotly could not be loaded. Reload the page."));
  });
}

/**
 * Plotly reads labels as HTML, and "$" as the start of a formula.
 * @param {string} text
 */
export const escape = (text) =>
  (text || " ").replace(/[&<>$%]/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * Resolves to true if the host had no plot before.
 * @param {HTMLElement} host
 * @param {object[]} data
 * @param {object} layout
 */
export async function draw(host, data, layout) {
  await plotlyLoaded;
  for (const old of drawn) {
    if (!old.isConnected && old !== host && !unfinished.has(old) && drawn.delete(old)) {
      Plotly.purge(old);
    }
  }
  const font = {
    family: getComputedStyle(host).fontFamily,
    size: 0.875 * em(host),
    color: theme.text,
  };
  const clear = "rgba(0,0,0,0)";
  const isNew = !drawn.has(host);
  drawn.add(host);
  unfinished.add(host);
  await Plotly.react(
    host,
    data,
    {
      font,
      paper_bgcolor: clear,
      plot_bgcolor: clear,
      hoverlabel: { font, bgcolor: theme.card, bordercolor: theme.muted },
      ...layout,
    },
    CONFIG,
  ).finally(() => unfinished.delete(host));
  return isNew;
}
