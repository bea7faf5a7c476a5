// One app: where it stands, why it waits, its tasks, and what was taken from it.

import { h } from '../dom.js';
import { amount, amounts, count, duration, kindsOf, number } from '../format.js';
import { ago, appLink, breakable, card, cutShort, facts, faint, legend, nodeLink, queueLink, state, tag, tally, userLink } from '../parts.js';
import { query } from '../route.js';
import { listSearch, table } from '../table.js';
import { attemptsCard, logsCard, taskName, taskNeeds } from '../tasks.js';
import { whyCard } from '../why.js';
import { taskMeter } from './apps.js';

/** @import {AppDetail, Party, Receipt, Tasks, View} from '../types.js' */

/** How many are shown until more are asked for. */
const receiptsAtFirst = 4;

/** @param {View} view */
export const title = (view) => [view.route.subject, view.data.app?.name].filter(Boolean).join(' ');

/** @param {View} view */
export const needs = (view) => ({ app: 'app' + query({ id: view.route.subject, ...view.route.lists('groups') }), ...taskNeeds(view) });

/** Logs are costly to read, and each reading by an admin goes in the audit log. */
export const pauses = { logs: Infinity };

/** @param {View} view */
export function render(view) {
  /** @type {AppDetail} */
  const app = view.data.app;
  return [
    h('div.heading', null, h('h1', null, faint(app.id), ' ', app.name), state(app.state), app.gang && tag('gang'), app.driven && tag('driven')),
    app.state === 'killed' && app.message && h('div.banner', null, h('strong', null, 'Killed: '), app.message),
    failureBanner(app, view.data.tasks),
    h('div.split', null,
      h('div.stack', null, app.why && whyCard(app.id, app.why, view.now), groupsCard(view, app), receiptsCard(view, app)),
      h('div.stack', null, card('About', null, about(app, view.now)))),
    logsCard(view),
    attemptsCard(view),
  ];
}

/**
 * @param {AppDetail} app
 * @param {Tasks | undefined} tasks
 */
function failureBanner(app, tasks) {
  const task = tasks?.failure;
  if (!task && app.state !== 'failed') return null;
  const how = task?.exitCode ? ` with exit status ${task.exitCode}` : task?.outcome !== 'failed' && ` (${task?.outcome})`;
  const message = task && !app.driven ? task.message : app.message;
  return h('div.banner.bad', null,
    h('strong', null, task ? [taskName(task), ' failed on ', nodeLink(task.node ?? ''), how, '.'] : 'It failed.'),
    app.failed > 1 && ` In all, ${number(app.failed)} tasks failed.`,
    h('p', null, message || (!tasks?.private && ['Its owner and the admins of its queue see messages and logs here once they sign in. ', h('code', null, `heddle app ${app.id}`), ' says more.'])));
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

/**
 * @param {View} view
 * @param {AppDetail} app
 */
function groupsCard(view, app) {
  const tools = [h('span.faint.subtitle', null, `${number(app.succeeded)} of ${number(app.total)} done`), listSearch(view, 'groups', app.groups, 'Find a group')];
  return card('Tasks', tools,
    h('div.overall', null, taskMeter(app)),
    table(view, {
      name: 'groups', page: app.groups, keyOf: (group) => group.name,
      columns: [
        { title: 'Group', class: 'name', sort: 'name', cell: (group) => h('span.strong', null, breakable(group.name || '–')) },
        { title: 'Each', class: 'amounts faint', cell: (group) => amounts(group.resources) },
        { title: 'Pending', class: 'number', sort: 'pending', cell: (group) => tally(group.pending, 'warn') },
        { title: 'Running', class: 'number', sort: 'running', cell: (group) => tally(group.running) },
        { title: 'Done', class: 'number', sort: 'done', cell: (group) => tally(group.succeeded) },
        { title: 'Failed', class: 'number', sort: 'failed', cell: (group) => tally(group.failed, 'bad') },
        { title: 'Preempted', class: 'number', sort: 'preempted', cell: (group) => tally(group.preempted) },
      ],
    }),
    legend([['done', 'Done'], ['failed', 'Failed'], ['allocated', 'Running'], ['marked', 'Marked for preemption'], ['pending', 'Pending']]));
}

/**
 * @param {View} view
 * @param {AppDetail} app
 */
function receiptsCard(view, app) {
  if (app.receipts.length === 0) return null;
  const all = view.route.get('receipts') === 'all', more = app.receipts.length - receiptsAtFirst;
  const shown = all ? app.receipts : app.receipts.slice(0, receiptsAtFirst);
  const button = more > 0 && h('p.footnote', { key: 'more' },
    h('button.link', { 'aria-expanded': all, onclick: () => view.set({ receipts: all ? null : 'all' }) }, all ? 'Show fewer' : `Show ${number(more)} more`));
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
function standingOf({ rule, resources, victim, claimant }, party, verb) {
  if (rule === 'priority') return [appLink(party.app), ` had priority ${party.priority}`];
  const who = rule === 'min-share' ? userLink(party.user) : victim.queue === claimant.queue ? appLink(party.app) : queueLink(party.queue);
  const kinds = kindsOf(resources);
  return [who, ` ${verb} ${amounts(party.held, kinds)}, and was entitled to ${amounts(party.entitled, kinds)}`, rule === 'node-share' && ' on the nodes that suit the claimant'];
}
