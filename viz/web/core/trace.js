// A Trace in the browser: its header, its arrays, and the weights computed from them.

import { at, attend, clamp, matrix, multiply, normalizeRows, range } from "./math.js";

const CACHED_FLOATS = 24e6;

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
   * @param {Answer} answer
   */
  constructor(server, origin, answer) {
    this.server = server;
    /** The arguments that identify this trace in any further question. */
    this.origin = origin;
    /** @type {TraceHeader} */
    this.info = answer.header;
    this.kinds = /** @type {Kind[]} */ (Object.keys(this.info.kinds));
    this.delivered = answer.arrays;
    /**
     * Arrays fetched or computed since, oldest first.
     * @type {Map<string, Matrix>}
     */
    this.cache = new Map();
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
   * @param {Partial<Pick<State, "kind" | "layer" | "head">>} wish
   * @returns {Choice}
   */
  resolve(wish) {
    const { opening } = this.info;
    const kind = wish.kind && this.kinds.includes(wish.kind) ? wish.kind : opening.kind;
    const { layers, heads } = this.info.kinds[kind];
    const head = wish.head ?? opening.head;
    return {
      kind,
      layer: clamp(wish.layer ?? opening.layer, 0, layers - 1),
      head: head === "mean" ? head : clamp(head, 0, heads - 1),
    };
  }

  /**
   * Every head of a kind.
   * @param {Kind} kind
   * @returns {HeadId[]}
   */
  headsOf(kind) {
    const { layers, heads } = this.info.kinds[kind];
    return range(layers).flatMap((layer) => range(heads).map((head) => ({ kind, layer, head })));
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
   * Small weights for the overview. Long axes are pooled.
   * @param {HeadId} id
   */
  thumbnail({ kind, layer, head }) {
    const { layers, heads } = this.info.kinds[kind];
    const all = /** @type {Matrix} */ (this.delivered.get(`${kind}/thumbnails`));
    const rows = all.rows / (layers * heads);
    const first = (layer * heads + head) * rows;
    return matrix(rows, all.cols, (r, c) => (at(all, first + r, c) / 255) ** 2);
  }

  /**
   * Null when nothing is masked.
   * @param {Kind} kind
   * @param {number} layer
   */
  async mask(kind, layer) {
    const [mask] = await this.arrays(`${kind}/${this.info.kinds[kind].masks[layer]}/mask`);
    return mask.data.includes(0) ? mask : null;
  }

  /**
   * @param {HeadId} id
   * @returns {Promise<Head>}
   */
  async head(id) {
    const { kind, layer, head } = id;
    const { scales, biases } = this.info.kinds[kind];
    const names = ["q", "k", "v"].map((part) => `${kind}/${layer}/${head}/${part}`);
    if (biases[layer] !== null) names.push(`${kind}/${biases[layer]}/${head}/bias`);
    const [[q, k, v, bias], mask] = await Promise.all([
      this.arrays(...names),
      this.mask(kind, layer),
    ]);
    return {
      ...attend({ q, k, v, bias: bias ?? null, mask, scale: scales[layer] }),
      off: this.isOff(id),
    };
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
    return this.cache.get(name) ?? this.remember(name, await this.computeMap(choice, measure));
  }

  /**
   * @param {Choice} choice
   * @param {string} measure
   * @returns {Promise<Matrix>}
   */
  async computeMap({ kind, layer, head }, measure) {
    if (measure === "rollout") {
      const weights = await this.map({ kind, layer, head: "mean" });
      // Half of each layer's output is its input, carried past attention by the residual sum.
      const step = matrix(
        weights.rows,
        weights.cols,
        (r, c) => (at(weights, r, c) + Number(r === c)) / 2,
      );
      return layer
        ? multiply(step, await this.map({ kind, layer: layer - 1, head: "mean" }, measure))
        : step;
    }
    const { heads, queries, keys } = this.info.kinds[kind];
    const chosen = head === "mean" ? range(heads) : [head];
    const total = matrix(queries.length, keys.length);
    for (const each of chosen) {
      const { weights, off } = await this.head({ kind, layer, head: each });
      const [norms] =
        measure === "value" ? await this.arrays(`${kind}/${layer}/${each}/norms`) : [];
      if (norms && off) continue;
      for (let i = 0; i < total.data.length; i++) {
        total.data[i] +=
          (weights.data[i] * (norms ? norms.data[i % total.cols] : 1)) / chosen.length;
      }
    }
    return measure === "value" ? normalizeRows(total) : total;
  }
}
