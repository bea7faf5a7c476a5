// Apps, newest first, with search, sorting and paging.

import { h } from '../dom.js';
import { amounts, duration, instant, number } from '../format.js';
import { appLink, breakable, card, choice, empty, filterTags, meter, queueLink, searchBox, startText, state, tag, userLink } from '../parts.js';
import { href, query } from '../route.js';
import { table } from '../table.js';

/** @import {App, Apps, View} from '../types.js' */

const filters = ['q', 'state', 'queue', 'user'];
const firstPage = { before: null, after: null, 'apps.from': null };

export const title = () => 'Apps';

/** @param {View} view */
export function needs({ route }) {
  return { apps: 'apps' + query(route.pick(...filters, 'before', 'after', 'apps.sort', 'apps.from')) };
}

/** @param {View} view */
export function render(view) {
  /** @type {Apps} */
  const page = view.data.apps;
  const states = ['all', 'active', 'pending', 'running', 'succeeded', 'failed', 'killed'];
  const tools = [
    filterTags(view, ['queue', 'user'], firstPage),
    searchBox(view, 'Name, user, queue or id', firstPage),
    choice(view, 'state', 'State', states.map((word) => [word, word]), firstPage),
  ];
  return [h('h1.unseen', null, 'Apps'), card('Apps', tools, page.items.length > 0 ? appTable(view, page) : nothing(view, page))];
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
function pagerByAge(view, { items, newer, older }) {
  const step = (/** @type {string} */ name, /** @type {boolean} */ possible, /** @type {import('../route.js').Params} */ cursor) =>
    h('button.button', { key: name, 'aria-disabled': !possible, onclick: () => possible && view.set({ ...firstPage, ...cursor }) }, name);
  return (newer || older) && h('nav.pager', { 'aria-label': 'Pages of apps' },
    step('Newest', newer, {}), step('Newer', newer, { after: items[0]?.id }), step('Older', older, { before: items.at(-1)?.id }));
}

/** @param {App} app */
export function taskMeter(app) {
  return meter(app.total, [
    ['done', app.succeeded], ['failed', app.failed], ['allocated', app.running - app.marked], ['marked', app.marked], ['pending', app.pending],
  ]);
}

/** @param {App} app */
function progress(app) {
  return h('div.progress.of-tasks',
    { title: `${number(app.succeeded)} done, ${number(app.running)} running, ${number(app.pending)} pending, ${number(app.failed)} failed` },
    taskMeter(app), h('span.faint', null, app.total > 0 && `${number(app.succeeded)}/${number(app.total)}`),
    app.failed > 0 && h('span.bad', null, `${number(app.failed)} failed`));
}

/**
 * @param {View} view
 * @param {Apps} page
 */
export function appTable(view, page) {
  const { now } = view;
  const waiting = (/** @type {App} */ app) =>
    app.reason && [tag(app.reason, 'warn'), app.estimatedStart && h('div.aside', null, 'starts ', startText(app.estimatedStart, now))];
  return table(view, {
    name: 'apps', page, keyOf: (app) => app.id, width: 1100, footer: page.sorted ? undefined : pagerByAge(view, page),
    columns: [
      { title: 'ID', class: 'id', cell: (app) => appLink(app.id) },
      { title: 'Name', class: 'name', sort: 'name', cell: (app) => h('a.strong', { href: href('apps', app.id), tabindex: -1 }, breakable(app.name)) },
      { title: 'User', class: 'who', sort: 'user', cell: (app) => userLink(app.user) },
      { title: 'Queue', class: 'where', sort: 'queue', cell: (app) => queueLink(app.queue) },
      { title: 'State', class: 'status', sort: 'state', cell: (app) => state(app.state) },
      { title: 'Waits on', class: 'reason', sort: 'pending', cell: waiting },
      { title: 'Tasks done', class: 'tasks', sort: 'done', cell: progress },
      { title: 'Allocated', class: 'amounts', sort: 'allocated', cell: (app) => app.running > 0 && amounts(app.resources.allocated) },
      { title: 'Age', class: 'number faint', sort: 'age', cell: (app) => h('time', { title: `Submitted ${instant(app.submittedAt)}` }, duration(now - app.submittedAt)) },
    ],
  });
}
