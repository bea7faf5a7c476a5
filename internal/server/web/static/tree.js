// The queue tree. The server sends only the rows in sight, and the URL says which branches are open.

import { bar, barLegend, barScale, troubleTags } from './bar.js';
import { h } from './dom.js';
import { amount, brief, lastName, number, ratio } from './format.js';
import { breakable, card, choice, empty, faint, searchBox, tag, tally } from './parts.js';
import { href, query } from './route.js';
import { layoutFor, pager, roomFor } from './table.js';

/** @import {Content} from './dom.js' */
/** @import {Tree, TreeRow, View} from './types.js' */

const firstPage = { 'tree.from': null };

/**
 * @param {View} view
 * @param {string} top
 */
export function treeNeed({ route, scratch }, top) {
  return 'tree' + query({
    queue: top, levels: scratch.levels, ...route.pick('q', 'sort', 'resource', 'tree.from'),
    open: route.all('open'), shut: route.all('shut'), more: route.all('more'),
  });
}

/**
 * @param {View} view
 * @param {string} title
 */
export function treeCard(view, title) {
  /** @type {Tree | undefined} */
  const tree = view.data.tree;
  if (!tree) return null;
  view.scratch.levels ??= tree.levels;
  const tools = [
    searchBox(view, 'Find a queue', firstPage),
    choice(view, 'sort', 'Order', [['auto', 'Auto'], ['file', 'File order'], ['busy', 'Busiest'], ['pending', 'Most pending']], firstPage),
    choice(view, 'resource', 'Resource', [...tree.kinds, 'all'].map((kind) => [kind, kind])),
  ];
  if (tree.rows.total === 0) return card(title, tools, empty('No queue matches.'));
  return card(title, tools, grid(view, tree), pager(view, 'tree', tree.rows), barLegend());
}

/**
 * An offer of more is replaced once it is taken, and so hands the focus to the first new row.
 * @param {TreeRow} row
 */
const keyOf = (row) => (row.unlisted ? `${row.unlisted} more of ${row.path}` : row.path);

/**
 * @param {View} view
 * @param {Tree} tree
 */
function grid(view, tree) {
  const chosen = view.route.get('resource'), rows = tree.rows.items;
  const kinds = chosen === 'all' ? tree.kinds : [tree.kinds.includes(chosen) ? chosen : tree.kinds[0]];
  const current = rows.find((row) => keyOf(row) === view.scratch.line) ?? rows[0];
  return h('table.tree', { key: 'tree', class: layoutFor(kinds.length > 1 ? 1100 : 1000), style: roomFor(kinds), role: 'treegrid', 'aria-label': 'Queues' },
    h('thead', null, h('tr', null,
      h('th.name', { scope: 'col' }, 'Queue'), h('th.policy.wider', { scope: 'col' }, 'Policy'),
      kinds.length > 1 && h('th.kind', { scope: 'col', 'aria-label': 'Resource' }),
      h('th.bars', { scope: 'col' }, barScale()),
      ['Allocated', 'Share', 'Entitled', 'Max', 'Pending', 'Marked'].map((title) => h('th.number', { scope: 'col' }, title)),
      h('th.number.apps', { scope: 'col' }, 'Apps'))),
    h('tbody', null, rows.map((row, i) => h('tr', {
      key: keyOf(row), 'data-queue': row.unlisted ? null : row.path, tabindex: row === current ? 0 : -1, 'aria-level': row.depth + 1,
      'aria-expanded': row.children && !row.unlisted && !tree.flat ? !!row.open : null, style: { '--depth': row.depth },
      onfocus: () => {
        view.scratch.line = keyOf(row);
        view.redraw();
      },
      onkeydown: (/** @type {KeyboardEvent} */ event) => onKey(view, event, rows, i),
    }, row.unlisted ? moreCell(view, row) : queueCells(view, tree, row, kinds)))));
}

/**
 * Names the kinds that are not shown, of which a queue holds most and far more than of those that are.
 * @param {Tree} tree
 * @param {TreeRow} queue
 * @param {string[]} shown
 */
function hiddenUse({ kinds, capacity }, queue, shown) {
  const part = (/** @type {number} */ k) => queue.allocated[k] / capacity[k] || 0;
  const seen = Math.max(...shown.map((kind) => part(kinds.indexOf(kind))));
  return kinds.map((kind, k) => part(k) >= 0.5 && part(k) > 2 * seen && tag(`${ratio(part(k), 1)} of ${kind}`, 'warn'));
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
  const figures = (/** @type {string} */ label, /** @type {number[]} */ values, tone = '') =>
    h('td.number', { 'data-label': label }, each((kind, k) => tally(values[k], tone, amount(kind, values[k]))));
  const foldable = queue.children > 0 && !tree.flat;
  return [
    h('td.name', null, h('div.branch', null,
      foldable
        ? h('button.twisty', { tabindex: -1, 'aria-label': queue.open ? 'Close' : 'Open', onclick: () => setOpen(view, queue, !queue.open) })
        : h('span.twisty'),
      h('div.tagged', null,
        h('a', { href: queueHref(view, queue), tabindex: -1, title: queue.path }, breakable(tree.flat ? queue.path.replace(/^root\./, '') : lastName(queue.path))),
        foldable && !queue.open && faint(number(queue.children)), troubleTags(queue, tree.kinds), hiddenUse(tree, queue, kinds)))),
    h('td.policy.wider.faint', null, queue.policy),
    kinds.length > 1 && h('td.kind.faint', null, each((kind) => h('bdi', { title: kind }, kind))),
    h('td.bars', null, each((kind, k) => bar(queue, kind, k))),
    figures('Allocated', queue.allocated), figures('Share', queue.share, 'faint'), figures('Entitled', queue.entitlement, 'faint'),
    figures('Max', queue.max, 'faint'), figures('Pending', queue.pending, 'warn'), figures('Marked', queue.marked, 'bad'),
    h('td.number.apps', { 'data-label': 'Apps', title: `${number(queue.appsRunning)} running, ${number(queue.appsPending)} waiting to start` },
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
 * @param {TreeRow} row
 */
function moreCell(view, row) {
  return h('td.name', { colspan: 3 }, h('div.branch', null, h('span.twisty'),
    h('button.link', { tabindex: -1, onclick: () => showMore(view, row) }, 'Show more'), faint(`${number(row.unlisted ?? 0)} to go`)));
}

/**
 * @param {View} view
 * @param {TreeRow} row
 */
function showMore(view, row) {
  view.set({ more: [...view.route.all('more'), row.path] });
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
 * @param {TreeRow[]} lines
 * @param {number} i
 */
function onKey(view, event, lines, i) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const { depth, unlisted } = lines[i], queue = unlisted ? null : lines[i];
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
