// Moving between pages, models and texts. Streamlit holds the page and the model, and the browser
// holds the text and the choices. A move that needs Streamlit waits for it, and then happens whole.

import { hasText, Store } from "../core/store.js";
import { INTACT } from "../fields/request.js";
import { Input } from "./input.js";

const FOREIGN_IDS =
  "The link's forced tokens may be from another vocabulary, and be other words in this model. " +
  "This is the model's own output.";

/**
 * @typedef {import("./input.js").Texts} Texts
 * @typedef {{page?: string, model: string, arrive?: () => void}} Move
 * @typedef {object} Saved what there was before an experiment or an example
 * @property {string} model
 * @property {Pick<Input, "texts" | "origin">} input
 * @property {Store["values"]} values
 * @property {string[]} work the texts that the user had typed
 * @property {string} [lost] the first of them that has been replaced
 */

export class Navigation {
  /** @type {(Move & {number: number, session: string}) | null} */
  pending = null;
  moves = 0;
  /** @type {Saved | null} */
  saved = null;
  /** @type {string[]} what the last experiment put into the boxes */
  given = [];
  /** The note about a substituted model that the user has moved on from. */
  dismissed = "";
  /** @type {(request: object) => void} */
  tellServer = () => {};
  onChange = () => {};
  /** @type {(() => Promise<string>) | null} the model's reply to the text, or "" if it gives none */
  reply = null;
  saying = Promise.resolve();

  /**
   * @param {URLSearchParams} link
   * @param {FrameData} data the first that Streamlit sent
   * @param {Navigation["memory"]} [memory] this tab's, from before a reload
   */
  constructor(link, data, memory) {
    // Reloaded after a restart, the owner's tab asks for its model again, as an open tab would.
    const isReturning = data.substitution && data.owner && memory?.opened?.source;
    if (isReturning) data = { ...data, ...memory.opened, session: "" };
    this.data = data;
    this.input = Object.assign(new Input(link, data.about), memory?.input);
    const isForeign = link.get("forced") && link.get("vocab") !== data.about.vocabulary;
    if (isForeign) link.delete("forced");
    if (data.about.chats && !link.has("text")) link.set("chat", "1");
    this.store = new Store(memory ? new URLSearchParams() : link, this.where, !!data.substitution);
    if (isForeign) this.store.notes.push(FOREIGN_IDS);
    if (!memory) return;
    Object.assign(this, memory.own);
    Object.assign(this.store, memory.store).move(this.where);
  }

  /** @returns {{input: object, store: object, own: object, opened: Partial<FrameData>}} */
  get memory() {
    const { input, store, saved, given, data } = this;
    const { chosen, source, model, about } = data;
    return {
      opened: source ? { chosen, source, model, about } : {},
      input,
      store: { values: store.values, guesses: store.guesses },
      own: { saved, given },
    };
  }

  /** @returns {Context & {about: About}} */
  get context() {
    const { data } = this;
    const { substitution } = data;
    return {
      ...data,
      ...this.input.readBy(data.about),
      notes: [
        ...(substitution && substitution !== this.dismissed ? [substitution] : []),
        ...data.notes,
      ],
    };
  }

  /** A model that comes back from a restart with another vocabulary is another model. */
  get where() {
    const { page, model, about } = this.data;
    const text = JSON.stringify(this.input.readBy(about));
    return { page, model: `${model} ${about.vocabulary}`, text };
  }

  get link() {
    const { page, model, text, pair, about } = this.context;
    const { link, state } = this.store;
    const texts = hasText(page) ? [["text", text], ...(pair ? [["pair", pair]] : [])] : [];
    const vocab = state.forced.length ? [["vocab", about.vocabulary]] : [];
    return [["model", model], ...texts, ...link, ...vocab];
  }

  /**
   * Whether this frame is to be shown.
   * @param {FrameData} next
   */
  accept(next) {
    const { data, pending, input, store } = this;
    const isNewSession = next.session !== data.session;
    if (isNewSession && next.session !== pending?.session) {
      this.ask({ model: data.chosen, ...pending }, next.session); // the server has restarted
      return false;
    }
    const answered = next.answered === pending?.number;
    const isSuperseded = pending && next.answered !== data.answered && next.page === data.page;
    if (!answered && (isNewSession || isSuperseded)) return false;

    this.data = next;
    const newModel = next.chosen !== data.chosen;
    if (newModel) {
      // An example that is compared with another text must not give way to the new model's.
      if (store.state.text2 && input.origin === "example") {
        input.set(input.readBy(data.about), "given");
      }
      // On the way back from the stronger model, its prefix comes off.
      const [{ stronger }, { text }] = [next, input.texts];
      if (stronger?.model === data.model && text.startsWith(stronger.prefix)) {
        input.texts = { ...input.texts, text: text.slice(stronger.prefix.length) };
      }
    }
    store.move(this.where);
    if (newModel) store.apply({ chat: next.about.chats });
    if (answered && pending) {
      const hasArrived = next.chosen === pending.model;
      // Its model may yet be downloaded, unless the user has gone elsewhere.
      const waits = pending.arrive && !hasArrived && !newModel && next.page === data.page;
      if (!waits) this.pending = null;
      if (hasArrived) pending.arrive?.();
    }
    return true;
  }

  /** @param {Move} move */
  ask(move, session = this.data.session) {
    const { data } = this;
    const { page, model, number } = (this.pending = { ...move, session, number: ++this.moves });
    const isReturning = session !== data.session && model === data.chosen;
    this.tellServer({ page, model, number, ...(isReturning && { source: data.source }) });
  }

  /** Streamlit reconnects to a restarted server in silence, so have it send a frame. */
  wake() {
    const { data, pending } = this;
    const hasWoken = pending && pending.session !== data.session;
    if (!hasWoken) this.ask({ model: data.chosen, ...pending });
  }

  /**
   * It takes the place of any move that is still under way.
   * @param {Destination} destination
   * @param {() => void} [arrive]
   */
  go({ page, model = this.data.chosen }, arrive) {
    const stays = (page ?? this.data.page) === this.data.page && model === this.data.chosen;
    if (!stays || this.pending) return this.ask({ page, model, arrive });
    this.finish(arrive);
  }

  /** @param {() => void} [arrive] */
  finish(arrive) {
    arrive?.();
    this.dismissed = this.data.substitution;
    this.onChange();
  }

  /** @type {import("../shell.js").Host["open"]} */
  open(destination, view) {
    const { model, text, experiment } = destination;
    if (!view && !model) return this.type({ text });
    if (!view) return this.go(destination, text ? () => this.take({ text }) : undefined);
    if (experiment) this.save(false);
    this.go(destination, () => {
      if (text !== undefined) this.input.set({ text }, text ? "given" : "example");
      const fresh = experiment && { ...INTACT, length: 0, prompt_only: false };
      this.store.move(this.where, { ...fresh, ...view });
      if (!experiment) return;
      this.given = Object.values(view).filter((value) => typeof value === "string");
      this.noteLoss();
    });
  }

  /** @param {Partial<Texts>} texts */
  take(texts) {
    this.input.set(texts, "typed");
    this.saved = null;
    this.store.move(this.where);
  }

  /** @param {Partial<Texts>} texts */
  type(texts) {
    delete this.pending?.arrive; // this text is newer than the one that is on its way
    this.finish(() => this.take(texts));
  }

  /** Whether a new message would follow this one. The example that a model opens on gives way. */
  get converses() {
    const { data, store, input, saved, context } = this;
    if (!this.reply || !data.about.chats || !store.state.chat) return false;
    const wasChosen = input.origin !== "example" || !!saved;
    return store.state.turns.length > 0 || (wasChosen && !!context.text.trim());
  }

  /**
   * A chat's next message. It replaces one that gets no reply, such as one that is too long.
   * @param {string} text
   */
  async say(text) {
    // Messages wait their turn, as each follows the reply to the one before.
    this.saying = this.saying.then(async () => {
      const reply = this.converses && text !== this.context.text && (await this.reply?.());
      const [{ turns }, last] = [this.store.state, this.context.text];
      if (text === last) return;
      delete this.pending?.arrive;
      this.finish(() => {
        this.take({ text });
        this.store.apply({ turns: reply ? [...turns, [last, reply]] : turns });
      });
    });
    await this.saying;
  }

  async startAgain() {
    await this.saying; // leaving the box for the button may have sent a message
    this.replaceText("", "given");
  }

  /** @param {string} text */
  pickExample(text) {
    this.replaceText(text, "example");
  }

  /**
   * Restore brings back what this replaces.
   * @param {string} text
   * @param {Input["origin"]} origin
   */
  replaceText(text, origin) {
    delete this.pending?.arrive;
    this.save(true);
    this.finish(() => {
      this.input.set({ text }, origin);
      this.store.move(this.where);
      this.store.apply({ turns: [] });
      this.noteLoss();
    });
  }

  /** @param {Partial<State>} choices */
  choose(choices) {
    this.store.set(choices);
  }

  /**
   * Through a run of experiments, it is what was there before the first that is kept.
   * @param {boolean} anew whether to start a new run, if this one has replaced nothing yet
   */
  save(anew) {
    const { input, store, saved, data } = this;
    const { texts, origin } = input;
    const work = [
      ...(origin === "typed" ? [texts.text, texts.pair] : []),
      ...store.state.turns.map(([message]) => message),
      ...store.typed.filter((text) => !this.given.includes(text)),
    ].filter((text) => text.trim());
    const isSame = saved?.model === data.chosen && String(saved.work) === String(work);
    if (saved?.lost || (isSame && !anew)) return;
    const values = structuredClone(store.values);
    this.saved = { model: data.chosen, input: { texts, origin }, values, work };
  }

  noteLoss() {
    const { saved, input, store, data } = this;
    const now = [...Object.values(input.texts), input.readBy(data.about).pair, ...store.typed];
    now.push(...store.state.turns.flat());
    if (saved) saved.lost ??= saved.work.find((text) => !now.includes(text));
  }

  restore() {
    const { saved, input, store } = this;
    if (!saved) return;
    this.go({ model: saved.model }, () => {
      input.set(saved.input.texts, saved.input.origin);
      store.restore(saved.values);
      store.move(this.where);
      [this.saved, this.given] = [null, []];
    });
  }
}
