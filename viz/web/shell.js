// What every page shares: the current trace, the output line, notices, keys and the link.

import { useLanguage } from "./core/captions.js";
import {
  afterPaint,
  div,
  fill,
  fillOnChange,
  h,
  isForControl,
  messageOf,
  notice,
  span,
} from "./core/dom.js";
import { describe, NO_EXPERIMENT, requestOf } from "./core/experiment.js";
import { Unanswered } from "./core/server.js";
import { writeLink } from "./core/store.js";
import { useTheme } from "./core/theme.js";
import { Trace } from "./core/trace.js";
import { button } from "./draw/controls.js";
import { continues, newTokensBox, outputLine } from "./frame/output.js";
import { checkVocabulary } from "./frame/vocabulary.js";
import { answersLine } from "./views/answers.js";

/** @type {Record<string, () => Promise<{mount(root: HTMLElement, app: App): Page}>>} */
const PAGES = {
  explore: () => import("./pages/explore.js"),
  decode: () => import("./pages/decode.js"),
  lesson: () => import("./pages/lesson.js"),
  lab: () => import("./pages/lab.js"),
  train: () => import("./pages/train.js"),
};
const NARROW = 860;

/** @typedef {import("./core/address.js").Address} Address */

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
 * @property {(wish: Wish, replaced?: Partial<State>) => void} open
 * @property {(context: Context, choices: string[][]) => Address} reflect shows the state outside
 *   the page, and returns the address that would reproduce it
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
    /** @type {Exportable | null} */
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
    /** @type {Address} */
    this.address = { leftOut: [], write() {} };

    this.output = h("p", { class: "output", dir: "auto", "aria-live": "polite" });
    this.length = div("new-tokens");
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
      div("status", this.output, this.length, this.actions),
      this.notices,
      this.body,
    );
    parent.append(this.root);

    this.listeners = new AbortController();
    const { signal } = this.listeners;
    addEventListener("keydown", (event) => this.onKey(event), { signal });
    addEventListener("resize", () => this.refresh(), { signal });
    this.store.onChange = () => this.refresh();
    this.store.onQuietChange = () => this.reflect().write();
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
   * @param {Wish} wish
   * @param {Partial<State>} [choices]
   */
  open(wish, choices = {}) {
    const replaced = Object.entries(this.store.state).filter(([name]) => name in choices);
    this.chooseOnArrival(wish, choices);
    this.host.open(wish, Object.fromEntries(replaced));
  }

  /**
   * @param {Wish} wish
   * @param {Partial<State>} choices
   */
  chooseOnArrival({ page, model = this.context.model, text = this.context.text }, choices) {
    const changes = model !== this.context.model || text !== this.context.text;
    this.onArrival = changes && !page ? { model, choices } : null;
    if (!this.onArrival) this.store.set(choices);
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

  reflect() {
    this.address = this.host.reflect(this.context, writeLink(this.store.state, this.context.page));
    return this.address;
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
      // Writing the address is slow enough to delay the picture, so it goes second.
      afterPaint().then(() => {
        if (this.drawing || !this.root.isConnected) return;
        this.address.write();
        this.root.setAttribute("aria-busy", "false");
      });
    })();
    return this.drawing;
  }

  /** Whether the Lab's switches and steering apply here. */
  get experiments() {
    return this.can.run && !["lesson", "train"].includes(this.context.page);
  }

  /**
   * The trace to draw. If its target is refused, the one without it, so that the box can be mended.
   * @param {ModelRequest} request
   * @returns {Promise<{trace: Trace, refusal?: Error}>}
   */
  async load(request) {
    const { model, page } = this.context;
    const isCurrent = JSON.stringify(this.trace?.origin) === JSON.stringify({ model, request });
    if (isCurrent || page === "train") return { trace: this.trace };
    this.address.write(); // the answer may be long in coming
    try {
      return { trace: await Trace.load(this.server, model, request) };
    } catch (error) {
      const { target, ...rest } = request;
      if (!target || !isRefusal(error) || this.store.fromLink) throw error;
      return { ...(await this.load(rest)), refusal: error };
    }
  }

  async draw() {
    const { context, store, server } = this;
    useTheme((this.root.dataset.theme = this.host.theme()));
    if (this.experiments) checkVocabulary(store, context.about?.vocabulary ?? "");
    this.reflect();
    const request = requestOf(context, this.experiments ? store.state : undefined);
    try {
      const [module, { trace, refusal }] = await Promise.all([
        PAGES[context.page](),
        this.load(request),
        useLanguage(server, context.page === "lesson" ? store.state.lang : "en"),
      ]);
      this.trace = trace;
      this.body.hidden = this.actions.hidden = false;
      this.page ??= module.mount(this.body, this);
      const shown = this.page.showsAnotherModel?.() ? undefined : trace;
      this.drawOutput(shown);
      if (store.fromLink && shown) this.checkLink();
      if (trace) store.fromLink = false;
      this.drawNotices(shown?.info.notes ?? [], refusal);
    } catch (error) {
      if (store.fromLink && isRefusal(error) && describe(request).length && context.text.trim()) {
        store.set(NO_EXPERIMENT);
        return void store.notes.push(`The link's Lab switches were ignored. ${error.message}`);
      }
      if (isRefusal(error)) store.fromLink = false;
      this.body.hidden = this.actions.hidden = true;
      this.root.classList.remove("presenting"); // uncover the sentence bar, where the remedy is
      this.drawOutput();
      return this.drawNotices([], error);
    }
    try {
      await this.page.update();
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) console.error(error); // our fault
      this.drawNotices([], error);
    }
  }

  /** @param {Trace} [trace] */
  drawOutput(trace) {
    const info = trace?.info;
    // A screen reader reads it out whenever it is written.
    fillOnChange(
      this.output,
      [trace?.origin],
      () => trace && (answersLine(trace) ?? outputLine(trace.info)),
    );
    const hasLength = this.experiments && this.context.about?.task === "continue";
    fill(this.length, info && hasLength && newTokensBox(info, this.store));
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
  }

  /** What is not as usual in the picture, or in the request that failed. */
  activeSwitches() {
    const { context, store, trace } = this;
    if (!this.can.run) return trace ? describe(trace.info.request, !continues(trace.info)) : [];
    if (!this.experiments) return [];
    if (this.body.hidden) return describe(requestOf(context, store.state));
    return describe(trace.origin.request, context.about?.task !== "continue");
  }

  /**
   * @param {string[]} notes
   * @param {unknown} [error]
   */
  drawNotices(notes, error) {
    const { context, store, trace } = this;
    const active = this.activeSwitches();
    const rounding = trace?.info.rounded
      ? ["To keep this file small, Q, K and V are rounded to about three digits."]
      : [];
    const unlinked = this.address.leftOut.length
      ? [
          `The ${this.address.leftOut.join(" and ")} is too long for a link, so links to this view leave it out.`,
        ]
      : [];
    const failure = !!error && notice(messageOf(error), context.text.trim() ? "error" : "note");
    if (failure && error instanceof Unanswered && !error.refused) {
      failure.append(
        " ",
        button("Try again", () => this.refresh()),
      );
    }
    fill(
      this.notices,
      failure,
      active.length > 0 &&
        div(
          "notice experiment",
          h("b", {}, "Lab switches on:"),
          active.map((phrase) => span("chip", phrase)),
          this.can.run && button("Reset", () => store.set(NO_EXPERIMENT)),
        ),
      [...context.notes, ...store.notes, ...notes, ...rounding, ...unlinked].map((note) =>
        this.noticeOf(note),
      ),
    );
  }

  /**
   * A small model's doubt of its own output is no fault, and there may be a better model to try.
   * @param {string} note
   */
  noticeOf(note) {
    const { doubt, stronger, model, page } = this.context;
    if (!doubt || !note.startsWith(doubt)) return notice(note);
    const line = notice(note, "calm");
    if (stronger?.usable && model === stronger.weak && page !== "lesson") {
      const open = () => this.open({ model: stronger.model, prefixed: true });
      line.append(" ", button(`Try it on ${stronger.model}`, open));
    }
    return line;
  }

  dispose() {
    this.listeners.abort();
    this.page?.dispose?.();
    this.root.remove();
  }
}

/**
 * @param {unknown} error
 * @returns {error is Unanswered}
 */
const isRefusal = (error) => error instanceof Unanswered && error.refused;
