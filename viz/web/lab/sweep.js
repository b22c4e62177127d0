// Which heads cause an answer? Test each in turn, and map what it changed.

import { div, fill, h, hint, notice } from "../core/dom.js";
import { fixed, largestMagnitude, matrix, range } from "../core/math.js";
import { Trace } from "../core/trace.js";
import { button, select, textArea, textBox, toolbar } from "../draw/controls.js";
import { heatmap } from "../draw/heatmap.js";
import { closeUp } from "./closeup.js";
import { Job, JobSlot } from "./job.js";
import { headRanking, progressLine, shortName, toggled, twoColumns, UNCHOSEN } from "./parts.js";

/**
 * One batch of heads, with what is common to all batches. `request` is the run that was measured,
 * and `step` its prediction, when only one counts.
 * @typedef {{scores: HeadScore[], batches: number, layers: {kind: Kind, layer: number, heads:
 *   number}[], measure: string, value: number, value_on_other: number | null, request: ModelRequest,
 *   step: number | null}} Effects
 */

const METHODS = /** @type {Record<string, {name: string, title: string, limits: string}>} */ ({
  zero: {
    name: "Zero",
    title: "Drop without each head",
    limits:
      "Zeroing finds heads that the model cannot do without, even those that every sentence needs. It misses one whose job another takes over.",
  },
  patch: {
    name: "Patch",
    title: "Drop when a head reads the other text",
    limits:
      "Patching finds heads that carry the difference between the two texts. It misses work that both texts need.",
  },
  direct: {
    name: "Direct",
    title: "What each head adds to the answer's logit",
    limits:
      "A direct contribution finds heads that write the answer themselves. It misses those that work through later layers.",
  },
});
const [HELPING, HINDERING] = [5, 2];

/**
 * The labels to choose an answer from; null for a model that answers in words.
 * @param {App} app
 */
function labelsOf({ context: { about } }) {
  if (!about || ["translate", "continue", "fill"].includes(about.task)) return null;
  return about.task === "classify" && about.labels.length > 1 ? about.labels : [];
}

/**
 * What is asked. An answer typed for another model is kept, and left out while it cannot apply.
 * @param {App} app
 */
function causeOf(app) {
  const { method, answer, against, other } = app.store.state;
  const labels = labelsOf(app);
  const usable = (/** @type {string} */ text) => (!labels || labels.includes(text) ? text : "");
  return {
    method,
    answer: usable(answer),
    against: usable(against),
    other: method === "patch" ? other || app.context.text : "",
  };
}

/**
 * @param {App} app
 * @param {ReturnType<typeof causeOf>} cause
 * @param {string} noDirect why this model has no direct method
 */
function settings(app, { method, answer, against, other }, noDirect) {
  const change = (/** @type {Partial<State>} */ changes) =>
    app.store.set({ ...changes, ...UNCHOSEN });
  const labels = labelsOf(app);
  /**
   * @param {string} name
   * @param {"answer" | "against"} field
   * @param {string} value
   * @param {string} placeholder
   */
  function answerBox(name, field, value, placeholder) {
    const onChange = (/** @type {string} */ text) => change({ [field]: text });
    if (!labels) return textBox(name, value, onChange, { placeholder });
    const options = ["", ...labels].map(
      (label) => /** @type {[string, string]} */ ([label, label || placeholder]),
    );
    return labels.length > 0 && select(name, options, value, onChange);
  }
  return [
    toolbar(
      h(
        "div",
        { class: "segmented", role: "group", "aria-label": "Method" },
        Object.entries(METHODS).map(([each, { name }]) =>
          button(name, () => change({ method: each }), {
            "aria-pressed": each === method,
            disabled: each === "direct" && !!noDirect,
          }),
        ),
      ),
    ),
    hint(METHODS[method].limits, noDirect && ` Direct is not available: ${noDirect}.`),
    div(
      "toolbar rivals",
      answerBox("Answer", "answer", answer, "its own"),
      answerBox("against", "against", against, "no rival"),
    ),
    method === "patch" &&
      textArea("Other text", other, (text) => change({ other: text }), {
        rows: 2,
        enterkeyhint: "go",
      }),
  ];
}

/**
 * @param {Effects} effects
 * @param {ReturnType<typeof causeOf>} cause
 */
function measureLine({ measure, value, value_on_other }, { method, against }) {
  const onOther = value_on_other === null ? "" : `, and ${fixed(value_on_other)} on the other text`;
  const rival = method === "direct" && !against ? " The average token stands in as its rival." : "";
  return `The measure: ${measure}. It is ${fixed(value)}${onOther}.${rival}`;
}

/**
 * @param {HeadScore[]} ranked
 * @param {Trace} trace
 * @param {HeadId} chosen
 * @param {(id: HeadId) => void} choose
 */
function rankings(ranked, trace, chosen, choose) {
  const view = { trace, chosen, limit: largestMagnitude(ranked.map(({ score }) => score)) || 1 };
  const helping = ranked.filter(({ score }) => score > 0).slice(0, HELPING);
  const hindering = ranked.filter(({ score }) => score < 0).slice(-HINDERING);
  return [
    helping.length > 0 && [h("h3", {}, "For the answer"), headRanking(helping, view, choose)],
    hindering.length > 0 && [
      h("h3", {}, "Against it"),
      headRanking(hindering.reverse(), view, choose),
    ],
  ];
}

/**
 * @param {HeadScore[]} scores
 * @param {string} holds
 * @returns {Sheet}
 */
const sheetOf = (scores, holds) => ({
  holds,
  file: "heedmap-effects.csv",
  columns: ["kind", "layer", "head", "effect"],
  rows: () => scores.map(({ kind, layer, head, score }) => [kind, layer, head, score]),
});

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store, server } = app;
  const { controls, picture } = twoColumns(root);
  const [heading, map, head] = [h("h2"), div("plot"), closeUp(app)];
  const caption = h("p", { class: "measure", dir: "auto" });
  picture.append(caption, div("panels", div("panel head-map", heading, map), head.element));
  /** @type {JobSlot<Effects>} */
  const slot = new JobSlot();
  const choose = (/** @type {HeadId} */ id) => store.set(id);

  /**
   * @param {Effects["layers"]} layers
   * @param {HeadScore[]} scores
   * @param {HeadId} chosen
   */
  function drawMap(layers, scores, chosen) {
    const { trace } = app;
    const rowOf = (/** @type {HeadId} */ id) =>
      layers.findIndex(({ kind, layer }) => kind === id.kind && layer === id.layer);
    const cellOf = (/** @type {HeadId} */ id) =>
      /** @type {[number, number]} */ ([rowOf(id), id.head]);
    const heads = Math.max(...layers.map((each) => each.heads));
    const values = matrix(layers.length, heads, () => NaN);
    for (const each of scores) values.data[rowOf(each) * heads + each.head] = each.score;
    return heatmap(map, {
      values,
      rows: layers.map(({ kind, layer }) => `${trace.kinds.length > 1 ? `${kind} ` : ""}L${layer}`),
      cols: range(heads).map(String),
      colTitle: "Head",
      scale: "signed",
      limit: largestMagnitude(values.data) || 1,
      litCell: cellOf(chosen),
      struck: scores.filter((id) => trace.isOff(id)).map(cellOf),
      height: app.heightBelow(map, 24),
      onClick: (r, c) => choose({ kind: layers[r].kind, layer: layers[r].layer, head: c }),
    });
  }

  /**
   * @param {Effects} effects
   * @param {HeadScore} chosen
   */
  async function drawHead({ request, step }, { score, ...id }) {
    const measured = await Trace.load(server, app.trace.origin.model, request);
    const { steps, predicted } = measured.info;
    const predicts = step !== null && (id.kind !== "encoder" || !predicted.length);
    const flip = () =>
      store.set({ ...id, ablate: toggled(store.state.ablate, [id.kind, id.layer, id.head]) });
    await head.draw(measured, id, {
      title: `${shortName(id)}${app.trace.offMark(id)}: ${fixed(score)}`,
      actions: button(app.trace.isOff(id) ? "Switch on" : "Switch off", flip, {
        class: "link",
        "data-key": "switch",
      }),
      token: predicts ? steps[step]?.position : undefined,
    });
  }

  async function update() {
    const { trace } = app;
    const { model, request } = trace.origin;
    const cause = causeOf(app);
    const noDirect = (await server.ask("direct", { model })).header;
    if (noDirect && cause.method === "direct") cause.method = "zero";
    const form = settings(app, cause, noDirect);
    if (cause.other === app.context.text) {
      slot.clear();
      [picture.hidden, app.exportable] = [true, null];
      return fill(controls, form, notice("Change a word in the other text, and press Enter."));
    }
    // The map stays that of the model with all its heads, so that switching one off keeps it.
    const switches = { ...request.switches, ablate: [] };
    const question = { model, request: { ...request, switches }, cause };
    const job = slot.jobFor(
      question,
      () =>
        new Job(
          async (batch) => (await server.ask("effects", { ...question, batch })).header,
          (parts) => parts.length === parts[0]?.batches,
          () => app.refresh(),
        ),
    );

    const [effects] = job.parts;
    const scores = job.parts.flatMap((part) => part.scores);
    const ranked = scores.toSorted((a, b) => b.score - a.score);
    const wanted = store.state.layer === null ? "" : shortName(trace.resolve(store.state));
    const chosen = ranked.find((each) => shortName(each) === wanted) ?? ranked[0];
    const total = effects?.layers.reduce((count, { heads }) => count + heads, 0) ?? 0;
    fill(
      controls,
      form,
      progressLine(app, job, { done: scores.length, total, what: "heads tested" }),
      effects && rankings(ranked, trace, chosen, choose),
    );
    [picture.hidden, app.exportable] = [!effects, null];
    if (!effects) return;
    const { title } = METHODS[cause.method];
    const off = store.state.ablate.length ? " Struck heads are off elsewhere, and on here." : "";
    heading.textContent = title;
    caption.textContent = measureLine(effects, cause) + off;
    await Promise.all([drawMap(effects.layers, scores, chosen), drawHead(effects, chosen)]);
    app.exportable = { picture, title, sheet: sheetOf(scores, `${title}: ${effects.measure}`) };
  }
  return { update, dispose: () => slot.clear() };
}
