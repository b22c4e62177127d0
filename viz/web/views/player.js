// Decoding, step by step.

import { t } from "../core/captions.js";
import { div, fill, fillOnChange, h, span } from "../core/dom.js";
import { clamp } from "../core/math.js";
import { button, segmented, select, toolbar } from "../draw/controls.js";
import { SPEEDS } from "../fields/views.js";
import { createFlow } from "../flow/picture.js";
import { createTables } from "./tables.js";

const BY_HAND = 0.4; // a step that is asked for plays in this share of the usual time

/**
 * One way to draw a step.
 * @typedef {object} Picture
 * @property {HTMLElement} element
 * @property {HTMLElement} [told] words that stand in for the status line, when it has any
 * @property {(index: number) => number} duration of a step at normal speed, in milliseconds
 * @property {(index: number, room: () => number, motion: number) => Promise<Drawn>} update
 *   `room` gives its height. `motion` is the share of the usual time to move in, or 0 to be still
 */
/**
 * @typedef {{menus: Child, inputs: unknown[], caption: string, sheet: Sheet, choices:
 *   Partial<State>}} Drawn `inputs` are what the menus depend on
 */

/**
 * @param {HTMLElement} host
 * @param {App} app
 * @param {{compact?: boolean}} [options] compact is for the lesson: Flow alone, and no keys
 */
export function createPlayer(host, app, { compact = false } = {}) {
  let timer = 0;
  let playing = false;
  let shown = { step: -1, playing };
  const pictures = { flow: createFlow(app), matrices: createTables(app) };
  const transport = toolbar();
  const menus = toolbar();
  // A menu keeps the focus once something is chosen in it. ↑ and ↓ are left to change it.
  menus.addEventListener("keydown", (event) => {
    const modified = event.altKey || event.ctrlKey || event.metaKey;
    if (compact || modified || !["ArrowLeft", "ArrowRight", " "].includes(event.key)) return;
    event.preventDefault();
    keys[event.key]();
  });
  const scrubber = h("input", { type: "range", min: 0, oninput: () => go(scrubber.valueAsNumber) });
  const count = span("field-value");
  const status = h("p", { class: "player-status", role: "status" });
  const picture = div("player-picture picture");
  const scrubbing = div("field scrubber", scrubber, count);
  fill(host, div("player", div("player-controls", transport, scrubbing, menus), picture));

  const decodes = () => app.trace.info.predicted.length > 0;
  const chosen = () => (compact || !decodes() ? "flow" : app.store.state.picture);
  const active = () => pictures[chosen() === "flow" ? "flow" : "matrices"];
  const last = () => Math.max(0, app.trace.info.steps.length - 1);
  const current = () => clamp(app.store.state.step ?? 0, 0, last());

  /** @param {number} step */
  function go(step, keepPlaying = false) {
    clearTimeout(timer);
    playing = keepPlaying && step < last();
    const wait = active().duration(step) / app.store.state.speed;
    if (playing) timer = setTimeout(() => go(current() + 1, true), wait);
    app.store.set({ step: clamp(step, 0, last()) });
  }

  const togglePlay = () =>
    playing ? go(current()) : go(current() === last() ? 0 : current(), true);

  /** @param {number} index */
  function drawTransport(index) {
    transport.hidden = !decodes();
    scrubbing.hidden = !decodes() && !last(); // a model that only reads may have several masks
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
  }

  /** @param {Drawn} drawn */
  function drawMenus(drawn) {
    const { speed } = app.store.state;
    const inputs = [drawn.inputs, chosen(), app.trace.origin, t("layer")];
    fillOnChange(menus, inputs, () => [
      decodes() &&
        select(
          t("player.speed"),
          SPEEDS.map((each) => [each, `${each}×`]),
          speed,
          (value) => app.store.set({ speed: value }),
        ),
      drawn.menus,
      decodes() &&
        !compact &&
        segmented(
          t("player.picture"),
          Object.keys(pictures).map((name) => [name, t(`player.${name}`)]),
          chosen(),
          (name) => app.store.set({ picture: name }),
        ),
    ]);
  }

  /** @param {number} index */
  function statusAt(index) {
    const { steps, truncated } = app.trace.info;
    if (!decodes()) return t("player.one-pass");
    const { forced, chosen: token } = steps[index];
    const ending = truncated ? "player.cut" : forced ? "player.forced" : "player.end";
    const key = index === last() ? ending : forced ? "player.forced" : "player.chosen";
    return t(key, { token: token.label, count: steps.length });
  }

  /**
   * @param {(element: HTMLElement) => number} room the height that a picture may take
   * @returns {Promise<Exportable>}
   */
  async function update(room) {
    const index = current();
    const { element, told, update: draw } = active();
    const moves =
      decodes() &&
      (playing ? !shown.playing || index !== shown.step : index === shown.step + 1 && index > 0);
    const share = playing || shown.playing ? 1 : BY_HAND;
    shown = { step: index, playing };
    drawTransport(index);
    if (picture.firstChild !== element) picture.replaceChildren(element, told ?? "", status);
    const drawn = await draw(index, () => room(element), moves ? share / app.store.state.speed : 0);
    drawMenus(drawn);
    status.textContent = statusAt(index);
    return {
      picture,
      title: decodes()
        ? `Decoding, step ${index + 1} of ${last() + 1}`
        : "One pass through the model",
      caption: drawn.caption,
      sheet: {
        ...drawn.sheet,
        holds: "These weights at every step, one row for each query and key",
      },
      choices: { ...drawn.choices, step: index },
      ...(decodes() && { pause: () => go(current()) }),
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
  return { update, keys, dispose };
}
