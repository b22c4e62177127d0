// Matrices of token vectors side by side: Q, K and V, or embeddings and positions.

import { t } from "../core/captions.js";
import { div, fill, h } from "../core/dom.js";
import { marked } from "../core/words.js";
import { colourLimit } from "../draw/pixels.js";
import { heatmap } from "../draw/heatmap.js";

/**
 * `name` is the title without the size.
 * @typedef {{title: string, name?: string, role?: string, spec: Omit<import("../draw/heatmap.js").HeatmapSpec,
 *   "height">}} Panel
 */

/**
 * Plots are kept from one call to the next, so that switching heads never blanks them.
 * Resolves to whether any can be zoomed.
 * @param {HTMLElement} host
 * @param {Panel[]} panels
 * @param {number} height
 */
export async function drawPanels(host, panels, height) {
  host.classList.add("panels");
  if (host.children.length !== panels.length) {
    fill(
      host,
      panels.map(() => div("panel", h("h3"), div("plot"))),
    );
  }
  const zooms = await Promise.all(
    panels.map(({ title, role, spec }, index) => {
      const [heading, plot] = host.children[index].children;
      Object.assign(heading, { textContent: title, className: role ? `role-${role}` : "" });
      return heatmap(/** @type {HTMLElement} */ (plot), { ...spec, height });
    }),
  );
  return zooms.includes(true);
}

/**
 * @param {string} title
 * @param {string} role
 * @param {Matrix} values
 * @param {Token[]} tokens
 * @param {Partial<Panel["spec"]>} [extra]
 * @returns {Panel}
 */
export function vectorPanel(title, role, values, tokens, extra) {
  return {
    title: `${title}  ${values.rows} × ${values.cols}`,
    name: title.replace(/^[+=] /, ""),
    role,
    spec: { values, rows: tokens.map(marked), scale: "signed", flagNaN: true, ...extra },
  };
}

/**
 * @param {Head} head
 * @param {KindInfo} info
 * @param {number} query
 * @param {number} key
 */
export function qkvPanels(head, info, query, key) {
  return [
    // A row of Q is made from the token that the row reads.
    vectorPanel(t("matrix.q"), "q", head.q, info.reads ?? info.queries, { litRow: query }),
    vectorPanel(t("matrix.k"), "k", head.k, info.keys, { litRow: key }),
    vectorPanel(t("matrix.v"), "v", head.v, info.keys, { litRow: key }),
  ];
}

/**
 * The stack whose input a kind's keys come from.
 * @param {Kind} kind
 */
export const stackOf = (kind) => (kind === "decoder" ? "decoder" : "encoder");

/**
 * How far each token's q and k were turned, in a rotary model that passed that check.
 * @param {Trace} trace
 * @param {Kind} kind
 */
export async function rotationAngles(trace, kind) {
  if (kind === "cross" || trace.info[kind]?.scheme !== "rotary") return undefined;
  return trace.info.hidden.positions ? undefined : (await trace.arrays(`${kind}/positions`))[0];
}

/**
 * How this model is told where each token stands.
 * @param {Trace} trace
 * @param {HeadId} wanted
 */
export async function positionPanels(trace, wanted) {
  const stack = stackOf(wanted.kind);
  const { tokens, scheme, segments } = /** @type {InputInfo} */ (trace.info[stack]);
  const [embeddings, total] = await trace.arrays(`${stack}/embeddings`, `${stack}/sum`);
  const panels = [vectorPanel(t("positions.embedding"), "x", embeddings, tokens)];
  const angles = await rotationAngles(trace, stack);
  if (scheme === "relative") {
    const [id] = trace.headsIn(trace.resolve({ ...wanted, kind: stack }));
    const values = await trace.bias(id);
    const names = tokens.map(marked);
    if (values) {
      const mask = await trace.mask(stack, id.layer);
      panels.push({
        title: t("positions.bias", { layer: id.layer, head: id.head }),
        name: "Bias",
        spec: { values, rows: names, cols: names, scale: "signed", mask },
      });
    }
  } else if (angles) {
    panels.push(vectorPanel(t("positions.angles"), "", angles, tokens, { limit: Math.PI }));
  } else if (scheme === "sinusoidal" || scheme === "learned") {
    const [positions, segment] = await trace.arrays(
      `${stack}/positions`,
      ...(segments ? [`${stack}/segments`] : []),
    );
    // What is added is much smaller than the embedding, so it has a colour scale of its own.
    const limit = colourLimit(total.data);
    Object.assign(panels[0].spec, { limit });
    panels.push(vectorPanel(`+ ${t("positions.encoding")}`, "", positions, tokens));
    if (segment) panels.push(vectorPanel(`+ ${t("positions.segment")}`, "", segment, tokens));
    panels.push(vectorPanel(`= ${t("positions.input")}`, "x", total, tokens, { limit }));
  }
  return panels;
}
