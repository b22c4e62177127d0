// A decoding step as two tables of weights that grow, beside the candidates.

import { t } from "../core/captions.js";
import { div, em, fill, h, prefersStillness, span, textWidth, widthOf } from "../core/dom.js";
import { clamp, fixed, matrix, row, sum } from "../core/math.js";
import { tint } from "../core/theme.js";
import { marked, regroup } from "../core/words.js";
import { candidateBars } from "../draw/bars.js";
import { headMenus } from "../draw/controls.js";
import { foldTokens, rescale, strongest, unhidden } from "../flow/columns.js";
import { usualLayer } from "../flow/facts.js";
import { attentionTable, drawAttention, labels } from "./attention.js";
import { weightSheet } from "./sheet.js";

const STEP_MS = 1600;

/**
 * Names for tokens that are not written yet would give the ending away.
 * @param {Group[]} groups
 * @param {number} last
 */
const knownUpTo = (groups, last) =>
  groups.map((each) => (each.members[0] > last ? { ...each, label: "" } : each));

/** @typedef {import("./attention.js").Table} Table */

/**
 * The part of a table that there is room for.
 * @param {Table} table
 * @param {number[]} queries
 * @param {number[]} keys those that are not hidden
 * @param {Group[]} cols
 * @param {number} position
 */
function windowOf(table, queries, keys, cols, position) {
  const rows = queries.map((query) => table.rows[query]);
  const given = queries.map((query) => rescale(row(table.values, query), keys).weights);
  const { mask } = table;
  return {
    ...{ ...table, rows: knownUpTo(rows, position), cols },
    values: matrix(rows.length, cols.length, (r, c) =>
      sum(cols[c].members.map((i) => given[r][i])),
    ),
    mask: mask && regroup(mask, rows, cols),
  };
}

/**
 * A panel's heading: what it is, and whose.
 * @param {Trace} trace
 * @param {string} name
 * @param {Choice} choice
 */
function heading(trace, name, choice) {
  const { layer, head } = choice;
  const place = t(head === "mean" ? "name.place-mean" : "name.place", { layer, head });
  const off = trace.offMark(choice);
  return [name, " ", span("place", place), off && span("switched-off", off)];
}

/**
 * Send a copy of the winning token from its bar to its place in the next input.
 * @param {Element | null} from
 * @param {Element | null} to
 * @param {number} duration
 */
function fly(from, to, duration) {
  if (!from || !to || prefersStillness()) return;
  const a = from.getBoundingClientRect();
  const b = to.getBoundingClientRect();
  to.animate(
    [{ transform: `translate(${a.left - b.left}px,${a.top - b.top}px)` }, { transform: "none" }],
    { duration, easing: "ease-in-out" },
  );
}

/**
 * @param {App} app
 * @returns {import("./player.js").Picture}
 */
export function createTables(app) {
  const source = div("player-line");
  const input = div("player-line");
  const [selfPlot, crossPlot, next] = [div("plot"), div("plot"), div("candidates")];
  const panels = [selfPlot, crossPlot, next].map((body) => div("panel", h("h3"), body));
  const element = div("", source, input, div("panels", panels));

  /**
   * One line of tokens, tinted by their weights. Those that do not fit share a chip.
   * @param {Token[]} tokens
   * @param {ReturnType<typeof looking>} looks
   * @param {string} after a label that must fit on the line too
   * @param {number} [promptLength]
   */
  function litTokens(tokens, { known, weights, wanted }, after, promptLength = 0) {
    const size = em(element);
    const font = `${size}px ${getComputedStyle(element).fontFamily}`;
    const measure = (/** @type {string} */ label) => textWidth(label, font) + 1.15 * size + 2;
    const line = app.narrow ? 3 * widthOf(element) - 9 * size : widthOf(element) - 8.2 * size;
    const room = line - (after ? 1.1 * measure(after) + 1.5 * size : 0);
    const groups = foldTokens(tokens.map(marked), known, wanted, room, measure);
    return groups.map(({ label, members }) => {
      const weight = sum(members.map((i) => weights[i]));
      const isTemplate = members.length === 1 && tokens[members[0]].template;
      return h(
        "span",
        {
          class: `chip ${members[0] < promptLength ? "prompt" : ""}`,
          style: tint(weight),
          title: fixed(weight, 4),
        },
        isTemplate ? h("i", { class: "template" }, label) : label,
      );
    });
  }

  /**
   * Where one step looks in a table, and which of its keys most deserve room.
   * @param {Table} table
   * @param {number} position
   */
  function looking({ info, values, choice }, position) {
    const own = choice.kind === "decoder";
    const keys = unhidden(info.keys, app.store.state, own ? [position] : []);
    const { weights, best } = rescale(row(values, position), keys);
    const known = own ? keys.filter((key) => key <= position) : keys;
    return { keys, known, weights, wanted: [own ? position : best, best, ...strongest(weights)] };
  }

  /** @type {import("./player.js").Picture["update"]} */
  async function update(index, room, motion) {
    const { trace } = app;
    const { steps } = trace.info;
    const { head } = app.store.state;
    const layer = app.store.state.layer ?? usualLayer(app.trace.info.kinds.decoder);
    const translates = trace.kinds.includes("cross");
    const choice = trace.resolve({
      kind: translates ? "cross" : "decoder",
      layer,
      head: head ?? "mean",
    });
    const step = steps[index];
    const { position } = step;
    const self = await attentionTable(trace, trace.resolve({ ...choice, kind: "decoder" }));
    const cross = translates ? await attentionTable(trace, choice) : null;
    const winner = next.querySelector(".lit .bar-label");

    const own = looking(self, position);
    const across = cross && looking(cross, position);
    source.hidden = panels[1].hidden = !cross;
    if (cross && across) {
      const chips = div("token-line", litTokens(cross.info.keys, across, ""));
      fill(source, span("line-name", t("player.source")), chips);
    }
    const written = marked(trace.info.predicted[index]);
    const read = litTokens(self.info.keys, own, written, trace.promptLength);
    const chips = div("token-line", read, span("quiet", "→"), span("chip predicted", written));
    fill(input, span("line-name", t(translates ? "player.input" : "player.prompt")), chips);
    if (motion && index) fly(winner, read[read.length - 1], Math.min(650, (motion * STEP_MS) / 2));

    [
      heading(trace, t("player.self"), self.choice),
      heading(trace, t("kind.cross"), choice),
      t("player.next"),
    ].forEach((title, i) => fill(panels[i].children[0], title));
    const size = em(element);
    const lines = selfPlot.getBoundingClientRect().top - element.getBoundingClientRect().top;
    const height = app.narrow ? 260 : Math.max(200, room() - lines - 0.2 * size);
    fill(next, candidateBars(step, undefined, clamp(Math.floor(height / (1.8 * size)) - 1, 3, 8)));

    // An output with more rows than can be labelled shows a window that follows the step.
    const count = Math.max(5, Math.floor(height / size) - 5);
    const first = Math.max(0, own.known.length - count);
    const queries = own.keys.slice(first, first + count);
    /**
     * @param {HTMLElement} host
     * @param {Table} table
     * @param {typeof own} looks
     */
    function draw(host, table, { keys, wanted }) {
      const most = Math.max(
        6,
        Math.floor(widthOf(host) / (0.9 * size)) - (table === self && cross ? 6 : 9),
      );
      const last = table === self ? Math.max(position, keys[most - 1] ?? Infinity) : Infinity;
      const near = keys.filter((key) => key <= last);
      const folded = foldTokens(labels(table.cols), near, wanted, most, () => 1);
      const cols = table === self ? knownUpTo(folded, position) : folded;
      return drawAttention(host, windowOf(table, queries, keys, cols, position), {
        ...{ height, shown: own.known.length - first, litRow: own.known.length - first - 1 },
        ...{ rowTitle: undefined, colTitle: undefined, asides: undefined },
        roomFor: [...labels(table.rows), ...(table === self ? labels(self.cols) : [])],
        ...(table === self && cross && { legend: null }),
      });
    }
    await Promise.all([
      draw(selfPlot, self, own),
      cross && across && draw(crossPlot, cross, across),
    ]);
    const { hide_first, hide_template } = app.store.state;
    const tables = (cross ? [self, cross] : [self]).map((table) =>
      attentionTable(trace, table.choice, { hide_first, hide_template }),
    );
    const hides = own.keys.length < self.cols.length;
    return {
      menus: headMenus(
        trace.info.kinds[choice.kind],
        choice,
        (place) => app.store.set(place),
        true,
      ),
      inputs: [choice],
      caption:
        t("player.tables") +
        (hides ? " Without the hidden tokens, each row is scaled to sum to 1." : ""),
      sheet: weightSheet(await Promise.all(tables)),
      choices: { layer: choice.layer, head: choice.head },
    };
  }

  return { element, update, duration: () => STEP_MS };
}
