// The one description of what Explore shows. The picture, its title and caption, the arithmetic,
// the link in an exported page and every exported file are made from it, and none from the state.

import { t } from "../core/captions.js";
import { argmax, fixed, percent, range, row, sum } from "../core/math.js";
import { groupOf, interestingToken } from "../core/words.js";
import { cellStages } from "./arithmetic.js";
import { attentionTable, landmarks } from "./attention.js";
import { leadOf } from "./lead.js";
import { summary } from "./patterns.js";
import { matrixSheet, weightSheet } from "./sheet.js";
import { positionPanels, qkvPanels, stackOf } from "./vectors.js";

/** @typedef {import("./attention.js").Table} Table */
/**
 * @typedef {object} Shown
 * @property {string} view
 * @property {string} title
 * @property {import("./lead.js").Part[]} lead the chosen cell, in words
 * @property {string} summary what this head does on this text
 * @property {string} caption how to read the picture
 * @property {string} absent why the view or the colour asked for is not drawn
 * @property {Table[]} tables one for each head that is drawn; the first has the rows to choose from
 * @property {import("./vectors.js").Panel[]} panels the matrices that are drawn
 * @property {number} row the chosen query, among the first table's rows
 * @property {number} col the chosen key, among its columns
 * @property {boolean} isolated whether Lines has only the chosen query's
 * @property {import("./arithmetic.js").Stage[]} stages how the chosen cell gets its number
 * @property {Head} [head] whose calculation is written out
 * @property {Sheet} [sheet]
 * @property {Partial<State>} choices what reopens this view
 */

export const COLOUR_NAMES = /** @type {Record<string, string>} */ ({
  weights: "weight",
  value: "weight × ‖value‖",
  rollout: "rollout",
});
const COLOUR_CAPTIONS = /** @type {Record<string, string>} */ ({
  value: "Each weight is multiplied by the length of the value it carries, and each row rescaled.",
  rollout:
    "Rollout multiplies the mean attention of each layer up to this one, with half left for the residual path.",
});
const SUM_TOLERANCE = 0.01;

/**
 * What a kind's weights can be coloured by. One that is hidden is listed, to give its reason.
 * @param {Trace} trace
 * @param {Kind} kind
 */
export function coloursOf(trace, kind) {
  const { hasNorms, byLayer, queries, keys } = trace.info.kinds[kind];
  const sameTokens = Object.values(byLayer).every(({ tokens }) => !tokens);
  const stacks = kind !== "cross" && sameTokens && queries.length === keys.length;
  const hasValues = hasNorms || trace.info.hidden.value;
  return ["weights", ...(hasValues ? ["value"] : []), ...(stacks ? ["rollout"] : [])];
}

/**
 * What the rows of these tables do sum to, and why if that is not 1.
 * @param {Table[]} tables
 */
function sumsCaption(tables) {
  const [{ trace, choice, colour, info, hides, rescaled }] = tables;
  const sums = tables.flatMap(({ values, mask }) =>
    range(values.rows)
      .filter((r) => !mask || row(mask, r).some(Boolean))
      .map((r) => sum(row(values, r))),
  );
  if (!sums.every(Number.isFinite)) return "A row with a NaN in it has no sum.";
  const [low, high] = [Math.min(...sums), Math.max(...sums)];
  if (!sums.length) return "";
  if (low > 1 - SUM_TOLERANCE && high < 1 + SUM_TOLERANCE) return "Each row sums to 1.";
  if (!high && colour === "value" && trace.offMark(choice)) return "Switched off, it carries none.";
  const spread =
    fixed(low) === fixed(high) ? fixed(low) : `between ${fixed(low)} and ${fixed(high)}`;
  const rest = [hides && !rescaled && "hidden tokens", info.sinks && "the head's learned sink"];
  const takers = high < 1 + SUM_TOLERANCE && rest.filter(Boolean).join(" and ");
  return `Rows sum to ${spread}${takers ? `: the rest goes to ${takers}` : ", not to 1"}.`;
}

/**
 * @param {Table[]} tables
 * @param {string} view
 */
function weightsCaption(tables, view) {
  const [table] = tables;
  const { colour, rows, cols, mask, hides, hidden, rescaled } = table;
  const { divide } = landmarks(table);
  const reading = /** @type {Record<string, string>} */ ({
    lines: "A thicker line is a larger weight; those under 0.02 are left out.",
    text: "The tint shows where the outlined token looks.",
  });
  const isMap = view === "heatmap";
  return [
    reading[view],
    COLOUR_CAPTIONS[colour],
    [...rows, ...cols].some(({ members }) => members.length > 1) &&
      "A word gets the sum of its pieces' weights, and gives their mean.",
    hides &&
      `Hidden tokens take ${percent(hidden)} of the attention${rescaled ? ", and the rest is rescaled" : ""}.`,
    isMap && sumsCaption(tables),
    isMap && mask?.data.includes(0) && "Grey cells are masked.",
    divide.col && "The prompt ends at the dashed line.",
  ];
}

/** @param {Table[]} tables */
function weightsTitle(tables) {
  const [{ trace, choice, colour }] = tables;
  const kind = t(`kind.${choice.kind}`);
  if (colour === "rollout") return `${kind}, rollout to layer ${choice.layer}`;
  const heads = tables.map((table) => `${table.choice.head}${trace.offMark(table.choice)}`);
  const name =
    tables.length > 1
      ? `${kind}, layer ${choice.layer}, heads ${heads.join(", ")}`
      : trace.title(choice);
  return colour === "value" ? `${name}, ${COLOUR_NAMES.value}` : name;
}

/**
 * The chosen cell. What is not chosen, or is hidden, gives way to a word and its strongest key.
 * @param {Table} table
 * @param {State} state
 */
function chosenCell({ trace, choice, info, rows, cols, values }, { token, key }) {
  // A decoder's first row has nowhere else to look, and in a chat what is new is the reply.
  const reply = trace.info.request.chat && trace.promptLength < info.queries.length;
  const skipped = Math.max(Number(choice.kind === "decoder"), reply ? trace.promptLength : 0);
  const word = skipped + interestingToken(info.queries.slice(skipped));
  const candidates = [token ?? -1, word].map((i) => groupOf(rows, i));
  const r = candidates.find((each) => each >= 0) ?? rows.length - 1;
  const c = groupOf(cols, key ?? -1);
  return { row: r, col: c < 0 ? argmax(row(values, r)) : c };
}

/**
 * @param {Trace} trace
 * @param {State} state
 * @param {Choice} wanted
 */
async function describeWeights(trace, state, wanted) {
  const { view } = state;
  const absent = (state.colour === "value" && trace.info.hidden.value) || "";
  const possible = coloursOf(trace, wanted.kind).includes(state.colour) && !absent;
  const colour = possible ? state.colour : "weights";
  const overlay = view === "lines" ? state.overlay : [];
  /** @type {Set<Choice["head"]>} */
  const heads = new Set(
    colour === "rollout"
      ? ["mean"]
      : [wanted.head, ...overlay.filter((head) => head < trace.layer(wanted).heads)],
  );
  const tables = [];
  for (const head of heads) {
    tables.push(await attentionTable(trace, { ...wanted, head }, { ...state, colour }));
  }
  const cell = chosenCell(tables[0], state);
  const query = tables[0].rows[cell.row];
  const isolated =
    view === "text" || (view === "lines" && query.members.includes(state.token ?? -1));
  return {
    ...cell,
    tables,
    absent,
    isolated,
    title: weightsTitle(tables) + (isolated ? `, from “${query.label}”` : ""),
    lead: leadOf(tables, cell),
    summary: tables.length > 1 ? "" : summary(tables[0]),
    caption: weightsCaption(tables, view),
    stages: view === "heatmap" ? await cellStages(tables[0], cell.row, cell.col) : [],
    sheet: weightSheet(tables),
  };
}

/**
 * @param {Trace} trace
 * @param {State} state
 * @param {HeadId} id
 */
async function describeQKV(trace, state, id) {
  const table = await attentionTable(trace, id);
  const { info } = table;
  const cell = chosenCell(table, state);
  const common = {
    ...cell,
    tables: [table],
    title: trace.title(id),
    lead: leadOf([table], cell, true),
  };
  if (info.scale === null) return { ...common, absent: trace.whyNoVectors };
  const head = await trace.head(id);
  const panels = qkvPanels(head, info, cell.row, cell.col);
  return {
    ...common,
    head,
    panels,
    caption: [
      state.head === "mean" && "A mean has no Q, K or V, so this is head 0.",
      info.reads && "Each query comes from the last token written.",
      info.kvHeads < info.heads && `Each ${info.heads / info.kvHeads} heads share one K and V.`,
    ],
    sheet: matrixSheet(panels),
  };
}

/**
 * @param {Trace} trace
 * @param {HeadId} id
 */
async function describePositions(trace, id) {
  const stack = stackOf(id.kind);
  const title = `What the ${stack} is given`;
  const input = trace.info[stack];
  const { positions } = trace.info.hidden;
  if (positions || !input) {
    return { title, absent: positions ?? "This trace holds attention, not the model's input." };
  }
  const panels = await positionPanels(trace, id);
  return { title, panels, caption: [t(`positions.${input.scheme}`)], sheet: matrixSheet(panels) };
}

/**
 * @param {Trace} trace
 * @param {State} state
 * @returns {Promise<Shown>}
 */
export async function describeView(trace, state) {
  const { view } = state;
  const choice = trace.resolve(state);
  const [id] = trace.headsIn(choice);
  const part = await (view === "positions"
    ? describePositions(trace, id)
    : view === "qkv"
      ? describeQKV(trace, state, id)
      : describeWeights(trace, state, choice));
  const nothing = {
    lead: [],
    summary: "",
    absent: "",
    tables: [],
    panels: [],
    stages: [],
    caption: [],
  };
  const { caption, ...shown } = { ...nothing, row: 0, col: 0, isolated: false, ...part };
  const { module } = trace.layer(choice);
  const origin = module && view !== "positions" && `Computed by ${module}.`;
  return {
    ...shown,
    view,
    caption: [...caption, origin].filter(Boolean).join(" "),
    choices: choice,
  };
}
