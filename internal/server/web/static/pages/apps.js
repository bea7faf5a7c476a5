// Apps, newest first, with search and paging.

import { h } from '../dom.js';
import { amounts, duration, instant, number } from '../format.js';
import { appLink, card, choice, empty, meter, queueLink, searchBox, state, table, tag, userLink } from '../parts.js';
import { href, query } from '../route.js';

/** @import {App, Apps, TaskCounts, View} from '../types.js' */

const filters = ['q', 'state', 'queue', 'user'];
const firstPage = { before: null, after: null };

export const title = () => 'Apps';

/** @param {View} view */
export function needs({ route }) {
  return { apps: 'apps' + query(Object.fromEntries([...filters, 'before', 'after'].map((name) => [name, route.get(name)]))) };
}

/** @param {View} view */
export function render(view) {
  /** @type {Apps} */
  const page = view.data.apps;
  const states = ['all', 'active', 'pending', 'running', 'succeeded', 'failed', 'killed'];
  const tools = [
    ['queue', 'user'].map((name) => view.route.get(name) && h('button.tag.removable',
      { key: name, title: 'Remove this filter', onclick: () => view.set({ ...firstPage, [name]: null }) }, h('span', null, `${name}: ${view.route.get(name)}`))),
    searchBox(view, 'Search by name, user, queue or id', firstPage),
    choice(view, 'state', 'State', states.map((word) => [word, word]), firstPage),
  ];
  return [h('h1.unseen', null, 'Apps'), card('Apps', tools, page.apps.length > 0 ? appTable(page.apps, view.now) : nothing(view, page), pager(view, page))];
}

/**
 * @param {View} view
 * @param {Apps} page
 */
function nothing(view, page) {
  if (page.newer || filters.some((name) => view.route.get(name))) return empty('No app matches.', h('a', { href: href('apps') }, 'Show all apps'));
  return empty('No app has been submitted yet.', 'Try ', h('code', null, 'heddle submit job.yaml'), '.');
}

/**
 * @param {View} view
 * @param {Apps} page
 */
function pager({ route }, { apps, newer, older }) {
  const step = (/** @type {string} */ name, /** @type {boolean} */ possible, /** @type {import('../route.js').Params} */ cursor) =>
    h('a.button', { key: name, href: possible && route.with({ ...firstPage, ...cursor }), 'aria-disabled': !possible, onclick: () => possible && scrollTo({ top: 0 }) }, name);
  return (newer || older) && h('nav.pager', { 'aria-label': 'Pages of apps' },
    step('Newest', newer, {}), step('Newer', newer, { after: apps[0]?.id }), step('Older', older, { before: apps.at(-1)?.id }));
}

/** @param {TaskCounts} tasks */
export function taskTotal({ succeeded, failed, running, pending }) {
  return succeeded + failed + running + pending;
}

/** @param {TaskCounts} tasks */
export function taskMeter(tasks) {
  return meter(taskTotal(tasks), [
    ['done', tasks.succeeded], ['failed', tasks.failed], ['allocated', tasks.running - tasks.marked], ['marked', tasks.marked], ['pending', tasks.pending],
  ]);
}

/**
 * @param {App[]} apps
 * @param {number} now
 */
export function appTable(apps, now) {
  const progress = (/** @type {App} */ app) => h('div.progress',
    { title: `${number(app.succeeded)} done, ${number(app.running)} running, ${number(app.pending)} pending, ${number(app.failed)} failed` },
    taskMeter(app), h('span.faint', null, taskTotal(app) > 0 && `${number(app.succeeded)}/${number(taskTotal(app))}`));
  return table([
    { title: 'ID', class: 'id', cell: (app) => appLink(app.id) },
    { title: 'Name', cell: (app) => h('a.strong', { href: href('apps', app.id), tabindex: -1, title: app.name }, app.name) },
    { title: 'User', class: 'who wider', cell: (app) => userLink(app.user) },
    { title: 'Queue', class: 'who wide', cell: (app) => queueLink(app.queue) },
    { title: 'State', class: 'status', cell: (app) => state(app.state) },
    { title: 'Waits on', class: 'reason wide', cell: (app) => app.reason && tag(app.reason, 'warn') },
    { title: 'Tasks done', class: 'tasks wide', cell: progress },
    { title: 'Allocated', class: 'amounts wider', cell: (app) => app.running > 0 && amounts(app.resources.allocated) },
    { title: 'Age', class: 'number faint wide', cell: (app) => h('time', { title: `Submitted ${instant(app.submittedAt)}` }, duration(now - app.submittedAt)) },
  ], apps, (app) => app.id);
}
