// Which heads cause an answer? Test each in turn, and map what it changed.

import { div, fill, h, hint, notice, span } from "../core/dom.js";
import { clamp, fixed, largestMagnitude, matrix, range } from "../core/math.js";
import { Trace } from "../core/trace.js";
import { button, select, textArea, textBox, toolbar } from "../draw/controls.js";
import { heatmap } from "../draw/heatmap.js";
import { NO_RIVAL, outputWords, placeOf, runnerUp } from "./answer.js";
import { closeUp } from "./closeup.js";
import { Job, JobSlot } from "./job.js";
import {
  headRanking,
  progressLine,
  revealChosen,
  shortName,
  toggled,
  twoColumns,
} from "./parts.js";

/** @typedef {{name: string, title: string, most: (head: string) => string, limits: string}} Method */
const METHODS = /** @type {Record<string, Method>} */ ({
  zero: {
    name: "Zero",
    title: "Drop without each head",
    most: (head) => `The answer loses most without ${head}.`,
    limits:
      "Zeroing finds heads that the model cannot do without, even those that every sentence needs. It misses one whose job another takes over.",
  },
  patch: {
    name: "Patch",
    title: "Drop when a head reads the other text",
    most: (head) => `The answer loses most when ${head} reads the other text.`,
    limits:
      "Patching finds heads that carry the difference between the two texts. It misses work that both texts need.",
  },
  direct: {
    name: "Direct",
    title: "What each head adds to the answer's logit",
    most: (head) => `The answer gains most from ${head}.`,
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
 * A link's answer is left out if it is not one of the model's labels.
 * @param {App} app
 * @param {Trace} own the run with every head on
 * @returns {EffectsOptions}
 */
function optionsOf(app, own) {
  const { method, other, step, ...typed } = app.store.state;
  const labels = labelsOf(app);
  const usable = (/** @type {string} */ text) => (!labels || labels.includes(text) ? text : "");
  const [answer, against] = [usable(typed.answer), usable(typed.against)];
  const needsRival = labels?.length && typed.against !== NO_RIVAL;
  const isNamed = against && against !== (answer || own.info.answers[0]?.label);
  return {
    method: /** @type {EffectsOptions["method"]} */ (method),
    answer,
    against: needsRival && !isNamed ? runnerUp(own.info.answers, answer) : against,
    other: method === "patch" ? other || app.context.text : "",
    place: placeOf(outputWords(own.info), step),
  };
}

/**
 * The output, with the place that is scored marked. A click makes a word the answer.
 * @param {App} app
 * @param {Group[]} words
 * @param {EffectsOptions} options
 */
function placePicker({ store }, words, { method, answer, against, place }) {
  const scored = place?.[0] ?? (answer || against ? words[0].members[0] : null);
  /**
   * @param {string} label
   * @param {number | null} step
   */
  function chip(label, step) {
    const rival = step === null || against === label ? "" : against;
    return button(label, () => store.set({ method, step, answer: "", against: rival }), {
      class: "chip",
      "aria-pressed": step === scored,
      "data-key": `place${step}`,
    });
  }
  return h(
    "div",
    { class: "chips", role: "group", "aria-label": "Where it is scored" },
    span("field-name", "Score"),
    chip("the whole output", null),
    span("field-name", "or click a word:"),
    words.map(({ label, members }) => chip(label, members[0])),
  );
}

/**
 * @param {App} app
 * @param {EffectsOptions} options
 * @param {string} noDirect why this model has no direct method
 * @param {Group[]} words of the output
 */
function settings(app, { method, answer, against, other, place }, noDirect, words) {
  const change = (/** @type {Partial<State>} */ changes) => app.store.set({ method, ...changes });
  const labels = labelsOf(app);
  const chosen = words.find(({ members }) => members[0] === place?.[0]);
  /** A word that the output has is scored where it stands. */
  function typeAnswer(/** @type {string} */ text) {
    const word = [chosen, ...words].find((each) => each?.label === text.trim()) ?? chosen;
    change({ answer: text, step: word?.members[0] ?? null });
  }
  const setRival = (/** @type {string} */ text) => change({ against: text });
  /** @type {[string, string][]} */
  const menu = (labels ?? []).map((label) => [label, label]);
  const boxes = labels
    ? labels.length > 0 && [
        select("Answer", [["", "its own"], ...menu], answer, (text) => change({ answer: text })),
        select("against", [...menu, [NO_RIVAL, "no rival"]], against || NO_RIVAL, setRival),
      ]
    : [
        textBox("Answer", answer, typeAnswer, { placeholder: chosen?.label ?? "its own" }),
        textBox("against", against, setRival, { placeholder: "no rival" }),
      ];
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
    div("toolbar rivals", boxes),
    method === "patch" &&
      textArea("Other text", other, (text) => change({ other: text }), {
        rows: 2,
        enterkeyhint: "go",
      }),
  ];
}

/**
 * @param {EffectsBatch} effects
 * @param {EffectsOptions} options
 * @param {number} digits
 */
function measureLine({ measure, value, valueOnOther }, { method, against }, digits) {
  const onOther =
    valueOnOther === null ? "" : `, and ${fixed(valueOnOther, digits)} on the other text`;
  const rival = method === "direct" && !against ? " The average token stands in as its rival." : "";
  const isPart = against && !measure.includes(`“${against.trim()}”`);
  const pieces = isPart ? " These are the first tokens in which the two differ." : "";
  return `The measure: ${measure}. It is ${fixed(value, digits)}${onOther}.${pieces}${rival}`;
}

/**
 * @param {HeadScore} best
 * @param {string} method
 */
const finding = (best, method) =>
  best.score > 0 ? METHODS[method].most(shortName(best)) : "No single head helps the answer.";

/**
 * Enough decimals for the largest effect to show.
 * @param {HeadScore[]} scores
 */
function digitsFor(scores) {
  const largest = largestMagnitude(scores.map(({ score }) => score)) || 1;
  return clamp(1 - Math.floor(Math.log10(largest)), 2, 6);
}

/**
 * @param {HeadScore[]} ranked
 * @param {Trace} trace
 * @param {HeadId} chosen
 * @param {(id: HeadId) => void} choose
 */
function rankings(ranked, trace, chosen, choose) {
  const limit = largestMagnitude(ranked.map(({ score }) => score)) || 1;
  const view = { trace, chosen, limit, digits: digitsFor(ranked) };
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
  const [places, panels] = [
    div("places"),
    div("panels", div("panel head-map", heading, map), head.element),
  ];
  picture.append(places, caption, panels);
  /** @type {JobSlot<EffectsBatch>} */
  const slot = new JobSlot();
  const choose = (/** @type {HeadId} */ id) => (store.set(id), head.reveal());

  /**
   * @param {TestedLayer[]} layers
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
   * @param {EffectsBatch} effects
   * @param {HeadScore} chosen
   * @param {number} digits
   */
  async function drawHead({ request, step }, { score, ...id }, digits) {
    const measured = await Trace.load(server, app.trace.origin.model, request);
    const { steps, predicted } = measured.info;
    const predicts = step !== null && (id.kind !== "encoder" || !predicted.length);
    const flip = () =>
      store.set({ ...id, ablate: toggled(store.state.ablate, [id.kind, id.layer, id.head]) });
    await head.draw(measured, id, {
      title: `${shortName(id)}${app.trace.offMark(id)}: ${fixed(score, digits)}`,
      actions: [
        button(app.trace.isOff(id) ? "Switch on" : "Switch off", flip, {
          class: "link",
          "data-key": "switch",
        }),
        button("Open in Explore", () => app.open({ page: "explore" }, id), { class: "link" }),
      ],
      token: predicts ? steps[step]?.position : undefined,
    });
  }

  async function update() {
    const { trace } = app;
    const { model, request } = trace.origin;
    // Measure with every head on, so that the map does not change when one is switched off.
    const switches = { ...request.switches, ablate: [] };
    const anyOff = request.switches?.ablate?.length;
    const own = anyOff ? await Trace.load(server, model, { ...request, switches }) : trace;
    const [options, words] = [optionsOf(app, own), outputWords(own.info)];
    const noDirect = (await server.ask("direct", { model })).header;
    if (noDirect && options.method === "direct") options.method = "zero";
    const form = settings(app, options, noDirect, words);
    if (options.other === app.context.text) {
      slot.clear();
      [picture.hidden, app.exportable] = [true, null];
      return fill(controls, form, notice("Change a word in the other text, and press Enter."));
    }
    const question = { model, request: { ...request, switches }, options };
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
    fill(places, words.length > 0 && placePicker(app, words, options));
    [picture.hidden, app.exportable] = [!effects && !words.length, null];
    [places.hidden, caption.hidden, panels.hidden] = [!words.length, !effects, !effects];
    revealChosen(places);
    if (!effects) return;
    const digits = digitsFor(scores);
    const { title } = METHODS[options.method];
    const off = store.state.ablate.length ? " Struck heads are off elsewhere, and on here." : "";
    heading.textContent = title;
    const found = job.complete
      ? finding(ranked[0], options.method)
      : "Not every head is tested yet.";
    fill(caption, h("b", {}, found), measureLine(effects, options, digits) + off);
    await Promise.all([drawMap(effects.layers, scores, chosen), drawHead(effects, chosen, digits)]);
    app.exportable = { picture, title, sheet: sheetOf(scores, `${title}: ${effects.measure}`) };
  }
  return { update, dispose: () => slot.clear() };
}
