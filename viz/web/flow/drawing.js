// One stack of the paper's figure as SVG: tokens at the foot, then its layers, then its output.

import { t } from "../core/captions.js";
import { svg } from "../core/dom.js";
import { argmax, clamp, percent } from "../core/math.js";
import { groupOf } from "../core/words.js";
import { crossLinks, selfLinks } from "./links.js";

/** @typedef {import("./layout.js").Stack} Stack */
/** @typedef {Stack["rows"][number]} Row */

/**
 * @typedef {object} Drawing
 * @property {import("./facts.js").Facts} facts
 * @property {import("./layout.js").Layout} layout
 * @property {Map<string, import("./facts.js").Link[]>} links
 * @property {(text: string, width?: number, weight?: number) => {text: string, width: number}} fit
 * @property {(part: string, stack: Kind, layer: number) => {name: string, open(): void} | null} way
 *   where a click on a part leads
 */

/**
 * @param {string} className
 * @param {number} x
 * @param {number} y
 * @param {Child} text
 * @param {Record<string, any>} [attributes]
 */
const words = (className, x, y, text, attributes = {}) =>
  svg("text", { class: className, x, y, ...attributes }, text);

/**
 * @param {string} className
 * @param {number} cx
 * @param {number} cy
 * @param {number} r
 */
const dot = (className, cx, cy, r) => svg("circle", { class: `dot ${className}`, cx, cy, r });

/**
 * A group that shows when the rising token reaches this height.
 * @param {number} y
 * @param {Child[]} children
 */
const reached = (y, ...children) => svg("g", { "data-height": y }, children);

/**
 * A bar across the stack, which leads to the view or the step that explains it.
 * @param {Drawing} drawing
 * @param {Stack} stack
 * @param {{part: string, y: number, layer?: number, height?: number}} place
 * @param {string} name
 */
function block({ way, layout: { em } }, stack, { part, y, layer = 0, height }, name) {
  const [inset, tall] = [part === "fold" ? 0 : 0.2 * em, height ?? stack.blockHeight];
  const target = way(part, stack.kind, layer);
  const label = `${t(`part.${stack.kind}`)}, ${name}. ${target?.name}`;
  return svg(
    "rect",
    {
      class: `block ${part}`,
      ...{ x: stack.left + inset, width: stack.right - stack.left - 2 * inset },
      ...{ y: y - tall / 2, height: tall, rx: Math.min(0.3 * em, tall / 2) },
      ...(target && {
        ...{ role: "link", tabindex: 0, "aria-label": label },
        "data-key": `${stack.kind}/${layer}/${part}`,
        onclick: target.open,
        onkeydown: (/** @type {KeyboardEvent} */ { key }) => key === "Enter" && target.open(),
      }),
    },
    target && svg("title", {}, target.name),
  );
}

/**
 * A block's words, on the side away from the token that is rising, or on both sides of it.
 * @param {Drawing} drawing
 * @param {Stack} stack
 * @param {number} y
 * @param {string} name
 */
function blockName({ layout: { em, main }, facts, fit }, stack, y, name, detail = "") {
  const [left, right] = [stack.left + 0.6 * em, stack.right - 0.6 * em];
  const { centre } = (stack !== main && facts.encoder) || facts.main;
  const rising = stack.columns[groupOf(stack.columns, centre)].x;
  const room = Math.max(rising - left, right - rising) - 0.7 * em;
  const first = name && fit(name, right - left, 400).text + (detail && "  ");
  const [nameWidth, detailWidth] = [fit(first, Infinity, 400).width, fit(detail).width];
  const width = nameWidth + detailWidth;
  /**
   * @param {number} x
   * @param {number} wide
   * @param {Child} text
   */
  function at(x, wide, text) {
    const crossed = x < rising && (x + wide > rising || stack.rows.some((row) => isCross(row, y)));
    const plate = { x: x - 0.25 * em, y: y - 0.5 * em, width: wide + 0.5 * em, height: em };
    return [
      crossed && svg("rect", { class: "plate", ...plate, rx: 0.25 * em }),
      words("name", x, y, text),
    ];
  }
  const strong = svg("tspan", { class: "detail", "data-height": y }, detail);
  if (!width) return null;
  if (name && detail && width > room) {
    const named = width < right - left && at(left, nameWidth, first);
    return [named, at(right - detailWidth, detailWidth, strong)];
  }
  if (rising - left <= right - rising) return at(right - width, width, [first, strong]);
  // In a lone decoder the rising token is always on the right, and the eye with it.
  const follows = facts.decodes && !facts.encoder && width < room;
  return at(follows ? rising - 0.7 * em - width : left, width, [first, strong]);
}

/**
 * Whether links from the encoder run along this height.
 * @param {Row} row
 * @param {number} y
 */
const isCross = ({ blocks }, y) => blocks.some((each) => each.part === "cross" && each.y === y);

/**
 * The token that a query reads most, with its weight.
 * @param {import("./facts.js").Link[]} links
 */
export function favourite(links) {
  const { label, weight } = links[argmax(links.map(({ best }) => best.weight))].best;
  return `“${label}” ${percent(weight)}`;
}

/**
 * The token's names, which are also the handles to follow them by.
 * @param {Drawing} drawing
 * @param {Stack} stack
 */
function tokens({ facts, layout: { em, main }, fit }, stack) {
  const { kind, columns, labelY } = stack;
  const writes = stack === main && facts.decodes;
  return columns.map(({ label, members, x, width }, column) => {
    const next = writes && members[0] === facts.position + 1;
    if (stack === main && members[0] > facts.known && !next) return null;
    const newest = stack === main && members[0] === facts.position;
    const role = next ? "next" : newest ? "newest" : members.length > 1 ? "several" : "";
    const shown = fit(label, width);
    const [wide, tall] = [Math.min(width, shown.width + 0.7 * em), 1.4 * em];
    const y = labelY;
    return svg(
      "g",
      {
        class: `token ${role}`,
        ...(!next && { "data-token": `${kind}.${column}`, "data-key": `${kind}.${members[0]}` }),
        ...(!next && { tabindex: 0, role: "img", "aria-label": label }),
      },
      svg("rect", { x: x - wide / 2, y, width: wide, height: tall, rx: 0.3 * em }),
      words("label", x, y + tall / 2, shown.text),
    );
  });
}

/**
 * Beside a layer: its number, and the token that would win if the decoder stopped there.
 * @param {Drawing} drawing
 * @param {Row} row
 */
function note({ facts, layout: { em, main, notes }, fit }, row) {
  const [x, y] = [main.right + 0.4 * em, (row.top + row.base) / 2];
  const guess = facts.guesses[row.layers[row.layers.length - 1]];
  const number = `${t("layer")} ${row.layer}`;
  if (!guess) return !row.folded && words("quiet", x, y, number);
  const className = `guess ${guess.id === facts.step?.chosen.id ? "final" : ""}`;
  // A long word is set smaller before it is cut.
  const room = notes - 0.5 * em;
  const scale = clamp(room / fit(guess.label).width, 0.85, 1.14);
  const word = svg(
    "tspan",
    { "font-size": `${scale}em` },
    fit(guess.label, room / scale + 0.5).text,
  );
  const share = svg("title", {}, t("flow.guess", { token: guess.label }));
  if (row.folded) return reached(row.top, words(className, x, y, word), share);
  return [
    words("quiet", x, y - 1.02 * em, number),
    reached(
      row.top,
      words(className, x, y, word),
      row.focused && words("quiet odds", x, y + 1.02 * em, percent(guess.probability)),
      share,
    ),
  ];
}

/**
 * What a layer puts under the tokens' lines, and what over them.
 * @param {Drawing} drawing
 * @param {Stack} stack
 * @param {Row} row
 * @param {Stack["columns"]} present
 */
function layerParts(drawing, stack, row, present) {
  const { layout, links, facts } = drawing;
  const { em, main, encoder } = layout;
  const { kind, left, right } = stack;
  const { layer, top, base } = row;
  if (row.folded) {
    const [first, last] = [layer, row.layers[row.layers.length - 1]];
    const name = first < last ? t("flow.folded", { first, last }) : t("flow.folded-one", { first });
    const y = (top + base) / 2;
    return {
      under: block(drawing, stack, { part: "fold", y, layer, height: base - top }, name),
      over: [blockName(drawing, stack, y, name), stack === main && note(drawing, row)],
    };
  }
  const newest = stack === main ? groupOf(stack.columns, facts.position) : -1;
  const [own, across] = [kind, "cross"].map((each) => links.get(`${each}/${layer}`) ?? []);
  const number = `${t("layer")} ${layer}`;
  /** @param {Row["blocks"][number]} place */
  function wording({ part, y, thin }) {
    const of = part === "cross" ? "cross" : kind;
    const off = part !== "feed" && facts.trace.offMark({ kind: of, layer, head: facts.head });
    const mine = of === "cross" ? across : own.filter(({ query }) => query === newest);
    const names = stack === main && part !== "feed" && !thin;
    const numbered = stack !== main && part === "self";
    const name = [numbered && number, row.focused && t(`part.${part}`)].filter(Boolean).join(", ");
    return blockName(drawing, stack, y, name, off ? off.trim() : names ? favourite(mine) : "");
  }
  const frame = { x: left, y: top, width: right - left, height: base - top, rx: 0.45 * em };
  const tier = (/** @type {Child[]} */ ...parts) =>
    svg("g", { class: row.focused ? "focus" : "aside" }, parts);
  return {
    under: tier(
      svg("rect", { class: "layer", ...frame }),
      row.blocks.map((place) =>
        block(drawing, stack, { ...place, layer }, `${number}, ${t(`part.${place.part}`)}`),
      ),
    ),
    over: tier(
      reached(base, selfLinks(stack, row, own, em)),
      encoder &&
        stack === main &&
        reached(row.blocks[0].y, crossLinks(layout, encoder, row, across)),
      present.map(({ x }) => dot("key", x, base - 0.3 * em, (row.focused ? 0.19 : 0.12) * em)),
      row.blocks.map((place) => [
        newest >= 0 &&
          !place.thin &&
          reached(place.y, dot("query", stack.columns[newest].x, place.y, 0.34 * em)),
        wording(place),
      ]),
      stack === main && note(drawing, row),
    ),
  };
}

/**
 * @param {Drawing} drawing
 * @param {Stack} stack
 */
export function drawStack(drawing, stack) {
  const { facts, layout } = drawing;
  const { em } = layout;
  const { kind, columns, labelY, inputY, top } = stack;
  const isMain = stack === layout.main;
  const present = columns.filter(({ members }) => !isMain || members[0] <= facts.known);
  const layers = stack.rows.map((row) => layerParts(drawing, stack, row, present));
  const { scheme = "" } = facts.trace.info[kind === "encoder" ? kind : "decoder"] ?? {};
  const on = facts.trace.info.request.switches?.positions !== false;
  const input = t(
    on && ["sinusoidal", "learned"].includes(scheme) ? "flow.input" : "part.embedding",
  );
  const predicts = isMain && (!!facts.step || facts.trace.info.answers.length > 0);
  const outputY = top - (predicts ? 0.25 * em + stack.blockHeight / 2 : 0.55 * em);
  const newest = isMain ? columns[groupOf(columns, facts.position)] : null;
  /** @param {Stack["columns"][number]} column */
  const stream = (column) =>
    svg("path", {
      class: `stream ${column === newest ? "newest" : ""}`,
      d: `M${column.x} ${labelY}V${column === newest || kind === "encoder" ? outputY : top}`,
      "data-follows": `${kind}.${columns.indexOf(column)}`,
    });
  const title = facts.decodes
    ? t(isMain ? "flow.decoder" : "flow.encoder", { step: facts.index + 1 })
    : t("part.encoder");
  const beneath = !isMain && !layout.abreast;
  const [titleX, titleY] =
    beneath && layout.side
      ? [stack.right + 0.7 * em, inputY]
      : beneath
        ? [layout.main.left + 0.2 * em, layout.main.bottom + 0.8 * em]
        : [stack.left + 0.2 * em, 0.6 * em];
  return [
    words("title", titleX, titleY, title),
    block(drawing, stack, { part: "input", y: inputY }, input),
    predicts && block(drawing, stack, { part: "softmax", y: outputY }, t("part.softmax")),
    layers.map(({ under }) => under),
    present.map(stream),
    layers.map(({ over }) => over),
    blockName(drawing, stack, inputY, input),
    newest && dot("input", newest.x, inputY, 0.34 * em),
    predicts && blockName(drawing, stack, outputY, t("part.softmax")),
    reached(
      outputY,
      (newest && predicts ? [newest] : present).map(({ x }) =>
        dot("output", x, outputY, (newest && predicts ? 0.34 : 0.22) * em),
      ),
    ),
    tokens(drawing, stack),
  ];
}
