// One app: where it stands, why it waits, its tasks, and what was taken from it.

import { h } from '../dom.js';
import { amount, amounts, count, duration, kindsOf, number } from '../format.js';
import { ago, appLink, card, cutShort, facts, faint, legend, nodeLink, queueLink, state, table, tag, tally, userLink } from '../parts.js';
import { query } from '../route.js';
import { whyCard } from '../why.js';
import { taskMeter, taskTotal } from './apps.js';

/** @import {AppDetail, Party, Receipt, Task, View} from '../types.js' */

/** How many rows a long list has until more are asked for. */
const tasksAtFirst = 12, receiptsAtFirst = 4;

/** @param {View} view */
export const title = (view) => [view.route.subject, view.data.app?.name].filter(Boolean).join(' ');

/** @param {View} view */
export const needs = (view) => ({ app: 'app' + query({ id: view.route.subject }) });

/** @param {View} view */
export function render(view) {
  /** @type {AppDetail} */
  const app = view.data.app;
  return [
    h('div.heading', null, h('h1', null, faint(app.id), ' ', app.name), state(app.state), app.gang && tag('gang'), app.driven && tag('driven')),
    app.message && h('div.banner', null, h('strong', null, 'Killed: '), app.message),
    app.state === 'failed' && h('div.banner.bad', null, h('strong', null, app.exitCode ? `A task failed with exit status ${app.exitCode}.` : 'It failed.'),
      ' ', h('code', null, `heddle app ${app.id}`), ' says why.'),
    h('div.split', null,
      h('div.stack', null, app.why && whyCard(app.why), groupsCard(app), receiptsCard(view, app), tasksCard(view, app)),
      h('div.stack', null, card('About', null, about(app, view.now)))),
  ];
}

/**
 * @param {AppDetail} app
 * @param {number} now
 */
function about(app, now) {
  const end = app.endedAt ?? now;
  return facts([
    ['User', userLink(app.user)], ['Queue', queueLink(app.queue)], ['Priority', String(app.priority)],
    ['Submitted', ago(app.submittedAt, now)], ['Waited', duration((app.startedAt ?? end) - app.submittedAt)],
    [app.endedAt ? 'Ran for' : 'Running for', !!app.startedAt && duration(end - app.startedAt)], ['Ended', !!app.endedAt && ago(app.endedAt, now)],
    ['Allocated', app.running > 0 && amounts(app.resources.allocated)], ['Pending', app.pending > 0 && amounts(app.resources.pending)],
    ['Progress', app.progress !== undefined && `${Math.round(100 * app.progress)}%`],
    ['Its own page', !!app.url && h('a', { href: app.url, target: '_blank', rel: 'noopener noreferrer' }, 'Open')],
  ]);
}

/** @param {AppDetail} app */
function groupsCard(app) {
  return card('Tasks', h('span.faint.subtitle', null, `${number(app.succeeded)} of ${number(taskTotal(app))} done`),
    h('div.overall', null, taskMeter(app)),
    table([
      { title: 'Group', cell: (group) => h('span.strong', { title: group.name }, group.name || '–') },
      { title: 'Each', class: 'amounts wide faint', cell: (group) => amounts(group.resources) },
      { title: 'Pending', class: 'number', cell: (group) => tally(group.pending, 'warn') },
      { title: 'Running', class: 'number', cell: (group) => tally(group.running) },
      { title: 'Done', class: 'number', cell: (group) => tally(group.succeeded) },
      { title: 'Failed', class: 'number wide', cell: (group) => tally(group.failed, 'bad') },
      { title: 'Preempted', class: 'number wide', cell: (group) => tally(group.preempted) },
    ], app.groups.items, (group) => group.name),
    cutShort(app.groups, 'groups'),
    legend([['done', 'Done'], ['failed', 'Failed'], ['allocated', 'Running'], ['marked', 'Marked for preemption'], ['pending', 'Pending']]));
}

/**
 * Returns the items to show of a long list, and a button for the rest.
 * @template Item
 * @param {View} view
 * @param {string} param
 * @param {Item[]} items
 * @param {number} atFirst
 */
function folded(view, param, items, atFirst) {
  const all = view.route.get(param) === 'all';
  const button = items.length > atFirst && h('p.footnote', null,
    h('button.link', { 'aria-expanded': all, onclick: () => view.set({ [param]: all ? null : 'all' }) }, all ? 'Show fewer' : `Show ${number(items.length - atFirst)} more`));
  return { shown: all ? items : items.slice(0, atFirst), all, button };
}

/**
 * @param {View} view
 * @param {AppDetail} app
 */
function tasksCard(view, app) {
  if (app.tasks.total === 0) return null;
  const markedFirst = app.tasks.items.toSorted((a, b) => Number(!a.deadline) - Number(!b.deadline));
  const { shown, all, button } = folded(view, 'tasks', markedFirst, tasksAtFirst);
  const standing = (/** @type {Task} */ task) => (task.deadline
    ? [state('marked'), faint(` ${duration(Math.ceil(task.deadline - view.now))} left`)]
    : state(task.started ? 'running' : task.launched ? 'starting' : 'granted'));
  return card('Containers', h('span.faint.subtitle', null, number(app.tasks.total)),
    table([
      { title: 'Task', cell: (task) => [task.group || 'task', faint(` #${task.index}`), task.attempt > 0 && faint(`, attempt ${task.attempt + 1}`)] },
      { title: 'Container', class: 'wider faint', cell: (task) => task.id },
      { title: 'Node', cell: (task) => nodeLink(task.node) },
      { title: 'State', class: 'reason', cell: standing },
      { title: 'Age', class: 'number faint wide', cell: (task) => duration(view.now - task.granted) },
    ], shown, (task) => task.id),
    all && cutShort(app.tasks, 'containers'), button);
}

/**
 * @param {View} view
 * @param {AppDetail} app
 */
function receiptsCard(view, app) {
  if (app.receipts.length === 0) return null;
  const { shown, all, button } = folded(view, 'receipts', app.receipts, receiptsAtFirst);
  return card('Preemptions', h('span.faint.subtitle', null, count(app.preempted, 'task')),
    h('ol.receipts', null, shown.map((receipt) => receiptItem(receipt, view.now))),
    all && cutShort({ items: app.receipts, total: app.preempted }, 'receipts, the latest'), button);
}

/**
 * @param {Receipt} receipt
 * @param {number} now
 */
function receiptItem(receipt, now) {
  const { claimant, lostSeconds } = receipt;
  const lost = kindsOf(lostSeconds).map((kind) => `${amount(kind, lostSeconds[kind])} ${kind}-seconds`).join(', ');
  return h('li', { key: receipt.container },
    h('div.pair', null,
      h('p', null, h('b', null, amounts(receipt.resources)), ' on ', nodeLink(receipt.node), ' went to ', appLink(claimant.app), ' of ', userLink(claimant.user), ' ', tag(receipt.rule)),
      faint(ago(receipt.killedAt, now))),
    facts([
      ['Victim', standingOf(receipt, receipt.victim, 'held')],
      ['Claimant', standingOf(receipt, claimant, 'held or had claimed')],
      ['Lost', [lost || 'nothing', faint(` · ${receipt.container} ended ${duration(receipt.killedAt - receipt.markedAt)} after its mark`)]],
    ]));
}

/**
 * Gives the numbers that the rule compared, for one side.
 * @param {Receipt} receipt
 * @param {Party} party
 * @param {string} verb
 */
function standingOf({ rule, resources }, party, verb) {
  if (rule === 'priority') return [appLink(party.app), ` had priority ${party.priority}`];
  const who = rule === 'fair-share' ? appLink(party.app) : rule === 'min-share' ? userLink(party.user) : queueLink(party.queue);
  const kinds = kindsOf(resources);
  return [who, ` ${verb} ${amounts(party.held, kinds)}, and was entitled to ${amounts(party.entitled, kinds)}`];
}
