// What a lesson step's picture is given to work with.

import { t } from "../core/captions.js";
import { div, em, fill } from "../core/dom.js";
import { controlsOf, prefixed } from "../core/store.js";
import { Trace } from "../core/trace.js";
import { marked } from "../core/words.js";
import { headMenus, tokenButtons, tokenMenu } from "../draw/controls.js";

const MOST_TOKEN_BUTTONS = 12;
const FEWEST_ROWS = 3;
const MOST_ROWS = 14;
const MOST_ROWS_ON_A_PHONE = 10;
const HEIGHT_ON_A_PHONE = 340;

export class Scene {
  /**
   * @param {App} app
   * @param {HTMLElement} stage
   * @param {Record<string, any>} memory
   */
  constructor(app, stage, memory) {
    this.app = app;
    this.stage = stage;
    this.trace = app.trace;
    this.state = app.store.state;
    /** What outlasts a redraw and is no choice, such as the player. */
    this.memory = memory;
    /**
     * What the text's {{#name}} sections depend on. A step adds its own.
     * @type {Record<string, boolean>}
     */
    this.conditions = {
      live: app.can.run,
      trains: app.can.open("train"),
      positions: app.trace.info.encoder?.scheme !== "none",
    };
    /** Set by the page once the text stands beside the picture. */
    this.onRedraw = () => {};
    /** Set by a step whose model is absent: its text then leaves out what quotes the picture. */
    this.withoutPicture = false;
    /** @type {unknown} the head and token that `focus` last gave */
    this.focused = null;
    /** Set by a question: whether it has been answered, and how to give the answer away. */
    this.answered = false;
    /** @type {(() => void) | null} */
    this.reveal = null;
    /**
     * Set by a step whose links lead to its own model, text and settings.
     * @type {(Destination & {view: Partial<State>}) | null}
     */
    this.leadsTo = null;
  }

  /** The steps' own controls, by their names after "lesson.". */
  get controls() {
    return controlsOf("lesson", this.app.store.state);
  }

  /** @param {Child[]} children */
  show(...children) {
    fill(this.stage, children);
  }

  /**
   * Redraw a part of the picture. The text follows.
   * @param {Element} part
   * @param {Child[]} children
   */
  redraw(part, ...children) {
    fill(part, children);
    this.onRedraw();
  }

  /**
   * Fill a part of the picture that is on show with as many rows as the stage has room for.
   * @param {Element} part
   * @param {(rows: number) => Child} content
   */
  fitRows(part, content) {
    const { stage } = this;
    let rows = this.app.narrow ? MOST_ROWS_ON_A_PHONE : MOST_ROWS;
    for (;;) {
      this.redraw(part, content(rows));
      const excess = stage.scrollHeight - stage.clientHeight;
      if (excess <= 1 || rows === FEWEST_ROWS) return rows;
      rows = Math.max(FEWEST_ROWS, rows - Math.ceil(excess / (2.2 * em(stage))));
    }
  }

  /** @param {Record<string, boolean>} conditions */
  decide(conditions) {
    Object.assign(this.conditions, conditions);
  }

  /** @param {Partial<Controls<"lesson">>} changes */
  adjust(changes) {
    this.app.store.set(prefixed("lesson", changes));
  }

  /**
   * For a slider or a box whose step redraws its own picture.
   * @param {Partial<Controls<"lesson">>} changes
   */
  adjustQuietly(changes) {
    this.app.store.setQuietly(prefixed("lesson", changes));
  }

  /**
   * The height that an element can take beside all else on the stage, keeping `spare` lines free.
   * @param {HTMLElement} element
   */
  room(element, spare = 0) {
    if (this.app.narrow && !this.app.bare) return HEIGHT_ON_A_PHONE;
    const { stage } = this;
    const size = em(stage);
    const above = element.getBoundingClientRect().top - stage.getBoundingClientRect().top;
    let below = 0;
    for (let next = element.nextElementSibling; next; next = next.nextElementSibling) {
      below += next.getBoundingClientRect().height + 0.5 * size;
    }
    const used = above + stage.scrollTop + below + (spare + 0.4) * size;
    return Math.max(110, Math.floor(stage.clientHeight - used));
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
   * A question about the sentence on show.
   * @template {keyof Questions} Q
   * @param {Q} question
   * @param {Questions[Q]["takes"]} [args]
   */
  ask(question, args) {
    return this.app.server.ask(question, { ...this.trace.origin, ...args });
  }

  async anatomy() {
    return (await this.ask("anatomy")).header;
  }

  async demos() {
    return (await this.app.server.ask("demos", { model: this.app.context.model })).header;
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
   * The head and token that the reader has chosen, or else those that show a point best.
   * @param {Point} point
   */
  async focus(point) {
    const { trace, state, app } = this;
    const opening = (await this.anatomy()).openings[point];
    const { kind } = opening;
    const info = trace.info.kinds[kind];
    const choice = trace.resolve({
      kind,
      layer: state.layer ?? opening.layer,
      head: state.head ?? opening.head,
    });
    const id = { ...choice, head: choice.head === "mean" ? opening.head : choice.head };
    const token =
      state.token !== null && state.token < info.queries.length ? state.token : opening.token;
    this.focused = [id, token];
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
