// One queue: its bars, its past, its settings, its users and its apps.

import { bar, barLegend, barScale, troubleTags } from '../bar.js';
import { chartCard, chartNeed } from '../chart.js';
import { h } from '../dom.js';
import { amount, duration, hours, hoursUnit, lastName, number } from '../format.js';
import { breakable, card, empty, facts, faint, meter, searchBox, tag, tally, userLink } from '../parts.js';
import { href, query } from '../route.js';
import { layoutFor, listSearch, roomFor, table } from '../table.js';
import { treeCard, treeNeed } from '../tree.js';
import { appTable } from './apps.js';

/** @import {Column} from '../table.js' */
/** @import {Apps, Figures, QueueDetail, User, View} from '../types.js' */

/** @param {View} view */
export const title = (view) => view.route.subject;

/** @param {View} view */
export function needs(view) {
  const { route } = view, queue = route.subject;
  return {
    queue: 'queue' + query({ queue, ...route.lists('users') }), tree: treeNeed(view, queue), chart: chartNeed(view, queue),
    apps: 'apps' + query({ queue, state: 'active', q: route.get('app'), ...route.pick('apps.sort', 'apps.from', 'before', 'after') }),
  };
}

/** @param {View} view */
export const movedTo = ({ route, data }) => (data.queue.path === route.subject ? undefined : data.queue.path);

/** @param {View} view */
export function render(view) {
  /** @type {QueueDetail} */
  const queue = view.data.queue;
  return [
    h('div.heading', null, h('h1', null, ancestors(queue.path), lastName(queue.path)),
      tag(queue.policy), troubleTags(queue, queue.kinds), queue.autoCreated && tag('created by a rule')),
    card('Resources', null, resources(queue), barLegend()),
    h('div.split', null,
      h('div.stack', null,
        chartCard(view, 'Share', queue.children ? undefined : queue.kinds),
        card('Users', listSearch(view, 'users', queue.users, 'Find a user'), users(view, queue))),
      h('div.stack', null, card('Settings', null, settings(queue)), card('So far', h('a.more', { href: href('usage', '', { queue: queue.path }) }, 'Usage'), totals(queue)))),
    queue.children > 0 && treeCard(view, 'Queues'),
    activeApps(view, queue),
  ];
}

/** @param {string} path */
function ancestors(path) {
  const names = path.split('.').slice(0, -1);
  return names.map((name, i) => [h('a.faint', { href: href('queues', names.slice(0, i + 1).join('.')) }, name), faint('.')]);
}

/** @param {QueueDetail} queue */
function resources(queue) {
  /** @type {[string, Figures, string?][]} */
  const columns = [
    ['Allocated', queue.allocated], ['Share', queue.share, 'faint'], ['Entitled', queue.entitlement, 'faint'], ['Max', queue.max, 'faint'],
    ['Pending', queue.pending, 'warn'], ['Marked', queue.marked, 'bad'], ['Held', queue.held], ['Reserved', queue.reserved],
  ];
  return h('table.tree', { class: layoutFor(1000), style: roomFor(queue.kinds) },
    h('thead', null, h('tr', null, h('th.kind', { scope: 'col' }, 'Kind'), h('th.bars', { scope: 'col' }, barScale()),
      columns.map(([name]) => h('th.number', { scope: 'col' }, name)))),
    h('tbody', null, queue.kinds.map((kind, k) => h('tr', { key: kind }, h('td.kind', null, breakable(kind)), h('td.bars', null, h('div.line', null, bar(queue, kind, k))),
      columns.map(([name, values, tone]) => h('td.number', { 'data-label': name }, tally(values[k], tone, amount(kind, values[k]))))))));
}

/** @param {QueueDetail} queue */
function settings(queue) {
  if (queue.settings.length === 0) return empty('It has left the queue file.', 'It takes no new apps, and goes when it is empty.');
  return facts(queue.settings.map(({ key, value }) => [key, value]));
}

/** @param {QueueDetail} queue */
function totals(queue) {
  return facts([
    ['Apps succeeded', number(queue.succeeded)], ['Apps failed', number(queue.failed)], ['Apps killed', number(queue.killed)],
    ['Tasks preempted', number(queue.preempted)], ['Time starved', duration(queue.starvedSeconds)],
    ['Work lost', queue.preempted > 0 && queue.kinds.map((kind, k) => (k === 0 || queue.lostSeconds[k] > 0) && h('div', null, `${hours(kind, queue.lostSeconds[k])} ${hoursUnit(kind)}`))],
  ]);
}

/**
 * @param {View} view
 * @param {QueueDetail} queue
 */
function users(view, queue) {
  if (queue.users.total === 0 && !view.route.get('users.q')) return empty('Nobody has used this queue lately.');
  /** @type {(user: User, k: number) => import('../dom.js').Content} */
  const holding = (user, k) => [
    h('div.pair', null, tally(user.allocated[k], '', amount(queue.kinds[k], user.allocated[k])),
      user.pending[k] > 0 && h('span.warn', { title: 'Pending' }, `+${amount(queue.kinds[k], user.pending[k])}`)),
    meter(queue.allocated[k], [['allocated', user.allocated[k]]]),
  ];
  // Columns for resources that nobody here asks for would crowd out the rest.
  const kinds = [...queue.kinds.entries()].filter(([k, kind]) => kind === 'cpu' || kind === 'memory' || queue.allocated[k] > 0 || queue.pending[k] > 0);
  /** @type {Column<User>[]} */
  const columns = [
    { title: 'User', class: 'name', sort: 'name', cell: (user) => userLink(user.name, queue.path) },
    ...kinds.map(([k, kind]) => ({ title: kind, class: 'holding', sort: `holds ${kind}`, cell: (/** @type {User} */ user) => holding(user, k) })),
    { title: 'Running', class: 'number', sort: 'running', cell: (user) => tally(user.appsRunning) },
    { title: 'Waiting', class: 'number', sort: 'waiting', cell: (user) => tally(user.appsPending, 'warn') },
  ];
  return table(view, { name: 'users', page: queue.users, columns, keyOf: (user) => user.name, width: kinds.length > 3 ? Infinity : undefined });
}

/**
 * @param {View} view
 * @param {QueueDetail} queue
 */
function activeApps(view, queue) {
  /** @type {Apps | undefined} */
  const page = view.data.apps;
  const tools = [
    searchBox(view, 'Find an app', { before: null, after: null, 'apps.from': null }, 'app'),
    h('a.more', { href: href('apps', '', { queue: queue.path }) }, 'All its apps'),
  ];
  return page && card('Active apps', tools, page.items.length > 0 || view.route.get('app') ? appTable(view, page) : empty('Nothing is running or waiting here.'));
}
