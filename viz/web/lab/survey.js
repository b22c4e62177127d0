// Find heads on many sentences: each head's mean and spread, and where attention goes by layer.

import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { clamp, fixed } from "../core/math.js";
import { Trace } from "../core/trace.js";
import { button, select, textArea, toolbar } from "../draw/controls.js";
import { curves } from "../draw/curves.js";
import { closeUp } from "./closeup.js";
import { Job, JobSlot } from "./job.js";
import { headRanking, progressLine, shortName, UNCHOSEN } from "./parts.js";
import { commonKeys, linesOf, shareByLayer, summarise } from "./tally.js";

/**
 * @typedef {import("./tally.js").Surveyed} Surveyed
 * @typedef {import("./tally.js").Summary} Summary
 */

const MOST_LINES = 200;
const [HEADS, STRONGEST, MOST_KEYS] = [6, 3, 100];

/**
 * @param {Summary[]} ranked
 * @param {string} pattern
 * @returns {Sheet}
 */
const sheetOf = (ranked, pattern) => ({
  holds: `Each head's ${pattern} score over the sentences`,
  file: `heedmap-${pattern}.csv`,
  columns: ["kind", "layer", "head", "mean", "spread", "sentences", "strongest"],
  rows: () =>
    ranked.map(({ kind, layer, head, score, spread, byLine }) => [
      ...[kind, layer, head, score, spread],
      ...[byLine.length, byLine[0].line.request.text],
    ]),
});

/** @param {App} app */
export function survey(app) {
  const { store, server } = app;
  const [strongest, shareTop, plot, head] = [div("strongest"), div(""), div("plot"), closeUp(app)];
  const element = div("panels survey", div("panel", strongest, shareTop, plot), head.element);
  /** @type {JobSlot<Surveyed | string>} a line that was refused gives the reason */
  const slot = new JobSlot();

  /** @param {ReturnType<typeof linesOf>} lines */
  function jobFor(lines) {
    const { model } = app.trace.origin;
    /** @param {number} index */
    async function ask(index) {
      const { text, number } = lines[index];
      try {
        return (await server.ask("survey", { model, request: { text } })).header;
      } catch (error) {
        if (!(/** @type {{refused?: boolean}} */ (error).refused)) throw error;
        return `Line ${number} is left out. ${messageOf(error)}`;
      }
    }
    const isComplete = (/** @type {(Surveyed | string)[]} */ parts) =>
      parts.length === lines.length;
    return slot.jobFor([model, lines], () => new Job(ask, isComplete, () => app.refresh()));
  }

  /** @param {Surveyed[]} lines */
  function drawShare(lines) {
    const keys = commonKeys(lines);
    const { label, count } = keys.find((each) => each.label === store.state.lab.share) ?? keys[0];
    const offered = new Set([...keys.slice(0, MOST_KEYS).map((each) => each.label), label]);
    fill(
      shareTop,
      div(
        "detail-top share-top",
        select(
          "Share of attention on",
          [...offered].map((each) => [each, each]),
          label,
          (share) => store.adjust("lab", { share }),
        ),
      ),
      hint(
        `Mean ± spread over the ${count > 1 ? `${count} sentences that have` : "one that has"} it.`,
      ),
    );
    const layers = shareByLayer(lines, label);
    const kinds = [...new Set(layers.map(({ kind }) => kind))];
    return curves(plot, {
      lines: kinds.map((name) => {
        const own = layers.filter(({ kind }) => kind === name);
        const edge = (/** @type {number} */ side) =>
          own.map(({ score, spread }) => clamp(score + side * spread, 0, 1));
        return {
          name,
          points: true,
          x: own.map(({ layer }) => layer),
          y: edge(0),
          band: [edge(-1), edge(1)],
        };
      }),
      xTitle: "Layer",
      yTitle: kinds.length > 1 ? "Share" : `Share in ${kinds[0]}`,
      yFormat: ".0%",
      yRange: [0, 1.05 * Math.max(0.01, ...layers.map(({ score, spread }) => score + spread))],
      height: Math.min(300, app.heightBelow(plot, 24)),
    });
  }

  /**
   * @param {Summary} chosen
   * @param {boolean} settled the leader changes while sentences come in, so its picture waits
   */
  async function drawHead({ kind, layer, head: number, byLine }, settled) {
    const id = { kind, layer, head: number };
    const top = byLine.slice(0, STRONGEST);
    const shown = Math.min(store.state.lab.line ?? 0, top.length - 1);
    fill(
      strongest,
      h("h2", {}, `Where ${shortName(id)} is strongest`),
      top.map(({ line, score }, index) =>
        button(
          [h("b", {}, fixed(score)), h("span", { dir: "auto" }, line.request.text)],
          () => store.adjust("lab", { line: index }),
          { "aria-pressed": index === shown, "data-key": `line${index}`, title: line.request.text },
        ),
      ),
    );
    head.element.classList.toggle("waiting", !settled);
    if (!settled) return;
    const trace = await Trace.load(server, app.trace.origin.model, top[shown].line.request);
    await head.draw(trace, id, { title: trace.title(id) });
  }

  /**
   * The controls, and the drawing that is to follow them.
   * @param {string} pattern
   * @returns {{controls: Child, draw: (() => Promise<void>) | null}}
   */
  function prepare(pattern) {
    const { state } = store;
    const pasted = state.lab.lines || (app.context.about?.examples ?? []).join("\n");
    const lines = linesOf(pasted);
    const box = [
      textArea(
        `One sentence a line, up to ${MOST_LINES}`,
        pasted,
        (text) => (store.adjust("lab", { lines: text, line: null }), store.set(UNCHOSEN)),
        { rows: 3, wrap: "off" },
      ),
      // Leaving the box is what hands its text over, and a button is the plain way to leave it.
      toolbar(button("Read these lines", () => app.refresh())),
    ];
    if (!lines.length || lines.length > MOST_LINES) {
      slot.clear();
      const many = `That is ${lines.length} sentences, and the Lab takes ${MOST_LINES}. Remove some, or use find_heads in Python.`;
      const problem = lines.length ? notice(many, "error") : notice("Paste some sentences.");
      return { controls: [box, problem], draw: null };
    }
    const job = jobFor(lines);
    const read = job.parts.filter((part) => typeof part !== "string");
    const refusals = job.parts.filter((part) => typeof part === "string");
    const ranked = summarise(read, pattern);
    const wanted = state.layer === null ? "" : shortName(app.trace.resolve(state));
    const chosen = ranked.find((each) => shortName(each) === wanted) ?? ranked.at(0);
    const choose = (/** @type {HeadId} */ id) => (
      store.adjust("lab", { line: null }),
      store.set(id)
    );
    const count = chosen?.byLine.length ?? 0;
    const controls = [
      box,
      progressLine(app, job, { done: job.parts.length, total: lines.length, what: "read" }),
      refusals.length > 0 &&
        notice(refusals[0] + (refusals.length > 1 ? ` So are ${refusals.length - 1} more.` : "")),
      chosen && [
        headRanking(ranked.slice(0, HEADS), { trace: null, chosen }, choose),
        hint(
          `Mean ± standard deviation of the intact model, on ${count < read.length ? `the ${count} where the pattern can show` : `all ${count}`}.`,
        ),
      ],
      !chosen && job.complete && read.length > 0 && notice("No head can show this pattern here."),
    ];
    async function draw() {
      head.element.hidden = strongest.hidden = !chosen;
      await Promise.all([chosen && drawHead(chosen, !job.running), drawShare(read)]);
      const title = `${pattern} heads on ${read.length} sentences`;
      app.exportable = { picture: element, title, sheet: sheetOf(ranked, pattern) };
    }
    return { controls, draw: read.length ? draw : null };
  }
  return { element, prepare, stop: () => slot.clear() };
}
