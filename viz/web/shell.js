// What every page shares: the current trace, the output line, notices, keys and the link.

import { useLanguage } from "./core/captions.js";
import { div, fill, h, isForControl, messageOf, notice, span } from "./core/dom.js";
import { describe, NO_EXPERIMENT, requestOf } from "./core/experiment.js";
import { writeLink } from "./core/store.js";
import { useTheme } from "./core/theme.js";
import { Trace } from "./core/trace.js";
import { button } from "./draw/controls.js";

/** @type {Record<string, () => Promise<{mount(root: HTMLElement, app: App): Page}>>} */
const PAGES = {
  explore: () => import("./pages/explore.js"),
  decode: () => import("./pages/decode.js"),
  lesson: () => import("./pages/lesson.js"),
  lab: () => import("./pages/lab.js"),
  train: () => import("./pages/train.js"),
};
const NARROW = 860;

/**
 * @typedef {object} Abilities
 * @property {boolean} run the model is at hand, so any text or experiment can be asked for
 * @property {boolean} share the address opens this view for other people
 * @property {boolean} makeFiles there is a server to write GIFs, HTML and saved traces
 * @property {(page: string) => boolean} open whether there is such a page to go to
 */

/**
 * What differs between the app and an exported file.
 * @typedef {object} Host
 * @property {Server} server
 * @property {Abilities} can
 * @property {import("./core/store.js").Store} store
 * @property {() => "light" | "dark"} theme
 * @property {(wish: {page?: string, model?: string, text?: string}) => void} open
 * @property {(context: Context, choices: string[][]) => void} writeLink
 */

export class App {
  /**
   * @param {HTMLElement} parent
   * @param {Context} context
   * @param {Host} host
   */
  constructor(parent, context, host) {
    this.context = context;
    this.host = host;
    this.store = host.store;
    this.server = host.server;
    this.can = host.can;
    /** @type {Trace} set before any page but Train is updated */
    this.trace = /** @type {any} */ (null);
    /** @type {Record<string, () => void>} */
    this.keys = {};
    /** @type {{picture: HTMLElement, title: string, choice?: Choice, animated?: boolean} | null} */
    this.exportable = null;
    /**
     * Choices that wait for the model or sentence that a page asked for.
     * @type {{model: string, choices: Partial<State>} | null}
     */
    this.onArrival = null;
    /** @type {Page | null} */
    this.page = null;
    /** @type {Promise<void> | null} */
    this.drawing = null;
    this.outdated = false;

    this.output = h("p", { class: "output", dir: "auto", "aria-live": "polite" });
    this.notices = div("notices");
    this.body = div("page");
    const menu = (/** @type {"openShare" | "openExport"} */ name) => async () =>
      (await import("./share/dialogs.js"))[name](this);
    this.actions = div(
      "actions",
      this.can.share && button("Share", menu("openShare")),
      button("Export", menu("openExport")),
    );
    this.root = div(
      `heedmap page-${context.page}`,
      div("status", this.output, this.actions),
      this.notices,
      this.body,
    );
    parent.append(this.root);

    this.listeners = new AbortController();
    const { signal } = this.listeners;
    addEventListener("keydown", (event) => this.onKey(event), { signal });
    addEventListener("resize", () => this.refresh(), { signal });
    this.store.onChange = () => this.refresh();
    this.store.onQuietChange = () => this.writeLink();
    this.refresh();
  }

  get narrow() {
    return this.root.clientWidth < NARROW;
  }

  /**
   * The height left on the first screen below an element's top.
   * @param {HTMLElement} element
   * @param {number} reserve
   */
  heightBelow(element, reserve) {
    if (this.narrow) return 420;
    let top = element.getBoundingClientRect().top;
    for (let parent = element.parentElement; parent; parent = parent.parentElement) {
      top += parent.scrollTop;
    }
    return Math.max(260, Math.floor(innerHeight - top - reserve));
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (!this.root.isConnected) return this.dispose();
    const action = this.keys[event.key];
    const pages = event.key.startsWith("Page"); // a clicker must work wherever the focus is
    if (!action || this.body.hidden || (!pages && isForControl(event))) return;
    event.preventDefault();
    action();
  }

  /**
   * Go to another page, model or sentence, with these choices.
   * @param {Parameters<Host["open"]>[0]} wish
   * @param {Partial<State>} [choices]
   */
  open(wish, choices = {}) {
    const { model = this.context.model, text = this.context.text } = wish;
    const changes = model !== this.context.model || text !== this.context.text;
    if (changes && !wish.page) this.onArrival = { model, choices };
    else this.store.set(choices);
    if (changes || wish.page) this.host.open(wish);
  }

  /** @param {Context} context */
  show(context) {
    const before = this.context;
    this.context = context;
    const newModel = context.model !== before.model;
    if (newModel || context.text !== before.text || context.pair !== before.pair) {
      const arrived = this.onArrival?.model === context.model ? this.onArrival.choices : null;
      this.store.forgetText();
      this.store.set({ ...(newModel && NO_EXPERIMENT), ...arrived });
      if (arrived) this.onArrival = null;
    }
    this.refresh();
  }

  writeLink() {
    this.host.writeLink(this.context, writeLink(this.store.state, this.context.page));
  }

  /** Redraw. Calls made during a draw are merged into one more. */
  refresh() {
    this.outdated = true;
    this.root.setAttribute("aria-busy", "true");
    this.drawing ??= (async () => {
      await Promise.resolve();
      while (this.outdated && this.root.isConnected) {
        this.outdated = false;
        await this.draw();
      }
      this.drawing = null;
      this.root.setAttribute("aria-busy", "false");
    })();
    return this.drawing;
  }

  async draw() {
    const { context, store, server } = this;
    useTheme((this.root.dataset.theme = this.host.theme()));
    this.writeLink();
    const needsTrace = context.page !== "train";
    const request = requestOf(
      context,
      this.can.run && context.page !== "lesson" ? store.state : undefined,
    );
    const origin = { model: context.model, request };
    try {
      const isCurrent =
        !needsTrace || JSON.stringify(this.trace?.origin) === JSON.stringify(origin);
      const [module, trace] = await Promise.all([
        PAGES[context.page](),
        isCurrent ? this.trace : Trace.load(server, context.model, request),
        useLanguage(server, context.page === "lesson" ? store.state.lang : "en"),
      ]);
      this.trace = trace;
      this.body.hidden = this.actions.hidden = false;
      this.output.textContent = needsTrace ? outputLine(trace) : "";
      this.page ??= module.mount(this.body, this);
      if (store.fromLink && needsTrace) this.checkLink();
      this.drawNotices(needsTrace ? trace.info.notes : []);
    } catch (error) {
      if (store.fromLink && describe(request).length && context.text.trim()) {
        store.set(NO_EXPERIMENT);
        return void store.notes.push(`The link's Lab switches were ignored. ${messageOf(error)}`);
      }
      store.fromLink = false;
      this.body.hidden = this.actions.hidden = true;
      this.root.classList.remove("presenting"); // uncover the sentence bar, where the remedy is
      this.output.textContent = "";
      return this.drawNotices([], messageOf(error));
    }
    try {
      await this.page.update();
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) console.error(error); // our fault
      this.drawNotices([], messageOf(error));
    }
  }

  /** Say so, once, if the link points at something that this model or text lacks. */
  checkLink() {
    const { store, trace } = this;
    const { state } = store;
    const choice = trace.resolve(state);
    const info = trace.info.kinds[choice.kind];
    const lost = /** @type {const} */ (["kind", "layer", "head"]).some(
      (name) => state[name] !== null && state[name] !== choice[name],
    );
    const past =
      (state.token ?? 0) >=
        Math.max(...trace.kinds.map((kind) => trace.info.kinds[kind].queries.length)) ||
      (state.key ?? 0) >= info.keys.length ||
      (state.step ?? 0) >= Math.max(1, trace.info.steps.length);
    if (lost || past) {
      store.notes.push(
        "The link points to a head, token or step that is not here, so this is the nearest view.",
      );
    }
    store.fromLink = false;
  }

  /**
   * @param {string[]} notes
   * @param {string} [error]
   */
  drawNotices(notes, error) {
    const { context, store, trace } = this;
    const active = describe(
      this.can.run || !trace ? requestOf(context, store.state) : trace.info.request,
    );
    const unused = ["lesson", "train"].includes(context.page) ? " (not applied on this page)" : "";
    const rounding = trace?.info.rounded
      ? ["To keep this file small, Q, K and V are rounded to about three digits."]
      : [];
    fill(
      this.notices,
      error && notice(error, context.text.trim() ? "error" : "note"),
      active.length > 0 &&
        div(
          "notice experiment",
          h("b", {}, `Lab switches on${unused}:`),
          active.map((phrase) => span("chip", phrase)),
          this.can.run && button("Reset", () => store.set(NO_EXPERIMENT)),
        ),
      [...context.notes, ...store.notes, ...notes, ...rounding].map((note) => notice(note)),
    );
  }

  dispose() {
    this.listeners.abort();
    this.page?.dispose?.();
    this.root.remove();
  }
}

/** @param {Trace} trace */
function outputLine({ info }) {
  return info.decoder && !info.encoder && info.output ? `…${info.output}` : info.output;
}
