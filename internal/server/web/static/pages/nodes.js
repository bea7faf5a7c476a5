// The nodes as a heat map, one node in detail, and the reservations.

import { cellsOf, troubleOf } from '../cells.js';
import { h } from '../dom.js';
import { amount, amounts, count, instant, kindsOf, number, sentence } from '../format.js';
import { heatMap } from '../heatmap.js';
import { appLink, card, choice, cutShort, empty, facts, faint, legend, meter, queueLink, searchBox, state, table } from '../parts.js';
import { query } from '../route.js';

/** @import {Cell} from '../cells.js' */
/** @import {NodeDetail, Nodes, View} from '../types.js' */

/** @param {View} view */
export const title = (view) => view.route.get('node') || 'Nodes';

/** @param {View} view */
export function needs({ route }) {
  const name = route.get('node');
  return { nodes: 'nodes' + query({ q: route.get('q') }), ...(name && { node: 'node' + query({ name }) }) };
}

/** @param {View} view */
export function render(view) {
  /** @type {Nodes} */
  const nodes = view.data.nodes;
  const kind = view.route.get('resource'), found = nodes.names.length;
  if (view.scratch.decoded?.nodes !== nodes || view.scratch.decoded.kind !== kind) {
    const cells = cellsOf(nodes, kind);
    view.scratch.decoded = { nodes, kind, cells, census: censusOf(cells) };
  }
  const { cells, census } = view.scratch.decoded;
  const tools = [
    h('span.faint.subtitle', null, found < nodes.total ? `${number(found)} of ${number(nodes.total)}` : number(found)),
    searchBox(view, 'Name, rack, state or label=value'),
    choice(view, 'resource', 'Resource', ['fullest', ...nodes.kinds].map((name) => [name, name])),
  ];
  const map = nodes.total === 0
    ? empty('No node has registered.', 'Start one with ', h('code', null, 'heddle node'), ', or simulate some with ', h('code', null, 'heddle nm-sim'), '.')
    : found === 0 ? empty('No node matches.') : [mapLegend(), heatMap(view, nodes, cells)];
  return [
    h('h1.unseen', null, 'Nodes'),
    h('div.split', null,
      h('div.stack', null, card('Nodes', tools, map), reservationsCard(view, nodes)),
      h('div.stack.following', null, view.route.get('node') ? nodeCard(view) : found > 0 && censusCard(view, census))),
  ];
}

function mapLegend() {
  return legend([['ramp', 'Idle to full'], ['draining', 'Draining'], ['marked', 'Unavailable'], ['borrowed round', 'Reserved'], ['ink round', 'Held']]);
}

/** @param {Cell[]} cells */
function censusOf(cells) {
  const tenths = Array(10).fill(0);
  /** @type {Record<string, number>} */
  const words = {};
  for (const cell of cells) {
    if (cell.used >= 0 && !troubleOf(cell.state)) tenths[Math.min(Math.floor(cell.used / 10), 9)]++;
    for (const word of [cell.state, cell.reserved && 'reserved', cell.held && 'held']) if (word) words[word] = (words[word] ?? 0) + 1;
  }
  return { tenths, words };
}

/**
 * @param {View} view
 * @param {ReturnType<typeof censusOf>} census
 */
function censusCard(view, { tenths, words }) {
  const most = Math.max(...tenths, 1);
  return card('How full', null,
    h('div.histogram', null, tenths.map((n, i) => h('div', { role: 'img', title: `${count(n, 'node')} from ${i * 10}% to ${i * 10 + 10}%` },
      h('i', { style: { height: `${100 * n / most}%`, '--heat': `${i * 10 + 10}%` } })))),
    h('div.scale.axis', null, h('span', null, 'Idle'), h('span', null, '50%'), h('span', null, 'Full')),
    facts(Object.keys(words).sort().map((word) => [word, h('button.link', { title: 'Show only these', onclick: () => view.set({ q: word }) }, number(words[word]))])),
    h('p.footnote', null, 'Choose a node to see what it runs.'));
}

/** @param {View} view */
function nodeCard(view) {
  /** @type {NodeDetail | undefined} */
  const node = view.data.node;
  const failure = view.failures.node;
  const close = h('button.link.more', { onclick: () => view.set({ node: null }) }, 'Close');
  if (!node || failure?.status === 404) return card('Node', close, failure && empty(sentence(failure.message)));
  const labels = Object.entries(node.labels).map(([key, value]) => h('div', { key }, h('code', null, `${key}=${value}`)));
  const apps = node.apps.items.map(({ app, tasks, marked }) =>
    h('div', { key: app }, appLink(app), faint(` ${count(tasks, 'task')}`), marked > 0 && h('span.bad', null, `, ${number(marked)} marked`)));
  return card('Node', close,
    h('div.node', null,
      h('div.pair', null, h('h3', { 'aria-live': 'polite' }, node.name), state(node.state)),
      node.message && h('p.faint', null, sentence(node.message)),
      kindsOf(node.resources).map((kind) => h('div', { key: kind },
        h('div.pair', null, faint(kind), `${amount(kind, node.allocated[kind] ?? 0)} of ${amount(kind, node.resources[kind])}`),
        meter(node.resources[kind], [['allocated', node.allocated[kind] ?? 0]])))),
    facts([
      ['Lost since', node.lostSince && instant(node.lostSince)],
      ['Rack', node.rack], ['Labels', labels.length > 0 && labels], ['Held for', node.heldFor && appLink(node.heldFor)],
      ['Reserved', node.reservations.length > 0 && node.reservations.map((slice) => h('div', null, `${amounts(slice.size)} for `, owners(slice.owners)))],
      ['Runs', apps.length > 0 ? apps : 'nothing'],
    ]),
    cutShort(node.apps, 'apps'));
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
  return reservations.total > 0 && card('Reservations', h('span.faint.subtitle', null, number(reservations.total)),
    table([
      { title: 'Node', cell: (slice) => h('a', { href: view.route.with({ node: slice.node }) }, slice.node) },
      { title: 'For', cell: (slice) => owners(slice.owners) },
      { title: 'Size', class: 'amounts', cell: (slice) => amounts(slice.size) },
      { title: 'Idle', class: 'amounts wide faint', cell: (slice) => amounts(slice.idle) },
    ], reservations.items, (slice) => `${slice.node} ${slice.owners}`),
    cutShort(reservations, 'reservations'));
}
