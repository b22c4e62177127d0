// The views in an exported file or a notebook cell, with no server.

import { addressOf, recall } from "./core/address.js";
import { div, fill, h } from "./core/dom.js";
import { recordedServer } from "./core/server.js";
import { readLink, Store } from "./core/store.js";
import { segmented, select } from "./draw/controls.js";
import { dark, embedded, main, pageNames, theme } from "./frame/packed.js";
import { App } from "./shell.js";

/**
 * @type {{model: string, sentences: string[], pages: string[], link?: string,
 *   chatTexts?: string[], answers: [string, object, string][]}}
 */
const data = embedded;

// The link lives after the "#", which works on any static host and from a local file.
// "#bare=1" alone frames the view that the file was saved on.
const hash = location.hash.slice(1);
const link = new URLSearchParams(
  ["", "bare=1"].includes(hash) ? `${data.link ?? ""}&${hash}` : hash,
);
const server = recordedServer(data.answers);
const can = {
  run: false,
  share: false,
  makeFiles: false,
  open: (/** @type {string} */ name) => data.pages.includes(name),
};
const header = div("heedmap standalone-header");
let [page, text] = [data.pages[0], data.sentences[0]];
const store = new Store(link, moveTo(Object.fromEntries(link)));
Object.assign(store, recall(location.hash));
/** @type {App | undefined} */
let app;

/**
 * A page or a sentence that this file lacks is ignored.
 * @param {Destination} destination
 */
function moveTo(destination) {
  page = data.pages.find((each) => each === destination.page) ?? page;
  text = data.sentences.find((each) => each === destination.text) ?? text;
  return { page, text, model: data.model };
}

function reflect() {
  const pairs = [["page", page], ["text", text], ...store.link];
  return addressOf("#", pairs, () => ({ values: store.values, guesses: store.guesses }));
}

/** @type {import("./shell.js").Host["open"]} */
function open(destination, view) {
  if ((destination.page ?? page) !== page && location.protocol !== "about:") {
    reflect().write();
    history.pushState(null, ""); // so that Back returns here
  }
  show(destination, view);
}

/** @type {import("./shell.js").Host["open"]} */
function show(destination, view) {
  store.move(moveTo(destination), view);
  header.dataset.theme = theme();
  fill(
    header,
    h("h1", {}, "Heedmap"),
    pageNames.length > 1 && segmented("Page", pageNames, page, (chosen) => open({ page: chosen })),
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
    chatTexts: data.chatTexts,
    owner: false,
    notes: [],
    join: [],
  };
  app = new App(main, context, { server, can, store, theme, open, reflect });
}

main.append(header);
addEventListener("hashchange", () => {
  const other = new URLSearchParams(location.hash.slice(1));
  show(Object.fromEntries(other), readLink(other).choices);
});
dark.addEventListener("change", () => show({}));
show({});
