// Pieces that several of the Lab's tools use.

import { div, fill, h, messageOf, notice, prefersStillness } from "../core/dom.js";
import { fixed, largestMagnitude } from "../core/math.js";
import { bars } from "../draw/bars.js";
import { button, select } from "../draw/controls.js";

/** With no head chosen, a tool shows the best of its ranking. */
export const BEST_HEAD = { layer: null, head: null };

/** @param {HeadId | Choice} id */
export const shortName = ({ kind, layer, head }) => `${kind} L${layer}H${head}`;

/**
 * @param {Trace} trace
 * @param {Kind} kind
 * @param {(kind: Kind) => void} onChange
 */
export const kindMenu = (trace, kind, onChange) =>
  trace.kinds.length > 1 &&
  select(
    "Kind",
    trace.kinds.map((each) => [each, each]),
    kind,
    onChange,
  );

/**
 * Heads as bars to click. A bar's length is its score's size, whatever the sign.
 * @param {(HeadScore & {spread?: number, aside?: string})[]} heads
 * @param {{trace: Trace | null, chosen: Choice | null, limit?: number, digits?: number}} view heads
 *   that are switched off in `trace` are marked
 * @param {(id: HeadId) => void} onChoose
 */
export function headRanking(heads, { trace, chosen, limit, digits }, onChoose) {
  return bars(
    heads.map(({ kind, layer, head, score, spread, aside = "" }) => {
      const id = { kind, layer, head };
      return {
        label: shortName(id) + (trace?.isOff(id) ? " (off)" : ""),
        value: Math.abs(score),
        text: fixed(score, digits) + (spread === undefined ? "" : ` ± ${fixed(spread)}`) + aside,
        lit: !!chosen && shortName(id) === shortName(chosen),
        onClick: () => onChoose(id),
      };
    }),
    limit ?? Math.max(1, largestMagnitude(heads.map(({ score }) => score))),
  );
}

/**
 * How far a job is, with the way to stop it or go on.
 * @param {App} app
 * @param {import("./job.js").Job<any>} job
 * @param {{done: number, total: number, what: string}} count
 */
export function progressLine(app, job, { done, total, what }) {
  const toggle = () => (job.running ? job.stop() : job.run(), app.refresh());
  const refused = /** @type {{refused?: boolean} | null} */ (job.error)?.refused;
  const failure = job.error !== null && notice(messageOf(job.error), "error");
  if (refused) return failure;
  return [
    div(
      "job",
      h("progress", { max: total || 1, value: done, "aria-label": what }),
      h(
        "span",
        {},
        total ? `${done} of ${total} ${what}` : job.running ? "Starting…" : "Not begun",
      ),
      !job.complete &&
        button(job.running ? "Stop" : failure ? "Try again" : "Go on", toggle, {
          "data-key": "job",
        }),
    ),
    failure,
  ];
}

/**
 * Controls on the left, and the picture on the right.
 * @param {HTMLElement} root
 */
export function twoColumns(root) {
  const controls = div("card lab-controls");
  const picture = div("card lab-picture picture");
  fill(root, div("lab-columns", controls, picture));
  return { controls, picture };
}

/**
 * Scroll each box in `root` to what is chosen in it, and leave the page where it is.
 * @param {HTMLElement} root
 */
export function revealChosen(root) {
  for (const box of root.querySelectorAll(".chips, .scroller")) {
    const chosen = box.querySelector('[aria-pressed="true"], .chosen');
    if (!chosen) continue;
    const [inner, outer] = [chosen.getBoundingClientRect(), box.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom) {
      box.scrollTop += inner.top - outer.top;
    }
    if (inner.left < outer.left || inner.right > outer.right) {
      box.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
    }
  }
}

/**
 * On a phone, a picture may be a screen away from the list that changes it.
 * @param {App} app
 * @param {HTMLElement} picture
 */
export async function showOnPhone(app, picture) {
  if (!app.narrow) return;
  await app.drawing;
  picture.scrollIntoView({ block: "nearest", behavior: prefersStillness() ? "auto" : "smooth" });
}

/** @param {App} app */
export function nothingPredicted({ context }) {
  const mask = context.about?.mask_token;
  if (context.about?.task === "continue") {
    return "The model writes no new tokens here, so there is no output to measure. Allow it some.";
  }
  return `This model predicts no token here, so there is no output to measure. ${mask ? `Put ${mask} in the sentence.` : "Choose a model that writes or classifies text."}`;
}

/**
 * Add the entry to the list, or take it out.
 * @template T
 * @param {T[]} list
 * @param {T} entry
 */
export function toggled(list, entry) {
  const others = list.filter((each) => String(each) !== String(entry));
  return others.length < list.length ? others : [...list, entry];
}
