// The views in an exported file or a notebook cell, with no server.

import { addressOf } from "./core/address.js";
import { div, fill, h } from "./core/dom.js";
import { recordedServer } from "./core/server.js";
import { Store } from "./core/store.js";
import { fromBase64 } from "./core/wire.js";
import { segmented, select } from "./draw/controls.js";
import { loadPlotly } from "./draw/plotly.js";
import { App } from "./shell.js";

/**
 * @type {{model: string, sentences: string[], pages: string[], plotly: string, link?: string,
 *   hasChat?: boolean, answers: [string, object, string][]}}
 */
const data = JSON.parse(document.getElementById("heedmap-data")?.textContent ?? "");
const main = /** @type {HTMLElement} */ (document.getElementById("heedmap"));
const unzipped = new Blob([fromBase64(data.plotly)])
  .stream()
  .pipeThrough(new DecompressionStream("gzip"));
loadPlotly(
  URL.createObjectURL(new Blob([await new Response(unzipped).blob()], { type: "text/javascript" })),
);

// The link lives after the "#", which works on any static host and from a local file.
const link = new URLSearchParams(location.hash.slice(1) || data.link || "");
const store = new Store(link);
const server = recordedServer(data.answers);
const can = {
  run: false,
  share: false,
  makeFiles: false,
  open: (/** @type {string} */ name) => data.pages.includes(name),
};
const dark = matchMedia("(prefers-color-scheme: dark)");
const header = div("heedmap standalone-header");
let page = data.pages.find((each) => each === link.get("page")) ?? data.pages[0];
let text = data.sentences.find((each) => each === link.get("text")) ?? data.sentences[0];
/** @type {App | undefined} */
let app;

const theme = () => (dark.matches ? "dark" : "light");

/**
 * @param {Context} context
 * @param {string[][]} choices
 */
function reflect(context, choices) {
  return addressOf("#", [["page", context.page], ["text", context.text], ...choices]);
}

/** @param {Wish} wish */
function open(wish) {
  if (wish.text && wish.text !== text) store.forgetText();
  page = data.pages.find((each) => each === wish.page) ?? page;
  text = data.sentences.find((each) => each === wish.text) ?? text;
  header.dataset.theme = theme();
  fill(
    header,
    h("h1", {}, "Heedmap"),
    segmented(
      "Page",
      data.pages.map((each) => [each, each[0].toUpperCase() + each.slice(1)]),
      page,
      (chosen) => open({ page: chosen }),
    ),
    data.sentences.length > 1
      ? select(
          "Sentence",
          data.sentences.map((each) => [each, each]),
          text,
          (chosen) => open({ text: chosen }),
        )
      : h("p", { class: "sentence", dir: "auto", title: text }, text),
    h("span", { class: "quiet" }, data.model),
  );
  app?.dispose();
  const context = {
    page,
    model: data.model,
    text,
    pair: "",
    models: [],
    hasChat: data.hasChat,
    owner: false,
    notes: [],
    join: [],
  };
  app = new App(main, context, { server, can, store, theme, open, reflect });
}

main.append(header);
addEventListener("hashchange", () => location.reload()); // another link to this file was opened
dark.addEventListener("change", () => open({}));
open({});
