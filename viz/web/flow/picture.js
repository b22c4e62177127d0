// Flow: the paper's figure, with one step's real weights running through it.

import { t } from "../core/captions.js";
import { div, em, fill, fillOnChange, h, svg, textWidth, widthOf } from "../core/dom.js";
import { fixed, percent } from "../core/math.js";
import { groupOf } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { headMenus, slider } from "../draw/controls.js";
import { answerBars } from "../views/answers.js";
import { attentionTable } from "../views/attention.js";
import { weightSheet } from "../views/sheet.js";
import { drawStack, favourite } from "./drawing.js";
import { flowFacts, flowLinks, oddsAt } from "./facts.js";
import { layOut, shrinkToFit } from "./layout.js";
import { animateStep, WITH_ENCODER } from "./motion.js";
import { waysFrom } from "./ways.js";

const STEP_MS = 2600;
const TEXT = 0.88; // the size of its words, in ems: as in styles/flow.css

/** @typedef {import("./drawing.js").Drawing} Drawing */

/**
 * Shortens text to a width, and says how wide it then is.
 * @param {HTMLElement} host
 * @param {number} size of an em
 * @returns {Drawing["fit"]}
 */
function fitter(host, size) {
  const font = `600 ${TEXT * size}px ${getComputedStyle(host).fontFamily}`;
  return (whole, most = Infinity) => {
    const letters = [...whole];
    let text = whole;
    while (letters.length > 1 && textWidth(text, font) > most) {
      letters.pop();
      text = `${letters.join("")}…`;
    }
    return { text, width: textWidth(text, font) };
  };
}

/**
 * What the followed token reads, and how much it is read, from the lowest open layer up.
 * @param {Drawing} drawing
 * @param {string} name "kind.column"
 */
function story({ layout: { encoder, main }, links }, name) {
  const [kind, number] = name.split(".");
  const [stack, column] = [kind === main.kind ? main : (encoder ?? main), Number(number)];
  const layers = (/** @type {string} */ of) =>
    [...links].filter(([key]) => key.startsWith(`${of}/`)).map(([, found]) => found);
  const reads = layers("encoder").map((found) =>
    favourite(
      stack,
      found.filter(({ query }) => query === column),
    ),
  );
  const gets = layers(kind === "encoder" ? "cross" : kind).map((found) =>
    percent(found[column].weight),
  );
  const token = stack.columns[column].label;
  return [
    kind === "encoder" && t("flow.reads", { token, list: reads.join(", ") }),
    gets.length > 0 && t("flow.gets", { token, list: gets.join(", ") }),
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * The way from the top of the decoder to the candidates, and from them down to the next input.
 * @param {Drawing} drawing
 */
function loop({ layout: { main, abreast, side, width, em: size }, facts }) {
  if (!abreast || !side) return null;
  const [turn, top] = [width - side - 0.55 * size, main.top - 0.25 * size - main.blockHeight / 2];
  const head = (/** @type {number} */ by) => `m${by} -4l${-by} 4l${by} 4`;
  const up = svg("path", { class: "way", d: `M${main.right} ${top}H${turn - 5}${head(-6)}` });
  if (!facts.decodes) return up;
  const slot = main.columns[groupOf(main.columns, facts.position + 1)];
  const [y, end] = [main.labelY + 0.72 * size, slot.x + slot.width / 2 + 2];
  const down = `M${turn + 0.5 * size} ${top}q-6 0 -6 8V${y - 10}q0 10 -10 10H${end}`;
  return [
    up,
    svg("path", { class: "way back", d: down }),
    svg("path", { class: "way tip", d: `M${end} ${y}${head(6)}` }),
  ];
}

/**
 * @param {App} app
 * @returns {import("../views/player.js").Picture}
 */
export function createFlow(app) {
  // The encoder has a layer of its own, so that it is not painted again for every frame.
  const [encoder, main] = [
    svg("svg", { class: "flow-encoder" }),
    svg("svg", { class: "flow-main" }),
  ];
  const [odds, dial] = [div("flow-odds"), div("flow-dial")];
  const side = div("flow-side", odds, dial);
  const told = h("p", { class: "flow-story", role: "status" });
  const element = div("flow", side, div("flow-stacks", encoder, main));
  /** @type {Drawing | undefined} */
  let drawn;

  /** @param {string | null | undefined} name a token, or none for the one that the step is about */
  function follow(name) {
    if (!drawn) return;
    const { facts, layout } = drawn;
    const stack = layout.encoder ?? layout.main;
    const centre = (facts.encoder ?? facts.main).centre;
    const usual = stack.kind === "encoder" && `encoder.${groupOf(stack.columns, centre)}`;
    element.classList.toggle("following", !!name);
    for (const part of element.querySelectorAll("[data-follows], [data-token]")) {
      const own = part.getAttribute("data-follows") ?? part.getAttribute("data-token");
      part.classList.toggle("lit", own === (name ?? usual));
    }
    told.textContent = name ? story(drawn, name) : "";
  }
  for (const type of ["pointerover", "focusin"]) {
    element.addEventListener(type, ({ target }) => {
      const token = target instanceof Element && target.closest("[data-token]");
      const name = token ? token.getAttribute("data-token") : null;
      if (name || element.classList.contains("following")) follow(name);
    });
  }
  element.addEventListener("mouseleave", () => follow(null));
  element.addEventListener("focusout", () => follow(null));

  function drawOdds() {
    if (!drawn) return;
    const { facts, layout } = drawn;
    const { answers } = facts.trace.info;
    const heading = h("h3", {}, t(facts.decodes ? "player.next" : "flow.answer"));
    if (!facts.step) return fill(odds, answers.length > 0 && [heading, answerBars(answers)]);
    const temperature = facts.odds ? app.store.state.bar_temperature : 1;
    const count = layout.abreast ? (layout.height > 24 * layout.em ? 7 : 5) : 3;
    const { shown, rest } = oddsAt(facts, temperature, count);
    const { chosen } = facts.step;
    const rows = shown.map(({ id, label, probability: value }) => ({
      label,
      value,
      lit: id === chosen.id,
    }));
    fill(odds, heading, bars([...rows, { label: h("i", {}, t("flow.rest")), value: rest }]));
    side.classList.toggle("tempered", temperature !== 1);
  }

  /** @param {import("./facts.js").Facts} facts */
  function drawDial({ odds: known, temperatures }) {
    const limits = { min: temperatures[0], max: Math.max(...temperatures), step: 0.1 };
    /** @param {number} value */
    function turn(value) {
      app.store.setQuietly({ bar_temperature: value });
      drawOdds();
      app.store.onQuietChange();
    }
    const value = app.store.state.bar_temperature;
    fillOnChange(
      dial,
      [!!known, value, t("flow.temperature")],
      () =>
        known && [
          slider(t("flow.temperature"), { ...limits, value }, turn, (each) => fixed(each, 1)),
          h("p", { class: "quiet what-if" }, t("flow.what-if")),
        ],
    );
  }

  /** @type {import("../views/player.js").Picture["update"]} */
  async function update(index, room, motion) {
    const { trace, store } = app;
    const facts = await flowFacts(trace, store.state, index);
    const { kind, layers } = facts.main;
    const usual = layers[Math.floor(0.7 * layers.length)]; // where guesses begin to be words
    const chosen = trace.resolve({ kind, layer: store.state.layer ?? usual });
    element.style.fontSize = "";
    const space = { width: widthOf(element), height: room(), chosen: chosen.layer };
    const layout = shrinkToFit(em(element), space.height, (tried, squeezed) => {
      const shorten = fitter(element, tried);
      const stacks = {
        encoder: facts.encoder && { ...facts.encoder, squeezed },
        main: { ...facts.main, squeezed },
      };
      return layOut(stacks, {
        ...{ ...space, em: tried, lens: facts.guesses.length > 0 },
        bars: !!facts.step || trace.info.answers.length > 0,
        measure: (label) => Math.max(1.2 * tried, shorten(label, 8 * tried).width + 0.6 * tried),
      });
    });
    const [size, fit] = [layout.em, fitter(element, layout.em)];
    element.style.fontSize = `${size}px`;
    const links = await flowLinks(facts, layout);
    drawn = { facts, layout, links, fit, way: waysFrom(app, facts) };

    element.classList.toggle("abreast", layout.abreast);
    side.style.width = layout.abreast ? `${layout.side}px` : "";
    side.style.top = `${Math.max(0, layout.main.top - 2.85 * size)}px`;
    for (const part of [encoder, main]) {
      part.setAttribute("width", String(layout.width));
      part.setAttribute("height", String(layout.height));
    }
    fill(encoder, layout.encoder && drawStack(drawn, layout.encoder));
    fill(main, loop(drawn), drawStack(drawn, layout.main));
    drawOdds();
    drawDial(facts);
    follow(null);
    if (motion) {
      const { x } = layout.main.columns[groupOf(layout.main.columns, facts.position)];
      const step = { x, duration: motion * STEP_MS, withEncoder: !index };
      animateStep({ encoder, main, bars: odds }, layout, step);
    }

    const { head } = facts;
    const shown = [...links.keys()].map((name) => {
      const [of, layer] = name.split("/");
      return trace.resolve({ kind: /** @type {Kind} */ (of), layer: Number(layer), head });
    });
    const tables = await Promise.all(shown.map((choice) => attentionTable(trace, choice)));
    const folds = [layout.main, layout.encoder].some((stack) => stack?.rows.some((r) => r.folded));
    const [layerMenu, headMenu] = headMenus(
      trace.info.kinds[chosen.kind],
      { ...chosen, head },
      (changes) => store.set({ ...changes, ...(!folds && { layer: store.state.layer }) }),
      true,
    );
    const whose = head === "mean" ? t("flow.mean") : t("flow.head", { head });
    const guesses = facts.guesses.length ? t("flow.lens") : facts.whyNoLens;
    return {
      menus: [folds && layerMenu, !trace.info.onlyMeans && headMenu],
      inputs: [folds, chosen.layer, head],
      caption: `${t("flow.caption", { whose })} ${guesses}`.trim(),
      sheet: weightSheet(tables),
      choices: { head },
    };
  }

  return {
    element,
    told,
    update,
    duration: (index) => STEP_MS * (!index && app.trace.info.encoder ? WITH_ENCODER : 1),
  };
}
