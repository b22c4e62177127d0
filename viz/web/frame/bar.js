// The sentence bar: the text, and whatever else this model takes with it.

import { fillOnChange, h } from "../core/dom.js";
import { languagesOf } from "../core/experiment.js";
import { button, checkbox, select, textArea } from "../draw/controls.js";
import { earlierTurns } from "./turns.js";

const LONGEST_OPTION = 70;
const MOST_ROWS = 3;

/**
 * @typedef {import("./input.js").Texts} Texts
 * @typedef {import("./navigation.js").Navigation} BarActions
 */

/**
 * @param {string} label
 * @param {string} value
 * @param {string} placeholder
 * @param {(value: string) => void} onChange
 */
const box = (label, value, placeholder, onChange) =>
  textArea(label, value, onChange, {
    placeholder,
    enterkeyhint: "go",
    title: "Enter runs it. Shift+Enter starts a new line.",
    rows: Math.min(MOST_ROWS, value.split("\n").length),
  });

/**
 * @param {string[]} examples
 * @param {Texts[]} recent
 * @param {BarActions} actions
 */
function examplesMenu(examples, recent, actions) {
  const option = (/** @type {string} */ text) =>
    h("option", {}, text.length > LONGEST_OPTION ? `${text.slice(0, LONGEST_OPTION)}…` : text);
  /** @param {{currentTarget: HTMLSelectElement}} event */
  function onchange({ currentTarget }) {
    const index = currentTarget.selectedIndex - 1;
    if (index < 0) return;
    if (index < examples.length) actions.pickExample(examples[index]);
    else actions.type(recent[index - examples.length]);
    currentTarget.selectedIndex = 0;
  }
  return h(
    "select",
    { class: "examples", "aria-label": "Examples", onchange },
    h("option", {}, "Examples"),
    examples.map(option),
    recent.length > 0 &&
      h(
        "optgroup",
        { label: "What you typed" },
        recent.map(({ text }) => option(text)),
      ),
  );
}

/**
 * @param {About} about
 * @param {State} state
 * @param {BarActions} actions
 */
function languageMenus(about, state, actions) {
  const [source, target] = languagesOf(about, state) ?? about.usual_languages ?? [];
  /** @type {[string, string][]} */
  const options = about.languages.map((code) => [code, code]);
  const [from, into] = [source, target].map((code) => code ?? about.languages[0]);
  return [
    select("From", options, from, (code) => actions.choose({ languages: [code, into] })),
    select("Into", options, into, (code) => actions.choose({ languages: [from, code] })),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {BarActions} actions
 */
export function drawBar(root, actions) {
  const { text, pair, about } = actions.context;
  const [{ state }, { recent }, restorable] = [actions.store, actions.input, actions.saved?.lost];
  const { chat, system, turns, languages } = state;
  const { converses } = actions;
  const chatting = about.chats && chat;
  const choices = [chat, system, turns, converses, languages];
  const [name, hint, pairName, pairHint] =
    about.task === "answer"
      ? ["Question", "question", "Passage", "The passage that holds the answer"]
      : [
          chatting ? "Message" : "Sentence",
          chatting ? "message" : "sentence",
          "Paired text",
          "Second text (optional)",
        ];
  const send = (/** @type {string} */ typed) =>
    chatting
      ? actions.say(typed)
      : actions.type({ text: typed, ...(about.takes_pairs && { pair }) });
  function startAgain() {
    actions.startAgain();
    root.querySelector("textarea")?.focus();
  }
  root.classList.toggle("with-passage", about.task === "answer");
  fillOnChange(root, [text, pair, about.name, choices, recent, restorable], () => [
    chatting && turns.length > 0 && earlierTurns(turns, (kept) => actions.choose({ turns: kept })),
    converses &&
      !turns.length &&
      h(
        "p",
        { class: "turns quiet" },
        "Your next message follows on. To correct this one, start again.",
      ),
    box(name, text, `Type a ${hint} and press Enter`, send),
    about.takes_pairs &&
      box(pairName, pair, pairHint, (typed) => actions.type({ text, pair: typed })),
    chatting &&
      box("System prompt", system, "System prompt (optional)", (typed) =>
        actions.choose({ system: typed }),
      ),
    converses &&
      button("Start again", startAgain, {
        title: "Each new message follows on from this conversation, until you start again.",
      }),
    restorable && button("Restore my text", () => actions.restore(), { title: restorable }),
    about.chats && checkbox("Chat", chat, (on) => actions.choose({ chat: on })),
    about.languages.length > 0 && languageMenus(about, state, actions),
    examplesMenu(about.examples, recent, actions),
  ]);
}
