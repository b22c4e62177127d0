// Decoding, step by step.

import { t } from "../core/captions.js";
import { div, em, fill, fillOnChange, h, prefersStillness, span } from "../core/dom.js";
import { clamp, fixed, matrix, at, row } from "../core/math.js";
import { tint } from "../core/theme.js";
import { marked } from "../core/words.js";
import { candidateBars } from "../draw/bars.js";
import { button, headMenus, select, toolbar } from "../draw/controls.js";
import { SPEEDS } from "../fields/views.js";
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
 * @param {HTMLElement} host
 * @param {App} app
 * @param {{compact?: boolean}} [options]
 */
export function createPlayer(host, app, { compact = false } = {}) {
  let timer = 0;
  let playing = false;
  let shownStep = -1;
  const transport = toolbar();
  const menus = toolbar();
  // A menu keeps the focus once something is chosen in it. ↑ and ↓ are left to change it.
  menus.addEventListener("keydown", (event) => {
    const modified = event.altKey || event.ctrlKey || event.metaKey;
    if (compact || modified || !["ArrowLeft", "ArrowRight", " "].includes(event.key)) return;
    event.preventDefault();
    keys[event.key]();
  });
  const source = div("player-line");
  const input = div("player-line");
  const scrubber = h("input", { type: "range", min: 0, oninput: () => go(scrubber.valueAsNumber) });
  const count = span("field-value");
  const [selfPlot, crossPlot, next] = [div("plot"), div("plot"), div("candidates")];
  const panels = [selfPlot, crossPlot, next].map((body) => div("panel", h("h3"), body));
  const status = h("p", { class: "player-status", role: "status" });
  const panelRow = div("panels", compact ? panels.slice(1) : panels);
  const picture = div("player-picture picture", source, input, panelRow, status);
  fill(
    host,
    div(
      "player",
      div("player-controls", transport, div("field scrubber", scrubber, count), menus),
      picture,
    ),
  );

  const stepMs = () => STEP_MS / app.store.state.speed;
  const last = () => app.trace.info.steps.length - 1;
  const current = () => clamp(app.store.state.step ?? 0, 0, last());

  /** @param {number} step */
  function go(step, keepPlaying = false) {
    clearTimeout(timer);
    playing = keepPlaying && step < last();
    if (playing) timer = setTimeout(() => go(current() + 1, true), stepMs());
    app.store.set({ step: clamp(step, 0, last()) });
  }

  const togglePlay = () =>
    playing ? go(current()) : go(current() === last() ? 0 : current(), true);

  /**
   * @param {Trace} trace
   * @param {Choice} choice
   * @param {number} index
   */
  function drawControls(trace, choice, index) {
    fill(
      transport,
      button("«", () => go(0), { "aria-label": t("player.restart") }),
      button("‹", () => go(current() - 1), { "aria-label": t("player.back") }),
      button(t(playing ? "player.pause" : "player.play"), togglePlay, {
        class: "primary play",
        "data-key": "play",
      }),
      button("›", () => go(current() + 1), { "aria-label": t("player.forward") }),
    );
    Object.assign(scrubber, { max: last(), value: index, ariaLabel: t("player.step") });
    count.textContent = `${index + 1} / ${last() + 1}`;
    fillOnChange(menus, [choice, trace.origin, t("layer")], () => [
      select(
        t("player.speed"),
        SPEEDS.map((each) => [each, `${each}×`]),
        app.store.state.speed,
        (speed) => app.store.set({ speed }),
      ),
      headMenus(trace.info.kinds[choice.kind], choice, (changes) => app.store.set(changes), true),
    ]);
  }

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

  /**
   * @param {() => number} room the height left for the plots, asked once the lines above them are
   *   drawn
   * @returns {Promise<Exportable>}
   */
  async function update(room) {
    const { trace } = app;
    const { steps, truncated } = trace.info;
    const translates = trace.kinds.includes("cross");
    const choice = trace.resolve({ ...app.store.state, kind: translates ? "cross" : "decoder" });
    const index = current();
    const step = steps[index];
    const { position } = step;
    const self = await attentionTable(trace, trace.resolve({ ...choice, kind: "decoder" }));
    const cross = translates ? await attentionTable(trace, choice) : null;
    const winner = next.querySelector(".lit .bar-label");

    drawControls(trace, choice, index);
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
    if (index === shownStep + 1 && index > 0) {
      fly(winner, read[position], Math.min(650, stepMs() / 2));
    }
    shownStep = index;

    [
      heading(trace, t("player.self"), self.choice),
      heading(trace, t("kind.cross"), choice),
      t("player.next"),
    ].forEach((title, i) => fill(panels[i].children[0], title));
    const height = app.narrow ? 260 : room();
    fill(next, candidateBars(step, undefined, height < 16 * em(host) ? 6 : 8));
    const ending = truncated ? "player.cut" : step.forced ? "player.forced" : "player.end";
    status.textContent = t(
      index === last() ? ending : step.forced ? "player.forced" : "player.chosen",
      { token: step.chosen.label, count: steps.length },
    );

    // An output with more rows than can be labelled shows a window that follows the step.
    const rows = Math.min(Math.max(5, Math.floor(height / em(host)) - 4), self.rows.length);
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
      !compact &&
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
      picture,
      title: `Decoding, step ${index + 1} of ${steps.length}`,
      sheet: {
        ...weightSheet(cross ? [self, cross] : [self]),
        holds: "These weights at every step, one row for each query and key",
      },
      choices: { layer: choice.layer, head: choice.head, step: index },
      pause: () => go(current()),
    };
  }

  /** @type {Record<string, () => void>} */
  const keys = {
    " ": togglePlay,
    ArrowLeft: () => go(current() - 1),
    ArrowRight: () => go(current() + 1),
    Home: () => go(0),
    End: () => go(last()),
  };
  function dispose() {
    clearTimeout(timer);
    playing = false;
  }
  return { update, keys, picture, panelRow, dispose };
}
