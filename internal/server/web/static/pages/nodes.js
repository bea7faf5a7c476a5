// The nodes as a heat map, one node in detail, and the reservations.

import { cellsOf, troubleOf } from '../cells.js';
import { h } from '../dom.js';
import { amount, amounts, count, duration, instant, kindsOf, number, sentence } from '../format.js';
import { chooseNode, heatMap } from '../heatmap.js';
import { appLink, breakable, card, choice, empty, facts, faint, legend, meter, queueLink, searchBox, state } from '../parts.js';
import { query } from '../route.js';
import { listSearch, table } from '../table.js';

/** @import {Cell} from '../cells.js' */
/** @import {NodeDetail, NodeRow, Nodes, View} from '../types.js' */

const filters = ['full', 'idle', 'ready', 'lost', 'disconnected', 'unhealthy', 'backing-off', 'draining', 'drained', 'maintenance', 'avoided', 'reserved', 'held'];
const firstPage = { 'list.from': null, 'reservations.from': null };

/** @param {View} view */
export const title = (view) => view.route.get('node') || 'Nodes';

/** @param {View} view */
export function needs({ route }) {
  const name = route.get('node');
  return {
    nodes: 'nodes' + query({ ...route.pick('q', 'resource'), ...route.lists('list', 'reservations') }),
    ...(name && { node: 'node' + query({ name, ...route.lists('apps') }) }),
  };
}

/** @param {View} view */
export function render(view) {
  /** @type {Nodes} */
  const nodes = view.data.nodes;
  const kind = view.route.get('resource'), found = nodes.names.length;
  if (view.scratch.decoded?.nodes !== nodes || view.scratch.decoded.kind !== kind) {
    const cells = cellsOf(nodes, kind);
    view.scratch.decoded = { nodes, kind, cells, tenths: tenthsOf(cells) };
  }
  const { cells, tenths } = view.scratch.decoded;
  const tools = [
    h('span.faint.subtitle', null, found < nodes.total ? `${number(found)} of ${number(nodes.total)}` : number(found)),
    searchBox(view, 'Name, rack or label=value', firstPage),
    choice(view, 'resource', 'Resource', ['fullest', ...nodes.kinds].map((name) => [name, name])),
  ];
  const map = nodes.total === 0
    ? empty('No node has registered.', 'Start one with ', h('code', null, 'heddle node'), ', or simulate some with ', h('code', null, 'heddle nm-sim'), '.')
    : found === 0 ? empty('No node matches.') : [mapLegend(), heatMap(view, nodes, cells)];
  return [
    h('h1.unseen', null, 'Nodes'),
    h('div.split', null,
      h('div.stack', null, card('Nodes', tools, filterBar(view, nodes), map), found > 0 && listCard(view, nodes), reservationsCard(view, nodes)),
      h('div.stack.following', null, view.route.get('node') ? nodeCard(view) : found > 0 && histogramCard(tenths))),
  ];
}

function mapLegend() {
  return legend([['ramp', 'Idle to full'], ['draining', 'Draining'], ['marked', 'Unavailable'], ['draining round', 'Maintenance planned'], ['borrowed round', 'Reserved'], ['ink round', 'Held']]);
}

/**
 * Each filter is a word in the search, so they combine with it and with each other.
 * @param {View} view
 * @param {Nodes} nodes
 */
function filterBar(view, nodes) {
  const words = view.route.get('q').split(/\s+/).filter(Boolean);
  const toggle = (/** @type {string} */ word) =>
    view.set({ ...firstPage, q: (words.includes(word) ? words.filter((other) => other !== word) : [...words, word]).join(' ') });
  const offered = filters.filter((word) => nodes.filters[word] || words.includes(word) || word === 'full' || word === 'lost');
  return nodes.total > 0 && h('div.filters', { role: 'group', 'aria-label': 'Filters' }, offered.map((word) =>
    h('button.button', { key: word, 'data-filter': word, 'aria-pressed': words.includes(word), onclick: () => toggle(word) }, word, faint(` ${number(nodes.filters[word] ?? 0)}`))));
}

/** @param {Cell[]} cells */
function tenthsOf(cells) {
  const tenths = Array(10).fill(0);
  for (const cell of cells) if (cell.used >= 0 && !troubleOf(cell.state)) tenths[Math.min(Math.floor(cell.used / 10), 9)]++;
  return tenths;
}

/** @param {number[]} tenths */
function histogramCard(tenths) {
  const most = Math.max(...tenths, 1);
  return card('How full', null,
    h('div.histogram', null, tenths.map((n, i) => h('div', { role: 'img', title: `${count(n, 'node')} from ${i * 10}% to ${i * 10 + 10}%` },
      h('i', { style: { height: `${100 * n / most}%`, '--heat': `${i * 10 + 10}%` } })))),
    h('div.scale.axis', null, h('span', null, 'Idle'), h('span', null, '50%'), h('span', null, 'Full')),
    h('p.footnote', null, 'Choose a node to see what it runs.'));
}

/**
 * @param {{state: string, drainAt?: number, drainReason?: string}} node
 * @param {number} now
 */
function drainText({ state, drainAt, drainReason }, now) {
  const what = state.startsWith('drain') ? 'What still runs is killed at' : 'Maintenance at';
  return [drainAt && `${what} ${instant(drainAt)}, in ${duration(drainAt - now)}`, drainReason].filter(Boolean).join(': ');
}

/**
 * @param {View} view
 * @param {string} name
 */
const nodeButton = (view, name) => h('button.link', { onclick: () => chooseNode(view, name) }, breakable(name));

/**
 * @param {View} view
 * @param {Nodes} nodes
 */
function listCard(view, { list }) {
  const note = (/** @type {NodeRow} */ node) =>
    [drainText(node, view.now), node.avoided && 'Apps avoid it, since their tasks keep failing there'].filter(Boolean).join('. ');
  return card('List', null, table(view, {
    name: 'list', page: list, keyOf: (node) => node.name, note,
    columns: [
      { title: 'Node', class: 'name', sort: 'name', cell: (node) => nodeButton(view, node.name) },
      { title: 'Rack', class: 'host', sort: 'rack', cell: (node) => breakable(node.rack) },
      { title: 'State', class: 'amounts', sort: 'state', cell: (node) => state(node.state) },
      { title: 'Used', class: 'number', sort: 'used', cell: (node) => node.used >= 0 && `${node.used}%` },
      { title: 'Tasks', class: 'number', sort: 'tasks', cell: (node) => number(node.tasks) },
    ],
  }));
}

/** @param {View} view */
function nodeCard(view) {
  /** @type {NodeDetail | undefined} */
  const node = view.data.node;
  const failure = view.failures.node;
  const onclick = () => {
    const { opener } = view.scratch;
    (opener?.isConnected && opener !== document.body ? opener : document.querySelector('canvas'))?.focus({ preventScroll: true });
    view.set({ node: null });
  };
  const close = h('button.link.more', { onclick }, 'Close');
  if (!node || failure?.status === 404) return card('Node', close, failure && empty(sentence(failure.message)));
  const labels = Object.entries(node.labels).map(([key, value]) => h('div', { key }, h('code', null, `${key}=${value}`)));
  return card('Node', close,
    h('div.node', null,
      h('div.pair', null, h('h3', { 'aria-live': 'polite' }, node.name), state(node.state)),
      node.message && h('p.faint', null, sentence(node.message)),
      kindsOf(node.resources).map((kind) => h('div', { key: kind },
        h('div.pair', null, faint(kind), `${amount(kind, node.allocated[kind] ?? 0)} of ${amount(kind, node.resources[kind])}`),
        meter(node.resources[kind], [['allocated', node.allocated[kind] ?? 0]])))),
    facts([
      ['Lost since', !!node.lostSince && instant(node.lostSince)],
      ['Drain', drainText(node, view.now)], ['Avoided by', !!node.avoidedBy && count(node.avoidedBy, 'app')],
      ['Rack', node.rack], ['Labels', labels.length > 0 && labels], ['Held for', node.heldFor && appLink(node.heldFor)],
      ['Reserved', node.reservations.length > 0 && node.reservations.map((slice) => h('div', null, `${amounts(slice.size)} for `, owners(slice.owners)))],
      ['Runs', node.containers > 0 ? count(node.containers, 'task') : 'nothing'],
    ]),
    node.containers > 0 && [h('div.filters', null, listSearch(view, 'apps', node.apps, 'Find an app')), table(view, {
      name: 'apps', page: node.apps, keyOf: (row) => row.app, width: 0,
      columns: [
        { title: 'App', sort: 'app', cell: (row) => [appLink(row.app), row.marked > 0 && h('div.bad', null, `${number(row.marked)} marked`)] },
        { title: 'Tasks', class: 'number', sort: 'tasks', cell: (row) => number(row.tasks) },
        { title: 'Holds', class: 'number', sort: 'part', cell: (row) => `${row.part}%` },
      ],
    })]);
}

/** @param {string[]} stack */
function owners(stack) {
  return stack.map((path, i) => [i > 0 && faint(' › '), queueLink(path)]);
}

/**
 * @param {View} view
 * @param {Nodes} nodes
 */
function reservationsCard(view, { reservations }) {
  const tools = [h('span.faint.subtitle', null, number(reservations.total)), listSearch(view, 'reservations', reservations, 'Node or queue')];
  return (reservations.total > 0 || view.route.get('reservations.q')) && card('Reservations', tools, table(view, {
    name: 'reservations', page: reservations, keyOf: (slice) => `${slice.node} ${slice.owners}`,
    columns: [
      { title: 'Node', class: 'name', sort: 'node', cell: (slice) => nodeButton(view, slice.node) },
      { title: 'For', sort: 'owners', cell: (slice) => owners(slice.owners) },
      { title: 'Size', class: 'amounts', sort: 'size', cell: (slice) => amounts(slice.size) },
      { title: 'Idle', class: 'amounts faint', sort: 'idle', cell: (slice) => amounts(slice.idle) },
    ],
  }));
}
