// A queue's bar. Its left half runs from nothing to the queue's share, and its right half from there
// to its max, so that queues of any size can be read against one line.

import { h } from './dom.js';
import { amount, percent } from './format.js';
import { legend, tag } from './parts.js';

/** @import {Queue} from './types.js' */

/**
 * @param {Queue} queue
 * @param {string} kind
 * @param {number} k The kind's place in the queue's figures.
 */
export function bar(queue, kind, k) {
  const { allocated, pending, marked, share, entitlement, max } = figuresOf(queue, k);
  // A max that was lowered may be under what the queue holds. It is then drawn as a stop within the bar.
  const end = Math.max(max, allocated);
  const position = (/** @type {number} */ value) => {
    if (value <= 0) return 0;
    if (value <= share) return value / share / 2;
    return end > share ? 0.5 + (Math.min(value, end) - share) / (end - share) / 2 : 0.5;
  };
  const start = share > 0 ? 0 : 0.5;
  const span = (/** @type {string} */ tone, /** @type {number} */ from, /** @type {number} */ to) => {
    const left = Math.max(position(from), start);
    return h('i', { class: tone, style: { left: percent(left, 1), width: percent(position(to) - left, 1) } });
  };
  const kept = allocated - marked;
  const words = Object.entries({ allocated, pending, marked, share, entitlement, max }).map(([name, value]) => `${name} ${amount(kind, value)}`);
  const label = `${kind}: ${words.join(', ')}`;
  return h('div.bar', { key: kind, role: 'img', 'aria-label': label, title: label },
    span('track', 0, end),
    span('pending', allocated, allocated + pending),
    span('allocated', 0, Math.min(kept, share)),
    span('borrowed', share, kept),
    span('marked', kept, allocated),
    allocated > max && [span('excess', max, allocated), h('i.stop', { style: { left: percent(position(max), 1) } })],
    pending > 0 && end > 0 && allocated + pending > end && h('i.overflow', { style: { left: percent(position(end), 1) } }),
    entitlement > 0 && h('i.entitlement', { style: { left: percent(position(entitlement), 1) } }));
}

/**
 * @param {Queue} queue
 * @param {number} k
 */
function figuresOf({ allocated, pending, marked, share, entitlement, max }, k) {
  return { allocated: allocated[k], pending: pending[k], marked: marked[k], share: share[k], entitlement: entitlement[k], max: max[k] };
}

/**
 * Says what a queue's bar for one kind cannot.
 * @param {Queue} queue
 * @param {string[]} kinds
 */
export function troubleTags(queue, kinds) {
  return [
    queue.state !== 'running' && tag(queue.state, 'warn'),
    queue.starved && tag('starved', 'bad'),
    kinds.some((_, k) => queue.allocated[k] > queue.max[k]) && tag('over max', 'bad'),
  ];
}

export function barScale() {
  return h('div.scale', null, h('span', null, '0'), h('span', null, 'Share'), h('span', null, 'Max'));
}

export function barLegend() {
  return legend([
    ['allocated', 'Within share'], ['borrowed', 'Borrowed'], ['marked', 'Marked for preemption'],
    ['excess', 'Over its max'], ['pending', 'Pending'], ['overflow', 'Pending past max'], ['entitlement', 'Entitlement'],
  ]);
}
