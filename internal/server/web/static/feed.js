// Keeps one piece of the server's data up to date.

import { sessionHeaders } from './session.js';

const interval = 1000;

/** @typedef {{status: number, message: string}} Failure The status is 0 if no answer came. */

export class Feed {
  /** @type {any} The last good answer. It stays through failures, and while another is on its way. */
  value;
  /** @type {Failure | null} */
  failure = null;
  #path = '';
  #tag = '';
  #timer = 0;
  #asked = 0;
  #request = new AbortController();
  #options;

  /**
   * @param {{onChange: () => void, resting: () => boolean, timeout: number, pause?: number}} options While it is
   *   resting, and for the pause after each request, a feed asks only for what it does not have. Times are in milliseconds.
   */
  constructor(options) {
    this.#options = options;
  }

  get settled() {
    return this.value !== undefined || this.failure !== null;
  }

  /** @param {string} path Under the data prefix, with its query. */
  follow(path) {
    if (path === this.#path) return;
    this.#path = path;
    this.refresh();
  }

  stop() {
    clearTimeout(this.#timer);
    this.#request.abort();
  }

  async refresh() {
    this.stop();
    this.#asked = Date.now();
    const { signal } = (this.#request = new AbortController());
    const outcome = await this.#ask(signal);
    if (signal.aborted) return;
    this.#wait();
    const changed = outcome.failure || this.failure || outcome.value;
    this.failure = outcome.failure ?? null;
    if (outcome.value) [this.value, this.#tag] = [outcome.value, outcome.tag ?? ''];
    if (changed) this.#options.onChange();
  }

  /** All feeds ask on the same beat, so that the parts of a page agree. */
  #wait() {
    const resting = () => this.#options.resting() || Date.now() - this.#asked < (this.#options.pause ?? 0);
    this.#timer = setTimeout(() => (resting() ? this.#wait() : this.refresh()), interval - Date.now() % interval + 5);
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<{value?: any, tag?: string | null, failure?: Failure}>} Nothing, if nothing has changed.
   */
  async #ask(signal) {
    try {
      // The page's own address may have a password in it, and fetch refuses those.
      const url = new URL('_dashboard/data/' + this.#path, location.origin + location.pathname);
      const response = await fetch(url, {
        cache: 'no-store',
        headers: { ...sessionHeaders(), ...(this.#tag && { 'If-None-Match': this.#tag }) },
        signal: AbortSignal.any([signal, AbortSignal.timeout(this.#options.timeout)]),
      });
      if (response.status === 304) return {};
      if (response.ok) return { value: await response.json(), tag: response.headers.get('ETag') };
      return { failure: { status: response.status, message: (await response.text()).trim().slice(0, 500) } };
    } catch {
      return { failure: { status: 0, message: 'the server does not answer' } };
    }
  }
}
