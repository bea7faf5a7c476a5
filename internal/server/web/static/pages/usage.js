// Who used what over any period: totals, a chart by day or month, and a table by queue or user.

import { ticks } from '../chart.js';
import { h } from '../dom.js';
import { brief, duration, hours, hoursUnit, instant, percent, ratio, sentence } from '../format.js';
import { breakable, card, choice, empty, faint, filterTags, meter, tally, tile } from '../parts.js';
import { query } from '../route.js';
import { listSearch, table } from '../table.js';

/** @import {Column} from '../table.js' */
/** @import {UsageReport, UsageRow, View} from '../types.js' */

const firstPage = { 'rows.from': null };

/** @type {[string, string | null, string | null][]} Each has a name, a start and an end. */
const periods = [['Today', 'today', null], ['7 days', '7d', null], ['30 days', null, null], ['Last month', 'last month', 'last month'], ['This year', 'this year', null]];

export const title = () => 'Usage';

/**
 * The page stands without a report, so that a date which cannot be read can be corrected.
 * @param {View} view
 */
export function needs({ route }) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { status: 'status', usage: 'usage' + query({ zone, ...route.pick('since', 'until', 'by', 'resource', 'queue', 'user'), ...route.lists('rows') }) };
}

/** A report costs the server a write and a scan. */
export const pauses = { status: Infinity, usage: 15000 };

/** @param {View} view */
export function render(view) {
  /** @type {UsageReport | undefined} */
  const report = view.data.usage;
  const failure = view.failures.usage;
  return [
    h('h1.unseen', null, 'Usage'),
    controls(view, report),
    failure ? h('div.banner.bad', { role: 'alert' }, sentence(failure.message)) : report && [
      tiles(report),
      card('Over time', h('span.faint.subtitle', null, `${hoursUnit(report.kind)}, from ${instant(report.since)} to ${instant(report.until)}`),
        report.used > 0 ? columns(view, report) : empty('Nothing was used in this period.')),
      rowsCard(view, report),
    ],
  ];
}

/**
 * @param {View} view
 * @param {UsageReport | undefined} report
 */
function controls(view, report) {
  const { route } = view;
  const date = (/** @type {string} */ param, /** @type {string} */ label, /** @type {string} */ usual) => h('label', { key: param }, faint(label), h('input', {
    type: 'text', name: param, placeholder: usual, value: route.get(param), maxlength: 64, title: 'Such as 2026-03-31, March, yesterday or 90d',
    onchange: (/** @type {{target: HTMLInputElement}} */ event) => view.set({ ...firstPage, [param]: event.target.value.trim() }),
  }));
  return h('div.filters.controls', null,
    h('div.choice', { role: 'group', 'aria-label': 'Period' }, periods.map(([name, since, until]) => h('button', {
      key: name, 'aria-pressed': route.get('since') === (since ?? '') && route.get('until') === (until ?? ''), onclick: () => view.set({ ...firstPage, since, until }),
    }, name))),
    date('since', 'From', '30d'), date('until', 'to', 'now'),
    choice(view, 'by', 'Split', [['queue', 'By queue'], ['user', 'By user']], firstPage),
    report && choice(view, 'resource', 'Resource', report.kinds.map((kind) => [kind, kind])),
    filterTags(view, ['queue', 'user'], firstPage));
}

/** @param {UsageReport} report */
function tiles({ kind, used, measured, lost }) {
  const figure = (/** @type {number} */ seconds) => [h('b', null, hours(kind, seconds)), faint(hoursUnit(kind))];
  const part = (/** @type {string} */ name, /** @type {string} */ tone, /** @type {number} */ seconds) =>
    tile(name, null, figure(seconds), meter(used, [[tone, seconds]]), h('p', null, `${ratio(seconds, used)} of what was allocated`));
  return h('div.tiles', null,
    tile('allocated', null, figure(used)), measured > 0 && part('measured in use', 'allocated', measured), part('lost to preemption', 'marked', lost));
}

/**
 * @param {View} view
 * @param {UsageReport} report
 */
function columns(view, { kind, dates, bands }) {
  const unit = 3600 * (kind === 'memory' ? 2 ** 30 : 1);
  const series = bands.map(({ name, used }, b) => ({ name: name.replace(/^root\./, '') || 'Others', tone: name ? `band-${b}` : 'band-rest', used }))
    .filter(({ used }) => used.some(Boolean));
  const levels = ticks('', Math.max(...dates.map((_, i) => series.reduce((sum, { used }) => sum + used[i], 0))) / unit, 4);
  const top = levels[levels.length - 1], pointed = dates.indexOf(view.scratch.date);
  const every = Math.ceil(dates.length / (innerWidth < 700 ? 3 : 8));
  const point = (/** @type {string | undefined} */ date) => {
    view.scratch.date = date;
    view.redraw();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const last = dates.length - 1;
    const to = { ArrowLeft: pointed < 0 ? last : Math.max(pointed - 1, 0), ArrowRight: Math.min(pointed + 1, last), Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    point(dates[to]);
  };
  const leave = () => point(undefined);
  return h('figure.chart', null,
    h('div.plots', { tabindex: 0, role: 'img', 'aria-label': `Allocated ${kind} by date. The arrow keys move through the dates.`, onkeydown, onpointerleave: leave, onblur: leave },
      h('div.plot.tall', null,
        levels.map((level) => h('div.level', { style: { bottom: percent(level, top) } }, h('span', null, brief(level, 10000)))),
        h('div.columns', null, dates.map((date, i) => h('div', { key: date, class: i === pointed && 'pointed', onpointerenter: () => point(date) },
          series.map(({ tone, used }) => h('i', { class: tone, style: { height: percent(used[i] / unit, top) } })))))),
      h('div.times', null, dates.map((date, i) => i % every === Math.floor(every / 2) &&
        h('span', { key: date, style: { left: percent(i + 0.5, dates.length) } }, date.length > 7 ? date.slice(5) : date)))),
    h('figcaption', null, faint(pointed < 0 ? 'The whole period' : dates[pointed]), h('ul.legend', null, series.map(({ name, tone, used }) =>
      h('li', { key: tone }, h('i.swatch', { class: tone }), h('span', null, breakable(name)),
        h('b', null, hours(kind, pointed < 0 ? used.reduce((sum, value) => sum + value, 0) : used[pointed])))))));
}

/**
 * @param {View} view
 * @param {UsageReport} report
 */
function rowsCard(view, { kind, rows, used }) {
  const byUser = view.route.get('by') === 'user';
  const inHours = (/** @type {number} */ seconds, tone = '') => tally(seconds, tone, hours(kind, seconds));
  /** A name leads to its own usage, split the other way. */
  const name = (/** @type {UsageRow} */ { queue, user }) => h('a',
    { href: view.route.with({ ...firstPage, 'rows.q': null, ...(user ? { user, by: null } : { queue, by: 'user' }) }) },
    breakable(user ?? queue?.replace(/^root\./, '') ?? ''));
  /** @type {Column<UsageRow>[]} */
  const shown = [
    { title: byUser ? 'User' : 'Queue', class: 'name', sort: 'name', cell: name },
    { title: 'Part', class: 'tasks', cell: (row) => h('div.progress', null, meter(used, [['allocated', row.usedSeconds[kind] ?? 0]]), faint(ratio(row.usedSeconds[kind] ?? 0, used))) },
    { title: 'Allocated', class: 'number', sort: 'used', cell: (row) => inHours(row.usedSeconds[kind]) },
    { title: 'Measured', class: 'number', sort: 'measured', cell: (row) => inHours(row.measuredSeconds[kind]) },
    { title: 'Lost', class: 'number', sort: 'lost', cell: (row) => inHours(row.lostSeconds[kind], 'bad') },
    { title: 'Apps done', class: 'number', sort: 'succeeded', cell: (row) => tally(row.apps.succeeded) },
    { title: 'Failed', class: 'number', sort: 'failed', cell: (row) => tally(row.apps.failed, 'bad') },
    { title: 'Mean wait', class: 'number', sort: 'wait', cell: (row) => tally(row.appsStarted, '', duration(row.meanWait)) },
    { title: 'P95 wait', class: 'number', sort: 'p95', cell: (row) => tally(row.appsStarted, '', duration(row.p95Wait)) },
  ];
  return (rows.total > 0 || view.route.get('rows.q')) && card(byUser ? 'Users' : 'Queues',
    [h('span.faint.subtitle', null, hoursUnit(kind)), listSearch(view, 'rows', rows, byUser ? 'Find a user' : 'Find a queue')],
    table(view, { name: 'rows', page: rows, columns: shown, keyOf: (row) => row.user ?? row.queue ?? '', width: 1000 }));
}
