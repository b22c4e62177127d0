// The text in the sentence bar. It lives in the browser, so nothing on the server can lose it.

const MOST_RECENT = 8;
const TYPED = new Set(["text2", "target", "other", "answer", "against"]); // choices that are typed

/**
 * @typedef {{text: string, pair: string}} Texts
 * @typedef {Pick<About, "examples" | "example_pair" | "takes_pairs">} Examples
 * @typedef {{wish: Texts & {model: string}, choices: Partial<State>}} Displaced
 */

export class Input {
  /**
   * @param {URLSearchParams} link
   * @param {Examples} about the first model
   */
  constructor(link, { examples, example_pair }) {
    const [text, pair] = [link.get("text") ?? examples[0], link.get("pair") ?? ""];
    this.texts = { text, pair };
    /**
     * An example gives way to another model's. What a page gave or the user typed carries over.
     * @type {"example" | "given" | "typed"}
     */
    this.origin =
      examples.includes(text) && ["", example_pair].includes(pair) ? "example" : "typed";
    /** @type {Texts[]} what was typed before, newest first */
    this.recent = [];
    /** @type {Displaced | null} the user's work that something else has just replaced */
    this.displaced = null;
    this.wantsPrefix = false;
  }

  /**
   * What this model reads. A pair that it cannot take is kept for one that can.
   * @param {Examples} about
   * @returns {Texts}
   */
  readBy({ examples, example_pair, takes_pairs }) {
    const { text, pair } = this.texts;
    if (this.origin !== "example") return { text, pair: takes_pairs ? pair : "" };
    return { text: examples.includes(text) ? text : examples[0], pair: example_pair };
  }

  /**
   * @param {Partial<Texts>} texts
   * @param {Input["origin"]} origin
   */
  set(texts, origin) {
    const before = this.texts;
    this.texts = { ...before, ...(origin !== "typed" && { pair: "" }), ...texts };
    const wasTyped = this.origin === "typed" && before.text.trim();
    this.recent = [...(wasTyped ? [before] : []), ...this.recent]
      .filter(({ text }) => text !== this.texts.text)
      .slice(0, MOST_RECENT);
    this.origin = origin;
    if (origin === "typed") this.displaced = null;
  }

  /**
   * Stop the example on show from giving way, as when another text is compared with it.
   * @param {Examples} about
   */
  pin(about) {
    if (this.origin === "example") this.set(this.readBy(about), "given");
  }

  /**
   * Put the stronger model's prefix on, or take it off, as the model changes.
   * @param {string} before
   * @param {string} after
   * @param {Stronger} stronger
   */
  follow(before, after, { weak, model, prefix }) {
    const { text } = this.texts;
    if (before === weak && after === model && this.wantsPrefix && !text.startsWith(prefix)) {
      this.texts = { ...this.texts, text: prefix + text };
      if (this.origin === "example") this.origin = "given";
    } else if (before === model && after === weak && text.startsWith(prefix)) {
      this.texts = { ...this.texts, text: text.slice(prefix.length) };
    }
  }

  /**
   * Call before a page or an example replaces the text, or these choices.
   * @param {string | undefined} text what is coming, if it is a text
   * @param {string} model the one in use until now
   * @param {Partial<State>} choices as they were until now
   */
  keep(text, model, choices) {
    const own = this.texts;
    const losesText = this.origin === "typed" && own.text.trim() && (text ?? own.text) !== own.text;
    // Through a run of experiments, it is the work from before the first that is kept.
    const losesMore = Object.entries(choices).some(([name, value]) => value && TYPED.has(name));
    if (losesText || (losesMore && !this.displaced)) {
      this.displaced = { wish: { ...own, model }, choices };
    }
  }
}
