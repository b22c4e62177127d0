// Long work, asked for a part at a time so that other visitors get their turn.

/** @template T */
export class Job {
  /**
   * @param {(index: number) => Promise<T>} ask
   * @param {(parts: T[]) => boolean} isComplete
   * @param {() => void} onChange
   */
  constructor(ask, isComplete, onChange) {
    this.ask = ask;
    this.isComplete = isComplete;
    this.onChange = onChange;
    /** @type {T[]} */
    this.parts = [];
    /** @type {unknown} what ended the last attempt */
    this.error = null;
    this.running = false;
    this.asking = false;
  }

  get complete() {
    return this.isComplete(this.parts);
  }

  /**
   * Start, or go on from where it stopped.
   * @returns {Promise<void>}
   */
  async run() {
    [this.running, this.error] = [true, null];
    if (this.asking) return; // stopped and resumed within one answer
    this.asking = true;
    try {
      while (this.running && !this.complete) {
        const part = await this.ask(this.parts.length);
        if (!this.running) break;
        this.parts.push(part);
        this.onChange();
      }
    } catch (error) {
      this.asking = false;
      // The page aborts every question about the text that it leaves, and this may have been one.
      const isAborted = error instanceof DOMException && error.name === "AbortError";
      if (this.running && isAborted) return this.run();
      this.error = error;
    }
    const wasRunning = this.running;
    this.running = this.asking = false;
    if (wasRunning) this.onChange();
  }

  stop() {
    this.running = false;
  }
}

/**
 * Holds the one job that a tool is showing. A job for another subject replaces it.
 * @template T
 */
export class JobSlot {
  constructor() {
    this.subject = "";
    /** @type {Job<T> | null} */
    this.job = null;
  }

  /**
   * @param {unknown} subject
   * @param {() => Job<T>} make
   */
  jobFor(subject, make) {
    if (!this.job || this.subject !== JSON.stringify(subject)) {
      this.clear();
      [this.subject, this.job] = [JSON.stringify(subject), make()];
      this.job.run();
    }
    return this.job;
  }

  clear() {
    this.job?.stop();
    this.job = null;
  }
}
