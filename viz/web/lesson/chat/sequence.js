// Chapter 13: one stack, and one sequence.

import { t } from "../../core/captions.js";
import { div, hint, span } from "../../core/dom.js";
import { ascending, percent } from "../../core/math.js";
import { Trace } from "../../core/trace.js";
import { marked } from "../../core/words.js";
import { bars } from "../../draw/bars.js";
import { tokenMenu, toolbar } from "../../draw/controls.js";
import { figure, figures, shows } from "../naming.js";
import { showFlow } from "../flow.js";
import { exercise, quiz } from "../quiz.js";
import { needsModel, onMessage } from "./stage.js";

const CONTEXT = 9;

/**
 * Who wrote the token at this position.
 * @param {ChatFacts} facts
 * @param {number} i
 */
const author = ({ tokens, prompt }, i) =>
  i >= prompt ? "reply" : tokens[i].template ? "frame" : "message";

/**
 * The last few tokens up to a position, which the text can quote as {{token}}.
 * @param {ChatFacts} facts
 * @param {number} position
 */
export function leadingTo(facts, position) {
  const first = Math.max(0, position + 1 - CONTEXT);
  return div(
    "chips all sequence",
    first > 0 && "…",
    facts.tokens.slice(first, position + 1).map((token, i) => {
      const label = first + i === position ? shows("token", marked(token)) : marked(token);
      return span(`chip by-${author(facts, first + i)}`, label);
    }),
    "→ ?",
  );
}

/** @param {ChatFacts} facts */
function counted(facts) {
  const count = (/** @type {string} */ who) =>
    facts.tokens.filter((_, i) => author(facts, i) === who).length;
  return { frame: count("frame"), message: count("message"), reply: count("reply") };
}

/** @type {Scenes} */
export const SCENES = {
  "one-stack": needsModel(async (scene, origin) => {
    const { server } = scene.app;
    const answer = await scene.app.unlessOutdated(server.ask("chat-trace", origin));
    const trace = new Trace(server, { ...origin, request: answer.header.request }, answer);
    const layers = figure(t("size.layers"), "layers", trace.info.kinds.decoder.layers);
    await showFlow(scene, figures(span("quiet", origin.model), layers), trace);
  }),

  template: onMessage((scene, facts) => {
    const { tokens } = facts;
    const { shown, reveal } = exercise(scene);
    scene.decide({ ended: tokens[tokens.length - 1].special });
    const chips = tokens.flatMap((token, i) => {
      if (!shown && author(facts, i) !== "message") return [];
      const endsTurn = token.text.endsWith("\n") && tokens[i - 1]?.special;
      return [[span(`chip by-${author(facts, i)}`, marked(token)), endsTurn && span("line-break")]];
    });
    const size = chips.length > 220 ? "dense" : chips.length > 70 ? "many" : "";
    scene.show(
      div(`chips all sequence ${shown ? "whole" : "alone"} ${size}`, chips),
      figures(
        Object.entries(counted(facts)).map(([who, count]) =>
          figure(
            span(`chip by-${who}`, t(`sequence.${who}`)),
            who,
            shown || who === "message" ? count : "?",
          ),
        ),
        reveal,
      ),
      facts.cut && hint(t("sequence.cut")),
    );
  }),

  "next-token": onMessage((scene, facts) => {
    const { tokens, expected, actual } = facts;
    const reads = tokens.slice(0, -1);
    const inMessage = reads.map((_, i) => author(facts, i)).lastIndexOf("message");
    const usual = Math.max(0, inMessage - 2);
    const position = Math.min(scene.state.token ?? usual, reads.length - 1);
    const next = tokens[position + 1];
    scene.decide({ writes: position + 1 >= facts.prompt });
    scene.show(
      toolbar(tokenMenu(t("token"), reads, position, (token) => scene.app.store.set({ token }))),
      div(
        "centred",
        leadingTo(facts, position),
        bars(
          expected[position].map(({ id, label, probability }, i) => ({
            label: i ? label : shows("best", label),
            value: probability,
            lit: id === next.id,
          })),
        ),
        figures(
          figure(t("sequence.next"), "next", marked(next)),
          figure(t("training.probability"), "probability", percent(actual[position])),
        ),
      ),
    );
  }),

  "sequence-quiz": onMessage((scene, facts) => {
    const { message, frame } = counted(facts);
    const bar = (/** @type {string} */ who, /** @type {number} */ value) => ({
      label: t(`sequence.${who}`),
      value,
      text: shows(who, value),
    });
    quiz(scene, {
      given: figures(figure(t("sequence.message"), "tokens", message)),
      choices: ascending(message, message + 1, message + 2, facts.prompt),
      right: facts.prompt,
      evidence: bars([bar("message", message), bar("frame", frame)], facts.prompt),
    });
  }),
};
