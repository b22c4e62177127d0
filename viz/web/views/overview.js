// A thumbnail of every head, by kind and layer or ranked by a score.

import { t } from "../core/captions.js";
import { div, fill, h, hint, span } from "../core/dom.js";
import { clamp, columns, fixed, largestMagnitude, matrix, range } from "../core/math.js";
import { theme } from "../core/theme.js";
import { arrange } from "../core/words.js";
import { pixels } from "../draw/pixels.js";
import { commonPatterns, habitOfMany, strongestPattern } from "./patterns.js";

/**
 * @param {Trace} trace
 * @param {Choice} choice
 * @param {import("../core/words.js").Grouping} [options]
 * @param {ReturnType<typeof arrange>} [arranged] the layer's, if it is at hand
 */
export function thumbnail(
  trace,
  choice,
  options,
  arranged = arrange(choice.kind, trace.layer(choice), options),
) {
  const { queries, keys } = trace.layer(choice);
  const parts = trace.headsIn(choice).map((id) => trace.thumbnail(id));
  const weights = matrix(parts[0].rows, parts[0].cols);
  for (const part of parts) {
    part.data.forEach((value, i) => (weights.data[i] += value / parts.length));
  }
  if (weights.rows === queries.length && weights.cols === keys.length) {
    return pixels(arranged.cells(weights), { scale: "weight" });
  }
  // Pooled cells are blocks of tokens, so the first token can only be hidden with its block.
  const pooled = options?.hide_first ? columns(weights, 1, weights.cols - 1 || 1) : weights;
  return pixels(pooled, { scale: "weight", limit: largestMagnitude(pooled.data) });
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
   * @param {Choice} choice
   * @param {Child} picture
   * @param {{caption?: string, common?: string[]}} label
   */
  function cell(trace, choice, picture, { caption, common }) {
    const id = choice.head === "mean" ? null : { ...choice, head: choice.head };
    const pattern = id && strongestPattern(trace.info.kinds[id.kind], id, common);
    const name = trace.title(choice);
    const [badge, definition] = pattern ? trace.info.patterns[pattern.name] : [];
    return h(
      "button",
      {
        type: "button",
        class: `thumb ${id && trace.isOff(id) ? "off" : ""}`,
        tabindex: -1,
        "aria-pressed": false,
        "aria-label": caption ? null : name,
        "data-head": idOf(choice),
        title: pattern ? `${name}\n${pattern.name} ${fixed(pattern.score)}: ${definition}` : name,
        "data-badge": caption ? null : badge,
        onclick: () => onChoose(choice),
      },
      picture,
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
      const info = trace.info.kinds[kind];
      const rules = commonPatterns(info);
      const common = rules.map(({ name }) => name);
      const lines = info.numbers.map((layer) => {
        /** @type {Choice} */
        const mean = { kind, layer, head: "mean" };
        const heads = trace.headsIn(mean);
        const arranged = arrange(kind, trace.layer(mean), state);
        const draw = (/** @type {Choice} */ choice) =>
          cell(trace, choice, thumbnail(trace, choice, state, arranged), { common });
        grid.push([...heads, mean]);
        return [
          h("span", { class: "tick", title: info.byLayer[layer].module || null }, `L${layer}`),
          heads.map(draw),
          range(info.heads - heads.length).map(() => span("tick")),
          draw(mean),
        ];
      });
      const least = info.heads > 9 ? "1.8em" : 0; // room for the word "mean"
      const style = `grid-template-columns:1.5em repeat(${info.heads},minmax(0,2.3em)) minmax(${least},2.3em)`;
      return div(
        "",
        h("h3", {}, t(`kind.${kind}`)),
        rules.map(({ name, count, of }) =>
          h(
            "p",
            { class: "hint rule", title: trace.info.patterns[name][1] },
            `${count} of these ${of} ${habitOfMany(name)}.`,
          ),
        ),
        h(
          "div",
          { class: "thumb-grid head-numbers", style },
          span("tick"),
          range(info.heads).map((head) => span("tick", head)),
          span("tick", t("mean")),
        ),
        h("div", { class: "thumb-grid", style }, lines),
      );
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
          cell(trace, choices[i], thumbnail(trace, choices[i], state), {
            caption: `${prefix(kind)}L${layer}H${head}\n${fixed(score)}`,
          }),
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
      const { merge, hide, hide_first, hide_template, sort } = state;
      const inputs = [trace, merge, hide, hide_first, hide_template, sort, theme.name];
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
    },

    /** Scroll to the chosen head. */
    reveal() {
      const chosen = host.querySelector('[aria-pressed="true"]');
      if (!(chosen instanceof HTMLElement)) return;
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
