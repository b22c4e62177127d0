// The Figure dialog: choose heads and a size, see the result, and save it as SVG or PDF.

import { t } from "../core/captions.js";
import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { unpack } from "../core/wire.js";
import { button, checkbox, segmented, select, toolbar } from "../draw/controls.js";
import { save } from "../share/save.js";
import { attentionTable } from "../views/attention.js";
import { headToggles } from "../views/overlay.js";
import { checkSize, figureQuestion } from "./question.js";

/** @typedef {import("../views/attention.js").Table} Table */

/** @type {[string, string][]} */
export const SIZES = [
  ["slide", "Slide"],
  ["page", "Page"],
  ["column", "One column"],
];

/** @param {{inches: number[], typeSize: number, stride: number}} facts */
function describe({ inches, typeSize, stride }) {
  const [wide, high] = inches.map((each) => Number(each.toFixed(2)));
  const thinned = ` Only one token in ${stride} has room for a label: try fewer heads or a larger size.`;
  return `${wide} × ${high} in, with ${typeSize} pt type.${stride > 1 ? thinned : ""}`;
}

/**
 * An exported page has no server to lay the figure out.
 * @param {Table[]} tables
 */
function inPython(tables) {
  const [{ kind, layer }] = tables.map(({ choice }) => choice);
  const heads = tables.map(({ choice }) => (choice.head === "mean" ? "None" : choice.head));
  const code = `trace.attention("${kind}", ${layer}).save_figure("figure.pdf", head=[${heads.join(", ")}], size="column")`;
  return div(
    "figure-maker",
    notice("This page cannot make the figure by itself. Use the Heedmap app, or Python:"),
    h("code", {}, code),
  );
}

/**
 * @param {App} app
 * @param {Table[]} shown the tables on screen, whose merging, hiding and colour it keeps
 */
export function figureMaker(app, shown) {
  if (!app.can.makeFiles) return inPython(shown);
  const [first] = shown;
  const { trace, options, colour } = first;
  const { kind } = first.choice;
  const wish = {
    size: "page",
    titled: true,
    layer: first.choice.layer,
    choices: shown
      .filter((table) => table.trace === trace && table.choice.kind === kind)
      .map(({ choice }) => choice),
  };
  const [controls, preview, status] = [div(""), div("figure-preview"), div("")];
  const maker = div("figure-maker", controls, preview, status, toolbar(saver("svg"), saver("pdf")));
  let latest = 0;

  /** @param {string} format */
  async function make(format) {
    const { choices } = wish;
    checkSize(first, choices.length);
    const tables = [];
    for (const choice of choices) tables.push(await attentionTable(trace, choice, options));
    const question = { ...figureQuestion(tables, wish), format };
    const { header, arrays } = unpack(await app.server.bytes("figure", question));
    return { header, file: Uint8Array.from(arrays.get("file")?.data ?? []) };
  }

  /** @param {string} format */
  function saver(format) {
    const name = `heedmap-figure.${format}`;
    const write = async () => {
      fill(status, notice("Preparing the file…"));
      try {
        save(name, (await make(format)).file);
        fill(status, notice(`Saved ${name}.`));
      } catch (error) {
        fill(status, notice(messageOf(error), "error"));
      }
    };
    return button(format.toUpperCase(), write, { class: "primary" });
  }

  /**
   * Heads that were chosen in other layers stay in the panel.
   * @param {number[]} heads
   */
  function chooseHeads(heads) {
    const { layer } = wish;
    const choices = [
      ...wish.choices.filter((each) => each.layer !== layer),
      ...heads.map((head) => ({ kind, layer, head })),
    ].sort((a, b) => a.layer - b.layer || Number(a.head) - Number(b.head));
    change({ choices: choices.length ? choices : [first.choice] });
  }

  function drawControls() {
    const { layer, choices } = wish;
    const here = choices.flatMap((each) =>
      each.layer === layer && each.head !== "mean" ? [each.head] : [],
    );
    /** @type {[number, string][]} */
    const layers = trace.info.kinds[kind].numbers.map((each) => [each, String(each)]);
    const hasHeads = colour !== "rollout";
    fill(
      controls,
      toolbar(
        segmented("Size", SIZES, wish.size, (size) => change({ size })),
        checkbox("Title", wish.titled, (titled) => change({ titled })),
        hasHeads && select(t("layer"), layers, layer, (chosen) => change({ layer: chosen })),
      ),
      hasHeads && headToggles(trace.layer({ kind, layer }).heads, here, chooseHeads),
    );
  }

  /** @param {Partial<typeof wish>} changes */
  async function change(changes) {
    Object.assign(wish, changes);
    drawControls();
    const turn = ++latest;
    maker.setAttribute("aria-busy", "true");
    const made = await make("svg").catch((error) => messageOf(error));
    if (turn !== latest) return;
    URL.revokeObjectURL(preview.querySelector("img")?.src ?? "");
    if (typeof made === "string") {
      fill(preview);
      fill(status, notice(made, "error"));
    } else {
      const src = URL.createObjectURL(new Blob([made.file], { type: "image/svg+xml" }));
      fill(preview, h("img", { src, alt: "The figure" }));
      fill(status, hint(describe(made.header)));
    }
    maker.setAttribute("aria-busy", "false");
  }

  change({});
  return maker;
}
