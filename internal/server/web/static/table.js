// Tables whose search, order and page are in the URL, as NAME.q, NAME.sort and NAME.from.

import { h } from './dom.js';
import { number } from './format.js';
import { empty, searchBox } from './parts.js';

/** @import {Content} from './dom.js' */
/** @import {Paged, View} from './types.js' */

/**
 * @template Item
 * @typedef {{title: string, class?: string, sort?: string, cell: (item: Item) => Content}} Column Sort is the
 *   server's name for an order. That puts the highest figure first, or for a column of names the lowest.
 */

/**
 * @template Item
 * @typedef {object} List
 * @property {string} name
 * @property {Paged<Item>} page
 * @property {(Column<Item> | false)[]} columns
 * @property {(item: Item) => string} keyOf
 * @property {number} [width] What its columns need. In a narrower window, each row is set as a block.
 * @property {(item: Item) => Content} [note] What goes under a row.
 * @property {Content} [footer] In place of the usual pager.
 */

/** @param {number} width */
export const layoutFor = (width) => (innerWidth < width ? 'stacked' : null);

/**
 * The style of a table that has a column of these resources' names.
 * @param {string[]} kinds
 */
export const roomFor = (kinds) => ({ '--kind': `${Math.min(Math.max(...kinds.map((kind) => kind.length), 7), 18) * 8}px` });

/**
 * @template Item
 * @param {View} view
 * @param {List<Item>} list
 */
export function table(view, { name, page, columns, keyOf, width = 760, note, footer }) {
  if (page.items.length === 0) return empty('Nothing matches.');
  const shown = columns.filter((column) => column !== false);
  const row = (/** @type {Item} */ item) => {
    const under = note?.(item);
    return [
      h('tr', { key: keyOf(item) }, shown.map((column) => h('td', { class: column.class, 'data-label': column.title }, column.cell(item)))),
      under && h('tr.note', { key: `under ${keyOf(item)}` }, h('td', { colspan: shown.length }, under)),
    ];
  };
  return [
    h('table', { key: name, class: layoutFor(width) },
      h('thead', null, h('tr', null, shown.map((column) => heading(view, name, column)))),
      h('tbody', null, page.items.map(row))),
    footer ?? pager(view, name, page),
  ];
}

/**
 * A click sorts by the column, the next reverses that, and the third goes back to the list's own order.
 * @param {View} view
 * @param {string} name
 * @param {Omit<Column<unknown>, 'cell'>} column
 */
function heading(view, name, { title, class: classes, sort }) {
  if (!sort) return h('th', { class: classes, scope: 'col' }, title);
  const cycle = [sort, `-${sort}`], at = cycle.indexOf(view.route.get(`${name}.sort`));
  const ascending = (at === 0) === ['name', 'user', 'queue', 'node', 'rack', 'task', 'app', 'owners'].includes(sort);
  const onclick = () => view.set({ [`${name}.sort`]: cycle[at + 1], [`${name}.from`]: null });
  return h('th', { key: title, class: classes, scope: 'col', 'aria-sort': at < 0 ? null : ascending ? 'ascending' : 'descending' }, h('button', { onclick }, title));
}

/**
 * @param {View} view
 * @param {string} name
 * @param {Paged<unknown>} page
 */
export function pager(view, name, { items, total, from, size }) {
  const last = Math.floor((total - 1) / size) * size;
  const step = (/** @type {string} */ title, /** @type {number} */ to) => h('button.button',
    { key: title, 'aria-disabled': to === from, onclick: () => view.set({ [`${name}.from`]: to || null }) }, title);
  return total > size && h('nav.pager', { key: `pages of ${name}`, 'aria-label': 'Pages' },
    h('span.faint', null, `${number(from + 1)}–${number(from + items.length)} of ${number(total)}`),
    step('First', 0), step('Previous', Math.max(from - size, 0)), step('Next', Math.max(Math.min(from + size, last), from)), step('Last', last));
}

/**
 * A search box, for a list that is more than can be seen at a glance.
 * @param {View} view
 * @param {string} name
 * @param {Paged<unknown>} page
 * @param {string} label
 */
export function listSearch(view, name, page, label) {
  const fewRows = 8;
  const wanted = (view.scratch[`search ${name}`] ||= page.total > Math.min(fewRows, page.size) || view.route.get(`${name}.q`));
  return wanted && searchBox(view, label, { [`${name}.from`]: null }, `${name}.q`);
}
