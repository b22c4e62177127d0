// The model in the visitor's browser: loading it, and passing questions to its Worker.

import { Unanswered } from "../core/server.js";
import { download } from "./parts.js";

const PROBLEMS = {
  browser: "This browser cannot run the model. Turn on WebAssembly, or use another browser.",
  file: "The model cannot be read from a file. Serve this folder, as with: python -m http.server",
  download: "The model could not be downloaded. Check the connection, or reload the page.",
  start: "The model could not start here. Close other tabs, or use another browser.",
};

export class Engine {
  /** @type {Worker | undefined} */
  worker;
  /** @type {Map<string, Promise<unknown>>} the models by name, and Python itself as "" */
  started = new Map();
  /** @type {Promise<unknown>} the Worker's last job */
  turn = Promise.resolve();
  /** How many models are on their way, and the bytes that they have and need. */
  loading = { models: 0, done: 0, total: 0 };
  problem = "";
  onChange = () => {};

  /** @param {SiteData} site */
  constructor(site) {
    this.site = site;
    const hasMeans = "WebAssembly" in window && "Worker" in window;
    /** A problem that trying again cannot mend. */
    this.obstacle =
      location.protocol === "file:" ? PROBLEMS.file : hasMeans ? "" : PROBLEMS.browser;
  }

  /**
   * Jobs wait here and not in the Worker, so that one which is no longer wanted is never run.
   * @param {object} message
   * @param {AbortSignal} [signal]
   * @returns {Promise<{bytes: ArrayBuffer, refusal?: string}>}
   */
  send(message, signal) {
    const { worker } = this;
    const reply = this.turn.then(
      () =>
        new Promise((resolve, reject) => {
          signal?.throwIfAborted();
          const fail = () => reject(new Error(PROBLEMS.start));
          if (!worker || worker !== this.worker) return fail();
          worker.onmessage = ({ data }) => (data.failed ? fail() : resolve(data));
          worker.onerror = fail;
          worker.postMessage(message);
        }),
    );
    this.turn = reply.catch(() => {});
    return reply;
  }

  /** @param {Part} part */
  async fetch(part) {
    const { loading } = this;
    loading.total += part.size;
    return download(part, (count) => ((loading.done += count), this.onChange())).catch(() => {
      throw new Error(PROBLEMS.download);
    });
  }

  async startPython() {
    const { runtime, worker, host } = this.site;
    const files = await Promise.all(
      Object.entries(runtime).map(async ([name, part]) => [name, await this.fetch(part)]),
    );
    this.worker?.terminate();
    const source = URL.createObjectURL(new Blob([worker], { type: "text/javascript" }));
    this.worker = new Worker(source, { type: "module" });
    await this.send({ action: "start", files: Object.fromEntries(files), module: host });
  }

  /**
   * @param {string} name
   * @param {() => Promise<unknown>} start
   */
  once(name, start) {
    if (!this.started.has(name)) {
      const started = start();
      started.catch(() => this.started.delete(name));
      this.started.set(name, started);
    }
    return this.started.get(name);
  }

  /** @param {SiteData["models"][0]} model */
  async openModel({ about, part }) {
    if (this.obstacle) throw new Error(this.obstacle);
    const python = this.once("", () => this.startPython());
    const [archive] = await Promise.all([this.fetch(part), python]);
    await this.send({ action: "open", name: about.name, archive });
  }

  /**
   * Download and start a model, unless that has been done.
   * @param {string} name
   */
  async load(name) {
    const model = this.site.models.find(({ about }) => about.name === name);
    if (!model) {
      throw new Unanswered(`${name} is not on this site. Choose one from the list.`, true);
    }
    await this.once(name, async () => {
      if (!this.loading.models) this.loading = { models: 0, done: 0, total: 0 };
      this.loading.models++;
      this.problem = "";
      try {
        await this.openModel(model);
      } catch (error) {
        const said = Object.values(PROBLEMS).find((each) => each === Object(error).message);
        this.problem = `${said ?? PROBLEMS.start} Explore's Examples work without it.`;
        throw new Unanswered(this.problem, !!this.obstacle);
      } finally {
        this.loading.models--;
        this.onChange();
      }
    });
  }

  /**
   * @param {string} model a question that needs none waits for this one, which brings Python
   * @param {string} question
   * @param {object} args
   * @param {AbortSignal} [signal]
   */
  async ask(model, question, args, signal) {
    await this.load(model);
    const message = { action: "ask", question, body: JSON.stringify(args) };
    const { bytes, refusal } = await this.send(message, signal).catch(() => {
      signal?.throwIfAborted();
      this.started.clear(); // Python may be past mending, so the next question starts it again
      throw new Unanswered("Heedmap failed on this input. The browser's console says why.", false);
    });
    if (refusal) throw new Unanswered(refusal, true);
    return bytes;
  }
}
