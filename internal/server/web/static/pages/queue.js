// One queue: its bars, its past, its settings, its users and its apps.

import { bar, barLegend, barScale } from '../bar.js';
import { chartCard, chartNeed } from '../chart.js';
import { h } from '../dom.js';
import { amount, duration, lastName, number } from '../format.js';
import { card, cutShort, empty, facts, faint, meter, table, tag, tally, userLink } from '../parts.js';
import { href, query } from '../route.js';
import { treeCard, treeNeed } from '../tree.js';
import { appTable } from './apps.js';

/** @import {Column} from '../parts.js' */
/** @import {Apps, Figures, QueueDetail, User, View} from '../types.js' */

/** @param {View} view */
export const title = (view) => view.route.subject;

/** @param {View} view */
export function needs(view) {
  const queue = view.route.subject;
  return { queue: 'queue' + query({ queue }), tree: treeNeed(view, queue), chart: chartNeed(view, queue), apps: 'apps' + query({ queue, state: 'active' }) };
}

/** @param {View} view */
export function render(view) {
  /** @type {QueueDetail} */
  const queue = view.data.queue;
  return [
    h('div.heading', null, h('h1', null, ancestors(queue.path), lastName(queue.path)),
      tag(queue.policy), queue.state !== 'running' && tag(queue.state, 'warn'), queue.autoCreated && tag('created by a rule')),
    card('Resources', null, resources(queue), barLegend()),
    h('div.split', null,
      h('div.stack', null,
        chartCard(view, 'Share', queue.children ? undefined : queue.kinds),
        card('Users', null, users(queue))),
      h('div.stack', null, card('Settings', null, settings(queue)), card('So far', null, totals(queue)))),
    queue.children > 0 && treeCard(view, 'Queues', queue.path),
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
  /** @type {[string, Figures, string, string?][]} */
  const columns = [
    ['Allocated', queue.allocated, ''], ['Share', queue.share, 'wide', 'faint'], ['Entitled', queue.entitlement, 'wider', 'faint'],
    ['Max', queue.max, 'wider', 'faint'], ['Pending', queue.pending, 'wide', 'warn'], ['Marked', queue.marked, 'wider', 'bad'],
    ['Held', queue.held, 'wider'], ['Reserved', queue.reserved, 'wider'],
  ];
  return h('table.tree', null,
    h('thead', null, h('tr', null, h('th.kind', { scope: 'col' }, 'Kind'), h('th', { scope: 'col' }, barScale()),
      columns.map(([name, , classes]) => h('th.number', { class: classes, scope: 'col' }, name)))),
    h('tbody', null, queue.kinds.map((kind, k) => h('tr', { key: kind }, h('td.kind', null, kind), h('td.bars', null, h('div.line', null, bar(queue, kind, k))),
      columns.map(([, values, classes, tone]) => h('td.number', { class: classes }, tally(values[k], tone, amount(kind, values[k]))))))));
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
  ]);
}

/** @param {QueueDetail} queue */
function users(queue) {
  if (queue.users.total === 0) return empty('Nobody has used this queue lately.');
  /** @type {(user: User, k: number) => import('../dom.js').Content} */
  const holding = (user, k) => [
    h('div.pair', null, tally(user.allocated[k], '', amount(queue.kinds[k], user.allocated[k])),
      user.pending[k] > 0 && h('span.warn', { title: 'Pending' }, `+${amount(queue.kinds[k], user.pending[k])}`)),
    meter(queue.allocated[k], [['allocated', user.allocated[k]]]),
  ];
  /** @type {Column<User>[]} */
  const columns = [
    { title: 'User', cell: (user) => userLink(user.name, queue.path) },
    ...queue.kinds.slice(0, 4).map((kind, k) => ({ title: kind, class: k > 1 ? 'holding wide' : 'holding', cell: (/** @type {User} */ user) => holding(user, k) })),
    { title: 'Running', class: 'number wide', cell: (user) => tally(user.appsRunning) },
    { title: 'Waiting', class: 'number wide', cell: (user) => tally(user.appsPending, 'warn') },
  ];
  return [table(columns, queue.users.items, (user) => user.name), cutShort(queue.users, 'users, those who hold most')];
}

/**
 * @param {View} view
 * @param {QueueDetail} queue
 */
function activeApps(view, queue) {
  /** @type {Apps | undefined} */
  const page = view.data.apps;
  const all = h('a.more', { href: href('apps', '', { queue: queue.path }) }, 'All its apps');
  return page && card('Active apps', all, page.apps.length === 0 ? empty('Nothing is running or waiting here.') : [
    appTable(page.apps, view.now),
    page.older && cutShort({ items: page.apps, total: queue.appsRunning + queue.appsPending }, 'active apps, the newest'),
  ]);
}
