// The heat map of nodes, with what the pointer and the keys do on it.

import { layOut, paint, troubleOf } from './cells.js';
import { h } from './dom.js';
import { theme } from './theme.js';

/** @import {Cell, Layout} from './cells.js' */
/** @import {Nodes, View} from './types.js' */

/**
 * Returns the cell that is nearest above or below one.
 * @param {Layout} layout
 * @param {number} from
 * @param {number} direction 1 for down, -1 for up.
 */
function neighbour({ x, y }, from, direction) {
  let best = from, least = Infinity;
  for (let i = 0; i < x.length; i++) {
    const rise = (y[i] - y[from]) * direction, distance = rise + 2 * Math.abs(x[i] - x[from]);
    if (rise > 0 && distance < least) [best, least] = [i, distance];
  }
  return best;
}

/**
 * @param {Nodes} nodes
 * @param {number} i
 */
function rackOf({ racks }, i) {
  let end = 0;
  return racks.find((rack) => (end += rack.count) > i)?.name;
}

/**
 * Opens a node's card, and notes where the focus is to return when that is closed.
 * @param {View} view
 * @param {string | undefined} node
 * @param {string} [step]
 */
export function chooseNode(view, node, step) {
  view.scratch.opener = document.activeElement;
  view.set({ node, 'apps.q': null, 'apps.from': null }, step);
}

/**
 * @param {View} view
 * @param {Nodes} nodes
 * @param {Cell[]} cells
 */
export function heatMap(view, nodes, cells) {
  const { scratch } = view;
  const chosen = nodes.names.indexOf(view.route.get('node'));
  /** @type {Layout | undefined} */
  const layout = scratch.painted?.cells.length === cells.length ? scratch.painted.layout : undefined;

  const draw = (/** @type {HTMLCanvasElement} */ canvas) => {
    const look = `${canvas.clientWidth} ${devicePixelRatio} ${theme()}`;
    if (scratch.painted?.cells === cells && scratch.painted.look === look && scratch.painted.canvas === canvas) return;
    scratch.painted = { canvas, cells, look, layout: layOut(nodes, canvas.clientWidth) };
    paint(canvas, nodes, cells, scratch.painted.layout);
    view.redraw(); // The outline follows the layout.
  };
  const under = (/** @type {MouseEvent} */ { offsetX, offsetY }) => layout?.x.findIndex((x, i) =>
    offsetX >= x && offsetX < x + layout.width + layout.gap && offsetY >= layout.y[i] && offsetY < layout.y[i] + layout.height + layout.gap) ?? -1;
  const hover = (/** @type {number} */ i) => {
    if (scratch.hovered === i) return;
    scratch.hovered = i;
    view.redraw();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (!layout || event.altKey || event.ctrlKey || event.metaKey) return;
    const last = cells.length - 1;
    /** @type {Record<string, (() => number) | undefined>} */
    const moves = {
      ArrowLeft: () => Math.max(chosen - 1, 0), ArrowRight: () => Math.min(chosen + 1, last), Home: () => 0, End: () => last, Escape: () => -1,
      ArrowUp: () => (chosen < 0 ? 0 : neighbour(layout, chosen, -1)), ArrowDown: () => (chosen < 0 ? 0 : neighbour(layout, chosen, 1)),
    };
    const to = moves[event.key]?.();
    if (to === undefined) return;
    event.preventDefault();
    chooseNode(view, nodes.names[to], 'moving among nodes');
  };
  const reveal = (/** @type {HTMLElement} */ outline) => {
    if (scratch.revealed !== nodes.names[chosen]) outline.scrollIntoView({ block: 'nearest' });
    scratch.revealed = nodes.names[chosen];
  };
  const box = (/** @type {number} */ i) =>
    layout && { left: `${layout.x[i]}px`, top: `${layout.y[i]}px`, width: `${layout.width}px`, height: `${layout.height}px` };
  const hovered = cells[scratch.hovered];
  return h('div.heat', null,
    h('canvas', {
      tabindex: 0, role: 'application', 'aria-label': 'Nodes, coloured by how full they are. The arrow keys choose one.', draw, onkeydown,
      onclick: (/** @type {MouseEvent} */ event) => chooseNode(view, nodes.names[under(event)]),
      onpointermove: (/** @type {PointerEvent} */ event) => hover(under(event)),
      onpointerleave: () => hover(-1),
    }),
    layout && chosen >= 0 && h('div.outline.chosen', { style: box(chosen), draw: reveal }),
    layout && hovered && h('div.outline', { style: box(scratch.hovered) }, layout.width === layout.height && h('div.tip',
      { class: layout.x[scratch.hovered] > scratch.painted.canvas.clientWidth / 2 && 'leftwards' },
      h('b', null, nodes.names[scratch.hovered]), ' ',
      [rackOf(nodes, scratch.hovered), hovered.used >= 0 && `${hovered.used}%`, troubleOf(hovered.state) && hovered.state, hovered.reserved && 'reserved', hovered.held && 'held', hovered.planned && 'maintenance planned'].filter(Boolean).join(' · '))));
}
