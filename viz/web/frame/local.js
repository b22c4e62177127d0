// The frame around the views where there is no Streamlit: in a notebook, and on the static site.

import { div } from "../core/dom.js";
import { App } from "../shell.js";
import { drawBar } from "./bar.js";
import { Navigation } from "./navigation.js";
import { dark, main, theme } from "./packed.js";
import { replyOf } from "./turns.js";

const AS_A_VISITOR = { owner: false, notes: [], join: [], session: "", source: "", stronger: null };

export class LocalFrame {
  bar = div("heedmap-bar");
  /** @type {App | undefined} */
  app;

  /**
   * @param {(wanted: {page?: string, model?: string}) => Pick<FrameData, "page" | "about" |
   *   "models"> & Partial<FrameData>} describe the nearest page and model that there are
   * @param {Pick<import("../shell.js").Host, "server" | "can"> & {reflect(navigation: Navigation):
   *   import("../core/address.js").Address, onMove?(): void}} host
   * @param {Navigation["memory"]} [memory]
   */
  constructor(describe, host, link = new URLSearchParams(), memory = undefined) {
    this.describe = describe;
    this.host = host;
    this.navigation = this.open(link, memory);
    dark.addEventListener("change", () => this.show());
  }

  /**
   * Start afresh, from a link.
   * @param {URLSearchParams} link
   * @param {Navigation["memory"]} [memory]
   * @returns {Navigation}
   */
  open(link, memory) {
    /** @type {(wanted: {page?: string, model?: string}, answered: number) => FrameData} */
    const dataOf = (wanted, answered) => {
      const found = this.describe(wanted);
      const model = found.about.name;
      return { ...AS_A_VISITOR, substitution: "", ...found, model, chosen: model, answered };
    };
    const navigation = new Navigation(link, dataOf(Object.fromEntries(link), 0), memory);
    navigation.onChange = () => this.show();
    navigation.reply = () => replyOf(this.app);
    navigation.tellServer = (/** @type {any} */ { page = navigation.data.page, model, number }) => {
      if (page !== navigation.data.page) this.host.onMove?.();
      navigation.accept(dataOf({ page, model }, number));
      this.show();
    };
    return (this.navigation = navigation);
  }

  show() {
    const { app, navigation } = this;
    const [{ context, store }, { server, can }] = [navigation, this.host];
    if (app?.context.page === context.page && app.server === server && app.store === store) {
      return app.show(context);
    }
    app?.dispose();
    this.app = new App(main, context, {
      ...{ server, can, store, theme },
      open: (destination, view) => navigation.open(destination, view),
      reflect: () => this.reflect(),
    });
  }

  reflect() {
    const { bar, navigation } = this;
    bar.dataset.theme = theme();
    drawBar(bar, navigation);
    return this.host.reflect(navigation);
  }
}
