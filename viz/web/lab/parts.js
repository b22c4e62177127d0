// Pieces that several of the Lab's tools use.

import { div } from "../core/dom.js";
import { fixed, largestMagnitude } from "../core/math.js";
import { bars } from "../draw/bars.js";
import { select } from "../draw/controls.js";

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
 * The first of a ranking, as bars to click.
 * @param {HeadScore[]} ranked
 * @param {Choice | null} chosen
 * @param {(id: HeadId) => void} onChoose
 */
export function headRanking(ranked, chosen, onChoose, count = 10) {
  const top = ranked.slice(0, count);
  return bars(
    top.map(({ score, ...id }) => ({
      label: shortName(id),
      value: score,
      text: fixed(score),
      lit: !!chosen && shortName(id) === shortName(chosen),
      onClick: () => onChoose(id),
    })),
    Math.max(1, largestMagnitude(top.map(({ score }) => score))),
  );
}

/**
 * Controls on the left, and the picture on the right.
 * @param {HTMLElement} root
 */
export function twoColumns(root) {
  const controls = div("card lab-controls");
  const picture = div("card lab-picture picture");
  root.replaceChildren(div("lab-columns", controls, picture));
  return { controls, picture };
}

/** @param {App} app */
export function nothingPredicted({ context }) {
  const mask = context.about?.mask_token;
  return `This model predicts no token here, so there is no output to measure. ${mask ? `Put ${mask} in the sentence.` : "Choose a model that writes text."}`;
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
