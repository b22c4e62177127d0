// What a lesson step's picture is given to work with.

import { t } from "../core/captions.js";
import { div, em, fill } from "../core/dom.js";
import { Trace } from "../core/trace.js";
import { marked, resolveToken } from "../core/words.js";
import { headMenus, tokenButtons, tokenMenu } from "../draw/controls.js";

const MOST_TOKEN_BUTTONS = 12;

export class Scene {
  /**
   * @param {App} app
   * @param {HTMLElement} stage
   * @param {number} height
   * @param {Record<string, any>} memory
   * @param {(facts: Values) => void} showFacts
   */
  constructor(app, stage, height, memory, showFacts) {
    this.app = app;
    this.stage = stage;
    this.height = height;
    this.trace = app.trace;
    this.state = app.store.state;
    /** What lasts while the page is open and stays out of the link: a guess, and the player. */
    this.memory = memory;
    /** Fills the text's placeholders. Every statement about the model goes through here. */
    this.facts = showFacts;
    /** Set by a question once it has been answered. */
    this.answered = false;
  }

  /** The steps' own controls, which the link holds. */
  get controls() {
    return this.app.store.state.lesson;
  }

  /** @param {Child[]} children */
  show(...children) {
    fill(this.stage, children);
  }

  /** @param {Partial<State["lesson"]>} changes */
  adjust(changes) {
    this.app.store.adjust("lesson", changes);
  }

  /**
   * For a slider or a box whose step redraws its own picture.
   * @param {Partial<State["lesson"]>} changes
   */
  adjustQuietly(changes) {
    this.app.store.adjustQuietly("lesson", changes);
  }

  /**
   * The height left under an element's top, keeping `below` lines free.
   * @param {HTMLElement} element
   */
  room(element, below = 0) {
    if (this.app.narrow) return 340;
    const used = element.getBoundingClientRect().top - this.stage.getBoundingClientRect().top;
    return Math.max(110, Math.floor(this.height - used - (below + 0.9) * em(this.stage)));
  }

  /**
   * An element to plot into. It is the same one on every redraw of a step, so nothing flashes.
   * @param {string} name
   */
  plot(name) {
    const found = this.stage.querySelector(`[data-plot="${name}"]`);
    const plot = found instanceof HTMLElement ? found : div("plot");
    plot.dataset.plot = name;
    return plot;
  }

  /** @param {ModelRequest} request */
  load(request, model = this.trace.origin.model) {
    return Trace.load(this.app.server, model, request);
  }

  /**
   * @param {string} question
   * @param {object} [args]
   */
  ask(question, args) {
    return this.app.server.ask(question, { ...this.trace.origin, ...args });
  }

  /**
   * An encoder layer's matrices.
   * @param {number} layer
   * @returns {Promise<Record<string, Matrix>>}
   */
  async weights(layer) {
    return Object.fromEntries(
      (await this.app.server.ask("weights", { model: this.trace.origin.model, layer })).arrays,
    );
  }

  /**
   * The head and token that the reader has chosen, or else instructive ones.
   * @param {Kind} kind
   */
  focus(kind) {
    const { trace, state, app } = this;
    const info = trace.info.kinds[kind];
    const score = (/** @type {string} */ name, /** @type {HeadId} */ id) =>
      info.scores[name]?.[id.layer][id.head] ?? 0;
    // A head that picks out other words teaches more than one that rests on itself or on <end>.
    const merit = (/** @type {HeadId} */ id) =>
      kind === "cross"
        ? score("alignment", id)
        : score("focused", id) - score("sink", id) - score("self", id);
    const best = trace.headsOf(kind).reduce((a, b) => (merit(b) > merit(a) ? b : a));
    const choice = trace.resolve({
      kind,
      layer: state.layer ?? best.layer,
      head: state.head ?? best.head,
    });
    const id = { ...choice, head: choice.head === "mean" ? best.head : choice.head };
    const token = resolveToken(state.token, info.queries);
    const pick = (/** @type {number} */ index) => app.store.set({ token: index });
    const [layerMenu, headMenu] = headMenus(info, id, (changes) => app.store.set(changes));
    return {
      id,
      info,
      token,
      pick,
      layerMenu,
      headMenu,
      name: marked(info.queries[token]),
      keys: info.keys.map(marked),
      tokenPicker: (info.queries.length > MOST_TOKEN_BUTTONS ? tokenMenu : tokenButtons)(
        t("token"),
        info.queries,
        token,
        pick,
      ),
    };
  }
}
