// Decoding, step by step.

import { t } from "../core/captions.js";
import { div, fill, fillOnChange, h, span } from "../core/dom.js";
import { clamp } from "../core/math.js";
import { button, hidingBox, segmented, select, toolbar } from "../draw/controls.js";
import { SPEEDS } from "../fields/views.js";
import { tellingStep } from "../flow/facts.js";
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
 * @typedef {{menus: Child, inputs: unknown[], caption: string, sheet: Sheet, saying?: string, choices:
 *   Partial<State>}} Drawn `inputs` are what the menus depend on
 */

/**
 * A box for each kind of token that takes attention and says little, if this text has any.
 * @param {App} app
 */
function hidingBoxes({ trace, store }) {
  const { kinds, predicted } = trace.info;
  const tokens = Object.values(kinds).flatMap(({ keys }) => keys);
  /** @type {["hide_first" | "hide_template", string, boolean][]} */
  const all = [
    ["hide_first", "first token", predicted.length > 0 && !kinds.cross],
    ["hide_template", "template", tokens.some((token) => token.template)],
  ];
  const boxes = all
    .filter(([field, , present]) => present || store.state[field])
    .map(([field, name]) =>
      hidingBox(name, store.state[field], (on) => store.set({ [field]: on })),
    );
  return boxes.length > 0 && span("hiding", span("field-name", "Hide"), boxes);
}

/**
 * @param {HTMLElement} host
 * @param {App} app
 * @param {{compact?: boolean, abreast?: boolean}} [options] compact is for the lesson: Flow alone,
 *   and no keys. `abreast` keeps its stacks side by side, even if tokens must fold
 */
export function createPlayer(host, app, { compact = false, abreast = false } = {}) {
  let timer = 0;
  let playing = false;
  let shown = { step: -1, playing };
  const pictures = { flow: createFlow(app, compact, abreast), matrices: createTables(app) };
  const transport = toolbar();
  const menus = toolbar();
  // A menu keeps the focus once something is chosen in it. ↑ and ↓ are left to change it.
  menus.addEventListener("keydown", (event) => {
    const modified = event.altKey || event.ctrlKey || event.metaKey;
    const ticks = event.key === " " && event.target instanceof HTMLInputElement;
    if (compact || modified || ticks || !["ArrowLeft", "ArrowRight", " "].includes(event.key)) {
      return;
    }
    event.preventDefault();
    keys[event.key]();
  });
  const scrubber = h("input", { type: "range", min: 0, oninput: () => go(scrubber.valueAsNumber) });
  const count = span("field-value");
  const status = h("p", { class: "player-status", role: "status" });
  const picture = div("player-picture picture");
  const scrubbing = div("field scrubber", scrubber, count);
  const controls = div("player-controls", transport, scrubbing, menus);
  // After a click, Space is to play, and not to press the same button again.
  controls.addEventListener("click", ({ detail, target }) => {
    if (detail && target instanceof HTMLElement && target.matches("button, [type=checkbox]")) {
      target.blur();
    }
  });
  fill(host, div("player", controls, picture));

  const decodes = () => app.trace.info.predicted.length > 0;
  const chosen = () => (compact || !decodes() ? "flow" : app.store.state.picture);
  const active = () => pictures[chosen() === "flow" ? "flow" : "matrices"];
  const last = () => Math.max(0, app.trace.info.steps.length - 1);
  const current = () =>
    clamp(app.store.state.step ?? (compact ? 0 : tellingStep(app.trace)), 0, last());

  /** @param {number} step */
  function go(step, keepPlaying = false) {
    clearTimeout(timer);
    playing = keepPlaying && step < last();
    const wait = active().duration(step) / app.store.state.speed;
    if (playing) timer = setTimeout(() => go(current() + 1, true), wait);
    app.store.set({ step: clamp(step, 0, last()) });
  }

  /** It goes on from a step that was chosen, and otherwise starts at the beginning. */
  function togglePlay() {
    if (playing) return go(current());
    go(app.store.state.step === null || current() === last() ? 0 : current(), true);
  }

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
    const { speed, hide_first, hide_template } = app.store.state;
    const inputs = [
      drawn.inputs,
      chosen(),
      app.trace.origin,
      t("layer"),
      hide_first,
      hide_template,
    ];
    fillOnChange(menus, inputs, () => [
      decodes() &&
        !app.bare &&
        select(
          t("player.speed"),
          SPEEDS.map((each) => [each, `${each}×`]),
          speed,
          (value) => app.store.set({ speed: value }),
        ),
      drawn.menus,
      !compact && hidingBoxes(app),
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

  /**
   * @param {number} index
   * @param {Drawn} drawn
   */
  function statusAt(index, { saying }) {
    const { steps, truncated } = app.trace.info;
    if (!decodes()) return t("player.one-pass");
    const { forced, chosen: token } = steps[index];
    if (playing && !index && app.trace.info.encoder) {
      return t("player.first", { token: token.label });
    }
    const ending = truncated ? "player.cut" : forced ? "player.forced" : "player.end";
    const key = index === last() ? ending : forced ? "player.forced" : "player.chosen";
    if (key === "player.chosen" && saying && !compact) return saying;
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
    const motion = moves ? share / app.store.state.speed : 0;
    const before = controls.offsetHeight;
    let drawn = await draw(index, () => room(element), motion);
    drawMenus(drawn);
    // The menus come from the picture, and take some of its room if they wrap.
    if (controls.offsetHeight !== before) drawn = await draw(index, () => room(element), motion);
    status.textContent = statusAt(index, drawn);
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
      ...(decodes() && { frames: () => frames(room(element)) }),
    };
  }

  /**
   * A second player draws them, so that the one on screen stays where it is.
   * @param {number} height
   * @returns {AsyncIterable<Exportable>}
   */
  async function* frames(height) {
    const { trace, store } = app;
    const state = { ...store.state };
    const style = `position:fixed;top:0;left:-200vw;width:${host.clientWidth}px`;
    const offscreen = app.root.appendChild(h("div", { style, inert: true }));
    const copy = Object.create(app, { trace: { value: trace }, store: { value: { state } } });
    const player = createPlayer(offscreen, copy);
    try {
      for (state.step of trace.info.steps.keys()) yield await player.update(() => height);
    } finally {
      offscreen.remove();
    }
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
