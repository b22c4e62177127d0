// Chapter 16: rotary positions.

import { t } from "../../core/captions.js";
import { div, span, svg } from "../../core/dom.js";
import { fixed, range, row, turned } from "../../core/math.js";
import { marked } from "../../core/words.js";
import { bars } from "../../draw/bars.js";
import { curves } from "../../draw/curves.js";
import { figure, figures, headFigures, shows } from "../naming.js";
import { quiz } from "../quiz.js";
import { angleBetween, scoreAt } from "./arithmetic.js";
import { onMessage, showSliding, sliders } from "./stage.js";

const FURTHEST = 300;
const PAIRS = [0, 2, 4, 7, 12, 24];
const QUIZ_MOVE = 100;
const TOY = { q: Float32Array.of(1, 0), k: Float32Array.of(1, 0), speeds: [Math.PI / 6] };

/** @typedef {Parameters<typeof scoreAt>[0]} Vectors */

/**
 * The model's own q and k, turned back to position 0.
 * @param {ChatFacts} facts
 * @returns {Vectors}
 */
function unturned({ place, arrays }) {
  const speeds = arrays.speeds.data;
  const q = turned(row(arrays.queries, place.head), speeds, -place.query);
  return { q, k: turned(row(arrays.k, place.key), speeds, -place.key), speeds };
}

/**
 * One pair of dimensions as two arrows, each with a dashed line where it is at position 0.
 * @param {Vectors} vectors
 * @param {number} pair
 * @param {number} query
 * @param {number} key
 */
function dial({ q, k, speeds }, pair, query, key) {
  const ends = (/** @type {Float32Array} */ v) => [v[pair], v[pair + speeds.length]];
  const longest = Math.max(...[q, k].map((vector) => Math.hypot(...ends(vector)))) || 1;
  /**
   * @param {"q" | "k"} role
   * @param {Float32Array} vector
   * @param {number} position
   */
  function arrow(role, vector, position) {
    const [start, [x, y]] = [vector, turned(vector, speeds, position)].map((each) =>
      ends(each).map((value) => (40 * value) / longest),
    );
    return svg(
      "g",
      { class: `role-${role}` },
      svg("path", { class: "before", d: `M0 0L${start[0]} ${-start[1]}` }),
      svg("path", { d: `M0 0L${x} ${-y}` }),
      svg("circle", { cx: x, cy: -y, r: 4 }),
    );
  }
  return svg(
    "svg",
    {
      class: "rotor",
      viewBox: "-46 -46 92 92",
      role: "img",
      "aria-label": t("rotary.pair", { pair }),
    },
    svg("circle", { class: "rim", r: 40 }),
    arrow("k", k, key),
    arrow("q", q, query),
  );
}

/**
 * @param {Vectors} vectors
 * @param {number} query
 * @param {number} key
 */
const dials = (vectors, query, key, named = true) =>
  div(
    `rotors ${named ? "" : "small"}`,
    PAIRS.filter((pair) => pair < vectors.speeds.length).map((pair) => {
      const degrees = Number(((180 / Math.PI) * vectors.speeds[pair]).toPrecision(2));
      return div(
        "centre",
        dial(vectors, pair, query, key),
        named && [
          div("", t("rotary.pair", { pair })),
          div("quiet", shows(pair ? `speed${pair}` : "fastest", `${degrees}°`)),
        ],
      );
    }),
  );

/** @param {ChatFacts} facts */
const whose = ({ tokens, place }) =>
  figures(
    figure(span("role-q", "q"), "query", marked(tokens[place.query])),
    figure(span("role-k", "k"), "key", marked(tokens[place.key])),
    headFigures(place),
  );

/**
 * @param {Scene} scene
 * @param {number[]} start the positions to open on
 * @param {number} max
 * @returns {import("./stage.js").Dial[]}
 */
const positions = ({ controls }, start, max) => [
  {
    ...{ label: t("rotary.query"), min: 0, max, value: controls.query_at ?? start[0] },
    set: (query_at) => ({ query_at }),
  },
  {
    ...{ label: t("rotary.key"), min: 0, max, value: controls.key_at ?? start[1] },
    set: (key_at) => ({ key_at }),
  },
];

/** @type {Scenes} */
export const SCENES = {
  async "rotary-pencil"(scene) {
    const label = span("toy-label", t("toy.numbers"));
    showSliding(scene, label, positions(scene, [3, 1], 12), (query, key) => [
      div("rotors one", dial(TOY, 0, query, key)),
      figures(
        figure(span("role-q", "q"), "query", `${30 * query}°`),
        figure(span("role-k", "k"), "key", `${30 * key}°`),
        figure(t("rotary.between"), "between", `${angleBetween(30 * query, 30 * key)}°`),
        figure("q · k", "score", fixed(scoreAt(TOY, query, key))),
      ),
    ]);
  },

  rotary: onMessage((scene, facts) => {
    const [vectors, { query, key }] = [unturned(facts), facts.place];
    showSliding(scene, whose(facts), positions(scene, [query, key], FURTHEST), (a, b) => [
      dials(vectors, a, b),
      figures(
        span("quiet", t("rotary.per-position")),
        figure(t("rotary.pairs"), "pairs", vectors.speeds.length),
        figure("q · k", "score", fixed(scoreAt(vectors, a, b))),
      ),
    ]);
  }),

  distance: onMessage(async (scene, facts) => {
    const [vectors, { query, key }] = [unturned(facts), facts.place];
    const [plot, part] = [scene.plot("distance"), div("")];
    const x = range(FURTHEST + 1);
    const lines = [
      { name: t("rotary.alone"), x, y: x.map((by) => scoreAt(vectors, query + by, key)) },
      { name: t("rotary.both"), x, y: x.map((by) => scoreAt(vectors, query + by, key + by)) },
    ];
    const scores = lines.flatMap(({ y }) => y);
    // The axis takes in 0, so that a small change looks small.
    const yRange = [1.1 * Math.min(0, ...scores), 1.1 * Math.max(0, ...scores)];
    /** @type {import("./stage.js").Dial} */
    const both = {
      ...{ label: t("rotary.move"), min: 0, max: FURTHEST, value: scene.controls.shift },
      set: (shift) => ({ shift }),
    };
    const { controls, draw } = sliders(scene, [both], (shift) => {
      scene.redraw(
        part,
        dials(vectors, query + shift, key + shift, false),
        figures(
          figure(t("rotary.query"), "query", query + shift),
          figure(t("rotary.key"), "key", key + shift),
          figure(t("rotary.distance"), "distance", query - key),
          figure("q · k", "score", fixed(scoreAt(vectors, query + shift, key + shift))),
        ),
      );
      const titles = { xTitle: t("rotary.moved"), yTitle: "q · k" };
      return curves(plot, { lines, ...titles, yRange, marker: shift, height: scene.room(plot) });
    });
    scene.show(controls, part, plot);
    await draw();
  }),

  "rotary-quiz": onMessage((scene, facts) => {
    const [vectors, { query, key }] = [unturned(facts), facts.place];
    const [here, there] = [0, QUIZ_MOVE].map((by) => scoreAt(vectors, query + by, key + by));
    const choices = ["quiz.unchanged", "quiz.slightly", "quiz.greatly"].map((name) => t(name));
    const change = Math.abs(there - here);
    const bar = (/** @type {number} */ by, /** @type {number} */ score) => ({
      label: `${query + by}, ${key + by}`,
      value: Math.abs(score),
      text: shows(by ? "there" : "here", fixed(score)),
    });
    quiz(scene, {
      given: [whose(facts), figures(figure(t("rotary.move"), "move", QUIZ_MOVE))],
      choices,
      right: choices[change < 1e-3 ? 0 : change < 1 ? 1 : 2],
      evidence: bars([bar(0, here), bar(QUIZ_MOVE, there)], Math.abs(here) || 1),
    });
  }),
};
