// Matrices of token vectors side by side: Q, K and V, or embeddings and positions.

import { t } from "../core/captions.js";
import { div, fill, h } from "../core/dom.js";
import { marked } from "../core/words.js";
import { colourLimit } from "../draw/pixels.js";
import { heatmap } from "../draw/heatmap.js";

/**
 * @typedef {{title: string, role?: string, spec: Omit<import("../draw/heatmap.js").HeatmapSpec,
 *   "height">}} Panel
 */

/**
 * Plots are kept from one call to the next, so that switching heads never blanks them.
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
  await Promise.all(
    panels.map(({ title, role, spec }, index) => {
      const [heading, plot] = host.children[index].children;
      Object.assign(heading, { textContent: title, className: role ? `role-${role}` : "" });
      return heatmap(/** @type {HTMLElement} */ (plot), { ...spec, height });
    }),
  );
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
    role,
    spec: { values, rows: tokens.map(marked), scale: "signed", ...extra },
  };
}

/**
 * @param {HTMLElement} host
 * @param {Head} head
 * @param {KindInfo} info
 * @param {number} token
 * @param {(token: number) => void} onPick
 * @param {number} height
 */
export function drawQKV(host, head, info, token, onPick, height) {
  return drawPanels(
    host,
    [
      vectorPanel(t("matrix.q"), "q", head.q, info.queries, { litRow: token, onClick: onPick }),
      vectorPanel(t("matrix.k"), "k", head.k, info.keys),
      vectorPanel(t("matrix.v"), "v", head.v, info.keys),
    ],
    height,
  );
}

/**
 * How this model is told where each token stands. Returns the key of the caption that explains it.
 * @param {HTMLElement} host
 * @param {Trace} trace
 * @param {HeadId} id
 * @param {number} height
 */
export async function drawPositions(host, trace, id, height) {
  const stack = id.kind === "decoder" ? "decoder" : "encoder";
  const { tokens, scheme, segments } = /** @type {InputInfo} */ (trace.info[stack]);
  const [embeddings, total] = await trace.arrays(`${stack}/embeddings`, `${stack}/sum`);
  const limit = colourLimit(total.data);
  const panels = [vectorPanel(t("positions.embedding"), "x", embeddings, tokens, { limit })];
  if (scheme === "relative") {
    const { bias } = await trace.head({ ...id, kind: stack });
    const names = tokens.map(marked);
    if (bias) {
      panels.push({
        title: t("positions.bias", { head: id.head }),
        spec: {
          values: bias,
          rows: names,
          cols: names,
          scale: "signed",
          mask: await trace.mask(stack, id.layer),
        },
      });
    }
  } else if (scheme === "rotary") {
    const [angles] = await trace.arrays(`${stack}/positions`);
    panels.push(vectorPanel(t("positions.angles"), "", angles, tokens, { limit: Math.PI }));
  } else if (scheme !== "none") {
    const [positions, segment] = await trace.arrays(
      `${stack}/positions`,
      ...(segments ? [`${stack}/segments`] : []),
    );
    panels.push(vectorPanel(`+ ${t("positions.encoding")}`, "", positions, tokens, { limit }));
    if (segment) {
      panels.push(vectorPanel(`+ ${t("positions.segment")}`, "", segment, tokens, { limit }));
    }
    panels.push(vectorPanel(`= ${t("positions.input")}`, "x", total, tokens, { limit }));
  }
  panels
    .slice(0, -1)
    .forEach(
      ({ spec }) => spec.limit === panels[panels.length - 1].spec.limit && (spec.legend = null),
    );
  await drawPanels(host, panels, height);
  return `positions.${scheme}`;
}
