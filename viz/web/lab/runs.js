// Following a run of the Train page on the server, and saying how it stands.

import { counted } from "../core/counted.js";
import { fixed, percent } from "../core/math.js";
import { capitalized } from "../core/words.js";

/** @typedef {RunStatus & {key: string}} Run */

const POLL_MS = 350;

/** @param {Run | null} run */
export const isActive = (run) => !!run && ["waiting", "training"].includes(run.state);

/** A finished run's key is also its model's. */
export const isRunKey = (/** @type {string} */ key) => /^toy-\w+-[0-9a-f]{16}$/.test(key);

export class Follower {
  /**
   * @param {Pick<Server, "ask">} server
   * @param {string} key
   * @param {() => void} onChange
   */
  constructor(server, key, onChange, pause = POLL_MS) {
    this.key = key;
    /** @type {Run | null} */
    this.run = null;
    this.outOfTouch = false;
    /** The server's reason for refusing to report on this run. */
    this.refusal = "";
    this.wanted = true;
    this.finished = this.follow(server, onChange, pause);
  }

  get active() {
    return !this.refusal && (!this.run || isActive(this.run));
  }

  /**
   * @param {Pick<Server, "ask">} server
   * @param {() => void} onChange
   * @param {number} pause
   */
  async follow(server, onChange, pause) {
    while (this.wanted && this.active) {
      const known = this.run?.snapshots ?? [];
      try {
        const { header } = await server.ask("training", { run: this.key, since: known.length });
        this.run = { ...header, key: this.key, snapshots: [...known, ...header.snapshots] };
        this.outOfTouch = false;
      } catch (error) {
        const { refused, message } = /** @type {Error & {refused?: boolean}} */ (error);
        // A lost answer says nothing about the run, which goes on without us.
        this.outOfTouch = !refused;
        if (refused) [this.run, this.refusal] = [null, message];
      }
      if (this.wanted) onChange();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}

/** @param {Recipe} recipe */
export const recipeName = ({ task, heads, layers, positions }) =>
  [
    capitalized(task),
    counted(heads, "head"),
    counted(layers, "layer"),
    positions ? "with positions" : "no positions",
  ].join(", ");

/**
 * @param {Run} run
 * @param {Snapshot | undefined} shown
 */
export function statusLine({ state, ahead, snapshots }, shown) {
  if (state === "cancelled") return "Stopped before it began.";
  if (!shown) return ahead > 1 ? `Waiting: ${ahead - 1} ahead of you in the queue.` : "Starting…";
  const now = state === "finished" ? "Finished." : state === "stopped" ? "Stopped." : "Training.";
  const when = shown === snapshots.at(-1) ? `${now} Step` : "Looking back at step";
  return `${when} ${shown.step}, ${fixed(shown.seconds, 0)} s: loss ${fixed(shown.loss, 3)}, ${percent(shown.accuracy)} exactly right.`;
}
