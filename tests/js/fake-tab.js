// A browser tab and its Streamlit session, with no page. The server answers only when told to.

import { requestOf } from "../../viz/web/core/experiment.js";
import { Navigation } from "../../viz/web/frame/navigation.js";

const PLAIN = { example_pair: "", takes_pairs: false, chats: false, languages: [], vocabulary: "" };
export const MODELS = {
  small: { ...PLAIN, examples: ["One.", "Two."], vocabulary: "aa", teaches_lesson: true },
  other: { ...PLAIN, examples: ["一。"], vocabulary: "bb", teaches_lesson: true },
  large: { ...PLAIN, examples: ["translate: Three."] },
  chatty: { ...PLAIN, examples: ["Hello?"], chats: true, task: "continue" },
  reader: { ...PLAIN, examples: ["Who?"], example_pair: "A passage.", takes_pairs: true },
};
const STRONGER = { small: { model: "large", prefix: "translate: " } };
let sessions = 0;

export class Tab {
  /** What the browser has asked of Streamlit, and Streamlit has not yet seen. */
  requests = [];
  /** Models that are still to be downloaded. */
  absent = [];

  constructor(page = "explore", link = "", memory = undefined) {
    const parameters = new URLSearchParams(link);
    const wanted = parameters.get("model") ?? "small";
    const substitution = wanted in MODELS ? "" : "Not here.";
    const chosen = substitution ? "small" : wanted;
    this.visit = { page, chosen, substitution, answered: 0, session: `${sessions++}` };
    this.navigation = new Navigation(parameters, this.frame, memory);
    this.navigation.tellServer = (request) => this.requests.push(request);
    this.store = this.navigation.store;
  }

  get frame() {
    const { page, chosen } = this.visit;
    const model = page === "lesson" && !MODELS[chosen].teaches_lesson ? "small" : chosen;
    return { ...this.visit, model, about: MODELS[model], notes: [], stronger: STRONGER[model] };
  }

  get link() {
    return Object.fromEntries(this.navigation.link);
  }

  /** The model, and what it is asked. */
  get asked() {
    const { context } = this.navigation;
    return { model: context.model, ...requestOf(context, this.store.state) };
  }

  /** Streamlit's own controls: `page`, `chosen`, or a restart's new `session`. */
  rerun(changes) {
    Object.assign(this.visit, changes);
    this.navigation.accept(this.frame);
    return this;
  }

  answer(most = Infinity) {
    for (let count = 0; count < most && this.requests.length; count++) {
      const { page = this.visit.page, model, number } = this.requests.shift();
      const known = model in MODELS && !this.absent.includes(model);
      this.rerun({ page, answered: number, ...(known && { chosen: model, substitution: "" }) });
    }
    return this;
  }

  restart() {
    this.requests = [];
    return this.rerun({ session: `${sessions++}`, answered: 0, chosen: "small" }).answer();
  }

  set(choices) {
    this.store.set(choices);
    return this;
  }

  type(text, pair) {
    this.navigation.type({ text, ...(pair && { pair }) });
    return this;
  }

  open(destination, view) {
    this.navigation.open(destination, view);
    return this.answer();
  }

  experiment(destination, view) {
    return this.open({ ...destination, experiment: true }, view);
  }

  restore() {
    this.navigation.restore();
    return this.answer();
  }

  fresh(memory) {
    return new Tab(this.navigation.context.page, this.navigation.link, memory);
  }

  reload() {
    return this.fresh(JSON.parse(JSON.stringify(this.navigation.memory)));
  }
}
