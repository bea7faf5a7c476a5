// The queue tree. The server sends only the rows in sight, and the URL says which branches are open.

import { bar, barLegend, barScale } from './bar.js';
import { h } from './dom.js';
import { amount, brief, count, lastName, number } from './format.js';
import { card, choice, empty, faint, searchBox, tag, tally } from './parts.js';
import { href, query } from './route.js';

/** @import {Content} from './dom.js' */
/** @import {Tree, TreeRow, View} from './types.js' */

/** @typedef {{key: string, depth: number, queue?: TreeRow, parent?: string, unlisted?: number}} Line A queue, or an offer of more. */

/**
 * @param {View} view
 * @param {string} top
 */
export function treeNeed({ route, scratch }, top) {
  return 'tree' + query({
    queue: top, levels: scratch.levels, q: route.get('q'), sort: route.get('sort'),
    open: route.all('open'), shut: route.all('shut'), more: route.all('more'),
  });
}

/**
 * @param {View} view
 * @param {string} title
 * @param {string} top
 */
export function treeCard(view, title, top) {
  /** @type {Tree | undefined} */
  const tree = view.data.tree;
  if (!tree) return null;
  view.scratch.levels ??= tree.levels;
  const tools = [
    searchBox(view, 'Find a queue', { more: null }),
    choice(view, 'sort', 'Order', [['file', 'File order'], ['busy', 'Busiest']]),
    choice(view, 'resource', 'Resource', [...tree.kinds, 'all'].map((kind) => [kind, kind])),
  ];
  if (tree.rows.length === 0) return card(title, tools, empty('No queue matches.'));
  return card(title, tools, grid(view, tree, top),
    tree.cut && h('p.footnote', null, `Only the first ${count(tree.rows.length, 'row')} are shown. Close a branch, or search.`),
    barLegend());
}

/**
 * Puts an offer of more after the last child of each branch that has some unlisted.
 * @param {Tree} tree
 * @param {string} top
 */
function linesOf(tree, top) {
  /** @type {Line[]} */
  const lines = [];
  /** @type {Line[]} */
  const offers = [];
  const offer = (/** @type {string} */ parent, /** @type {number} */ depth, unlisted = 0) => {
    if (unlisted > 0) offers.push({ key: `more of ${parent}`, depth, parent, unlisted });
  };
  offer(top, 0, tree.matches - tree.rows.length);
  for (const queue of tree.rows) {
    while (offers.length > 0 && offers[offers.length - 1].depth > queue.depth) lines.push(...offers.splice(-1));
    lines.push({ key: queue.path, depth: queue.depth, queue });
    offer(queue.path, queue.depth + 1, queue.unlisted);
  }
  return [...lines, ...offers.reverse()];
}

/**
 * @param {View} view
 * @param {Tree} tree
 * @param {string} top
 */
function grid(view, tree, top) {
  const chosen = view.route.get('resource');
  const kinds = chosen === 'all' ? tree.kinds : [tree.kinds.includes(chosen) ? chosen : tree.kinds[0]];
  const lines = linesOf(tree, top);
  const current = lines.find((line) => line.key === view.scratch.line) ?? lines[0];
  const heading = (/** @type {string} */ classes, /** @type {string} */ title) => h('th.number', { key: title, class: classes, scope: 'col' }, title);
  return h('table.tree', { role: 'treegrid', 'aria-label': 'Queues' },
    h('thead', null, h('tr', null,
      h('th.name', { scope: 'col' }, 'Queue'), h('th.policy.wider', { scope: 'col' }, 'Policy'),
      kinds.length > 1 && h('th.kind.wide', { scope: 'col', 'aria-label': 'Resource' }),
      h('th', { scope: 'col' }, barScale()),
      heading('', 'Allocated'), heading('wide', 'Share'), heading('wider', 'Entitled'), heading('wider', 'Max'),
      heading('wide', 'Pending'), heading('wider', 'Marked'), heading('wide apps', 'Apps'))),
    h('tbody', null, lines.map((line, i) => h('tr', {
      key: line.key, 'data-queue': line.queue?.path, tabindex: line === current ? 0 : -1, 'aria-level': line.depth + 1,
      'aria-expanded': line.queue?.children && !tree.matches ? !!line.queue.open : null, style: { '--depth': line.depth },
      onfocus: () => {
        view.scratch.line = line.key;
        view.redraw();
      },
      onkeydown: (/** @type {KeyboardEvent} */ event) => onKey(view, event, lines, i),
    }, line.queue ? queueCells(view, tree, line.queue, kinds) : moreCell(view, line)))));
}

/**
 * @param {View} view
 * @param {Tree} tree
 * @param {TreeRow} queue
 * @param {string[]} kinds
 */
function queueCells(view, tree, queue, kinds) {
  const each = (/** @type {(kind: string, k: number) => Content} */ line) =>
    kinds.map((kind) => h('div.line', { key: kind }, line(kind, tree.kinds.indexOf(kind))));
  const figures = (/** @type {string} */ classes, /** @type {number[]} */ values, tone = '') =>
    h('td.number', { class: classes }, each((kind, k) => tally(values[k], tone, amount(kind, values[k]))));
  const foldable = queue.children > 0 && !tree.matches;
  return [
    h('td.name', null, h('div.branch', null,
      foldable
        ? h('button.twisty', { tabindex: -1, 'aria-label': queue.open ? 'Close' : 'Open', onclick: () => setOpen(view, queue, !queue.open) })
        : h('span.twisty'),
      h('a', { href: queueHref(view, queue), tabindex: -1, title: queue.path }, tree.matches ? queue.path.replace(/^root\./, '') : lastName(queue.path)),
      foldable && !queue.open && faint(number(queue.children)),
      queue.state !== 'running' && tag(queue.state, 'warn'))),
    h('td.policy.wider.faint', null, queue.policy),
    kinds.length > 1 && h('td.kind.wide.faint', null, each((kind) => kind)),
    h('td.bars', null, each((kind, k) => bar(queue, kind, k))),
    figures('', queue.allocated), figures('wide', queue.share, 'faint'), figures('wider', queue.entitlement, 'faint'), figures('wider', queue.max, 'faint'),
    figures('wide', queue.pending, 'warn'), figures('wider', queue.marked, 'bad'),
    h('td.number.wide.apps', { title: `${number(queue.appsRunning)} running, ${number(queue.appsPending)} waiting to start` },
      tally(queue.appsRunning, '', brief(queue.appsRunning, 10000)), h('span.waiting.warn', null, queue.appsPending > 0 && `+${brief(queue.appsPending, 1000)}`)),
  ];
}

/**
 * @param {View} view
 * @param {TreeRow} queue
 */
function queueHref(view, queue) {
  return href('queues', queue.path, { resource: view.route.get('resource') });
}

/**
 * @param {View} view
 * @param {Line} line
 */
function moreCell(view, line) {
  return h('td.name', { colspan: 3 }, h('div.branch', null, h('span.twisty'),
    h('button.link', { tabindex: -1, onclick: () => showMore(view, line) }, 'Show more'), faint(`${number(line.unlisted ?? 0)} to go`)));
}

/**
 * @param {View} view
 * @param {Line} line
 */
function showMore(view, line) {
  view.set({ more: [...view.route.all('more'), line.parent ?? ''] });
}

/**
 * @param {View} view
 * @param {TreeRow} queue
 * @param {boolean} open
 */
function setOpen(view, queue, open) {
  const others = (/** @type {string} */ name) => view.route.all(name).filter((path) => path !== queue.path);
  const changes = { open: others('open'), shut: others('shut'), more: others('more') };
  changes[open ? 'open' : 'shut'].push(queue.path);
  view.set(changes);
}

/**
 * @param {View} view
 * @param {KeyboardEvent} event
 * @param {Line[]} lines
 * @param {number} i
 */
function onKey(view, event, lines, i) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const { queue, depth } = lines[i];
  const row = /** @type {HTMLElement} */ (event.currentTarget);
  const focus = (/** @type {number} */ to) => /** @type {HTMLElement | undefined} */ (row.parentElement?.children[to])?.focus();
  switch (event.key) {
    case 'ArrowDown': focus(i + 1); break;
    case 'ArrowUp': focus(i - 1); break;
    case 'Home': focus(0); break;
    case 'End': focus(lines.length - 1); break;
    case 'ArrowRight':
      if (queue?.open) focus(i + 1);
      else if (queue?.children) setOpen(view, queue, true);
      break;
    case 'ArrowLeft':
      if (queue?.open) setOpen(view, queue, false);
      else focus(lines.findLastIndex((line, j) => j < i && line.depth < depth));
      break;
    case 'Enter':
      if (queue) location.hash = queueHref(view, queue);
      else showMore(view, lines[i]);
      break;
    default: return;
  }
  event.preventDefault();
}
