import assert from "node:assert/strict";
import { test } from "node:test";

import { addressOf } from "../../viz/web/core/address.js";
import { describe } from "../../viz/web/core/experiment.js";
import { Store } from "../../viz/web/core/store.js";
import { outputWords, placeOf, runnerUp } from "../../viz/web/lab/answer.js";
import { fromTheStart } from "../../viz/web/lab/beams.js";
import { printedChanges } from "../../viz/web/lab/changes.js";
import { Job, JobSlot } from "../../viz/web/lab/job.js";
import {
  commonTokens,
  firstDifference,
  matchTokens,
  pairNames,
} from "../../viz/web/lab/matching.js";
import { Follower, recipeName, statusLine } from "../../viz/web/lab/runs.js";
import { secondRequest } from "../../viz/web/lab/second.js";
import { leftOutNote, linesOf } from "../../viz/web/lab/survey.js";
import { tokensOf } from "./fake-trace.js";

const turn = () => new Promise((resolve) => setImmediate(resolve));

/** A job of three parts, whose answers the test hands over one at a time. */
function heldJob() {
  const asked = [];
  const ask = (index) => new Promise((give, fail) => asked.push({ index, give, fail }));
  const job = new Job(
    ask,
    (parts) => parts.length === 3,
    () => {},
  );
  const answer = () => (asked.at(-1).give(asked.at(-1).index), turn());
  return { job, asked, answer };
}

test("a stopped job asks for nothing more, and goes on from where it was", async () => {
  const { job, asked, answer } = heldJob();
  job.run();
  await answer();
  job.stop();
  await answer();
  assert.deepEqual([job.parts, asked.length, job.running], [[0], 2, false]);
  job.run();
  await answer();
  await answer();
  assert.deepEqual([job.parts, job.complete, job.running], [[0, 1, 2], true, false]);
});

test("stopping and resuming within one answer counts no part twice", async () => {
  const { job, asked, answer } = heldJob();
  job.run();
  job.stop();
  job.run();
  for (let i = 0; i < 3; i++) await answer();
  assert.deepEqual([job.parts, asked.length], [[0, 1, 2], 3]);
});

test("a failure keeps the parts so far, and can be tried again", async () => {
  const { job, asked, answer } = heldJob();
  job.run();
  await answer();
  asked.at(-1).fail(new Error("busy"));
  await turn();
  assert.deepEqual([job.parts, job.error.message, job.running], [[0], "busy", false]);
  job.run();
  await answer();
  assert.deepEqual([job.parts, job.error], [[0, 1], null]);
});

test("a question that the page has aborted is asked again, unless the job was stopped", async () => {
  const { job, asked } = heldJob();
  const abort = () => (asked.at(-1).fail(AbortSignal.abort().reason), turn());
  job.run();
  await abort();
  assert.deepEqual([asked.length, job.error, job.running], [2, null, true]);
  job.stop();
  await abort();
  assert.equal(asked.length, 2);
});

test("a slot keeps its job for the same subject, and stops it for another", () => {
  const slot = new JobSlot();
  const make = () => heldJob().job;
  const first = slot.jobFor({ text: "a" }, make);
  assert.equal(slot.jobFor({ text: "a" }, make), first);
  assert.ok(slot.jobFor({ text: "b" }, make).running && !first.running);
});

test("pasted lines keep their numbers, whatever ends them", () => {
  assert.deepEqual(linesOf("one\r\n\n  two \rthree\n"), [
    { text: "one", number: 1 },
    { text: "two", number: 3 },
    { text: "three", number: 4 },
  ]);
});

test("tokens are paired in order, and a swapped word with its replacement", () => {
  assert.deepEqual(commonTokens([..."abcd"], [..."acxd"]), [0, -1, 1, 3]);
  assert.deepEqual(
    matchTokens(["It", "was", "tired", "."], ["it", "was", "wide", "."]),
    [0, 1, 2, 3],
  );
  assert.deepEqual(matchTokens([..."abc"], [..."axyc"]), [0, -1, 3]);
  assert.deepEqual(
    ["abx", "ab", "abcd"].map((other) => firstDifference([..."abc"], [...other])),
    [2, 2, 3],
  );
});

test("a difference has both names where they differ, and unrelated rows are not paired", () => {
  const [a, b] = ["The cat chased the dog .", "The dog chased the cat ."].map((s) => s.split(" "));
  assert.equal(
    pairNames(a, b, matchTokens(a, b)).join("|"),
    "The|cat / dog|chased|the|dog / cat|.",
  );
  assert.deepEqual(matchTokens(a, "Der Hund jagte die Katze .".split(" ")), Array(6).fill(-1));
});

test("side B keeps the passage, and gains or loses a task prefix", () => {
  const { state } = new Store(new URLSearchParams("length=5"), {
    page: "lab",
    model: "",
    text: "",
  });
  const plain = { task: "translate", examples: ["Note: hi."], languages: [] };
  const [french, german] = ["French", "German"].map((name) => `translate English to ${name}: `);
  const t5 = { ...plain, examples: [`${french}Hi`, `${german}Hi`] };
  const textFor = (text, about, other) => secondRequest({ text, about }, state, other).text;
  assert.equal(textFor("Note: go.", plain, t5), `${french}Note: go.`);
  assert.equal(textFor(`${german}Go.`, plain, t5), `${german}Go.`);
  assert.equal(textFor(`${german}Go.`, t5, plain), "Go.");

  const about = { ...plain, task: "answer", takes_pairs: true };
  const [context, asked] = [
    { text: "Why?", pair: "So.", about },
    { ...state, text2: "When?" },
  ];
  assert.equal(secondRequest(context, asked).pair, "So.");
  assert.deepEqual(secondRequest(context, asked, about), { text: "When?", pair: "So." });
  assert.deepEqual(secondRequest(context, asked, plain), {
    text: "When?",
    search: { max_new_tokens: 5 },
  });
});

test("a classifier's rival is the best other label, if its labels compete", () => {
  const answers = (...shares) => shares.map((probability, i) => ({ label: "abc"[i], probability }));
  const rivals = ["", "a", "b"].map((answer) => runnerUp(answers(0.7, 0.2, 0.1), answer));
  assert.deepEqual(rivals, ["b", "b", "a"]);
  assert.equal(runnerUp(answers(0.9, 0.8), ""), "");
});

test("an answer takes the place of a whole word, and never of a language's code", () => {
  const predicted = tokensOf("<fra>", " une", " voi", "ture", "<end>");
  const words = outputWords({ predicted, steps: [{ forced: true }] });
  const places = [null, 0, 1, 3, 9].map((step) => placeOf(words, step));
  assert.deepEqual(places, [null, null, [1, 2], [2, 4], null]);
});

test("a printed change is that of the printed chances, and many are listed largest first", () => {
  const rows = (...pairs) => printedChanges(pairs.map(([before, after]) => ({ before, after })));
  assert.deepEqual(
    rows([0.8351, 0.8444], [0.50049, 0.50051], [0.9, 0.0001]).map(({ printed }) =>
      printed.join(" "),
    ),
    ["83.5% 84.4% +0.9", "50.0% 50.1% +0.1", "90.0% 0.0% −90.0"],
  );
  assert.equal(rows(...Array(49).fill([0.5, 0.6]), [0.9, 0.1])[0].index, 49);
});

test("a beam's total includes the forced tokens, which lead to it", () => {
  const step = (label, probability, forced) => ({ chosen: { label, probability }, forced });
  const levels = fromTheStart({
    steps: [step("Hier", 0.5, true), step(",", 0.25, true), step("je", 0.5, false)],
    beams: [[{ parent: -1, label: "je", log_probability: Math.log(0.5) }]],
  });
  assert.deepEqual(
    levels.map(
      ([each]) => `${each.parent} ${each.label} ${Math.exp(each.log_probability).toFixed(4)}`,
    ),
    ["-1 Hier 0.5000", "0 , 0.1250", "0 je 0.0625"],
  );
});

test("messages count in whole sentences, and name no parameter", () => {
  const search = { strategy: "beam", beams: 1, max_new_tokens: 1 };
  assert.deepEqual(describe({ search }), ["beam search, 1 beam", "at most 1 token"]);
  const refusals = [3, 7].map((number) => ({ number, reason: "No." }));
  assert.equal(leftOutNote(refusals.slice(1), 9), "Line 7 is left out. No.");
  assert.equal(leftOutNote(refusals, 9), "2 of the 9 lines are left out: 3, 7. Line 3: No.");
  globalThis.location = new URL("http://127.0.0.1/lab");
  const { leftOut } = addressOf("?", [["lab.lines", "a".repeat(9000)]], Object);
  assert.deepEqual(leftOut, ["list of sentences"]);
});

const snapshot = (step) => ({ step, seconds: 1, loss: 0.5, accuracy: 0.5 });
const failure = (refused) => Object.assign(new Error("gone"), { refused });

async function followed(replies) {
  const [asked, seen] = [[], []];
  async function ask(_, { since }) {
    asked.push(since);
    const header = replies.shift();
    if (header instanceof Error) throw header;
    return { header };
  }
  const follower = new Follower({ ask }, "key", () => seen.push(follower.outOfTouch), 0);
  await follower.finished;
  return { follower, asked, seen };
}

test("a dropped poll is asked again, and loses no snapshot", async () => {
  const { follower, asked, seen } = await followed([
    { state: "training", snapshots: [snapshot(0)] },
    failure(false),
    { state: "finished", snapshots: [snapshot(15)] },
  ]);
  assert.deepEqual([asked, seen], [[0, 1, 1], [false, true, false]]); // prettier-ignore
  assert.deepEqual([follower.run.state, follower.run.snapshots.length], ["finished", 2]);
});

test("a run that the server has forgotten is not asked for again", async () => {
  const { follower, asked } = await followed([failure(true)]);
  assert.deepEqual([follower.refusal, follower.active, asked.length], ["gone", false, 1]);
});

test("a run names its recipe, and an earlier moment is not called the finish", () => {
  const run = { state: "finished", snapshots: [snapshot(0), snapshot(600)] };
  assert.match(statusLine(run, run.snapshots[1]), /^Finished\. Step 600,/);
  assert.match(statusLine(run, run.snapshots[0]), /^Looking back at step 0,/);
  assert.equal(
    recipeName({ task: "sort", heads: 1, layers: 2, positions: false }),
    "Sort, 1 head, 2 layers, no positions",
  );
});
