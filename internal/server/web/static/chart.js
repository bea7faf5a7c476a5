// A queue's recent past: what it held, by child, against its share; and below, what was pending.

import { h } from './dom.js';
import { amount, clock, lastName, percent } from './format.js';
import { card, choice, empty } from './parts.js';
import { query } from './route.js';

/** @import {Chart, View} from './types.js' */

/** @typedef {{name: string, tone: string, values: number[]}} Series */

/**
 * @param {View} view
 * @param {string} queue
 */
export function chartNeed({ route }, queue) {
  return 'chart' + query({ queue, resource: route.get('resource'), minutes: route.get('minutes') });
}

/**
 * @param {View} view
 * @param {string} shareName What to call the queue's share.
 * @param {string[]} [kinds] To offer, if nothing else on the page does.
 */
export function chartCard(view, shareName, kinds) {
  /** @type {Chart | undefined} */
  const chart = view.data.chart;
  if (!chart) return null;
  const tools = [
    h('span.faint.subtitle', null, chart.kind),
    kinds && choice(view, 'resource', 'Resource', kinds.map((kind) => [kind, kind])),
    choice(view, 'minutes', 'Period', [['60', 'Last hour'], ['5', '5 minutes']]),
  ];
  return card('Over time', tools, chart.times.length > 0 ? figure(view, chart, shareName) : empty('No samples yet.', 'The first is due within a minute.'));
}

/**
 * Splits what was allocated among the children that have a band, and the rest.
 * @param {Chart} chart
 * @returns {Series[]}
 */
function bandsOf(chart) {
  if (chart.bands.length === 0) return [{ name: 'Allocated', tone: 'band-all', values: chart.allocated }];
  const bands = chart.bands.map((band, b) => ({ name: lastName(band.path), tone: `band-${b}`, values: band.allocated }));
  const rest = chart.allocated.map((all, i) => {
    const left = bands.reduce((sum, band) => sum - band.values[i], all);
    return left > all / 1e5 ? left : 0; // Less is rounding.
  });
  return rest.some(Boolean) ? [...bands, { name: 'Others', tone: 'band-rest', values: rest }] : bands;
}

/**
 * Returns round amounts from 0 up to the first that is at least the highest.
 * @param {string} kind
 * @param {number} highest
 * @param {number} most How many steps there may be.
 */
export function ticks(kind, highest, most) {
  const least = (highest || most) / most;
  const step = kind === 'memory'
    ? 2 ** Math.ceil(Math.log2(least))
    : [1, 2, 2.5, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((n) => n >= least) ?? least;
  return Array.from({ length: Math.max(Math.ceil(highest / step - 1e-6), 1) + 1 }, (_, i) => i * step);
}

/**
 * Returns runs of samples with no gap in them, as their positions.
 * @param {Chart} chart
 */
function runsOf({ times, step }) {
  /** @type {number[][]} */
  const runs = [];
  times.forEach((time, i) => (i > 0 && time - times[i - 1] < 2.5 * step ? runs[runs.length - 1].push(i) : runs.push([i])));
  return runs;
}

/**
 * @param {View} view
 * @param {Chart} chart
 * @param {string} shareName
 */
function figure(view, chart, shareName) {
  const { kind, times } = chart;
  const last = times.length - 1, end = times[last], start = Math.min(times[0], end - 30);
  const across = (/** @type {number} */ time) => (time - start) / (end - start);
  const pointed = view.scratch.pointedTime === undefined ? -1 : nearest(times, view.scratch.pointedTime);
  const shown = pointed < 0 ? last : pointed;
  const bands = bandsOf(chart), runs = runsOf(chart), nothing = times.map(() => 0);

  /**
   * @param {string} name
   * @param {number[]} levels
   * @param {{tone: string, from?: number[], to: number[]}[]} shapes An area, or with no floor a line.
   */
  const plot = (name, levels, shapes) => {
    const top = levels[levels.length - 1];
    const points = (/** @type {number[]} */ run, /** @type {number[]} */ values) =>
      run.map((i) => `${(1000 * across(times[i])).toFixed(1)} ${(100 - 100 * values[i] / top).toFixed(1)}`).join('L');
    return h('div.plot', { class: name },
      levels.map((level) => h('div.level', { style: { bottom: percent(level, top) } }, h('span', null, amount(kind, level)))),
      h('svg', { viewBox: '0 0 1000 100', preserveAspectRatio: 'none' }, shapes.map(({ tone, from, to }) => h('path', {
        class: `${tone} ${from ? 'area' : 'stroke'}`,
        d: runs.map((run) => `M${points(run, to)}${from ? `L${points(run.toReversed(), from)}Z` : 'h0'}`).join(''),
      }))));
  };
  let floor = nothing;
  const stacked = bands.map(({ tone, values }) => ({ tone, from: floor, to: (floor = floor.map((below, i) => below + values[i])) }));
  const series = [...bands, { name: shareName, tone: 'share', values: chart.share }, { name: 'Pending', tone: 'waiting', values: chart.pending }];

  const point = (/** @type {number | undefined} */ time) => {
    view.scratch.pointedTime = time;
    view.redraw();
  };
  const onpointermove = (/** @type {PointerEvent} */ event) => {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    point(start + (end - start) * (event.clientX - box.left) / box.width);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const to = { ArrowLeft: Math.max(shown - 1, 0), ArrowRight: Math.min(shown + 1, last), Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    point(times[to]);
  };
  const leave = () => point(undefined);
  return h('figure.chart', null,
    h('div.plots', {
      tabindex: 0, role: 'img', 'aria-label': `Allocated and pending ${kind} over time. The arrow keys move through the samples.`,
      onpointermove, onkeydown, onpointerleave: leave, onblur: leave,
    },
      plot('held', ticks(kind, Math.max(...chart.allocated, ...chart.share), 4), [...stacked, { tone: 'share', to: chart.share }]),
      plot('wanted', ticks(kind, Math.max(...chart.pending), 1), [{ tone: 'waiting', from: nothing, to: chart.pending }, { tone: 'waiting', to: chart.pending }]),
      h('div.times', null, timeTicks(start, end).map(({ time, label }) => h('span', { key: time, style: { left: percent(across(time), 1) } }, label))),
      pointed >= 0 && h('div.cursor', { style: { left: percent(across(times[pointed]), 1) } })),
    h('figcaption', null, h('time.faint', null, clock(times[shown])), h('ul.legend', null, series.map(({ name, tone, values }) =>
      h('li', { key: tone }, h('i.swatch', { class: tone }), h('span', { title: name }, name), h('b', null, amount(kind, values[shown])))))));
}

/**
 * @param {number[]} times
 * @param {number} time
 */
function nearest(times, time) {
  return times.reduce((best, other, i) => (Math.abs(other - time) < Math.abs(times[best] - time) ? i : best), 0);
}

/**
 * @param {number} start
 * @param {number} end
 */
function timeTicks(start, end) {
  const span = end - start, most = innerWidth < 700 ? 4 : 7;
  const step = [10, 15, 30, 60, 120, 300, 600].find((seconds) => span / seconds <= most) ?? 900;
  const marks = [];
  for (let time = Math.ceil((start + span / 40) / step) * step; time < end - span / 40; time += step) {
    marks.push({ time, label: step < 60 ? clock(time) : clock(time).slice(0, 5) });
  }
  return marks;
}
