// Starts the dashboard: follows the URL, feeds the page that it names, and draws.

import { patch, tame } from './dom.js';
import { Feed } from './feed.js';
import { keepingFocus } from './focus.js';
import { frame, sections } from './frame.js';
import * as app from './pages/app.js';
import * as apps from './pages/apps.js';
import * as config from './pages/config.js';
import * as nodes from './pages/nodes.js';
import * as overview from './pages/overview.js';
import * as queue from './pages/queue.js';
import * as usage from './pages/usage.js';
import { empty } from './parts.js';
import { href, Route } from './route.js';
import { takeSessionKey } from './session.js';
import { restoreTheme } from './theme.js';

/** @import {Page, Status, View} from './types.js' */

/** @type {Page} */
const nowhere = { title: () => 'Not found', needs: () => ({}), render: () => empty('There is no such page.') };

/**
 * @param {Route} route
 * @returns {Page}
 */
function pageAt({ section, subject }) {
  switch (section) {
    case 'queues': return subject ? queue : overview;
    case 'apps': return subject ? app : apps;
    case 'nodes': return nodes;
    case 'usage': return usage;
    case 'config': return config;
    default: return nowhere;
  }
}

/** Typing and held keys reach the server and the address bar at most this often, in milliseconds. */
const changeGap = 150;

class Dashboard {
  #root;
  #paused = false;
  #status = new Feed({ onChange: () => this.#onStatus(), resting: () => this.#resting(), timeout: 5000 });
  /** @type {Map<string, Feed>} */
  #feeds = new Map();
  #view = this.#newView(new Route(location.hash));
  /** @type {(() => void) | null} What to do when the page is first drawn. It is null from then on. */
  #onArrival = () => {};
  /** @type {Map<string, number>} How far each address was scrolled when it was left. */
  #scrolls = new Map();
  /** @type {string | undefined} */
  #version;
  #changeTimer = 0;
  /** @type {string | undefined} The step that the last change was part of. */
  #step;
  #drawing = false;

  /** @param {Element} root */
  constructor(root) {
    this.#root = root;
    history.scrollRestoration = 'manual';
    history.replaceState({ visited: true }, '');
    addEventListener('hashchange', () => this.#navigate());
    addEventListener('keydown', (event) => this.#onKey(event));
    addEventListener('resize', () => this.#redraw());
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#redraw());
    document.addEventListener('visibilitychange', () => this.#refresh());
    this.#status.follow('status');
    this.#redraw();
  }

  /**
   * @param {Route} route
   * @returns {View}
   */
  #newView(route) {
    return { route, data: {}, failures: {}, scratch: {}, now: 0, set: (changes, step) => this.#change(changes, step), redraw: () => this.#redraw() };
  }

  #resting() {
    return this.#paused || document.hidden;
  }

  #refresh() {
    if (!this.#resting()) [this.#status, ...this.#feeds.values()].forEach((feed) => feed.refresh());
  }

  #togglePause() {
    this.#paused = !this.#paused;
    this.#refresh();
    this.#redraw();
  }

  #onStatus() {
    // The session has ended. The server's own page says why, and how to sign in again.
    if (this.#status.failure?.status === 401) {
      if (this.#status.value) location.reload();
      else location.replace('sign-in' + location.hash); // The cookie is good, but its key is gone.
    }
    // These scripts only understand the server that they came from.
    const version = this.#status.value?.version;
    if ((this.#version ??= version) !== version) location.reload();
    this.#feed();
  }

  #navigate() {
    const [from, to] = [this.#view.route, new Route(location.hash)];
    clearTimeout(this.#changeTimer);
    this.#changeTimer = 0;
    this.#step = undefined;
    this.#scrolls.set(from.with({}), scrollY);
    const top = history.state?.visited ? this.#scrolls.get(to.with({})) : 0;
    history.replaceState({ visited: true }, '');
    if (from.section === to.section && from.subject === to.subject) {
      this.#view.route = to;
    } else {
      this.#feeds.forEach((feed) => feed.stop());
      this.#feeds.clear();
      this.#view = this.#newView(to);
      this.#onArrival = () => {
        document.querySelector('main')?.focus({ preventScroll: true });
        scrollTo({ top: top ?? 0 });
      };
    }
    this.#feed();
  }

  /**
   * @param {import('./route.js').Params} changes
   * @param {string} [step]
   */
  #change(changes, step) {
    const before = this.#view.route.with({}), after = this.#view.route.with(changes);
    if (after === before) return;
    if (!step || step !== this.#step) {
      if (this.#changeTimer) history.replaceState(history.state, '', before);
      history.pushState({ visited: true }, '', after);
    }
    this.#step = step;
    this.#view.route = new Route(after);
    this.#redraw();
    if (!this.#changeTimer) this.#commit();
  }

  #commit() {
    const committed = this.#view.route;
    history.replaceState(history.state, '', committed.with({}));
    this.#feed();
    this.#changeTimer = setTimeout(() => {
      this.#changeTimer = 0;
      if (this.#view.route !== committed) this.#commit();
    }, changeGap);
  }

  /** Has feeds follow what the page needs, and nothing else. */
  #feed() {
    const page = pageAt(this.#view.route), needs = this.#status.value?.role === 'leading' ? page.needs(this.#view) : {};
    for (const [name, feed] of this.#feeds) {
      if (name in needs) continue;
      feed.stop();
      this.#feeds.delete(name);
    }
    for (const [name, path] of Object.entries(needs)) {
      const resting = () => this.#resting() || this.#status.failure !== null;
      const feed = this.#feeds.get(name) ?? new Feed({ onChange: () => this.#redraw(), resting, timeout: 45000, pause: page.pauses?.[name] });
      this.#feeds.set(name, feed);
      feed.follow(path);
    }
    this.#redraw();
  }

  #redraw() {
    if (this.#drawing) return;
    this.#drawing = true;
    queueMicrotask(() => {
      this.#drawing = false;
      this.#draw();
    });
  }

  #draw() {
    /** @type {Status | undefined} */
    const status = this.#status.value;
    const view = this.#view, page = pageAt(view.route), feeds = [...this.#feeds];
    view.now = status?.now ?? 0;
    view.data = Object.fromEntries(feeds.map(([name, feed]) => [name, feed.value]));
    view.failures = Object.fromEntries(feeds.map(([name, feed]) => [name, feed.failure]));

    // A page appears whole, so that nothing jumps as its parts come in.
    const chief = feeds[0]?.[1];
    const arrived = status?.role === 'leading' && (!this.#onArrival || feeds.every(([, feed]) => feed.settled));
    const drawable = arrived && (!chief || chief.value !== undefined);
    keepingFocus(() => patch(this.#root, frame({
      view, status, paused: this.#paused, togglePause: () => this.#togglePause(),
      outage: this.#status.failure, failure: chief?.failure ?? null, content: drawable ? page.render(view) : null,
    })));
    const moved = drawable && page.movedTo?.(view);
    if (moved) location.replace(href(view.route.section, moved, view.route.changed({})));
    const title = tame(`${page.title(view)} · Heddle`);
    if (document.title !== title) document.title = title;
    if (arrived) {
      this.#onArrival?.();
      this.#onArrival = null;
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
    const section = sections[Number(event.key) - 1], search = document.querySelector('input');
    if (section) location.hash = href(section.name);
    else if (event.key === 'p') this.#togglePause();
    else if (event.key === '/' && search) search.select();
    else return;
    event.preventDefault();
  }
}

takeSessionKey();
restoreTheme();
new Dashboard(/** @type {Element} */ (document.getElementById('dashboard')));
