// The Figure dialog: choose heads and a size, see the result, and save it as SVG or PDF.

import { t } from "../core/captions.js";
import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { capitalized } from "../core/words.js";
import { button, checkbox, segmented, select, toolbar } from "../draw/controls.js";
import { FIGURE_SIZES } from "../generated/limits.js";
import { save } from "../share/save.js";
import { attentionTable } from "../views/attention.js";
import { headToggles } from "../views/overlay.js";
import { checkSize, figureQuestion } from "./question.js";

/** @typedef {import("../views/attention.js").Table} Table */

/** @type {[string, string][]} */
const SIZES = FIGURE_SIZES.map((size) => [
  size,
  size === "column" ? "One column" : capitalized(size),
]);

/** @param {FigureHeader} facts */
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
  const settings = {
    size: "page",
    titled: true,
    numbers: true,
    layer: first.choice.layer,
    choices: shown
      .filter((table) => table.trace === trace && table.choice.kind === kind)
      .map(({ choice }) => choice),
  };
  const [controls, preview, status] = [div(""), div("figure-preview"), div("")];
  const maker = div("figure-maker", controls, preview, status, toolbar(saver("svg"), saver("pdf")));
  let latest = 0;

  /** @param {"svg" | "pdf"} format */
  async function make(format) {
    const { choices } = settings;
    checkSize(first, choices.length);
    const tables = [];
    for (const choice of choices) tables.push(await attentionTable(trace, choice, options));
    const question = { ...figureQuestion(tables, settings), format };
    const { header, arrays } = await app.server.ask("figure", question);
    return { header, file: Uint8Array.from(arrays.get("file")?.data ?? []) };
  }

  /** @param {"svg" | "pdf"} format */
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
    const { layer } = settings;
    const choices = [
      ...settings.choices.filter((each) => each.layer !== layer),
      ...heads.map((head) => ({ kind, layer, head })),
    ].sort((a, b) => a.layer - b.layer || Number(a.head) - Number(b.head));
    change({ choices: choices.length ? choices : [first.choice] });
  }

  function drawControls() {
    const { layer, choices } = settings;
    const here = choices.flatMap((each) =>
      each.layer === layer && each.head !== "mean" ? [each.head] : [],
    );
    /** @type {[number, string][]} */
    const layers = trace.info.kinds[kind].numbers.map((each) => [each, String(each)]);
    const hasHeads = colour !== "rollout";
    fill(
      controls,
      toolbar(
        segmented("Size", SIZES, settings.size, (size) => change({ size })),
        checkbox("Title", settings.titled, (titled) => change({ titled })),
        checkbox("Numbers", settings.numbers, (numbers) => change({ numbers })),
        hasHeads && select(t("layer"), layers, layer, (chosen) => change({ layer: chosen })),
      ),
      hasHeads && headToggles(trace.layer({ kind, layer }).heads, here, chooseHeads),
    );
  }

  /** @param {Partial<typeof settings>} changes */
  async function change(changes) {
    Object.assign(settings, changes);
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
