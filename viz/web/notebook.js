// The views on a live model, in the frame that widget.js makes. The notebook's kernel answers.

import { div, fill, h } from "./core/dom.js";
import { remembering, Unanswered } from "./core/server.js";
import { segmented } from "./draw/controls.js";
import { LocalFrame } from "./frame/local.js";
import { embedded, main, pageNames, theme } from "./frame/packed.js";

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
const tabs = div("heedmap");
const frame = new LocalFrame(
  ({ page = pages[0] }) => ({ about, doubt, page, models: [about.name] }),
  {
    server: remembering(askKernel),
    can: { run: true, share: false, makeFiles: true, open: (page) => pages.includes(page) },
    reflect({ context }) {
      tabs.dataset.theme = theme();
      fill(
        tabs,
        h("h1", { class: "quiet" }, about.name),
        segmented("Page", pageNames, context.page, (page) => frame.navigation.go({ page })),
      );
      return { leftOut: [], write() {} }; // the frame has no address
    },
  },
);
addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  waiting.get(data.id)?.(data);
  waiting.delete(data.id);
  if (data.changed) {
    frame.host.server = remembering(askKernel);
    frame.show();
  }
});
main.append(div("notebook-header", tabs, frame.bar));
frame.show();
