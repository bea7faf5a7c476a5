// The first page: the cluster in a few figures, the queue tree, and the last hour.

import { troubleOf } from '../cells.js';
import { chartCard, chartNeed } from '../chart.js';
import { h } from '../dom.js';
import { amount, count, hours, hoursUnit, number, ratio } from '../format.js';
import { card, faint, meter, queueLink, tag, tile } from '../parts.js';
import { href, query } from '../route.js';
import { listSearch, pager } from '../table.js';
import { treeCard, treeNeed } from '../tree.js';

/** @import {Notice, Summary, View} from '../types.js' */

/** A tree of more queues would push the rest out of sight, and so goes last. A short one shows its own troubles. */
const shortTree = 20;

export const title = () => 'Queues';

/** @param {View} view */
export function needs(view) {
  return { summary: 'summary' + query(view.route.lists('notices')), tree: treeNeed(view, 'root'), chart: chartNeed(view, 'root') };
}

/** @param {View} view */
export function render(view) {
  /** @type {Summary} */
  const summary = view.data.summary;
  const nodes = Object.values(summary.nodes).reduce((sum, n) => sum + n, 0);
  const { items: warnings, total } = summary.warnings;
  const cards = [treeCard(view, 'Queues'), chartCard(view, 'Capacity'), noticesCard(view, summary)];
  return [
    h('h1.unseen', null, 'Queues'),
    nodes === 0 && h('div.banner', null, h('strong', null, 'No node has registered, so there is nothing to share yet.'),
      ' Start one with ', h('code', null, 'heddle node'), ', or simulate some with ', h('code', null, 'heddle nm-sim'), '.'),
    nodes > 0 && total > 0 && h('div.banner.warn', null, warnings.map((warning) => h('div', null, warning)),
      total > warnings.length && faint(`And ${number(total - warnings.length)} more.`)),
    h('div.tiles', null, summary.kinds.map((kind, k) => resourceTile(summary, kind, k)), appsTile(summary), nodesTile(summary, nodes), summary.preempted > 0 && lossTile(summary)),
    summary.queues > shortTree ? cards.toReversed() : cards,
  ];
}

/**
 * @param {View} view
 * @param {Summary} summary
 */
function noticesCard(view, { notices }) {
  return (notices.total > 0 || view.route.get('notices.q')) && card('Needs attention', listSearch(view, 'notices', notices, 'Queue or resource'),
    h('ul.notes', null, notices.items.map(noticeLine)), pager(view, 'notices', notices));
}

/** @param {Notice} notice */
function noticeLine({ queue, trouble, resource, held, limit }) {
  const has = `${amount(resource, held)} ${resource}`, due = amount(resource, limit);
  const [label, words] = {
    'starved': [tag('starved', 'bad'), `has work waiting, and holds ${has} of the ${due} that it is entitled to.`],
    'over-max': [tag('over max', 'bad'), `holds ${has}, and its max is ${due}.`],
    'holds-most': [tag(`${ratio(held, limit)} of ${resource}`, 'warn'), `holds ${has}, of the cluster's ${due}.`],
  }[trouble];
  return h('li', { key: `${queue} ${trouble} ${resource}` }, label, ' ', h('b', null, queueLink(queue)), ' ', words);
}

/** @param {Summary} summary */
function lossTile({ kinds, preempted, lostSeconds, usedSeconds }) {
  return tile('lost to preemption', href('usage'), [h('b', null, hours(kinds[0], lostSeconds[0])), faint(hoursUnit(kinds[0]))],
    meter(usedSeconds[0], [['marked', lostSeconds[0]]]), h('p', null, `${count(preempted, 'task')}, ${ratio(lostSeconds[0], usedSeconds[0])} of all work`));
}

/**
 * @param {Summary} summary
 * @param {string} kind
 * @param {number} k
 */
function resourceTile({ root }, kind, k) {
  const [allocated, marked, pending, whole] = [root.allocated[k], root.marked[k], root.pending[k], root.share[k]];
  return tile(kind, href('nodes', '', { resource: kind }),
    [h('b', null, whole > 0 ? `${Math.round(100 * allocated / whole)}%` : '–'), faint(`${amount(kind, allocated)} of ${amount(kind, whole)}`)],
    meter(whole, [['allocated', allocated - marked], ['marked', marked]]),
    h('p', null, pending > 0 ? `${amount(kind, pending)} pending` : 'nothing pending'));
}

/** @param {Summary} summary */
function appsTile({ root, tasks, waiting }) {
  return tile('apps', href('apps', '', { state: 'active' }),
    [h('b', null, number(root.appsRunning)), faint(root.appsPending ? `running, ${number(root.appsPending)} waiting` : 'running')],
    meter(root.appsRunning + root.appsPending, [['allocated', root.appsRunning], ['pending', root.appsPending]]),
    h('p', null, `${count(tasks, 'task')}, ${number(waiting)} pending`));
}

/**
 * @param {Summary} summary
 * @param {number} total
 */
function nodesTile({ nodes }, total) {
  const troubled = Object.entries(nodes).filter(([state, n]) => n > 0 && troubleOf(state));
  const having = (/** @type {string} */ tone) => troubled.reduce((sum, [state, n]) => sum + (troubleOf(state) === tone ? n : 0), 0);
  return tile('nodes', href('nodes'),
    [h('b', null, number(nodes.ready ?? 0)), faint(troubled.length ? `ready, of ${number(total)}` : 'ready')],
    meter(total, [['allocated', nodes.ready ?? 0], ['draining', having('warn')], ['marked', having('bad')]]),
    h('p', null, troubled.map(([state, n]) => `${number(n)} ${state}`).join(', ') || (total ? 'all in service' : 'none registered')));
}
