// The views on a live model, in the frame that widget.js makes. The notebook's kernel answers.

import { div, fill, h } from "./core/dom.js";
import { remembering, Unanswered } from "./core/server.js";
import { segmented } from "./draw/controls.js";
import { drawBar } from "./frame/bar.js";
import { Navigation } from "./frame/navigation.js";
import { dark, embedded, main, pageNames, theme } from "./frame/packed.js";
import { replyOf } from "./frame/turns.js";
import { App } from "./shell.js";

const LONGEST_MESSAGE = 8e6; // Jupyter drops the kernel's connection at 10 MB

/** @type {Map<string, (reply: {refusal?: string, bytes: ArrayBuffer}) => void>} */
const waiting = new Map();

/** @type {Parameters<typeof remembering>[0]} */
const askKernel = (question, args, signal) =>
  new Promise((resolve, reject) => {
    const [id, body] = [String(Math.random()), JSON.stringify(args)];
    if (body.length > LONGEST_MESSAGE) {
      throw new Unanswered("That is too large to send to the kernel. Try less text.", true);
    }
    waiting.set(id, ({ refusal, bytes }) =>
      refusal === undefined ? resolve(bytes) : reject(new Unanswered(refusal, true)),
    );
    signal?.addEventListener("abort", () => reject(signal.reason));
    parent.postMessage({ id, question, body }, "*");
  });

/** @type {{about: About, doubt: string, pages: string[]}} */
const { about, doubt, pages } = embedded;
const navigation = new Navigation(new URLSearchParams(), {
  ...{ about, doubt, page: pages[0], model: about.name, chosen: about.name, models: [about.name] },
  ...{ owner: false, notes: [], join: [], session: "", source: "", answered: 0, substitution: "" },
  stronger: null,
});
const [tabs, bar] = [div("heedmap"), div("heedmap-bar")];
const header = div("notebook-header", tabs, bar);
let server = remembering(askKernel);
/** @type {App | undefined} */
let app;

/** @type {import("./shell.js").Host["reflect"]} */
function reflect() {
  const { context, store, input, saved } = navigation;
  tabs.dataset.theme = bar.dataset.theme = theme();
  fill(
    tabs,
    h("h1", { class: "quiet" }, about.name),
    segmented("Page", pageNames, context.page, (page) => navigation.go({ page })),
  );
  drawBar(bar, context, store.state, { recent: input.recent, restorable: saved?.lost }, navigation);
  return { leftOut: [], write() {} }; // the frame has no address
}

function show() {
  const { context, store } = navigation;
  if (app?.context.page === context.page && app.server === server) return app.show(context);
  app?.dispose();
  app = new App(main, context, {
    server,
    can: { run: true, share: false, makeFiles: true, open: (page) => pages.includes(page) },
    store,
    open: (destination, view) => navigation.open(destination, view),
    theme,
    reflect,
  });
}

navigation.onChange = show;
navigation.reply = () => replyOf(app);
navigation.tellServer = (/** @type {any} */ { page = navigation.data.page, number }) => {
  navigation.accept({ ...navigation.data, page, answered: number });
  show();
};
addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  waiting.get(data.id)?.(data);
  waiting.delete(data.id);
  if (data.changed) {
    server = remembering(askKernel);
    show();
  }
});
dark.addEventListener("change", show);
main.append(header);
show();
