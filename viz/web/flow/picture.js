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
import { flowFacts, flowLinks, oddsAt, openLayers, printedShares, strongIn } from "./facts.js";
import { layOut, shrinkToFit, withColumns } from "./layout.js";
import { animateStep, WITH_ENCODER } from "./motion.js";
import { waysFrom } from "./ways.js";

const STEP_MS = 2600;
const FEW_LAYERS = 3; // the lesson spares the room of a menu for so few
const TEXT = 0.88; // the size of its words, in ems: as in styles/flow.css

/** @typedef {import("./drawing.js").Drawing} Drawing */

/**
 * Shortens text to a width, and says how wide it then is.
 * @param {HTMLElement} host
 * @param {number} size of an em
 * @returns {Drawing["fit"]}
 */
function fitter(host, size) {
  const { fontFamily } = getComputedStyle(host);
  return (whole, most = Infinity, weight = 600) => {
    const font = `${weight} ${TEXT * size}px ${fontFamily}`;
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
  /**
   * @param {string} of
   * @param {(found: import("./facts.js").Link[]) => string} say
   */
  const layers = (of, say) =>
    [...links]
      .filter(([key]) => key.startsWith(`${of}/`))
      .map(([key, found]) => `${say(found)} (${t("layer").toLowerCase()} ${key.split("/")[1]})`);
  const reads = layers("encoder", (all) => favourite(all.filter(({ query }) => query === column)));
  const gets = layers(kind === "encoder" ? "cross" : kind, (all) => percent(all[column].weight));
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
function loop({ layout: { main, side, width, em: size }, facts, fit }) {
  if (!side) return null;
  const [turn, top] = [width - side - 0.55 * size, main.top - 0.25 * size - main.blockHeight / 2];
  const head = (/** @type {number} */ by) => `m${by} -4l${-by} 4l${by} 4`;
  const up = svg("path", { class: "way", d: `M${main.right} ${top}H${turn - 5}${head(-6)}` });
  if (!facts.decodes) return up;
  const slot = main.columns[groupOf(main.columns, facts.position + 1)];
  const wide = Math.min(slot.width, fit(slot.label).width + 0.7 * size);
  const [y, end] = [main.labelY + 0.7 * size, slot.x + wide / 2 + 2];
  const down = `M${turn + 0.5 * size} ${top}q-6 0 -6 8V${y - 10}q0 10 -10 10H${end}`;
  return [
    up,
    svg("path", { class: "way back", d: down }),
    svg("path", { class: "way tip", d: `M${end} ${y}${head(6)}` }),
  ];
}

/**
 * The step in one plain sentence.
 * @param {import("./facts.js").Facts} facts
 */
function saying({ trace, main, encoder, most, position, head }) {
  if (trace.offMark({ kind: encoder ? "cross" : main.kind, layer: main.focus, head })) return "";
  const who = `${head === "mean" ? "" : `head ${head} of `}layer ${main.focus}`;
  const rests = !encoder && position > 1 && most.best === 0;
  const aside = most.hidden
    ? `. The hidden tokens take ${percent(most.hidden)} of the whole`
    : rests
      ? ", the first token, where heads often rest"
      : "";
  const share = `${percent(most.weight)}${most.hidden ? " of what is shown" : ""}`;
  return `To write “${main.labels[position + 1]}”, ${who} takes ${share} from “${most.label}”${aside}.`;
}

/**
 * @param {App} app
 * @param {boolean} inLesson
 * @param {boolean} abreast where the text speaks of two stacks of layers
 * @returns {import("../views/player.js").Picture}
 */
export function createFlow(app, inLesson, abreast) {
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
    const centre = facts.decodes ? facts.most.best : facts.position;
    const usual = `${stack.kind}.${groupOf(stack.columns, centre)}`;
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
    const count = layout.wide && layout.height > 20 * layout.em ? 5 : 3;
    const { shown, rest } = oddsAt(facts, temperature, count);
    const { chosen } = facts.step;
    const texts = printedShares(shown.map(({ probability }) => probability));
    const rows = shown.map(({ id, label, probability: value }, i) => ({
      ...{ label, value, text: texts[i] },
      lit: id === chosen.id,
    }));
    const others = { label: h("i", {}, t("flow.rest")), value: rest, text: texts[rows.length] };
    fill(odds, heading, bars([...rows, others]));
    side.classList.toggle("tempered", temperature !== 1);
  }

  /** @param {import("./facts.js").Facts} facts */
  function drawDial({ odds: known, temperatures }) {
    const limits = { min: temperatures[0], max: Math.max(...temperatures), step: 0.1 };
    /** @param {number} value */
    function turn(value) {
      app.store.setQuietly({ bar_temperature: value });
      drawOdds();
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
    const chosen = trace.resolve({ kind: facts.main.kind, layer: facts.main.focus });
    element.style.fontSize = "";
    const usual = em(element);
    const widthAt = fitter(element, usual);
    /** @type {Record<string, number>} in ems. A label is measured for every way of folding */
    const widths = Object.create(null);
    /** @param {number} size */
    const ruler = (size) => (/** @type {string} */ label) =>
      size * (widths[label] ??= Math.max(0.95, widthAt(label, 12 * usual).width / usual + 0.55));
    const space = {
      ...{ width: widthOf(element), height: room(), lens: facts.guesses.length > 0 },
      bars: !!facts.step || trace.info.answers.length > 0,
    };
    const plan = shrinkToFit(
      usual,
      space.height,
      (way) => layOut(facts, { ...space, ...way, measure: ruler(way.em) }),
      abreast,
    );
    const [size, fit] = [plan.em, fitter(element, plan.em)];
    element.style.fontSize = `${size}px`;
    const layers = await openLayers(facts, plan);
    /** @type {(stack: typeof plan.main, wanted: typeof facts.main) => Drawing["layout"]["main"]} */
    const placed = (stack, wanted) =>
      withColumns(
        stack,
        wanted,
        strongIn(layers, wanted),
        { em: size, measure: ruler(size) },
        !!facts.encoder,
      );
    const layout = {
      ...plan,
      main: placed(plan.main, facts.main),
      encoder: plan.encoder && facts.encoder && placed(plan.encoder, facts.encoder),
    };
    const links = flowLinks(facts, layers, layout);
    drawn = { facts, layout, links, fit, way: waysFrom(app, facts) };

    element.classList.toggle("wide", layout.wide);
    side.style.width = layout.wide ? `${layout.side}px` : "";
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
    const { hide_first, hide_template } = store.state;
    const tables = await Promise.all(
      layers.map(({ kind, layer }) =>
        attentionTable(trace, trace.resolve({ kind, layer, head }), { hide_first, hide_template }),
      ),
    );
    const [layerMenu, headMenu] = headMenus(
      trace.info.kinds[chosen.kind],
      { ...chosen, head },
      (changes) => store.set(changes),
      true,
    );
    const whose = head === "mean" ? t("flow.mean") : t("flow.head", { head });
    const guesses = facts.guesses.length ? t("flow.lens") : facts.whyNoLens;
    return {
      menus: [
        (!inLesson || facts.main.layers.length > FEW_LAYERS) && layerMenu,
        !trace.info.onlyMeans && headMenu,
      ],
      inputs: [chosen.layer, head],
      saying: facts.decodes ? saying(facts) : "",
      caption: `${t("flow.caption", { whose })} ${guesses}`.trim(),
      sheet: weightSheet(tables),
      choices: { layer: chosen.layer, head },
    };
  }

  return {
    element,
    told,
    update,
    duration: (index) => STEP_MS * (!index && app.trace.info.encoder ? WITH_ENCODER : 1),
  };
}
