// Numbers and times as people read them.

/** @import {Resources} from './types.js' */

const digits = [0, 1, 2, 3].map((maximumFractionDigits) => new Intl.NumberFormat('en', { maximumFractionDigits }));
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const timeOfDay = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const dateAndTime = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' });

/**
 * Keeps every whole digit, and enough decimals to have about three in all.
 * @param {number} value
 */
export function number(value) {
  return digits[[100, 10, 1].filter((limit) => value < limit).length].format(value);
}

/**
 * Rounds a number that would not fit in a column: 1.6M.
 * @param {number} value
 * @param {number} [limit]
 */
export function brief(value, limit = 100000) {
  return value < limit ? number(value) : compact.format(value);
}

/**
 * @param {string | undefined} kind
 * @param {number} value
 */
export function amount(kind, value) {
  if (kind !== 'memory' || value === 0) return brief(value);
  const power = Math.min(Math.max(Math.floor(Math.log2(value + 0.5) / 10), 0), 6);
  return `${number(value / 1024 ** power)}\u00a0${['B', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'][power]}`;
}

/**
 * Returns the kinds that are not 0: cpu, memory, then the rest by name.
 * @param {Resources} resources
 */
export function kindsOf(resources) {
  return [...new Set(['cpu', 'memory', ...Object.keys(resources).sort()])].filter((kind) => resources[kind] > 0);
}

/**
 * @param {Resources} resources
 * @param {string[]} [kinds]
 */
export function amounts(resources, kinds = kindsOf(resources)) {
  return kinds.map((kind) => amount(kind, resources[kind] ?? 0) + (kind === 'memory' ? '' : '\u00a0' + kind)).join(', ') || 'nothing';
}

/**
 * @param {number} n
 * @param {string} noun One that takes an s.
 */
export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
}

/**
 * Writes a length of time in its two largest units.
 * @param {number} seconds
 */
export function duration(seconds) {
  const s = Math.max(Math.floor(seconds), 0);
  const [m, h, d] = [60, 3600, 86400].map((unit) => Math.floor(s / unit));
  const pad = (/** @type {number} */ n) => String(n).padStart(2, '0');
  return d ? `${d}d ${pad(h % 24)}h` : h ? `${h}h ${pad(m % 60)}m` : m ? `${m}m ${pad(s % 60)}s` : `${s}s`;
}

/** @param {number} seconds */
export function clock(seconds) {
  return timeOfDay.format(seconds * 1000);
}

/** @param {number} seconds */
export function instant(seconds) {
  return dateAndTime.format(seconds * 1000);
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith('.') ? '' : '.');
}

/** @param {string} path */
export function lastName(path) {
  return path.slice(path.lastIndexOf('.') + 1);
}

/**
 * Returns a part of a whole as a CSS percentage, from 0 to 100.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return (whole > 0 ? Math.min(Math.max(part / whole, 0), 1) * 100 : 0).toFixed(2) + '%';
}

/**
 * Writes resource-seconds as core-hours, GiB-hours, GPU-hours and so on, without the unit.
 * @param {string} kind
 * @param {number} seconds
 */
export function hours(kind, seconds) {
  return brief(seconds / 3600 / (kind === 'memory' ? 2 ** 30 : 1));
}

/** @param {string} kind */
export function hoursUnit(kind) {
  return `${{ cpu: 'core', memory: 'GiB' }[kind] ?? kind}-hours`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function ratio(part, whole) {
  return `${number(whole > 0 ? 100 * part / whole : 0)}%`;
}
