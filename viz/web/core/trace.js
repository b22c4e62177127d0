// A Trace in the browser: its header, its arrays, and the weights computed from them.

import { THUMBNAIL_NAN } from "../generated/limits.js";
import { headName, t } from "./captions.js";
import { at, attend, clamp, matrix, multiply, normalizeRows, range } from "./math.js";

const CACHED_FLOATS = 24e6;
const MOST_HEADS_AT_ONCE = 32;

export class Trace {
  /**
   * @param {Server} server
   * @param {string} model
   * @param {ModelRequest} request
   */
  static async load(server, model, request) {
    return new Trace(server, { model, request }, await server.ask("trace", { model, request }));
  }

  /**
   * @param {Server} server
   * @param {{model: string, request: ModelRequest}} origin
   * @param {Answer<TraceHeader>} answer
   */
  constructor(server, origin, answer) {
    this.server = server;
    /** The arguments that identify this trace in any further question. */
    this.origin = origin;
    this.info = answer.header;
    this.kinds = /** @type {Kind[]} */ (Object.keys(this.info.kinds));
    this.delivered = answer.arrays;
    /**
     * Arrays fetched or computed since, oldest first.
     * @type {Map<string, Matrix>}
     */
    this.cache = new Map();
    /**
     * A picture and its arithmetic ask for the same head, one after the other.
     * @type {{name: string, head: Head} | null}
     */
    this.latest = null;
  }

  /**
   * @param {string} name
   * @param {Matrix} value
   */
  remember(name, value) {
    let total = value.data.length;
    for (const [older, { data }] of [...this.cache].reverse()) {
      if ((total += data.length) > CACHED_FLOATS) this.cache.delete(older);
    }
    this.cache.set(name, value);
    return value;
  }

  /**
   * @param {string[]} names
   * @returns {Promise<Matrix[]>}
   */
  async arrays(...names) {
    const known = names.map((name) => this.delivered.get(name) ?? this.cache.get(name));
    const missing = names.filter((_, index) => !known[index]);
    const fetched = missing.length
      ? (await this.server.ask("arrays", { ...this.origin, names: missing })).arrays
      : null;
    return names.map(
      (name, index) =>
        known[index] ?? this.remember(name, /** @type {Matrix} */ (fetched?.get(name))),
    );
  }

  /**
   * The nearest valid choice, so that it survives a change of model.
   * @param {Partial<Pick<State, "kind" | "layer" | "head">>} wanted
   * @returns {Choice}
   */
  resolve(wanted) {
    const { opening } = this.info;
    const kind = wanted.kind && this.kinds.includes(wanted.kind) ? wanted.kind : opening.kind;
    const { numbers, byLayer } = this.info.kinds[kind];
    const layer = numbers.findLast((each) => each <= (wanted.layer ?? opening.layer)) ?? numbers[0];
    const head = wanted.head ?? opening.head;
    return { kind, layer, head: head === "mean" ? head : clamp(head, 0, byLayer[layer].heads - 1) };
  }

  /**
   * What is known of one layer. In a user's own network, each may have its own heads and tokens.
   * @param {{kind: Kind, layer: number}} place
   * @returns {KindInfo & LayerInfo}
   */
  layer({ kind, layer }) {
    const info = this.info.kinds[kind];
    return { ...info, ...info.byLayer[layer], ...info.byLayer[layer].tokens };
  }

  /**
   * Every head of a kind.
   * @param {Kind} kind
   * @returns {HeadId[]}
   */
  headsOf(kind) {
    return this.info.kinds[kind].numbers.flatMap((layer) =>
      this.headsIn({ kind, layer, head: "mean" }),
    );
  }

  /**
   * The head that is chosen, or all those that a mean is taken over.
   * @param {Choice} choice
   * @returns {HeadId[]}
   */
  headsIn({ kind, layer, head }) {
    const heads = head === "mean" ? range(this.info.kinds[kind].byLayer[layer].heads) : [head];
    return heads.map((each) => ({ kind, layer, head: each }));
  }

  /** How many of a language model's tokens are the prompt, if it wrote any after them. */
  get promptLength() {
    const { steps, predicted } = this.info;
    return predicted.length && !this.kinds.includes("cross") ? steps[0].position + 1 : 0;
  }

  /**
   * Heads by a pattern's score on this text, best first.
   * @param {string} pattern
   * @returns {HeadScore[]}
   */
  ranked(pattern) {
    return this.kinds
      .filter((kind) => this.info.kinds[kind].scores[pattern])
      .flatMap((kind) =>
        this.headsOf(kind).map((id) => ({
          ...id,
          score: this.info.kinds[kind].scores[pattern][id.layer][id.head],
        })),
      )
      .sort((a, b) => b.score - a.score);
  }

  /** @param {HeadId} id */
  isOff({ kind, layer, head }) {
    return !!this.info.request.switches?.ablate?.some(
      ([k, l, h]) => k === kind && l === layer && h === head,
    );
  }

  /**
   * A head's or a mean's name, with a mark if the Lab has switched it off.
   * @param {Choice} choice
   */
  title(choice) {
    return headName(choice) + this.offMark(choice);
  }

  /** @param {Choice} choice */
  offMark(choice) {
    const off = this.headsIn(choice).filter((id) => this.isOff(id)).length;
    if (!off) return "";
    return ` ${t(choice.head === "mean" ? "name.some-off" : "name.off", { count: off })}`;
  }

  /**
   * Small weights for the overview. Long axes are pooled.
   * @param {HeadId} id
   */
  thumbnail({ kind, layer, head }) {
    const all = /** @type {Matrix} */ (this.delivered.get(`${kind}/${layer}/thumbnails`));
    const rows = all.rows / this.info.kinds[kind].byLayer[layer].heads;
    return matrix(rows, all.cols, (r, c) => {
      const level = at(all, head * rows + r, c);
      return level === THUMBNAIL_NAN ? NaN : (level / (THUMBNAIL_NAN - 1)) ** 2;
    });
  }

  /**
   * Null when nothing is masked.
   * @param {Kind} kind
   * @param {number} layer
   */
  async mask(kind, layer) {
    const [mask] = await this.arrays(`${kind}/${this.layer({ kind, layer }).mask}/mask`);
    return mask.data.includes(0) ? mask : null;
  }

  /**
   * What is added to a head's scores, if anything.
   * @param {HeadId} id
   */
  async bias(id) {
    const { bias } = this.layer(id);
    return bias === null ? null : (await this.arrays(`${id.kind}/${bias}/${id.head}/bias`))[0];
  }

  /** Why a layer has no Q, K and V to show. */
  get whyNoVectors() {
    return this.info.hidden.qkv ?? "Only this layer's weights are known, not its Q, K and V.";
  }

  /**
   * @param {HeadId} id
   * @returns {Promise<Head>}
   */
  async head(id) {
    const { kind, layer, head } = id;
    const { scale, softCap, sinks } = this.layer(id);
    if (scale === null) throw new Error(this.whyNoVectors);
    const name = `${kind}/${layer}/${head}`;
    if (this.latest?.name === name) return this.latest.head;
    const [[q, k, v], bias, mask] = await Promise.all([
      this.arrays(...["q", "k", "v"].map((part) => `${name}/${part}`)),
      this.bias(id),
      this.mask(kind, layer),
    ]);
    const stages = attend({ q, k, v, bias, mask, scale, softCap, sink: sinks?.[head] });
    this.latest = { name, head: { ...stages, off: this.isOff(id) } };
    return this.latest.head;
  }

  /**
   * Fetch all the heads of a mean in one request.
   * @param {Choice} choice
   */
  async fetchTogether(choice) {
    const { kind, layer, head } = choice;
    if (this.info.onlyMeans || this.cache.has(`${kind}/${layer}/${head}/weights`)) return;
    const parts = this.layer(choice).scale === null ? ["weights"] : ["q", "k", "v"];
    const ids = this.headsIn(choice).slice(0, MOST_HEADS_AT_ONCE);
    await this.arrays(...ids.flatMap((id) => parts.map((p) => `${kind}/${layer}/${id.head}/${p}`)));
  }

  /** @param {HeadId} id */
  async weights(id) {
    if (this.layer(id).scale !== null) return (await this.head(id)).weights;
    return (await this.arrays(`${id.kind}/${id.layer}/${id.head}/weights`))[0];
  }

  /**
   * The length of each key's value, once W_O has carried it out of the head.
   * @param {HeadId} id
   */
  async norms({ kind, layer, head }) {
    return (await this.arrays(`${kind}/${layer}/${head}/norms`))[0];
  }

  /**
   * Each weight times the length of the value that it carries, averaged over the chosen heads.
   * A head that is switched off carries nothing.
   * @param {Choice} choice
   */
  carried(choice) {
    return this.meanOver(choice, async (id) => {
      const [weights, norms] = await Promise.all([this.map(id), this.norms(id)]);
      const on = Number(!this.isOff(id));
      return matrix(weights.rows, weights.cols, (r, c) => on * at(weights, r, c) * norms.data[c]);
    });
  }

  /**
   * @param {Choice} choice
   * @param {(id: HeadId) => Promise<Matrix>} valuesOf
   */
  async meanOver(choice, valuesOf) {
    const ids = this.headsIn(choice);
    const { queries, keys } = this.layer(choice);
    const total = matrix(queries.length, keys.length);
    for (const id of ids) {
      const { data } = await valuesOf(id);
      for (let i = 0; i < data.length; i++) total.data[i] += data[i] / ids.length;
    }
    return total;
  }

  /**
   * What a picture colours by. "value" weighs each key by the size of the value it carries
   * (Kobayashi et al., 2020). "rollout" follows attention down to the input (Abnar and Zuidema,
   * 2020).
   * @param {Choice} choice
   * @param {string} [measure]
   * @returns {Promise<Matrix>}
   */
  async map(choice, measure = "weights") {
    const name = `${choice.kind}/${choice.layer}/${choice.head}/${measure}`;
    const known = this.delivered.get(name) ?? this.cache.get(name);
    return known ?? this.remember(name, await this.computeMap(choice, measure));
  }

  /**
   * @param {Choice} choice
   * @param {string} measure
   * @returns {Promise<Matrix>}
   */
  async computeMap(choice, measure) {
    if (measure === "value") return normalizeRows(await this.carried(choice));
    const { kind, layer, head } = choice;
    if (measure === "weights") {
      return head === "mean"
        ? this.meanOver(choice, (id) => this.map(id))
        : this.weights({ kind, layer, head });
    }
    const weights = await this.map({ kind, layer, head: "mean" });
    // Half of each layer's output is its input, carried past attention by the residual sum.
    const step = matrix(
      weights.rows,
      weights.cols,
      (r, c) => (at(weights, r, c) + Number(r === c)) / 2,
    );
    const below = this.info.kinds[kind].numbers.findLast((each) => each < layer);
    return below === undefined
      ? step
      : multiply(step, await this.map({ kind, layer: below, head: "mean" }, measure));
  }
}
