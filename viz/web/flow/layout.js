// Where everything in Flow goes. Plain geometry: y grows downwards, and data flows upwards.

import { clamp, range, sum } from "../core/math.js";

const ABREAST_FROM = 40; // ems of width, below which the encoder goes under the decoder
const ABREAST_ALONE_FROM = 30; // with one stack, only the candidates need room beside it
const SMALLEST_EM = 13.5; // pixels
const USUALLY_OPEN = 3;
const FEWEST_OPEN = 2;
// In ems.
const BLOCK = 1.14;
const GAP = 0.16;
const FOLD = 1.45;
const LEAST_FAN = 1.05;
const CRAMPED_FAN = 1.5;
const ROOMY_FAN = 2.2;
const MOST_FAN = 4.2;
const LEAST_PITCH = 0.88;
const PAD = 0.45;
const TITLE = 1.35;
const LANES = 2.6;

/**
 * A stack to lay out.
 * @typedef {object} Wanted
 * @property {Kind} kind
 * @property {string[]} labels
 * @property {number[]} layers
 * @property {string[]} parts each layer's sublayers, from the bottom
 * @property {number} centre a token that must have a column of its own
 * @property {boolean} [squeezed] even a short stack may be folded
 */

/**
 * The layers to draw, with runs of the others folded. The chosen one and the last stay open.
 * @param {number[]} layers
 * @param {number} chosen
 * @param {number} most how many may be open
 * @returns {{layers: number[], folded: boolean}[]}
 */
export function foldLayers(layers, chosen, most) {
  const first = clamp(layers.indexOf(chosen), 0, Math.max(0, layers.length - most));
  /** @type {ReturnType<typeof foldLayers>} */
  const rows = [];
  layers.forEach((layer, i) => {
    const folded = i < layers.length - 1 && (i < first || i >= first + most - 1);
    const last = rows.at(-1);
    if (folded && last?.folded) last.layers.push(layer);
    else rows.push({ layers: [layer], folded });
  });
  return rows;
}

/**
 * At most `most` columns: the first token, those up to just after `centre`, and one column for
 * each run of the others.
 * @param {string[]} labels
 * @param {number} centre
 * @param {number} most
 * @param {number} [ahead] the share of the window that lies after the centre
 * @returns {Group[]}
 */
export function foldTokens(labels, centre, most, ahead = 0) {
  const count = labels.length;
  const after = 1 + Math.floor(ahead * (most - 5));
  const end = count <= most ? count : clamp(centre + after + 1, most - 1, count);
  const start = count <= most ? 1 : end - (most - 2 - Number(end < count));
  const between = (/** @type {number} */ a, /** @type {number} */ b) => range(b).slice(a);
  return [[0], between(1, start), ...between(start, end).map((i) => [i]), between(end, count)]
    .filter((members) => members.length)
    .map((members) => ({
      members,
      label: members.length > 1 ? `+${members.length}` : labels[members[0]],
    }));
}

/**
 * @param {Wanted} wanted
 * @param {{left: number, right: number}} frame
 * @param {number} em
 * @param {(label: string) => number} measure
 */
function placeColumns({ kind, labels, centre }, { left, right }, em, measure) {
  const room = right - left - 2 * PAD * em;
  const most = Math.max(6, Math.floor(room / (LEAST_PITCH * em)));
  const groups = foldTokens(labels, centre, most, kind === "encoder" ? 0.5 : 0);
  const natural = groups.map(({ label }) => measure(label));
  const upright = sum(natural) > room;
  const widths = natural.map((width) =>
    upright ? room / groups.length : width + (room - sum(natural)) / groups.length,
  );
  const columns = groups.map((group, i) => ({
    ...group,
    x: left + PAD * em + sum(widths.slice(0, i)) + widths[i] / 2,
    width: widths[i],
  }));
  // From every label, so that nothing moves when the window does.
  const longest = Math.min(4.2 * em, Math.max(...labels.map(measure)));
  const flat = !upright && groups.length === labels.length;
  return { columns, upright, labelHeight: flat ? 1.7 * em : Math.max(1.7 * em, longest) };
}

/**
 * Stack the layers up from `bottom`, within `height` if they can be.
 * @param {Wanted} wanted
 * @param {number} chosen
 * @param {number} bottom
 * @param {number} height
 * @param {number} em
 */
function placeLayers({ layers, parts, squeezed }, chosen, bottom, height, em) {
  const solid = (parts.length * (BLOCK + GAP) + 2 * GAP) * em;
  /** @param {number} most */
  function attempt(most) {
    const rows = foldLayers(layers, chosen, most);
    const folds = rows.filter(({ folded }) => folded).length;
    return { rows, fan: (height - folds * (FOLD + GAP) * em) / (rows.length - folds) - solid };
  }
  let most = Math.min(layers.length, 6);
  while (most > USUALLY_OPEN && attempt(most).fan < ROOMY_FAN * em) most--;
  const mayFold = squeezed || layers.length > USUALLY_OPEN;
  if (mayFold && attempt(most).fan < CRAMPED_FAN * em) most = FEWEST_OPEN;
  const { rows, fan } = attempt(most);
  const fanHeight = clamp(fan, LEAST_FAN * em, MOST_FAN * em);
  let y = bottom;
  return rows.map((row) => {
    const base = y - GAP * em;
    y = base - (row.folded ? FOLD * em : fanHeight + solid - GAP * em);
    const blocks = (row.folded ? [] : parts).map((part, i) => ({
      part,
      y: base - fanHeight - (GAP + i * (BLOCK + GAP) + BLOCK / 2) * em,
    }));
    return { ...row, layer: row.layers[0], top: y, base, blocks };
  });
}

/**
 * @param {Wanted} wanted
 * @param {{left: number, right: number, top: number, height: number}} frame
 * @param {number} headroom what goes above the last layer
 * @param {{chosen: number, em: number, measure: (label: string) => number}} view
 * @param {number} [leastLabelHeight]
 */
function placeStack(wanted, frame, headroom, { chosen, em, measure }, leastLabelHeight = 0) {
  const placed = placeColumns(wanted, frame, em, measure);
  const labelHeight = Math.max(placed.labelHeight, leastLabelHeight);
  const below = labelHeight + (BLOCK + 2 * GAP) * em;
  const room = frame.height - headroom - below;
  const used = -(placeLayers(wanted, chosen, 0, room, em).at(-1)?.top ?? 0);
  const bottom = frame.top + Math.max(frame.height, headroom + used + below);
  const rows = placeLayers(wanted, chosen, bottom - below, room, em);
  return {
    ...placed,
    ...{ kind: wanted.kind, left: frame.left, right: frame.right, rows, bottom },
    labelY: bottom - labelHeight,
    inputY: bottom - below + (BLOCK / 2) * em,
    top: bottom - below - used,
    blockHeight: BLOCK * em,
  };
}

/** @typedef {ReturnType<typeof placeStack>} Stack */

/**
 * @param {{encoder: Wanted | null, main: Wanted}} stacks `main` is the one that predicts
 * @param {{width: number, height: number, chosen: number, em: number, lens: boolean,
 *   bars: boolean, measure: (label: string) => number}} view
 */
export function layOut({ encoder, main }, view) {
  const { width, em, measure } = view;
  const abreast = width >= (encoder ? ABREAST_FROM : ABREAST_ALONE_FROM) * em;
  const side = abreast && view.bars ? clamp(0.18 * width, 10.5 * em, 14 * em) : 0;
  const notes = view.lens ? clamp(0.085 * width, 4.2 * em, 6.5 * em) : 3.4 * em;
  const right = width - side - notes - (side && 0.9 * em);
  const headroom = (TITLE + BLOCK + 3 * GAP) * em;
  const height = abreast ? view.height : 24 * em;
  const common = { abreast, side, notes, width, em };
  if (!encoder) {
    const placed = placeStack(main, { left: 1, right, top: 0, height }, headroom, view);
    return { ...common, main: placed, encoder: null, height: placed.bottom };
  }
  if (!abreast) {
    const upper = placeStack(main, { left: 1.7 * em, right, top: 0, height }, headroom, view);
    const frame = { left: 1.7 * em, right: width - 1, top: upper.bottom, height: 22 * em };
    const lower = placeStack(encoder, frame, (TITLE + LANES) * em, view);
    return { ...common, main: upper, encoder: lower, height: lower.bottom };
  }
  const gutter = clamp(0.055 * width, 2 * em, 4.5 * em);
  const room = right - gutter - 1;
  const needs = [encoder, main].map(({ labels }) => sum(labels.map(measure)) + 2 * PAD * em);
  // Every source token is on show at every step, so the encoder is served first.
  const upright = (encoder.labels.length * LEAST_PITCH + 2 * PAD) * em + 1;
  const fair = (room * needs[0]) / sum(needs);
  const split = clamp(Math.max(fair, upright), 0.3 * room, 0.65 * room);
  const frames = [
    { left: 1, right: split, top: 0, height },
    { left: split + gutter, right, top: 0, height },
  ];
  const { labelHeight } = placeColumns(encoder, frames[0], em, measure);
  const second = placeStack(main, frames[1], headroom, view, labelHeight);
  const first = placeStack(
    encoder,
    { ...frames[0], height: second.bottom },
    (TITLE + LANES + 1) * em,
    view,
    second.bottom - second.labelY,
  );
  return { ...common, main: second, encoder: first, height: Math.max(first.bottom, second.bottom) };
}

/** @typedef {ReturnType<typeof layOut>} Layout */

/**
 * The layout in the largest type that shows it whole, with a layer folded as a last resort.
 * If none does, the page scrolls.
 * @param {number} em the usual size
 * @param {number} height
 * @param {(em: number, squeezed: boolean) => Layout} layOutAt
 */
export function shrinkToFit(em, height, layOutAt) {
  const smaller = range(12).map((i) => em * 0.96 ** (i + 1));
  const tried = [];
  for (const squeezed of [false, true]) {
    for (const size of [em, ...smaller.filter((each) => each >= SMALLEST_EM)]) {
      const layout = layOutAt(size, squeezed);
      if (layout.abreast && layout.height <= height + 1) return layout;
      tried.push(layout);
    }
  }
  return tried.find((layout) => layout.abreast) ?? tried[0];
}
