// A decoding step as two tables of weights that grow, beside the candidates.

import { t } from "../core/captions.js";
import { div, em, fill, h, prefersStillness, span } from "../core/dom.js";
import { fixed, matrix, at, row } from "../core/math.js";
import { tint } from "../core/theme.js";
import { marked } from "../core/words.js";
import { candidateBars } from "../draw/bars.js";
import { headMenus } from "../draw/controls.js";
import { attentionTable, drawAttention, labels } from "./attention.js";
import { weightSheet } from "./sheet.js";

const STEP_MS = 1600;

/**
 * Names for tokens that are not written yet would give the ending away.
 * @param {Group[]} groups
 * @param {number} last
 */
const knownUpTo = (groups, last) =>
  groups.map((each, index) => (index > last ? { ...each, label: "" } : each));

/**
 * `count` rows from `first` on.
 * @param {import("./attention.js").Table} table
 * @param {number} first
 * @param {number} count
 * @param {number} position
 */
function rowWindow(table, first, count, position) {
  const cut = (/** @type {Matrix} */ m) => matrix(count, m.cols, (r, c) => at(m, first + r, c));
  return {
    ...table,
    rows: knownUpTo(table.rows, position).slice(first, first + count),
    values: cut(table.values),
    mask: table.mask && cut(table.mask),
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
   * @param {Token[]} tokens
   * @param {Float32Array} weights
   * @param {number} [promptLength]
   */
  function litTokens(tokens, weights, promptLength = 0) {
    return tokens.map((token, i) =>
      h(
        "span",
        {
          class: `chip ${i < promptLength ? "prompt" : ""}`,
          style: tint(weights[i]),
          title: fixed(weights[i], 4),
        },
        token.template ? h("i", { class: "template" }, marked(token)) : marked(token),
      ),
    );
  }

  /** @type {import("./player.js").Picture["update"]} */
  async function update(index, room, motion) {
    const { trace } = app;
    const { steps } = trace.info;
    const translates = trace.kinds.includes("cross");
    const choice = trace.resolve({ ...app.store.state, kind: translates ? "cross" : "decoder" });
    const step = steps[index];
    const { position } = step;
    const self = await attentionTable(trace, trace.resolve({ ...choice, kind: "decoder" }));
    const cross = translates ? await attentionTable(trace, choice) : null;
    const winner = next.querySelector(".lit .bar-label");

    source.hidden = panels[1].hidden = !cross;
    if (cross) {
      fill(
        source,
        span("line-name", t("player.source")),
        div("chips", litTokens(cross.info.keys, row(cross.values, position))),
      );
    }
    const read = litTokens(
      self.info.keys.slice(0, position + 1),
      row(self.values, position),
      trace.promptLength,
    );
    const chips = div("chips", read, span("quiet", "→"), span("chip predicted", step.chosen.label));
    fill(input, span("line-name", t(translates ? "player.input" : "player.prompt")), chips);
    chips.scrollTop = chips.scrollHeight;
    if (motion && index) fly(winner, read[position], Math.min(650, (motion * STEP_MS) / 2));

    [
      heading(trace, t("player.self"), self.choice),
      heading(trace, t("kind.cross"), choice),
      t("player.next"),
    ].forEach((title, i) => fill(panels[i].children[0], title));
    const lines = panels[0].getBoundingClientRect().top - element.getBoundingClientRect().top;
    const height = app.narrow ? 260 : Math.max(260, room() - lines - 1.5 * em(element));
    fill(next, candidateBars(step, undefined, height < 16 * em(element) ? 6 : 8));

    // An output with more rows than can be labelled shows a window that follows the step.
    const rows = Math.min(Math.max(5, Math.floor(height / em(element)) - 4), self.rows.length);
    const first = Math.max(0, position + 1 - rows);
    const look = {
      height,
      shown: position + 1 - first,
      litRow: position - first,
      rowTitle: undefined,
      colTitle: undefined,
      asides: undefined,
    };
    await Promise.all([
      drawAttention(
        selfPlot,
        { ...rowWindow(self, first, rows, position), cols: knownUpTo(self.cols, position) },
        {
          ...look,
          roomFor: [...labels(self.rows), ...labels(self.cols)],
          ...(cross && { legend: null }),
        },
      ),
      cross &&
        drawAttention(crossPlot, rowWindow(cross, first, rows, position), {
          ...look,
          roomFor: labels(cross.rows),
        }),
    ]);
    return {
      menus: headMenus(trace.info.kinds[choice.kind], choice, (wish) => app.store.set(wish), true),
      inputs: [choice],
      caption: t("player.tables"),
      sheet: weightSheet(cross ? [self, cross] : [self]),
      choices: { layer: choice.layer, head: choice.head },
    };
  }

  return { element, update, duration: () => STEP_MS };
}
