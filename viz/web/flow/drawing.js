// One stack of the paper's figure as SVG: tokens at the foot, then its layers, then its output.

import { t } from "../core/captions.js";
import { svg } from "../core/dom.js";
import { argmax, percent } from "../core/math.js";
import { groupOf } from "../core/words.js";
import { crossLinks, selfLinks } from "./links.js";

/** @typedef {import("./layout.js").Stack} Stack */
/** @typedef {Stack["rows"][number]} Row */

/**
 * @typedef {object} Drawing
 * @property {import("./facts.js").Facts} facts
 * @property {import("./layout.js").Layout} layout
 * @property {Map<string, import("./facts.js").Link[]>} links
 * @property {(text: string, width?: number) => {text: string, width: number}} fit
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
  const [inset, tall] = [height ? 0 : 0.2 * em, height ?? stack.blockHeight];
  const target = way(part, stack.kind, layer);
  const label = `${t(`part.${stack.kind}`)}, ${name}. ${target?.name}`;
  return svg(
    "rect",
    {
      class: `block ${part}`,
      ...{ x: stack.left + inset, width: stack.right - stack.left - 2 * inset },
      ...{ y: y - tall / 2, height: tall, rx: 0.3 * em },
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
 * A block's name, on the side away from the token that is rising, with a detail if there is room.
 * @param {Drawing} drawing
 * @param {Stack} stack
 * @param {number} y
 * @param {string} name
 */
function blockName({ layout: { em, main }, facts, fit }, stack, y, name, detail = "") {
  const [left, right] = [stack.left + 0.6 * em, stack.right - 0.6 * em];
  const rising = stack === main ? stack.columns[groupOf(stack.columns, facts.position)].x : left;
  const onLeft = rising - left > right - rising;
  const room = Math.max(rising - left, right - rising) - 0.5 * em;
  const fits = detail && fit(`${name}   ${detail}`).width < room;
  const shown = fit(name, right - left);
  const width = fits ? fit(`${name}  ${detail}`).width : shown.width;
  const x = (onLeft ? left : right - width) - 0.25 * em;
  const plate = { x, y: y - 0.5 * em, width: width + 0.5 * em, height: em, rx: 0.25 * em };
  return [
    onLeft && name === t("part.cross") && svg("rect", { class: "plate", ...plate }), // links run here
    words(
      "name",
      onLeft ? left : right,
      y,
      [shown.text, fits && svg("tspan", { class: "detail" }, `  ${detail}`)],
      { "text-anchor": onLeft ? "start" : "end" },
    ),
  ];
}

/**
 * The token that a query reads most, with its weight.
 * @param {Stack} keys
 * @param {import("./facts.js").Link[]} links
 */
export function favourite({ columns }, links) {
  const { key, weight } = links[argmax(links.map((link) => link.weight))];
  const { label, members } = columns[key];
  const name = members.length > 1 ? t("rest", { count: members.length }) : `“${label}”`;
  return `${name} ${percent(weight)}`;
}

/**
 * The token's names, which are also the handles to follow them by.
 * @param {Drawing} drawing
 * @param {Stack} stack
 */
function tokens({ facts, layout: { em, main }, fit }, stack) {
  const { kind, columns, upright, labelY, bottom } = stack;
  const writes = stack === main && facts.decodes;
  return columns.map(({ label, members, x, width }, column) => {
    const next = writes && members[0] === facts.position + 1;
    if (stack === main && members[0] > facts.known && !next) return null;
    const role = next ? "next" : stack === main && members[0] === facts.position ? "newest" : "";
    const shown = fit(label, upright ? bottom - labelY - 0.5 * em : width);
    const [wide, tall] = upright
      ? [Math.min(width, 1.3 * em), shown.width + 0.5 * em]
      : [Math.min(width - 1, shown.width + 0.55 * em), 1.45 * em];
    const y = labelY + tall / 2;
    return svg(
      "g",
      {
        class: `token ${role}`,
        ...(!next && { "data-token": `${kind}.${column}`, "data-key": `${kind}.${members[0]}` }),
        ...(!next && { tabindex: 0, role: "img", "aria-label": label }),
      },
      svg("rect", { x: x - wide / 2, y: labelY, width: wide, height: tall, rx: 0.3 * em }),
      words("label", x, y, shown.text, { transform: upright ? `rotate(-90 ${x} ${y})` : null }),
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
  const word = fit(guess.label, 0.86 * notes - 0.4 * em).text;
  const share = svg("title", {}, t("flow.guess", { token: guess.label }));
  if (row.folded) return reached(row.top, words(className, x, y, word), share);
  return [
    words("quiet", x, y - 1.02 * em, number),
    reached(
      row.top,
      words(className, x, y, word),
      words("quiet odds", x, y + 1.02 * em, percent(guess.probability)),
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
  /** @param {string} part */
  function detail(part) {
    if (stack !== main || part === "feed") return "";
    const of = part === "cross" ? "cross" : kind;
    const off = facts.trace.offMark({ kind: of, layer, head: facts.head }).trim();
    const mine = own.filter(({ query }) => query === newest);
    return off || (encoder && of === "cross" ? favourite(encoder, across) : favourite(stack, mine));
  }
  const radius = Math.min(0.19 * em, stack.columns[0].width / 3);
  const frame = { x: left, y: top, width: right - left, height: base - top, rx: 0.45 * em };
  return {
    under: [
      svg("rect", { class: "layer", ...frame }),
      row.blocks.map((place) => {
        const name = `${t("layer")} ${layer}, ${t(`part.${place.part}`)}`;
        return block(drawing, stack, { ...place, layer }, name);
      }),
    ],
    over: [
      reached(base, selfLinks(stack, row, own, em)),
      encoder &&
        stack === main &&
        reached(row.blocks[0].y, crossLinks(layout, encoder, row, across)),
      present.map(({ x }) => dot("key", x, base - 0.3 * em, radius)),
      row.blocks.map(({ part, y }) => [
        newest >= 0 && reached(y, dot("query", stack.columns[newest].x, y, 0.34 * em)),
        blockName(drawing, stack, y, t(`part.${part}`), detail(part)),
      ]),
      stack === main
        ? note(drawing, row)
        : words("quiet", left + 0.6 * em, row.blocks[1].y, `${t("layer")} ${layer}`),
    ],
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
  const titleY = layout.abreast || isMain ? 0.6 * em : layout.main.bottom + 0.8 * em;
  return [
    words("title", stack.left + 0.2 * em, titleY, title),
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
        dot("output", x, outputY, Math.min(0.34 * em, columns[0].width / 2.4)),
      ),
    ),
    tokens(drawing, stack),
  ];
}
