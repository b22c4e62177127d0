import assert from "node:assert/strict";
import { test } from "node:test";

import { Job, JobSlot } from "../../viz/web/lab/job.js";
import { commonTokens, firstDifference, matchTokens } from "../../viz/web/lab/matching.js";
import { Follower, recipeName, statusLine } from "../../viz/web/lab/runs.js";
import { commonKeys, linesOf, shareByLayer, summarise } from "../../viz/web/lab/tally.js";

const turn = () => new Promise((resolve) => setImmediate(resolve));
const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-9, `${actual}`);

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

test("a slot keeps its job for the same subject, and stops it for another", () => {
  const slot = new JobSlot();
  const make = () => heldJob().job;
  const first = slot.jobFor({ text: "a" }, make);
  assert.equal(slot.jobFor({ text: "a" }, make), first);
  assert.ok(slot.jobFor({ text: "b" }, make).running && !first.running);
});

const line = (text, keys, self, shares) => ({
  request: { text },
  keys: { encoder: keys },
  layers: [{ kind: "encoder", layer: 3, scores: self ? { self } : {}, shares }],
});
const LINES = [
  line("a a", ["a", "a", "[SEP]"], [0.2, 0.9], [0.1, 0.2, 0.7]),
  line("b", ["b", "[SEP]"], [0.6, 0.3], [0.7, 0.3]),
  line("a", ["a", "[SEP]"], null, [0.5, 0.5]),
];

test("heads are ranked by their mean over the sentences on which the pattern shows", () => {
  const [best, other] = summarise(LINES, "self");
  assert.deepEqual([best.layer, best.head, other.head], [3, 1, 0]);
  near(best.score, 0.6);
  near(best.spread, 0.3);
  assert.deepEqual(
    other.byLine.map((each) => each.line.request.text),
    ["b", "a a"],
  );
  assert.deepEqual(summarise(LINES, "induction"), []);
});

test("a token's share adds up its copies, over the sentences that have it", () => {
  const [{ score, spread, layer }] = shareByLayer(LINES, "a");
  near(score, 0.4);
  near(spread, 0.1);
  assert.equal(layer, 3);
  assert.deepEqual(
    commonKeys(LINES).map(({ label, count }) => [label, count]),
    [
      ["[SEP]", 3],
      ["a", 2],
      ["b", 1],
    ],
  );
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
