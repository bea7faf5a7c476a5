// Nodes as cells on a canvas, by rack. Few nodes get tiles with their names; fifty thousand get dots.

import { tame } from './dom.js';

/** @import {Nodes} from './types.js' */

/**
 * @typedef {{used: number, state: string, reserved: boolean, held: boolean, planned: boolean}} Cell Used is in percent, or
 *   -1 if the node has none of the kind.
 * @typedef {{width: number, height: number, gap: number}} CellSize
 * @typedef {CellSize & {x: Float32Array, y: Float32Array, labels: {text: string, x: number, y: number, width: number}[], bottom: number}} Layout
 * @typedef {ReturnType<typeof paletteOf>} Palette
 */

const lacksKind = 255, markReserved = 1, markHeld = 2, markPlannedDrain = 4;
const labelHeight = 18, rackGap = 14, margin = 3;
/** A map that would be taller than tallest runs its racks together, and aims to be one screenful. */
const tallest = 2400, screenful = 1000;

/**
 * @param {Nodes} nodes
 * @param {string} kind Any other than the nodes' kinds means each node's fullest.
 * @returns {Cell[]}
 */
export function cellsOf(nodes, kind) {
  const [states, marks] = [atob(nodes.states), atob(nodes.marks)];
  const columns = nodes.used.filter((_, k) => nodes.kinds[k] === kind || !nodes.kinds.includes(kind)).map((column) => atob(column));
  return nodes.names.map((_, i) => ({
    used: Math.max(-1, ...columns.map((column) => column.charCodeAt(i)).filter((used) => used !== lacksKind)),
    state: nodes.stateNames[states.charCodeAt(i)],
    reserved: (marks.charCodeAt(i) & markReserved) !== 0,
    held: (marks.charCodeAt(i) & markHeld) !== 0,
    planned: (marks.charCodeAt(i) & markPlannedDrain) !== 0,
  }));
}

/**
 * @param {Nodes} nodes
 * @param {number} room The width to fill.
 * @returns {Layout}
 */
export function layOut(nodes, room) {
  const total = nodes.names.length;
  if (total <= 48) {
    const fit = Math.max(Math.floor(room / 165), 2), widest = Math.max(...nodes.racks.map((rack) => rack.count));
    const columns = widest === fit - 1 && fit > 3 ? widest : fit;
    return place(nodes.racks, total, room, { width: Math.floor((room - 2 * margin + 6) / columns) - 6, height: 74, gap: 6 });
  }
  const square = (/** @type {number} */ side) => ({ width: side, height: side, gap: side > 12 ? 3 : side > 6 ? 2 : 1 });
  const byRack = place(nodes.racks, total, room, square(total <= 400 ? 24 : total <= 2000 ? 13 : total <= 6000 ? 8 : 4));
  if (byRack.bottom <= tallest) return byRack;
  const side = Math.min(Math.max(Math.floor(Math.sqrt(room * screenful / total)), 2), 24);
  return place([{ name: '', count: total }], total, room, side > 6 ? square(side) : { width: side, height: side, gap: 0 });
}

/**
 * Sets racks side by side, as words on lines, each a block of cells.
 * @param {Nodes['racks']} racks
 * @param {number} total
 * @param {number} room
 * @param {CellSize} size
 * @returns {Layout}
 */
function place(racks, total, room, size) {
  /** @type {Layout} */
  const layout = { ...size, x: new Float32Array(total), y: new Float32Array(total), labels: [], bottom: 0 };
  const [across, down] = [size.width + size.gap, size.height + size.gap];
  const fit = Math.max(Math.floor((room - 2 * margin + size.gap) / across), 1);
  const named = racks.some((rack) => rack.name);
  const usual = Math.max(Math.ceil(Math.sqrt(2.5 * total / racks.length)), Math.ceil(50 / across));
  let left = margin, top = margin, i = 0;
  for (const rack of racks) {
    const columns = Math.min(size.width > size.height ? rack.count : racks.length > 3 ? usual : fit, fit);
    const width = columns * across - size.gap;
    if (left > margin && left + width > room - margin) [left, top] = [margin, layout.bottom + rackGap / 2];
    if (named) layout.labels.push({ text: rack.name || 'no rack', x: left, y: top, width });
    for (let j = 0; j < rack.count; j++, i++) {
      layout.x[i] = left + (j % columns) * across;
      layout.y[i] = top + (named ? labelHeight : 0) + Math.floor(j / columns) * down;
    }
    layout.bottom = Math.max(layout.bottom, layout.y[i - 1] + down + margin);
    left += width + rackGap;
  }
  return layout;
}

/**
 * Reads the theme's colours through an element, which is what resolves them.
 * @param {HTMLElement} element
 */
function paletteOf(element) {
  const resolve = (/** @type {string} */ colour) => {
    element.style.color = colour;
    return getComputedStyle(element).color;
  };
  const [text, faint, card, track, allocated, bad, warn, reserved] =
    ['text', 'faint', 'card', 'track', 'allocated', 'marked', 'pending', 'borrowed'].map((name) => resolve(`var(--${name})`));
  const heat = Array.from({ length: 21 }, (_, i) => resolve(`color-mix(in srgb, var(--heat-full) ${i * 5}%, var(--heat-idle))`));
  return { text, faint, card, track, allocated, bad, warn, reserved, heat, font: getComputedStyle(element).fontFamily };
}

/**
 * Names the tone of a node that takes no work: on purpose, or by a fault.
 * @param {string} state
 */
export function troubleOf(state) {
  return state === 'ready' ? null : state.startsWith('drain') ? 'warn' : 'bad';
}

/**
 * Fits a name by dropping what comes after the word that tells it from its neighbours, and then its start.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 * @param {(string | undefined)[]} [neighbours]
 */
function shorten(pen, text, width, neighbours = []) {
  const fits = (/** @type {string} */ shown) => pen.measureText(shown).width <= width;
  if (fits(tame(text))) return tame(text);
  const differences = neighbours.map((other) => (other ? (text + '\0').split('').findIndex((letter, i) => letter !== other[i]) : -1));
  const from = Math.max(-1, ...differences);
  const end = from < 0 ? text.length : from + (/^.?[\p{L}\p{N}]*/su.exec(text.slice(from))?.[0].length ?? 0);
  const letters = [...tame(text.slice(0, end))].slice(-60), rest = end < text.length ? '…' : '';
  let shown = letters.join('') + rest;
  while (letters.length > 1 && !fits(shown)) {
    letters.shift();
    shown = '…' + letters.join('') + rest;
  }
  return shown;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Nodes} nodes
 * @param {Cell[]} cells
 * @param {Layout} layout
 */
export function paint(canvas, nodes, cells, layout) {
  const room = canvas.clientWidth, scale = Math.min(devicePixelRatio, 2);
  canvas.style.height = `${layout.bottom}px`;
  [canvas.width, canvas.height] = [room * scale, layout.bottom * scale];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const palette = paletteOf(canvas);
  const { width, height } = layout, tiles = width > height, hairline = layout.gap ? 0 : 0.15;
  pen.scale(scale, scale);
  pen.textBaseline = 'top';
  pen.font = `${width > 6 ? 11 : 10}px ${palette.font}`;
  pen.fillStyle = palette.faint;
  layout.labels.forEach((label, i, all) =>
    pen.fillText(shorten(pen, label.text, label.width + rackGap / 2, [all[i - 1]?.text, all[i + 1]?.text]), label.x, label.y + 3));

  cells.forEach((cell, i) => {
    const x = layout.x[i], y = layout.y[i], trouble = troubleOf(cell.state);
    const flags = [cell.planned && palette.warn, cell.reserved && palette.reserved, cell.held && palette.text].filter((colour) => colour !== false);
    pen.fillStyle = trouble ? palette[trouble] : cell.used < 0 ? palette.track : palette.heat[Math.ceil(cell.used / 5)];
    if (width <= 6) {
      if (flags.length > 0 && !trouble) pen.fillStyle = flags[0];
      pen.fillRect(x, y, width - hairline, height - hairline);
      return;
    }
    pen.globalAlpha = tiles ? 0.2 : 1; // Text goes on a tile.
    pen.beginPath();
    pen.roundRect(x, y, width, height, tiles ? 6 : width / 6);
    pen.fill();
    pen.globalAlpha = 1;
    if (tiles) {
      pen.strokeStyle = pen.fillStyle;
      pen.lineWidth = 1;
      pen.stroke();
      paintTile(pen, palette, nodes, i, { x: x + 10, y: y + 10, width: width - 20 }, flags.length);
    }
    flags.slice(0, tiles ? 2 : 1).forEach((colour, f) => {
      pen.beginPath();
      pen.arc(tiles ? x + width - 14 - 13 * f : x + width / 2, tiles ? y + 16 : y + height / 2, Math.min(width / 3.5, 4), 0, 2 * Math.PI);
      [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour, palette.card, width > 12 ? 3 : 1.5];
      pen.stroke();
      pen.fill();
    });
  });
}

/**
 * Names a node, and shows its trouble, or else how much of its first few kinds it has given out.
 * @param {CanvasRenderingContext2D} pen
 * @param {Palette} palette
 * @param {Nodes} nodes
 * @param {number} i
 * @param {{x: number, y: number, width: number}} box
 * @param {number} flags How many to leave room for.
 */
function paintTile(pen, palette, nodes, i, { x, y, width }, flags) {
  const indent = 52, state = nodes.stateNames[atob(nodes.states).charCodeAt(i)];
  [pen.fillStyle, pen.font] = [palette.text, `600 12px ${palette.font}`];
  pen.fillText(shorten(pen, nodes.names[i], width - 13 * flags, [nodes.names[i - 1], nodes.names[i + 1]]), x, y);
  pen.font = `11px ${palette.font}`;
  if (troubleOf(state)) {
    pen.fillText(state, x, y + 19);
    return;
  }
  const gauges = nodes.kinds.map((kind, k) => ({ kind, used: atob(nodes.used[k]).charCodeAt(i) })).filter(({ used }) => used !== lacksKind);
  gauges.slice(0, 3).forEach(({ kind, used }, row) => {
    const top = y + 19 + 13 * row;
    pen.fillStyle = palette.text;
    pen.fillText(shorten(pen, kind, indent - 4), x, top);
    pen.fillStyle = palette.card;
    pen.fillRect(x + indent, top + 3, width - indent, 5);
    pen.fillStyle = palette.allocated;
    pen.fillRect(x + indent, top + 3, (width - indent) * used / 100, 5);
  });
}
