// A thumbnail of every head, by kind and layer or ranked by a score.

import { headName, t } from "../core/captions.js";
import { div, fill, h, hint, span } from "../core/dom.js";
import { clamp, fixed, largestMagnitude, matrix, range } from "../core/math.js";
import { theme } from "../core/theme.js";
import { group, regroup } from "../core/words.js";
import { pixels } from "../draw/pixels.js";

const BADGE_FROM = 0.5;
// Nearly every head is either broad or focused, so those two would badge them all.
const UNBADGED = ["broad", "focused"];

/**
 * @param {Trace} trace
 * @param {Choice} choice
 * @param {{merge?: boolean, hide?: boolean}} [options]
 */
export function thumbnail(trace, { kind, layer, head }, options) {
  const { queries, keys, heads } = trace.info.kinds[kind];
  const parts = (head === "mean" ? range(heads) : [head]).map((each) =>
    trace.thumbnail({ kind, layer, head: each }),
  );
  const weights = matrix(parts[0].rows, parts[0].cols);
  for (const part of parts) {
    part.data.forEach((value, i) => (weights.data[i] += value / parts.length));
  }
  if (weights.rows !== queries.length || weights.cols !== keys.length) {
    return pixels(weights, { scale: "weight", limit: largestMagnitude(weights.data) }); // pooled
  }
  return pixels(regroup(weights, group(queries, options), group(keys, options)), {
    scale: "weight",
  });
}

/**
 * The pattern that a head shows most, if it shows one clearly.
 * @param {Trace} trace
 * @param {HeadId} id
 */
function strongestPattern(trace, { kind, layer, head }) {
  const found = Object.entries(trace.info.kinds[kind].scores)
    .map(([name, scores]) => ({ name, score: scores[layer][head] }))
    .filter(({ name, score }) => score >= BADGE_FROM && !UNBADGED.includes(name));
  return found.sort((a, b) => b.score - a.score).at(0);
}

/** @param {Choice} choice */
const idOf = ({ kind, layer, head }) => `${kind}.${layer}.${head}`;

/**
 * @param {HTMLElement} host
 * @param {(choice: Choice) => void} onChoose
 */
export function createOverview(host, onChoose) {
  /**
   * What the arrow keys move through.
   * @type {Choice[][]}
   */
  let grid = [];
  /** @type {unknown[]} */
  let drawnFor = [];

  /**
   * @param {Trace} trace
   * @param {State} state
   * @param {Choice} choice
   * @param {string} [caption]
   */
  function cell(trace, state, choice, caption) {
    const id = choice.head === "mean" ? null : { ...choice, head: choice.head };
    const pattern = id && strongestPattern(trace, id);
    const name = headName(choice);
    return h(
      "button",
      {
        type: "button",
        class: `thumb ${id && trace.isOff(id) ? "off" : ""}`,
        tabindex: -1,
        "aria-pressed": false,
        "aria-label": caption ? null : name,
        "data-head": idOf(choice),
        title: pattern
          ? `${name}\n${pattern.name} ${fixed(pattern.score)}: ${trace.info.patterns[pattern.name][1]}`
          : name,
        "data-badge": pattern && !caption ? trace.info.patterns[pattern.name][0] : null,
        onclick: () => onChoose(choice),
      },
      thumbnail(trace, choice, state),
      caption && span("thumb-caption", caption),
    );
  }

  /**
   * @param {Trace} trace
   * @param {State} state
   */
  function byLayer(trace, state) {
    grid = [];
    return trace.kinds.map((kind) => {
      const { layers, heads } = trace.info.kinds[kind];
      const rows = range(layers).map((layer) =>
        [...range(heads), /** @type {const} */ ("mean")].map((head) => ({ kind, layer, head })),
      );
      grid.push(...rows);
      return [
        h("h3", {}, t(`kind.${kind}`)),
        h(
          "div",
          {
            class: "thumb-grid",
            style: `grid-template-columns:1.5em repeat(${heads + 1},minmax(0,2.3em))`,
          },
          span("tick"),
          range(heads).map((head) => span("tick", head)),
          span("tick", t("mean")),
          rows.map((line, layer) => [
            span("tick", `L${layer}`),
            line.map((choice) => cell(trace, state, choice)),
          ]),
        ),
      ];
    });
  }

  /**
   * @param {Trace} trace
   * @param {State} state
   */
  function byScore(trace, state) {
    const ranked = trace.ranked(state.sort);
    const choices = ranked.map(({ kind, layer, head }) => ({ kind, layer, head }));
    grid = range(Math.ceil(ranked.length / 4)).map((line) => choices.slice(4 * line, 4 * line + 4));
    const prefix = (/** @type {Kind} */ kind) =>
      trace.kinds.length > 1 ? `${kind.slice(0, kind === "cross" ? 5 : 3)} ` : "";
    return [
      hint(trace.info.patterns[state.sort][1]),
      div(
        "thumb-ranking",
        ranked.map(({ kind, layer, head, score }, i) =>
          cell(trace, state, choices[i], `${prefix(kind)}L${layer}H${head}\n${fixed(score)}`),
        ),
      ),
    ];
  }

  return {
    /**
     * @param {Trace} trace
     * @param {State} state
     * @param {Choice} choice
     */
    update(trace, state, choice) {
      const inputs = [trace, state.merge, state.hide, state.sort, theme.name];
      if (inputs.some((input, index) => input !== drawnFor[index])) {
        fill(host, trace.ranked(state.sort).length ? byScore(trace, state) : byLayer(trace, state));
        drawnFor = inputs;
      }
      const hadFocus = host.contains(document.activeElement);
      for (const old of host.querySelectorAll('[aria-pressed="true"]')) {
        Object.assign(old, { ariaPressed: "false", tabIndex: -1 });
      }
      const chosen = host.querySelector(`[data-head="${idOf(choice)}"]`);
      if (!(chosen instanceof HTMLElement)) {
        return void host.querySelector("button")?.setAttribute("tabindex", "0");
      }
      Object.assign(chosen, { ariaPressed: "true", tabIndex: 0 });
      if (hadFocus) chosen.focus({ preventScroll: true });
      const above = chosen.offsetTop - host.offsetTop;
      host.scrollTop = clamp(
        host.scrollTop,
        above + chosen.offsetHeight + 6 - host.clientHeight,
        above - 44,
      );
    },

    /**
     * @param {Choice} choice
     * @param {number} down
     * @param {number} across
     */
    move(choice, down, across) {
      const line = Math.max(
        0,
        grid.findIndex((cells) => cells.some((each) => idOf(each) === idOf(choice))),
      );
      const place = Math.max(
        0,
        grid[line].findIndex((each) => idOf(each) === idOf(choice)),
      );
      const cells = grid[clamp(line + down, 0, grid.length - 1)];
      onChoose(cells[clamp(place + across, 0, cells.length - 1)]);
    },
  };
}
