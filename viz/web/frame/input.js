// The text in the sentence bar. It lives in the browser, so nothing on the server can lose it.

const MOST_RECENT = 8;

/**
 * @typedef {{text: string, pair: string}} Texts
 * @typedef {Pick<About, "examples" | "example_pair" | "takes_pairs">} Examples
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
  }
}
