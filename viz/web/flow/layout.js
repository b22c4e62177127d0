// Where everything in Flow goes. Plain geometry: y grows downwards, and data flows upwards.

import { clamp, range, sum } from "../core/math.js";
import { foldTokens } from "./columns.js";

const WIDE_FROM = 36; // ems of width, below which the candidates go over the stacks
const SMALLEST_EM = 13.5; // pixels
const USUALLY_OPEN = 3;
const FOCUS_SHARE = 1.6; // how much taller the chosen layer's links are than another's
// In ems.
const BLOCK = 1.2;
const THIN_BLOCK = 0.42;
const GAP = 0.16;
const FOLD = 1.35;
const LEAST_FAN = 0.95;
const CRAMPED_FAN = 1.3;
const ROOMY_FAN = 2;
const MOST_FAN = 4.2;
const LABELS = 1.7;
const PAD = 0.25;
const TITLE = 1.35;
const LANES = 2.6;

/**
 * A stack to lay out.
 * @typedef {object} Wanted
 * @property {Kind} kind
 * @property {string[]} labels
 * @property {number[]} shown the positions that are not hidden, at all steps
 * @property {number[]} layers
 * @property {number} focus the chosen layer, which is drawn in full
 * @property {string[]} parts each layer's sublayers, from the bottom
 * @property {number} centre a token that must have a column of its own
 * @property {boolean} writes whether the tokens past `centre` are yet to come
 */
/**
 * @typedef {object} View
 * @property {number} width
 * @property {number} height
 * @property {number} em
 * @property {boolean} lens whether a guess stands beside each layer
 * @property {boolean} bars whether there are candidates or answers
 * @property {(label: string) => number} measure
 * @property {boolean} [stacked] the encoder goes under the decoder, so that each has the width
 * @property {boolean} [squeezed] even a short stack may be folded
 */

/**
 * The layers to draw, with runs of the others folded. The chosen one stays open, and the last
 * if two may be.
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
    const folded =
      most > 1 ? i < layers.length - 1 && (i < first || i >= first + most - 1) : i !== first;
    const last = rows.at(-1);
    if (folded && last?.folded) last.layers.push(layer);
    else rows.push({ layers: [layer], folded });
  });
  return rows;
}

/**
 * Stack the layers up from `bottom`, within `height` if they can be.
 * @param {Wanted} wanted
 * @param {number} bottom
 * @param {number} height
 * @param {View} view
 */
function placeLayers({ layers, parts, focus }, bottom, height, { em, stacked, squeezed }) {
  // Outside the chosen layer, only the block that names a token has room for words.
  const telling = parts.includes("cross") ? "cross" : parts[0];
  /** @param {number} layer */
  const blocksOf = (layer) =>
    parts.map((part) => {
      const thin = layer !== focus && part !== telling;
      return { part, thin, height: (thin ? THIN_BLOCK : BLOCK) * em };
    });
  const solid = (/** @type {number} */ layer) =>
    sum(blocksOf(layer).map((block) => block.height + GAP * em)) + GAP * em;
  const share = (/** @type {number} */ layer) => (layer === focus ? FOCUS_SHARE : 1);
  /** @param {number} most */
  function attempt(most) {
    const rows = foldLayers(layers, focus, most);
    const open = rows.filter(({ folded }) => !folded).map((row) => row.layers[0]);
    const fixed = (rows.length * GAP + (rows.length - open.length) * FOLD) * em;
    return { rows, fan: (height - fixed - sum(open.map(solid))) / sum(open.map(share)) };
  }
  const fewest = stacked ? 1 : squeezed || layers.length > USUALLY_OPEN ? 2 : USUALLY_OPEN;
  let most = Math.min(layers.length, layers.length > 6 ? USUALLY_OPEN : 6);
  while (
    most > fewest &&
    attempt(most).fan < (most > USUALLY_OPEN ? ROOMY_FAN : CRAMPED_FAN) * em
  ) {
    most--;
  }
  const { rows, fan } = attempt(most);
  let y = bottom;
  return rows.map((row) => {
    const [layer, base] = [row.layers[0], y - GAP * em];
    const fanHeight = share(layer) * clamp(fan, LEAST_FAN * em, MOST_FAN * em);
    y = base - (row.folded ? FOLD * em : fanHeight + GAP * em);
    const blocks = (row.folded ? [] : blocksOf(layer)).map((block) => {
      y -= block.height + GAP * em;
      return { ...block, y: y + GAP * em + block.height / 2 };
    });
    return { ...row, layer, focused: layer === focus, top: y, base, blocks };
  });
}

/**
 * The width of a whole sentence. The last token to be written may stand past its stack, in `spill`.
 * @param {Wanted} wanted
 * @param {number} spill
 * @param {View} view
 */
function widthNeeded({ labels, shown, writes }, spill, { em, measure }) {
  const widths = shown.map((i) => measure(labels[i]));
  return sum(widths) + 2 * PAD * em - (writes ? Math.min(spill, widths[widths.length - 1]) : 0);
}

/**
 * @param {Wanted} wanted
 * @param {{left: number, right: number, top: number, height: number, spill: number}} frame
 * @param {number} headroom what goes above the last layer
 * @param {View} view
 */
function placeStack(wanted, { left, right, top, height, spill }, headroom, view) {
  const { em } = view;
  const below = (LABELS + BLOCK + GAP) * em;
  const room = height - headroom - below;
  const used = -(placeLayers(wanted, 0, room, view).at(-1)?.top ?? 0);
  const bottom = top + Math.max(height, headroom + used + below);
  return {
    ...{ kind: wanted.kind, left, right, spill, bottom },
    rows: placeLayers(wanted, bottom - below, room, view),
    /** Whether every token has a column of its own, at every step. */
    whole: widthNeeded(wanted, spill, view) <= right - left + 1e-6,
    labelY: bottom - (LABELS - 0.1) * em,
    inputY: bottom - below + (BLOCK / 2) * em,
    top: bottom - below - used,
    blockHeight: BLOCK * em,
  };
}

/**
 * The stacks and their layers. Nothing here depends on the step, so the figure holds still.
 * @param {{encoder: Wanted | null, main: Wanted}} stacks `main` is the one that predicts
 * @param {View} view
 */
export function layOut({ encoder, main }, view) {
  const { width, em } = view;
  const wide = width >= WIDE_FROM * em;
  const abreast = wide && !!encoder && !view.stacked;
  const side = wide && view.bars ? clamp(0.17 * width, (abreast ? 10 : 12) * em, 13.5 * em) : 0;
  const notes = view.lens ? clamp(0.085 * width, 4.6 * em, 6.5 * em) : 3.4 * em;
  const right = width - side - notes - (side && 0.9 * em);
  const headroom = (TITLE + BLOCK + 3 * GAP) * em;
  const height = wide ? view.height : 21 * em;
  const frame = { left: 1, right, top: 0, height, spill: notes - 0.7 * em };
  const common = { wide, abreast, side, notes, width, em };
  const own = { ...view, stacked: wide && !!encoder && !abreast };
  if (!encoder) {
    const placed = placeStack(main, frame, headroom, own);
    return { ...common, main: placed, encoder: null, height: placed.bottom };
  }
  if (!abreast) {
    const left = 1.7 * em;
    const tall = wide ? Math.max(0.58 * height, height - 12.4 * em) : height;
    const upper = placeStack(main, { ...frame, left, height: tall }, headroom, own);
    const rest = { top: upper.bottom, height: wide ? height - upper.bottom : 18 * em };
    const under = { ...frame, ...rest, left: wide ? left : 1, right: width - Math.max(side, 1) };
    const lower = placeStack(encoder, under, (side ? 2.3 : TITLE + LANES) * em, own);
    return { ...common, main: upper, encoder: lower, height: lower.bottom };
  }
  const gutter = clamp(0.045 * width, 2 * em, 4.5 * em);
  const room = right - gutter - 1;
  const needs = [encoder, main].map((each) => widthNeeded(each, frame.spill, view));
  const split = 1 + clamp((room * needs[0]) / sum(needs), 0.3 * room, 0.62 * room);
  const second = placeStack(main, { ...frame, left: split + gutter }, headroom, own);
  const beside = { ...frame, right: split, height: second.bottom };
  const first = placeStack(encoder, beside, (TITLE + LANES + 1) * em, own);
  return { ...common, main: second, encoder: first, height: Math.max(first.bottom, second.bottom) };
}

/** @typedef {ReturnType<typeof layOut>} Plan */

/**
 * The best plan for a height. It is the paper's, side by side, if the sentences fit in that.
 * Otherwise they are stacked, then tokens fold, and at last the page scrolls.
 * @param {number} em the usual size
 * @param {number} height
 * @param {(view: Pick<View, "em" | "stacked" | "squeezed">) => Plan} planFor
 * @param {boolean} [likePaper] side by side matters more than large type or whole sentences
 */
export function shrinkToFit(em, height, planFor, likePaper = false) {
  const sizes = range(13)
    .map((i) => em * 0.96 ** i)
    .filter((each, i) => !i || each >= SMALLEST_EM);
  const [abreast, stacked, squeezed] = [{}, { stacked: true }, { squeezed: true }].map((way) =>
    sizes.map((size) => planFor({ ...way, em: size })),
  );
  const isWhole = (/** @type {Plan} */ { main, encoder }) => main.whole && (encoder ?? main).whole;
  const fits = (/** @type {Plan} */ plan) => plan.wide && plan.height <= height + 1;
  const papers = likePaper ? abreast.filter(fits) : [];
  return (
    papers.find(isWhole) ??
    papers.at(-1) ??
    [...abreast.slice(0, 3), ...stacked, ...abreast, ...squeezed].filter(fits).find(isWhole) ??
    [...stacked, ...squeezed].find(fits) ??
    abreast.find((plan) => plan.wide) ??
    abreast.find(isWhole) ??
    abreast[abreast.length - 1]
  );
}

/**
 * A stack with its tokens at one step, spread over its width.
 * @param {Plan["main"]} stack
 * @param {Wanted} wanted
 * @param {number[]} strong the tokens to keep readable, after the centre
 * @param {Pick<View, "em" | "measure">} view
 * @param {boolean} steady whether to keep places for the tokens to come, if all fit
 */
export function withColumns(stack, wanted, strong, { em, measure }, steady) {
  const { labels, centre, writes } = wanted;
  const shown = wanted.shown.filter((i) => !writes || i <= centre + 1 || (steady && stack.whole));
  const spill = writes ? Math.min(stack.spill, measure(labels[shown[shown.length - 1]])) : 0;
  const room = stack.right - stack.left - 2 * PAD * em + spill;
  const needed = writes ? [centre, centre + 1] : [centre];
  const groups = foldTokens(labels, shown, [...needed, ...strong], room, measure, needed.length);
  const widths = groups.map(({ label }) => measure(label));
  const total = sum(widths);
  const [scale, spare] = [Math.min(1, room / total), Math.max(0, room - total) / groups.length];
  let edge = stack.left + PAD * em;
  const columns = groups.map((group, i) => {
    const width = scale * widths[i] + spare;
    return { ...group, width, x: (edge += width) - width / 2 };
  });
  return { ...stack, columns };
}

/** @typedef {ReturnType<typeof withColumns>} Stack */
/** @typedef {Omit<Plan, "main" | "encoder"> & {main: Stack, encoder: Stack | null}} Layout */
