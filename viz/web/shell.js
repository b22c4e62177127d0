// What every page shares: the current trace, the output line, notices, keys and the link.

import { t, translated, useLanguage } from "./core/captions.js";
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
import { describe, requestOf } from "./core/experiment.js";
import { Unanswered, Unreachable } from "./core/server.js";
import { hasText } from "./core/store.js";
import { useTheme } from "./core/theme.js";
import { Trace } from "./core/trace.js";
import { button } from "./draw/controls.js";
import { INTACT } from "./fields/request.js";
import { continues, newTokensBox, outputLine } from "./frame/output.js";
import { taskBanner } from "./homework/banner.js";
import { answersLine } from "./views/answers.js";

/** @type {Record<string, () => Promise<{mount(root: HTMLElement, app: App): Page}>>} */
const PAGES = {
  explore: () => import("./pages/explore.js"),
  decode: () => import("./pages/decode.js"),
  lesson: () => import("./pages/lesson.js"),
  lab: () => import("./pages/lab.js"),
  train: () => import("./pages/train.js"),
  homework: () => import("./pages/homework.js"),
};
const NARROW = 860;
const NARROW_FRAME = 560; // a bare picture has nothing beside it
const RECONNECT_MS = 2000;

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
 * @property {(destination: Destination, view?: Partial<State>) => void} open goes to another page,
 *   model or text. A `view` is the whole view there, and inherits nothing
 * @property {() => Address} reflect shows the state outside the page, and returns its address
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
    this.open = host.open;
    /** @type {Trace} set before any page that has a text is updated */
    this.trace = /** @type {any} */ (null);
    /** @type {Record<string, () => void>} */
    this.keys = {};
    /** @type {Exportable | null} */
    this.exportable = null;
    /** The last that was asked for. */
    this.origin = this.wanted;
    this.reconnection = 0;
    /** @type {Page | null} */
    this.page = null;
    /** @type {Promise<void> | null} */
    this.drawing = null;
    this.outdated = false;
    /** Ends the wait in `unlessOutdated`. */
    this.interrupt = () => {};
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
      context.page !== "homework" && button("Export", menu("openExport")),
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
    return this.root.clientWidth < (this.bare ? NARROW_FRAME : NARROW);
  }

  get bare() {
    return this.store.state.bare;
  }

  /**
   * The height left on the first screen below an element's top.
   * @param {HTMLElement} element
   * @param {number} reserve
   */
  heightBelow(element, reserve) {
    if (this.narrow && !this.bare) return 420;
    let top = element.getBoundingClientRect().top;
    for (let parent = element.parentElement; parent; parent = parent.parentElement) {
      top += parent.scrollTop;
    }
    return Math.max(this.bare ? 160 : 260, Math.floor(innerHeight - top - reserve));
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
   * Heads of one kind have the same rows and columns, so the chosen cell stays.
   * @param {Choice} choice
   */
  chooseHead(choice) {
    const { state } = this.store;
    const { kind } = this.trace.resolve(state);
    const kept = choice.kind === kind ? ["token", "key", "key2"] : [];
    if (kind !== "encoder" && choice.kind !== "encoder") kept.push("token");
    const cell = Object.entries(state).filter(
      ([name]) => kept.includes(name) && name in this.store.fields,
    );
    this.store.set({ ...choice, ...Object.fromEntries(cell) });
  }

  /** @param {Context} context */
  show(context) {
    this.context = context;
    this.refresh();
  }

  reflect() {
    return (this.address = this.host.reflect());
  }

  /** The model and the request that the page is to show. An exported file has no switches. */
  get wanted() {
    const { context, store, can } = this;
    return { model: context.model, request: requestOf(context, can.run ? store.state : undefined) };
  }

  /** Redraw. Calls made during a draw are merged into one more. */
  refresh() {
    const { origin, wanted } = this;
    if (JSON.stringify(origin) !== JSON.stringify(wanted)) this.server.abort(origin.request);
    this.origin = wanted;
    this.outdated = true;
    this.interrupt();
    clearTimeout(this.reconnection);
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

  /**
   * Wait for a slow answer, but give way to the next draw if one is asked for meanwhile.
   * @template T
   * @param {Promise<T>} answer
   * @returns {Promise<T>}
   */
  unlessOutdated(answer) {
    return new Promise((resolve, reject) => {
      this.interrupt = () => reject(new Error("Outdated"));
      answer.then(resolve, reject);
      if (this.outdated) setTimeout(this.interrupt); // an answer that is at hand comes first
    });
  }

  /**
   * The trace to draw. A refused target is left out, so that its box stays on screen to be edited.
   * The lesson goes on with the last sentence, as a class is watching and part two may take this one.
   * @param {ModelRequest} request
   * @returns {Promise<{trace: Trace, refusal?: Error}>}
   */
  async load(request) {
    const { model, page, about } = this.context;
    const isCurrent = JSON.stringify(this.trace?.origin) === JSON.stringify({ model, request });
    if (isCurrent || !hasText(page)) return { trace: this.trace };
    this.address.write(); // the answer may be long in coming
    try {
      return { trace: await Trace.load(this.server, model, request) };
    } catch (error) {
      if (page === "lesson" && about && isRefusal(error) && request.text.trim()) {
        const last = this.trace?.origin.model === model && this.trace;
        const trace = last || (await Trace.load(this.server, model, { text: about.examples[0] }));
        return { trace, refusal: error };
      }
      const { target, ...rest } = request;
      if (!target || !isRefusal(error) || this.store.fromLink) throw error;
      return { ...(await this.load(rest)), refusal: error };
    }
  }

  async draw() {
    const { context, store, server } = this;
    useTheme((this.root.dataset.theme = this.host.theme()));
    this.root.classList.toggle("bare", this.bare);
    this.reflect();
    const { request } = this.origin;
    const language = useLanguage(server, store.state.lang);
    try {
      const [module, { trace, refusal }] = await Promise.all([
        PAGES[context.page](),
        this.load(request),
        language,
      ]);
      if (this.outdated) return;
      this.trace = trace;
      this.body.hidden = this.actions.hidden = false;
      this.page ??= module.mount(this.body, this);
      const shown = this.page.showsAnotherModel?.() ? undefined : trace;
      this.drawOutput(shown);
      if (store.fromLink && shown) this.checkLink();
      if (trace) store.fromLink = false;
      this.drawNotices(shown?.info.notes ?? [], shown && refusal);
    } catch (error) {
      await language.catch(() => {}); // the message is to be in it
      if (this.outdated) return; // aborted, or no longer about what is asked
      if (store.fromLink && isRefusal(error) && describe(request).length && context.text.trim()) {
        store.set({ ...INTACT, length: 0 });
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
      if (error instanceof TypeError || error instanceof RangeError) console.error(error); // a bug
      if (!this.outdated) this.drawNotices([], error);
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
    const hasLength = this.context.about?.task === "continue";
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
    const { context, trace, origin } = this;
    if (!this.can.run) return trace ? describe(trace.info.request, !continues(trace.info)) : [];
    if (this.body.hidden || !trace) return describe(origin.request);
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
    const unlinked = this.address.leftOut.map(
      (name) => `The ${name} is too long for a link, so links to this view leave it out.`,
    );
    const failure =
      !!error && notice(translated(messageOf(error)), context.text.trim() ? "error" : "calm");
    const offer = this.otherModelOffer();
    const kept = !this.body.hidden && this.keptSentence;
    if (failure && kept) failure.append(" ", t("lesson.kept", { text: kept }));
    this.output.classList.toggle("misread", !!offer && !kept);
    // New tokens has a box of its own, and is not listed among the switches.
    const keepsLength = context.about?.task === "continue" && !this.body.hidden;
    const reset = () => store.set({ ...INTACT, ...(!keepsLength && { length: 0 }) });
    if (failure && error instanceof Unreachable) {
      failure.append(" ", translated("Trying again…"));
      this.reconnection = setTimeout(() => this.refresh(), RECONNECT_MS);
    } else if (failure && error instanceof Unanswered && !error.refused) {
      failure.append(
        " ",
        button(translated("Try again"), () => this.refresh()),
      );
    }
    fill(
      this.notices,
      taskBanner(this),
      failure,
      active.length > 0 &&
        div(
          "notice experiment",
          h("b", {}, "Lab switches on:"),
          active.map((phrase) => span("chip", phrase)),
          this.can.run && button("Reset", reset),
        ),
      offer,
      [...context.notes, ...store.notes].map((note) => notice(translated(note))),
      !offer && notes.map((note) => this.noticeOf(note)),
      [...rounding, ...unlinked].map((note) => notice(translated(note))),
    );
  }

  /** The sentence that the lesson shows in place of a refused one, if it does. */
  get keptSentence() {
    const { context, trace, page } = this;
    const text =
      context.page === "lesson" && !page?.showsAnotherModel?.() && trace?.origin.request.text;
    return text !== context.text && text;
  }

  /** One click to the model that reads this text's script. It replaces this model's own notes. */
  otherModelOffer() {
    const { otherScript: other, text, page } = this.context;
    if (!other || !hasText(page) || this.page?.showsAnotherModel?.()) return null;
    if (!RegExp(other.pattern, "su").test(text)) return null;
    const line = graveNotice(other.note);
    line.append(
      " ",
      button(translated(other.button), () => this.open({ model: other.model, text })),
    );
    return line;
  }

  /**
   * A model's doubt about its own output is shown calmly, with a stronger model if one is offered.
   * @param {string} note
   */
  noticeOf(note) {
    const { doubt, stronger, text, page } = this.context;
    if (!doubt || !note.startsWith(doubt)) return graveNotice(note);
    const line = notice(translated(note), "calm");
    if (stronger && page !== "lesson") {
      const open = () => this.open({ model: stronger.model, text: stronger.prefix + text });
      line.append(" ", button(`Try it on ${stronger.model}`, open));
    }
    return line;
  }

  dispose() {
    this.listeners.abort();
    clearTimeout(this.reconnection);
    this.page?.dispose?.();
    this.root.remove();
  }
}

/**
 * A note without which the picture would mislead, and which a slide therefore keeps.
 * @param {string} note
 */
function graveNotice(note) {
  const line = notice(translated(note));
  line.classList.add("grave");
  return line;
}

/**
 * @param {unknown} error
 * @returns {error is Unanswered}
 */
const isRefusal = (error) => error instanceof Unanswered && error.refused;
