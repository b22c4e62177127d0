// What viz/export/page.py packs into a page, for standalone.js, notebook.js and site.js.

import { fromBase64 } from "../core/wire.js";
import { capitalized } from "../core/words.js";
import { loadPlotly } from "../draw/plotly.js";

export const embedded = JSON.parse(document.getElementById("heedmap-data")?.textContent ?? "");
export const main = /** @type {HTMLElement} */ (document.getElementById("heedmap"));
/** @type {[string, string][]} */
export const pageNames = embedded.pages.map((/** @type {string} */ page) => [
  page,
  capitalized(page),
]);
export const dark = matchMedia("(prefers-color-scheme: dark)");
export const theme = () => (dark.matches ? "dark" : "light");

const unzipped = new Blob([fromBase64(embedded.plotly)])
  .stream()
  .pipeThrough(new DecompressionStream("gzip"));
loadPlotly(
  URL.createObjectURL(new Blob([await new Response(unzipped).blob()], { type: "text/javascript" })),
);
main.querySelector(".opening")?.remove();
