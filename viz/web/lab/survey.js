// Find heads on many sentences: each head's mean and spread, and where attention goes by layer.

import { counted } from "../core/counted.js";
import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { clamp, fixed } from "../core/math.js";
import { Unanswered } from "../core/server.js";
import { Trace } from "../core/trace.js";
import { button, select, textArea, toolbar } from "../draw/controls.js";
import { curves } from "../draw/curves.js";
import { MOST_LINES } from "../generated/limits.js";
import { closeUp } from "./closeup.js";
import { Job, JobSlot } from "./job.js";
import { headRanking, progressLine, shortName } from "./parts.js";

const HEADS = 6;
const NAMED_LINES = 10;

/** @typedef {{number: number, reason: string}} Refusal */

/** @param {string} pasted */
export const linesOf = (pasted) =>
  pasted
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map((text, index) => ({ text: text.trim(), number: index + 1 }))
    .filter(({ text }) => text);

/**
 * @param {Refusal[]} refusals
 * @param {number} total
 */
export function leftOutNote(refusals, total) {
  const [{ number, reason }] = refusals;
  if (refusals.length === 1) return `Line ${number} is left out. ${reason}`;
  const numbers = refusals.slice(0, NAMED_LINES).map((each) => each.number);
  const listed = numbers.join(", ") + (refusals.length > NAMED_LINES ? "…" : ".");
  return `${refusals.length} of the ${total} lines are left out: ${listed} Line ${number}: ${reason}`;
}

/**
 * @param {HeadSummary[]} ranked
 * @param {string} pattern
 * @returns {Sheet}
 */
const sheetOf = (ranked, pattern) => ({
  holds: `Each head's ${pattern} score over the sentences`,
  file: `heedmap-${pattern}.csv`,
  columns: ["kind", "layer", "head", "mean", "spread", "sentences", "strongest"],
  rows: () =>
    ranked.map(({ kind, layer, head, score, spread, count, strongest: [[text]] }) => [
      kind,
      layer,
      head,
      score,
      spread,
      count,
      text,
    ]),
});

const isRefusal = (/** @type {unknown} */ error) => error instanceof Unanswered && error.refused;

/** @param {App} app */
export function survey(app) {
  const { store, server } = app;
  const [strongest, shareTop, plot, head] = [div("strongest"), div(""), div("plot"), closeUp(app)];
  const element = div("panels survey", div("panel", strongest, shareTop, plot), head.element);
  /** @type {JobSlot<SurveyedLine | Refusal>} */
  const slot = new JobSlot();

  /** @param {ReturnType<typeof linesOf>} lines */
  function jobFor(lines) {
    const { model } = app.trace.origin;
    /** @param {number} index */
    async function ask(index) {
      const { text, number } = lines[index];
      try {
        return (await server.ask("survey-line", { model, request: { text } })).header;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        return { number, reason: messageOf(error) };
      }
    }
    const isComplete = (/** @type {unknown[]} */ parts) => parts.length === lines.length;
    return slot.jobFor([model, lines], () => new Job(ask, isComplete, () => app.refresh()));
  }

  /** @param {SurveySummary} summary */
  function drawShare({ tokens, token, shares: layers }) {
    const counts = new Map(layers.map(({ kind, count }) => [kind, count]));
    const [first, ...others] = new Set(counts.values());
    const byKind = [...counts].map(([kind, count]) => `${count} for ${kind}`).join(", ");
    fill(
      shareTop,
      div(
        "detail-top share-top",
        select(
          "Share of attention on",
          tokens.map((each) => [each, each]),
          token,
          (share) => store.set({ "lab.share": share }),
        ),
      ),
      hint(
        others.length
          ? `Mean ± spread over the sentences that have it: ${byKind}.`
          : `Mean ± spread over the ${first > 1 ? `${first} sentences that have` : "one sentence that has"} it.`,
      ),
    );
    const kinds = [...counts.keys()];
    return curves(plot, {
      lines: kinds.map((name) => {
        const own = layers.filter(({ kind }) => kind === name);
        const edge = (/** @type {number} */ side) =>
          own.map(({ mean, spread }) => clamp(mean + side * spread, 0, 1));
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
      yRange: [0, 1.05 * Math.max(0.01, ...layers.map(({ mean, spread }) => mean + spread))],
      height: Math.min(300, app.heightBelow(plot, 24)),
    });
  }

  /**
   * @param {HeadSummary} chosen
   * @param {SurveyedLine[]} lines
   * @param {boolean} settled the best head changes while sentences come in, so it is drawn only then
   */
  async function drawHead({ kind, layer, head: number, strongest: top }, lines, settled) {
    const id = { kind, layer, head: number };
    const shown = Math.min(store.state["lab.line"] ?? 0, top.length - 1);
    fill(
      strongest,
      h("h2", {}, `Where ${shortName(id)} is strongest`),
      top.map(([text, score], index) =>
        button(
          [h("b", {}, fixed(score)), h("span", { dir: "auto" }, text)],
          () => (store.set({ "lab.line": index }), head.reveal()),
          { "aria-pressed": index === shown, "data-key": `line${index}`, title: text },
        ),
      ),
    );
    head.element.classList.toggle("waiting", !settled);
    const line = lines.find(({ request }) => request.text === top[shown][0]);
    if (!settled || !line) return;
    const trace = await Trace.load(server, app.trace.origin.model, line.request);
    await head.draw(trace, id, { title: trace.title(id), remark: trace.info.notes[0] });
  }

  /**
   * The controls, and the drawing that is to follow them.
   * @param {string} pattern
   * @returns {Promise<{controls: Child, draw: (() => Promise<void>) | null}>}
   */
  async function prepare(pattern) {
    const { state } = store;
    const pasted = state["lab.lines"] || (app.context.about?.examples ?? []).join("\n");
    const lines = linesOf(pasted);
    const box = [
      textArea(
        `One sentence a line, up to ${MOST_LINES}`,
        pasted,
        (text) => store.set({ "lab.lines": text }),
        { rows: 3, wrap: "off" },
      ),
      // The box commits its text when it loses the focus, which a press on this button causes.
      toolbar(button("Read these lines", () => app.refresh())),
    ];
    if (!lines.length || lines.length > MOST_LINES) {
      slot.clear();
      const many = `That is ${lines.length} sentences, and the Lab takes ${MOST_LINES}. Remove some, or use find_heads in Python.`;
      const problem = lines.length ? notice(many, "error") : notice("Paste some sentences.");
      return { controls: [box, problem], draw: null };
    }
    const job = jobFor(lines);
    const read = job.parts.filter((part) => "key" in part);
    const refusals = job.parts.filter((part) => "reason" in part);
    // More lines may come in while the summary is fetched.
    const { running, complete } = job;
    const progress = progressLine(app, job, {
      done: job.parts.length,
      total: lines.length,
      what: "read",
    });
    const question = { keys: read.map(({ key }) => key), pattern, token: state["lab.share"] };
    let summary;
    try {
      summary = read.length ? (await server.ask("survey", question)).header : null;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      // The server has restarted, or needed the room.
      server.forget("survey-line");
      slot.clear();
      return { controls: [box, notice(messageOf(error))], draw: null };
    }
    const ranked = summary?.ranked ?? [];
    const wanted = state.layer === null ? "" : shortName(app.trace.resolve(state));
    const chosen = ranked.find((each) => shortName(each) === wanted) ?? ranked.at(0);
    // A pattern may show in a sentence's encoder and not in its decoder, so counts can differ.
    const isPartial = ranked.slice(0, HEADS).some(({ count }) => count < read.length);
    const listed = ranked
      .slice(0, HEADS)
      .map((each) => ({ ...each, aside: isPartial ? ` (${each.count})` : "" }));
    const controls = [
      box,
      progress,
      refusals.length > 0 && notice(leftOutNote(refusals, lines.length)),
      chosen && [
        headRanking(listed, { trace: null, chosen }, (id) => (store.set(id), head.reveal())),
        hint(
          `Mean ± standard deviation of the intact model, on ${counted(read.length, "sentence")}.`,
          isPartial && " In brackets: how many of them count, as the pattern can show there.",
        ),
      ],
      !chosen && complete && read.length > 0 && notice("No head can show this pattern here."),
    ];
    /** @param {SurveySummary} shown */
    async function draw(shown) {
      head.element.hidden = strongest.hidden = !chosen;
      await Promise.all([chosen && drawHead(chosen, read, !running), drawShare(shown)]);
      const title = `${pattern} heads on ${counted(read.length, "sentence")}`;
      app.exportable = { picture: element, title, sheet: sheetOf(ranked, pattern) };
    }
    return { controls, draw: summary && draw.bind(null, summary) };
  }
  return { element, prepare, stop: () => slot.clear() };
}
